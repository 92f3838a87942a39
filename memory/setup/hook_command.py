"""The shell line that runs a hook: writing it, and reading one that any version wrote.

The line is committed, so it has to work in sh and in Windows PowerShell 5.1, which has no `||`.
For a colleague who lacks Halflife it has to succeed, and show nothing.
"""

import re
import shlex
from collections.abc import Sequence

from memory.harnesses import HookFile

_PLAIN = r"[\w./:-]*"
_SHELL_OPERATORS = "();<>|&"
_SUCCEED = "; exit 0"
# Each of these two hides "command not found" in one shell, and does no harm in the other. To sh,
# the first only sets its arguments. To PowerShell, the second names a variable that is null.
_QUIET_POWERSHELL = "set ErrorActionPreference SilentlyContinue; "
_QUIET_SH = " 2>${null-/dev/null}"


def command_fields(words: Sequence[str], hook_file: HookFile) -> dict[str, str]:
    """The fields of a handler that say how to run `words`."""
    call = " ".join(map(_portable_word, words))
    line = f"{_QUIET_POWERSHELL}{call}{_QUIET_SH}" if hook_file.shows_stderr else call
    fields = {"command": line + _SUCCEED}
    # This one also works in cmd, unless a word needs quotes, on which cmd and PowerShell differ.
    if hook_file.windows_field and call == " ".join(words):
        fields[hook_file.windows_field] = f'cmd /d /c "{call} 2>nul & exit 0"'
    return fields


def words_of(command: str) -> list[str]:
    """The words of the one call that a hook's line makes. There are none if it does more."""
    line = re.sub(r"(?:\|\||;) *(?:exit 0|true)$", "", command.strip())
    line = line.removeprefix(_QUIET_POWERSHELL).removesuffix(_QUIET_SH)
    lexer = shlex.shlex(line, posix=True, punctuation_chars=_SHELL_OPERATORS)
    lexer.whitespace_split = True
    lexer.commenters = ""
    try:
        words = list(lexer)
    except ValueError:
        return []
    if "\n" in line or any(not word.strip(_SHELL_OPERATORS) for word in words):
        return []
    return words


def _portable_word(path: str) -> str:
    """A path as one word in both shells. PowerShell runs no word that starts with a quote."""
    needs_quotes = re.sub(f"^{_PLAIN}", "", path)
    if not needs_quotes:
        return path
    plain_start = path.removesuffix(needs_quotes) or "./"
    quoted = needs_quotes.replace("'", "'\"'\"'")
    return f"{plain_start}'{quoted}'"
