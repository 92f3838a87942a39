"""Telling conflict markers that a merge left from those that a note shows as an example.

Inside a code block the two look alike, so git is asked where they came from.
"""

import functools
import re
from collections.abc import Iterator
from pathlib import Path

from memory.errors import Problem
from memory.notes.model import Record
from memory.notes.store import Store
from memory.support.git import Git
from memory.support.text import decode

_MARKER = r"([<|>])\1{6}(?: |$)|={7}$"
_BLAMED_LINE = r"(?m)^([0-9a-f]{40,}) \d+ (\d+).*\n(?:[^\t].*\n)*?previous (\w+) (.*)"
"""A line's commit and number, and the commit and path that its file had before, if it existed."""
ADVICE = "Keep one side. If they are an example, indent them."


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
    conflicts = dict(_conflicts(decode(file.read_bytes()).split("\n")))
    if not conflicts:
        return None
    git = Git(file.parent)

    @functools.cache
    def is_merge(commit: str) -> bool:
        # A line that is not committed has a commit of zeros.
        second_parent = f"{commit}^2" if commit.strip("0") else "MERGE_HEAD"
        return bool(git.try_output("rev-parse", "--quiet", "--verify", second_parent))

    @functools.cache
    def text_of(version: str) -> str:
        return f"\n{decode(git.try_bytes('cat-file', 'blob', version))}\n"

    blame = git.try_output("blame", "--line-porcelain", "--ignore-revs-file=", "--", file.name)
    for commit, line, earlier, path in re.findall(_BLAMED_LINE, blame):
        if (sides := conflicts.get(int(line))) is not None:
            before = text_of(f"{earlier}:{path}")
            if is_merge(commit) or any(f"\n{side}\n" in before for side in sides):
                return int(line)
    return None


def _conflicts(lines: list[str]) -> Iterator[tuple[int, list[str]]]:
    """For each full set of markers, its first line, and each side between the lines around it.

    One set may lie inside another, if an example was in conflict.
    """
    unclosed: list[list[int]] = []
    for position, line in enumerate(lines):
        if not re.match(_MARKER, line):
            continue
        if line.startswith("<"):
            unclosed.append([])
        if unclosed:
            unclosed[-1].append(position)
        if unclosed and line.startswith(">"):
            first, *between, last = unclosed.pop()
            if between:
                above, below = lines[max(first - 1, 0) : first], lines[last + 1 : last + 2]
                sides = (lines[first + 1 : between[0]], lines[between[-1] + 1 : last])
                yield first + 1, ["\n".join([*above, *side, *below]) for side in sides if side]
