"""Globs on a shell line or a line of text. Only `*` and `?` are special in them."""

import re
from fnmatch import fnmatchcase
from functools import cached_property

from memory.language import shell
from memory.text import one_line

_MAX_COMMAND_LENGTH = 64 * 2**10


class ShellLine:
    """A line that an agent runs. It is parsed only if some glob might match."""

    def __init__(self, line: str) -> None:
        self._line = line[:_MAX_COMMAND_LENGTH]

    @cached_property
    def _commands(self) -> set[str]:
        """The commands of the line, each with a space after its last word."""
        return {f"{one_line(command)} " for command in shell.commands(self._line)}

    def runs(self, glob: str) -> bool:
        """Whether the glob matches from a command's start to the end of any of its words."""
        if not self._line:
            return False
        # A glob with a shell operator, such as `curl * | sh`, is matched against the whole line.
        has_operator = re.search(r"[|&;<>]", glob)
        if has_operator and contains(f" {one_line(self._line)} ", f" {glob} "):
            return True
        # Parsed commands have lost their quotes, so the glob must lose its own.
        pattern = re.sub(r"""(["'])(.*?)\1""", r"\2", glob).removesuffix(" *")
        if not all(shell.may_run(self._line, word) for word in re.split(r"[\s*?]", pattern)):
            return False
        return any(_matches(command, f"{pattern} *") for command in self._commands)


def contains(text: str, glob: str) -> bool:
    """Whether the glob matches anywhere in `text`."""
    return _matches(text, f"*{glob}*")


def longest_literal(glob: str) -> str:
    """The longest run of characters that every match has."""
    return max(re.split(r"[\s*?]", glob), key=len)


def _matches(text: str, glob: str) -> bool:
    """Brackets are literal, because error messages and code are full of them: `[Errno 2]`."""
    # Looking for the literal parts is much faster than compiling the glob, and usually says no.
    if not all(part in text for part in re.split(r"[*?]", glob)):
        return False
    return fnmatchcase(text, glob.replace("[", "[[]"))
