"""Telling conflict markers that a merge left from those that a note shows as an example.

Inside a code block the two look alike, so git is asked where they came from.
"""

import functools
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from memory.errors import Problem
from memory.notes.model import Record
from memory.notes.store import Store
from memory.support.git import Git
from memory.support.text import decode

_MARKER = r"([<|>])\1{6}(?: |$)|={7}$"
ADVICE = "Keep one side. If they are an example, indent them."


class _Conflict(NamedTuple):
    """One set of markers: the line of the first, and each side between its neighbouring lines."""

    line: int
    sides: list[list[str]]


class _Origin(NamedTuple):
    """The commit that brought a line, and the file before that, as `COMMIT:PATH` if it existed."""

    commit: str
    previous: str


def problems(store: Store, record: Record) -> list[Problem]:
    """An error if a merge left its markers in a code block. Elsewhere, they break the note."""
    if "<<<<<<<" in record.body and (line := left_by_merge(store.root / record.path)):
        return [Problem(record.path, line, "error", f"a merge left conflict markers. {ADVICE}")]
    return []


def left_by_merge(file: Path) -> int | None:
    """The line of the first conflict that git marked in a file, if there is one.

    Markers are git's if they came with a merge, and neither of its parents had them. A rebase, a
    cherry-pick or a stash leaves no such commit. There, they are git's if they appeared around
    lines that were already in that place.
    """
    conflicts = list(_conflicts(decode(file.read_bytes())))
    if not conflicts:
        return None
    git = Git(file.parent)
    origins = _origins(git, file.name)

    @functools.cache
    def is_merge(commit: str) -> bool:
        second_parent = f"{commit}^2" if commit.strip("0") else "MERGE_HEAD"
        return bool(git.try_output("rev-parse", "--quiet", "--verify", second_parent))

    @functools.cache
    def text_of(version: str) -> str:
        return _joined(_lines(decode(git.try_bytes("cat-file", "blob", version))))

    for conflict in conflicts:
        origin = origins.get(conflict.line)
        if origin is None or not origin.previous:
            continue
        before = text_of(origin.previous)
        if is_merge(origin.commit) or any(_joined(side) in before for side in conflict.sides):
            return conflict.line
    return None


def _lines(text: str) -> list[str]:
    return [line.rstrip("\r") for line in text.split("\n")]


def _joined(lines: list[str]) -> str:
    return "\n" + "\n".join(lines) + "\n"


def _conflicts(text: str) -> Iterator[_Conflict]:
    """Each full set of markers. One may lie inside another, if an example was in conflict."""
    if "<<<<<<<" not in text:
        return
    lines = _lines(text)
    unclosed: list[list[int]] = []
    for position, line in enumerate(lines):
        if not re.match(_MARKER, line):
            continue
        if line.startswith("<"):
            unclosed.append([])
        if unclosed:
            unclosed[-1].append(position)
        if unclosed and line.startswith(">"):
            markers = unclosed.pop()
            if len(markers) > 2:
                yield _conflict_at(lines, markers)


def _conflict_at(lines: list[str], markers: list[int]) -> _Conflict:
    first, last = markers[0], markers[-1]
    above, below = lines[max(first - 1, 0) : first], lines[last + 1 : last + 2]
    sides = (lines[first + 1 : markers[1]], lines[markers[-2] + 1 : last])
    return _Conflict(first + 1, [[*above, *side, *below] for side in sides if side])


def _origins(git: Git, name: str) -> dict[int, _Origin]:
    """Where each line came from. One that is not committed has a commit of zeros."""
    blame = git.try_bytes("blame", "--line-porcelain", "--ignore-revs-file=", "--", name)
    origins = {}
    number, commit, previous = 0, "", ""
    # Each line of the file follows a tab, after a header `COMMIT OLD_NUMBER NUMBER` and details.
    for line in os.fsdecode(blame).split("\n"):
        if line.startswith("\t"):
            origins[number] = _Origin(commit, previous)
            commit = previous = ""
        elif line and not commit:
            commit, _, written_number, *_ = line.split()
            number = int(written_number)
        elif line.startswith("previous "):
            previous = line.removeprefix("previous ").replace(" ", ":", 1)
    return origins
