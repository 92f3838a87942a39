"""Comparing an error that a note quotes with what a command printed.

The same error comes with other names, paths and numbers each time, so only its fixed words count.
"""

import math
import re
from collections.abc import Sequence
from functools import cached_property
from itertools import islice

from memory.text import COLOUR_CODE, both_ends

MIN_WORDS = 3
_MATCHING_SHARE = 0.75
_MAX_LINE_LENGTH = 500
MAX_OUTPUT_LENGTH = 256 * 2**10
_MAX_COMPARED_LINES = 200
_VARIABLE_PART = (
    rf"{COLOUR_CODE}"
    r"""|(?<!\w)["“„«][^"“”»]*["“”»]|(?<!\w)['`‘][^'`’]*['`’](?!\w)"""  # quoted text
    r"|(?<!\S)\S*(?:[/\\]|\w\.\w)\S*"  # a path, an address or a dotted name
    r"|\b\w*[\d_]\w*"  # a number, an id or a name from the code
)
_VARIABLE_PART_IN_ASCII = _VARIABLE_PART.encode("ascii", "ignore").decode()
"""Without the typographic quotes, the pattern compiles in half the time."""


def fixed_words(line: str) -> list[str]:
    """The words that stay the same wherever an error strikes, in lower case."""
    pattern = _VARIABLE_PART_IN_ASCII if line.isascii() else _VARIABLE_PART
    return re.findall(r"\w+", re.sub(pattern, " ", line[:_MAX_LINE_LENGTH]).lower())


class Output:
    """What a command printed. Of a very long output, the start and the end are searched."""

    def __init__(self, text: str) -> None:
        self._text = both_ends(text, MAX_OUTPUT_LENGTH)
        self._found_words: dict[str, bool] = {}

    @cached_property
    def _lower_text(self) -> str:
        return self._text.lower()

    @cached_property
    def _lines(self) -> dict[str, str]:
        return {line: line.lower() for line in self._text.splitlines()}

    def _has_word(self, word: str) -> bool:
        if word not in self._found_words:
            self._found_words[word] = word in self._lower_text
        return self._found_words[word]

    def _lacks_more_than(self, allowed: int, words: Sequence[str]) -> bool:
        """Most errors are not in the output, so the search ends as soon as that is certain."""
        missing = (word for word in words if not self._has_word(word))
        return next(islice(missing, allowed, None), None) is not None

    def has_error(self, words: Sequence[str]) -> bool:
        """Whether a line holds most of these fixed words, in order. A short error needs all."""
        needed = len(words) if len(words) <= 4 else math.ceil(len(words) * _MATCHING_SHARE)
        if self._lacks_more_than(len(words) - needed, words):
            return False
        likely_lines = [
            line
            for line, lower in self._lines.items()
            if sum(word in lower for word in words) >= needed
        ]
        return any(
            _words_in_order(words, fixed_words(line)) >= needed
            for line in likely_lines[:_MAX_COMPARED_LINES]
        )


def _words_in_order(quoted: Sequence[str], printed: Sequence[str]) -> int:
    """How many quoted words were printed in order. Words that lie far apart count for nothing."""
    from difflib import SequenceMatcher

    *runs, _ = SequenceMatcher(None, quoted, printed, autojunk=False).get_matching_blocks()
    if not runs or runs[-1].b + runs[-1].size - runs[0].b > 2 * len(quoted):
        return 0
    return sum(run.size for run in runs)
