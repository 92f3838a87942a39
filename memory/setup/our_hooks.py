"""Telling Halflife's hooks from those of other tools, and replacing only ours."""

import functools
import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from pathlib import PureWindowsPath
from typing import Any

from memory.harnesses import HookFile
from memory.setup.edits import Table, table

_PLAIN = r"[\w./:-]*"
_SHELL_OPERATORS = "();<>|&"
_SUCCEED = "; exit 0"
# Each of these two hides "command not found" in one shell, and does no harm in the other. To sh,
# the first only sets its arguments. To PowerShell, the second names a variable that is null.
_QUIET_POWERSHELL = "set ErrorActionPreference SilentlyContinue; "
_QUIET_SH = " 2>${null-/dev/null}"


_OWN_NAMES = ("memory", "halflife")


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


class OurHooks:
    """A hook is ours if it runs Halflife's `hook --harness` and nothing else.

    `programs` are known to be Halflife, whatever their names.
    """

    def __init__(self, programs: Collection[str] = ()) -> None:
        self._programs = programs

    def commands(self, settings: object) -> list[str]:
        """The commands of our hooks, wherever in `settings` they are."""
        if isinstance(settings, dict):
            commands = [settings["command"]] if self._is_ours(settings) else []
            return commands + self.commands(list(settings.values()))
        if type(settings) is list:
            return [command for item in settings for command in self.commands(item)]
        return []

    def replace(self, settings: Table, wanted: Mapping[str, dict[str, Any]]) -> None:
        """Replace our hooks with `wanted`, which has one entry for each event. Other hooks stay."""
        with table(settings, "hooks") as hooks:
            for event in dict.fromkeys([*hooks, *wanted]):
                entries = hooks.get(event, [])
                if not isinstance(entries, list):
                    if event in wanted:
                        raise ValueError(f"`hooks.{event}` is not a list")
                elif self.commands(entries) != self.commands(wanted.get(event)):
                    new_entries = self._without_ours(entries)
                    if event in wanted:
                        new_entries.append(wanted[event])
                    hooks[event] = new_entries
                    if not new_entries:
                        del hooks[event]

    def _without_ours(self, entries: list[Any]) -> list[Any]:
        """An event's entries without our hooks. An entry is a handler, or a group of handlers."""
        remaining = []
        for entry in entries:
            if not self.commands(entry):
                remaining.append(entry)
            elif isinstance(entry, dict):
                others = [hook for hook in entry.get("hooks", []) if not self._is_ours(hook)]
                if others:
                    remaining.append(entry | {"hooks": others})
        return remaining

    def _is_ours(self, handler: object) -> bool:
        command = handler.get("command") if isinstance(handler, Mapping) else None
        program = _hook_program(command) if isinstance(command, str) else None
        if program is None:
            return False
        name = PureWindowsPath(program).name.lower().removesuffix(".exe")
        return name in _OWN_NAMES or program in self._programs


@functools.lru_cache(maxsize=64)
def _hook_program(command: str) -> str | None:
    """The program of a line that is one call of `PROGRAM [--store FOLDER] hook --harness`.

    A launcher such as `uv run` may come before it.
    """
    words = words_of(command)
    for position in range(1, len(words)):
        if words[position : position + 2] == ["hook", "--harness"]:
            has_store = position >= 3 and words[position - 2] == "--store"
            return words[position - 3] if has_store else words[position - 1]
    return None
