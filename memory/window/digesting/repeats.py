"""Thinning a log. Most of its lines repeat a few patterns, and the rare ones are what matters."""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

_MAX_UNTHINNED_CHARACTERS = 50_000
"""Input up to this size is left whole, because the model can read all of it."""
_MAX_REPEATS = 20
"""A pattern with more lines than this is routine. Only its first and last lines are kept."""
_NUMBER_OR_ID = re.compile(r"\b(?:[^\W\d]*+\d\w*+|[a-f]{4,}+\b)")
"""Matches a word with a digit, or four or more of a to f, as part of a hexadecimal id can be."""


class Piece(NamedTuple):
    """Adjacent lines of a file, from `line` on."""

    path: str
    line: int
    text: str


def without_repeats(question: str, texts: Mapping[str, str]) -> tuple[list[Piece], Counter[str]]:
    """Return what is left of the files without their routine lines, and how many each one lost.

    A line with a number or id from the question has a pattern of its own. A file that is not
    mostly routine, such as code, stays whole.
    """
    if sum(map(len, texts.values())) <= _MAX_UNTHINNED_CHARACTERS:
        return [Piece(path, 1, text) for path, text in texts.items()], Counter()
    question_ids = _question_ids(question, texts.values())
    patterns = {path: _line_patterns(text.lower(), question_ids) for path, text in texts.items()}
    total = Counter(itertools.chain.from_iterable(patterns.values()))
    routine = {
        pattern for pattern, times in total.items() if times > _MAX_REPEATS and pattern is not None
    }
    seen: Counter[int | None] = Counter()
    pieces: list[Piece] = []
    dropped: Counter[str] = Counter()
    for path, text in texts.items():
        non_blank = [pattern for pattern in patterns[path] if pattern is not None]
        is_log = 2 * sum(pattern in routine for pattern in non_blank) > len(non_blank)
        keep_line = []
        for pattern in patterns[path]:
            seen[pattern] += 1
            is_repeat = is_log and pattern in routine and 1 < seen[pattern] < total[pattern]
            keep_line.append(not is_repeat)
        dropped[path] = keep_line.count(False)
        pieces += _kept_pieces(path, text, keep_line)
    return pieces, dropped


def _question_ids(question: str, texts: Collection[str]) -> set[str]:
    """The question's numbers and ids, except those that most lines hold, such as the day's date."""
    ids = set(_NUMBER_OR_ID.findall(question.lower()))
    if not ids:
        return ids
    line_count = sum(text.count("\n") + 1 for text in texts)
    any_id = rf"\b(?:{'|'.join(ids)})\b"
    occurrences = Counter(match[0] for text in texts for match in re.finditer(any_id, text.lower()))
    return {word for word in ids if occurrences[word] <= line_count / 2}


def _line_patterns(text: str, question_ids: set[str]) -> list[int | None]:
    """Hash each line with its numbers and ids masked, except those in the question.

    A blank line gives None.
    """

    def mask(match: re.Match[str]) -> str:
        return match[0] if match[0] in question_ids else "#"

    masked = _NUMBER_OR_ID.sub(mask if question_ids else "#", text)  # A plain string is faster.
    return [hash(line) if line.strip() else None for line in masked.split("\n")]


def _kept_pieces(path: str, text: str, keep_line: list[bool]) -> Iterator[Piece]:
    """Yield each run of adjacent kept lines, unless it is blank."""
    lines = text.split("\n")
    start = 0
    for keep, run in itertools.groupby(keep_line):
        end = start + len(list(run))
        if keep:
            run_text = "\n".join(lines[start:end])
            if run_text.strip():
                yield Piece(path, start + 1, run_text)
        start = end
