"""The words of a rule, and the numbers, names and negations in which its versions differ.

Hooks import this module, so its patterns are not compiled until they are used.
"""

import difflib
import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from memory.language import terms
from memory.language.restating import NEGATION
from memory.support.text import fold

_SMALL_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBER_WORDS = {word: str(value) for value, word in enumerate(_SMALL_NUMBERS.split())}
_NUMBER_WORDS |= {word: f"{tens}0" for tens, word in enumerate(_TENS.split(), 2)}
_NUMBER = (
    # Digits that start a word.
    r"(?i)(?<![\w.])(?:\d+(?:[.,]\d+)*"
    # A number in words, but not as in "the one" or "no one".
    rf"|(?<!the )(?<!no )(?:{'|'.join(_NUMBER_WORDS)})\b)"
    # Digits after a Chinese character, where no space comes between words.
    r"|(?<=[㐀-鿿])\d+"
)
_UNIT = r"[ -]?([^\W\d]+(?: [^\W\d]+)?|%)"
"""The one or two words after a number, or a percent sign."""
_DURATION_STEM = r"m?s|[mhd]|sec|second|millisecond|min|minut|hour|dai|week|month|year"
_UNIT_SYNONYMS = {"colu": "char", "col": "char"}
_LIMIT = r"(?i).{0,20}\b(?:exceed|(?:more|longer|less|fewer|larger) than)"
_WORD = r"\w+(?:[./-]\w+)*[+#]*"
"""A word, which may be a name such as `src/io.ts`, `pre-commit` or `c++`."""
_NAME_SHAPE = r"[a-z][A-Z]|[A-Z]{2}|\w[_./]\w\w|[a-z]\d|[+#]$"
"""What marks a word as a name, as in `camelCase`, `API`, `snake_case`, `utf8` or `c#`."""
_CODE = r"`[^`]+`"
_FILLER = "use always never not no must all every each any only please make sure don t"
_MAX_VERSIONS_COMPARED = 12
_ABBREVIATIONS = {
    "pr": "pull request",
    "mr": "merge request",
    "repo": "repository",
    "db": "database",
    "dep": "dependency",
    "char": "character",
    "env var": "environment variable",
    "config": "configuration",
    "max": "maximum",
    "prod": "production",
}
"""Programmers' abbreviations. The model does not know that they mean the same as the full words."""
_ABBREVIATION = rf"(?i)(?<![\w./-])({'|'.join(_ABBREVIATIONS)})s?(?![\w/(-]|\.\w)"
"""An abbreviation or its plural, unless it is part of a path, a longer name or a call."""


@dataclass(frozen=True)
class Mark:
    """Where a version differs: `text[start:end]`. `kind` is `number`, `name` or `negation`."""

    kind: str
    text: str
    start: int
    end: int


class Words(NamedTuple):
    """Stems, with `#` for any number, and the units of those numbers."""

    stems: frozenset[str]
    units: frozenset[str]


@functools.lru_cache(maxsize=4096)
def words(text: str) -> Words:
    text = _expand_abbreviations(text)
    numbers = list(re.finditer(_NUMBER, text))
    stems = {stem for stem in terms.for_query(re.sub(_NUMBER, " ", text)) if stem} - _filler_stems()
    if numbers:
        stems.add("#")
    units = {unit for number in numbers for unit in _units(text, number.end())}
    return Words(frozenset(stems), frozenset(units))


@functools.cache
def _filler_stems() -> frozenset[str]:
    return frozenset(terms.stems(_FILLER))


def _expand_abbreviations(text: str) -> str:
    return re.sub(_ABBREVIATION, lambda match: _ABBREVIATIONS.get(match[1].lower(), match[0]), text)


def _units(text: str, number_end: int) -> Iterator[str]:
    """What a number counts, as the first four letters of a word, so `chars` equals `characters`."""
    match = re.compile(_UNIT).match(text, number_end)
    if match is None:
        return
    for stem in terms.for_query(match[1].replace("%", "percent")):
        # "times" is not taken for a unit, since "3 times" and "3 retries" may count the same.
        if stem is None or stem == "time":
            return
        if re.fullmatch(_DURATION_STEM, stem):
            yield "duration"
        else:
            yield _UNIT_SYNONYMS.get(stem[:4], stem[:4])


def without_numbers(text: str) -> str:
    """The text to embed: it has no markup, and every number is 10.

    Two versions of a rule that differ only in a number then get the same vector.
    """
    plain = re.sub(r"\*\*|`|(?<=\])\([^()]*\)", "", text)
    return re.sub(_NUMBER, "10", _expand_abbreviations(plain)).rstrip(".;") + "."


