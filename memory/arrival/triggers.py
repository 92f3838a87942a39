"""Exact conditions: globs on a command, a path or an error's text. No model is involved."""

import functools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from memory.arrival.errors import MAX_OUTPUT_LENGTH
from memory.language.shell import ShellLine, contains
from memory.notes.frontmatter import frontmatter_text
from memory.notes.model import Note
from memory.notes.store import Store
from memory.support.globs import matching_glob
from memory.support.text import COLOUR_CODE, both_ends, decode_saved, flag_in, fold

_MAX_PATH_LENGTH = 4096


class Fired(NamedTuple):
    """A note whose condition holds. `kind` is `command`, `path` or `error`."""

    note: Note
    kind: str
    glob: str
    path: str = ""
    """The path that the glob covers, if it is one on paths."""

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
    shell_line = ShellLine(command or "")
    paths = [path for path in paths if len(path) <= _MAX_PATH_LENGTH]

    @functools.cache
    def error_text() -> str:
        return fold(re.sub(COLOUR_CODE, "", both_ends(error or "", MAX_OUTPUT_LENGTH)))

    def conditions_met(note: Note) -> Iterator[Fired]:
        for glob in filter(shell_line.runs, note.triggers.get("commands", ())):
            yield Fired(note, "command", glob)
        for glob in note.triggers.get("errors", ()):
            if error and contains(error_text(), fold(glob)):
                yield Fired(note, "error", glob)
        for globs in filter(None, (note.triggers.get("paths"), note.applies_to)):
            longest_first = sorted(globs, key=lambda glob: -len(glob.replace("*", "")))
            for path in paths:
                if covering := matching_glob(longest_first, path):
                    yield Fired(note, "path", covering, path)
                    break

    best = (min(conditions_met(note), key=_most_specific_first, default=None) for note in notes)
    return sorted(filter(None, best), key=_most_specific_first)


def _most_specific_first(match: Fired) -> tuple[int, str]:
    """A sort key. A glob is more specific the more characters it has besides `*`."""
    return -len(match.glob.replace("*", "")), match.note.id


def is_user_only(store: Store, note: Note) -> bool:
    """Whether the note is a skill that only a person may start, as its SKILL.md can say."""
    data = store.try_read_bytes(note.path) if note.type == "skill" else None
    frontmatter = frontmatter_text(decode_saved(data or b""))
    value = re.search(r"(?m)^\W*disable-model-invocation\W+(\w+)", frontmatter)
    return bool(value and flag_in(value[1]))
