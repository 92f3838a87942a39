"""Exact conditions: globs on a command, a path or an error's text. No model is involved."""

import re
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

from memory.anchors.error_lines import MAX_OUTPUT_LENGTH
from memory.language import shell
from memory.notes.globs import matching_glob
from memory.notes.model import Note
from memory.text import both_ends, fold, one_line

_MAX_COMMAND_LENGTH = 64 * 2**10
_MAX_PATH_LENGTH = 4096


class Fired(NamedTuple):
    """A note whose condition holds. `kind` is `command`, `path` or `error`."""

    note: Note
    kind: str
    glob: str

    @property
    def reason(self) -> str:
        return f"the {self.kind} matches `{self.glob}`"


def fired(
    notes: Iterable[Note],
    *,
    command: str | None = None,
    paths: Sequence[str] = (),
    error: str | None = None,
) -> list[Fired]:
    """The notes with a condition that holds, each once, the most specific glob first.

    `paths` are as `globs.store_path` gives them. `applies_to` counts as a condition on paths.
    """
    activity = _Activity(command or "", paths, error or "")
    matchers: dict[str, Callable[[str], bool]] = {
        "command": activity.ran,
        "error": activity.failed_with,
        "path": activity.touched,
    }
    best_per_note = []
    for note in notes:
        matches = [
            Fired(note, kind, glob)
            for kind, matcher in matchers.items()
            for glob in _globs_of(note, kind)
            if matcher(glob)
        ]
        if matches:
            best_per_note.append(min(matches, key=_most_specific_first))
    return sorted(best_per_note, key=_most_specific_first)


def _globs_of(note: Note, kind: str) -> tuple[str, ...]:
    globs = note.triggers.get(f"{kind}s", ())
    return globs + note.applies_to if kind == "path" else globs


def _most_specific_first(match: Fired) -> tuple[int, str]:
    """A sort key. A glob is more specific the more characters it has besides `*`."""
    return -len(match.glob.replace("*", "")), match.note.id


class _Activity:
    """What an agent did. Each part is prepared only if some note has a glob for it."""

    def __init__(self, command: str, paths: Sequence[str], error: str) -> None:
        self._command = command[:_MAX_COMMAND_LENGTH]
        self._paths = [path for path in paths if len(path) <= _MAX_PATH_LENGTH]
        self._error = both_ends(error, MAX_OUTPUT_LENGTH)

    @cached_property
    def _commands(self) -> set[str]:
        """The commands of the shell line, each with a space after its last word."""
        return {f"{one_line(command)} " for command in shell.commands(self._command)}

    @cached_property
    def _error_text(self) -> str:
        """The error's text, folded for comparison and without ANSI colour codes."""
        return fold(re.sub(r"\x1b\[[0-9;]*m", "", self._error))

    def ran(self, glob: str) -> bool:
        """Whether the glob matches from a command's start to the end of any of its words."""
        if not self._command:
            return False
        # A glob with a shell operator, such as `curl * | sh`, is matched against the whole line.
        has_operator = re.search(r"[|&;<>]", glob)
        if has_operator and _matches(f" {one_line(self._command)} ", f"* {glob} *"):
            return True
        # Parsed commands have lost their quotes, so the glob must lose its own.
        pattern = re.sub(r"""(["'])(.*?)\1""", r"\2", glob).removesuffix(" *")
        if not all(shell.may_run(self._command, word) for word in re.split(r"[\s*?]", pattern)):
            return False
        return any(_matches(command, f"{pattern} *") for command in self._commands)

    def failed_with(self, glob: str) -> bool:
        return bool(self._error) and _matches(self._error_text, f"*{fold(glob)}*")

    def touched(self, glob: str) -> bool:
        return any(matching_glob([glob], path) for path in self._paths)


def _matches(text: str, glob: str) -> bool:
    """Whether the whole text matches a glob in which only `*` and `?` are special.

    Brackets are literal, because error messages are full of them: `[Errno 2]`.
    """
    # Looking for the literal parts is much faster than compiling the glob, and usually says no.
    if not all(part in text for part in re.split(r"[*?]", glob)):
        return False
    return fnmatchcase(text, glob.replace("[", "[[]"))