def differences(texts: Sequence[str]) -> list[tuple[Mark, ...]]:
    """For each version of a rule, the places where it says something that another does not."""
    versions = list(dict.fromkeys(texts))
    shared_numbers = set.intersection(*map(_number_values, versions))
    shared_words = set.intersection(*map(_folded_words, versions))
    shared_stems = frozenset.intersection(*(words(version).stems for version in versions))
    negated_stems = {_negated_stem(version) for version in versions}
    negation_counts = {len(_negations(version)) for version in versions}
    polarity_differs = len(negation_counts) > 1 or len(negated_stems & shared_stems) > 1

    def marks(text: str) -> Iterator[Mark]:
        for number in re.finditer(_NUMBER, text):
            if _number_value(number[0]) not in shared_numbers:
                yield Mark("number", number[0], *number.span())
        if polarity_differs:
            for negation in _negations(text):
                yield Mark("negation", negation[0], *negation.span())
        for name in _names(text, versions[:_MAX_VERSIONS_COMPARED], shared_words):
            if not words(name[0]).stems <= shared_stems:
                yield Mark("name", name[0], *name.span())

    marks_by_text = {version: _without_overlaps(marks(version)) for version in versions}
    return [marks_by_text[text] for text in texts]


def _number_values(text: str) -> set[str]:
    return {_number_value(number[0]) for number in re.finditer(_NUMBER, text)}


def _number_value(number: str) -> str:
    """A number in digits, without commas between its thousands."""
    return _NUMBER_WORDS.get(number.lower()) or re.sub(r",(?=\d{3}\b)", "", number)


def _folded_words(text: str) -> set[str]:
    return {fold(word) for word in re.findall(_WORD, text)}


def _negations(text: str) -> list[re.Match[str]]:
    """The negations in `text`. The "not" of "must not exceed 80" only sets a limit, and is none."""
    limit = re.compile(_LIMIT)
    return [match for match in re.finditer(NEGATION, text) if not limit.match(text, match.end())]


def _negated_stem(text: str) -> str | None:
    """The word after the last negation, which tells "tabs, not spaces" from "spaces, not tabs"."""
    negations = _negations(text)
    if not negations:
        return None
    for stem in terms.for_query(text[negations[-1].end() :]):
        if stem and stem not in _filler_stems():
            return stem
    return None


def _names(text: str, versions: Sequence[str], shared_words: set[str]) -> Iterator[re.Match[str]]:
    """The unshared words that look like names, are in code, or replace a word of a version."""
    candidates = [
        match
        for match in re.finditer(_WORD, text)
        if fold(match[0]) not in shared_words and _may_be_name(match)
    ]
    if not candidates:
        return
    others = (version for version in versions if version != text)
    swapped = {word for other in others for word in _swapped_words(text, other)}
    code_spans = [code.span() for code in re.finditer(_CODE, text)]
    for match in candidates:
        is_in_code = any(start < match.start() < end for start, end in code_spans)
        if is_in_code or _looks_like_name(match) or fold(match[0]) in swapped:
            yield match


def _may_be_name(match: re.Match[str]) -> bool:
    if fold(match[0]) in terms.STOP_WORDS or re.match(_NUMBER, match[0]):
        return False
    return not re.compile(NEGATION).match(match.string, match.start())


def _looks_like_name(match: re.Match[str]) -> bool:
    """Whether a word has the shape of a name, or a capital in the middle of a sentence."""
    word, text = match[0], match.string
    if re.search(_NAME_SHAPE, word):
        return True
    # In a title with most words capitalised, a capital says nothing.
    capitalised = [token[0].isupper() for token in text.split()]
    is_title_case = len(capitalised) > 3 and sum(capitalised) > 0.7 * len(capitalised)
    before = text[: match.start()].rstrip(" *_\"'(")
    starts_sentence = not before or before.endswith((".", ":", "!", "-", "—"))
    return word[0].isupper() and not is_title_case and not starts_sentence


def _swapped_words(text: str, other_text: str) -> Iterator[str]:
    """The words of `text` that each replace one word of `other_text`, as `npm` does `pnpm`.

    The texts must differ in at most two places, and the first word never counts.
    """
    own_words = re.findall(_WORD, fold(text))
    other_words = re.findall(_WORD, fold(other_text))
    opcodes = difflib.SequenceMatcher(None, own_words, other_words, autojunk=False).get_opcodes()
    changes = [bounds for tag, *bounds in opcodes if tag != "equal"]
    if len(changes) > 2:
        return
    for start, end, other_start, other_end in changes:
        is_one_for_one = end - start == 1 and other_end - other_start == 1
        if start > 0 and is_one_for_one:
            yield own_words[start]


def _without_overlaps(marks: Iterator[Mark]) -> tuple[Mark, ...]:
    """The marks in order. Of two that overlap, the earlier stays, or else the longer."""
    disjoint: list[Mark] = []
    for mark in sorted(marks, key=lambda mark: (mark.start, -mark.end)):
        if not disjoint or disjoint[-1].end <= mark.start:
            disjoint.append(mark)
    return tuple(disjoint)
