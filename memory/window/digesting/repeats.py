"""Thinning a log. Most of its lines repeat a few patterns, and the rare ones are its news."""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

_LARGE = 50_000
"""Characters of input up to which the model can read everything."""
_ROUTINE = 20
"""Lines of one pattern beyond which only the first and the last are kept."""
_VARYING = re.compile(r"\b(?:[^\W\d]*+\d\w*+|[a-f]{4,}+\b)")
"""A number, or an id. A part of a hexadecimal one may have no digit."""


class Piece(NamedTuple):
    """Adjacent lines of a file, from `line` on."""

    path: str
    line: int
    text: str


def without_repeats(question: str, texts: Mapping[str, str]) -> tuple[list[Piece], Counter[str]]:
    """What is left of each file without its routine lines, and how many it lost.

    A number or id from the question sets a line apart. A file that is not mostly routine, such as
    code, stays whole.
    """
    if sum(map(len, texts.values())) <= _LARGE:
        return [Piece(path, 1, text) for path, text in texts.items()], Counter()
    asked = _asked(question, texts.values())
    patterns = {path: _patterns(text.lower(), asked) for path, text in texts.items()}
    total = Counter(itertools.chain.from_iterable(patterns.values()))
    routine = {it for it, times in total.items() if times > _ROUTINE and it is not None}
    seen, pieces, dropped = Counter[int | None](), list[Piece](), Counter[str]()
    for path, text in texts.items():
        own = [it for it in patterns[path] if it is not None]
        is_log = 2 * sum(it in routine for it in own) > len(own)
        kept = []
        for it in patterns[path]:
            seen[it] += 1
            kept.append(not (is_log and it in routine and 1 < seen[it] < total[it]))
        dropped[path] = kept.count(False)
        pieces += _stretches(path, text, kept)
    return pieces, dropped


def _asked(question: str, texts: Collection[str]) -> set[str]:
    """The question's numbers and ids, less those that most lines hold, such as the day's date."""
    named = set(_VARYING.findall(question.lower()))
    if not named:
        return named
    lines = sum(text.count("\n") + 1 for text in texts)
    pattern = rf"\b(?:{'|'.join(named)})\b"
    found = Counter(it[0] for text in texts for it in re.finditer(pattern, text.lower()))
    return {it for it in named if found[it] <= lines / 2}


def _patterns(text: str, asked: set[str]) -> list[int | None]:
    """Each line, without the numbers and ids that nobody asked about. None for a blank one."""
    masked = _VARYING.sub((lambda it: it[0] if it[0] in asked else "#") if asked else "#", text)
    return [hash(line) if line.strip() else None for line in masked.split("\n")]


def _stretches(path: str, text: str, kept: list[bool]) -> Iterator[Piece]:
    lines, start = text.split("\n"), 0
    for keep, run in itertools.groupby(kept):
        end = start + len(list(run))
        if keep and (stretch := "\n".join(lines[start:end])).strip():
            yield Piece(path, start + 1, stretch)
        start = end
