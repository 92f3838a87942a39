"""Exact conditions: globs on a command, a path or an error's text. No model is involved."""

import re
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

from memory.language import shell
from memory.notes.globs import matching_glob
from memory.notes.model import Note
from memory.text import fold, one_line

_MAX_COMMAND = 64 * 2**10
_MAX_ERROR = 256 * 2**10
_MAX_PATH = 4096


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
    seen = _Seen(command or "", paths, error or "")
    tests: dict[str, Callable[[str], bool]] = {
        "command": seen.ran,
        "error": seen.failed_with,
        "path": seen.touched,
    }
    found = []
    for note in notes:
        holding = [
            Fired(note, kind, glob)
            for kind, test in tests.items()
            for glob in globs_of(note, kind)
            if test(glob)
        ]
        found += sorted(holding, key=_vagueness)[:1]
    return sorted(found, key=_vagueness)


def globs_of(note: Note, kind: str) -> tuple[str, ...]:
    return note.triggers.get(f"{kind}s", ()) + (note.applies_to if kind == "path" else ())


def _vagueness(it: Fired) -> tuple[int, str]:
    return -len(it.glob.replace("*", "")), it.note.id


class _Seen:
    """What an agent did. Each part is prepared only if some note has a glob for it."""

    def __init__(self, command: str, paths: Sequence[str], error: str) -> None:
        self._command = command[:_MAX_COMMAND]
        self._paths = [path for path in paths if len(path) <= _MAX_PATH]
        half = _MAX_ERROR // 2
        self._error = error if len(error) <= _MAX_ERROR else f"{error[:half]}\n{error[-half:]}"

    @cached_property
    def _commands(self) -> set[str]:
        return {f"{one_line(it)} " for it in shell.commands(self._command)}

    @cached_property
    def _error_text(self) -> str:
        return fold(re.sub(r"\x1b\[[0-9;]*m", "", self._error))

    def ran(self, glob: str) -> bool:
        """A glob matches from a command's start to the end of any of its words."""
        if not self._command:
            return False
        # One that names an operator, as `curl * | sh` does, is about the line as written.
        if re.search(r"[|&;<>]", glob) and _fits(f" {one_line(self._command)} ", f"* {glob} *"):
            return True
        wanted = re.sub(r"""(["'])(.*?)\1""", r"\2", glob).removesuffix(" *")
        if not all(shell.may_run(self._command, word) for word in re.split(r"[\s*?]", wanted)):
            return False
        return any(_fits(it, f"{wanted} *") for it in self._commands)

    def failed_with(self, glob: str) -> bool:
        return bool(self._error) and _fits(self._error_text, f"*{fold(glob)}*")

    def touched(self, glob: str) -> bool:
        return any(matching_glob([glob], path) for path in self._paths)


def _fits(text: str, glob: str) -> bool:
    """Only `*` and `?` are special, since messages are full of brackets: `[Errno 2]`."""
    # Compiling a pattern is slow beside a look for its literal parts, which most texts lack.
    return all(part in text for part in re.split(r"[*?]", glob)) and fnmatchcase(
        text, glob.replace("[", "[[]")
    )
