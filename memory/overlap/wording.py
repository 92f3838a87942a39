"""The words of a rule, and the numbers, names and negations in which its versions differ."""

import difflib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from memory.language import terms
from memory.language.restating import NEGATION
from memory.text import fold

_COUNTS = "zero one two three four five six seven eight nine ten eleven twelve"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SPELT = {word: str(n) for n, word in enumerate(_COUNTS.split())}
_SPELT |= {word: f"{n}0" for n, word in enumerate(_TENS.split(), 2)}
_NUMBER = re.compile(
    rf"(?i)(?<![\w.])(?:\d+(?:[.,]\d+)*|(?<!the )(?<!no )(?:{'|'.join(_SPELT)})\b)|(?<=[㐀-鿿])\d+"
)
_UNIT = re.compile(r"[ -]?([^\W\d]+(?: [^\W\d]+)?|%)")
_DURATION = re.compile(r"m?s|[mhd]|sec|second|millisecond|min|minut|hour|dai|week|month|year")
_SAME_UNIT = {"colu": "char", "col": "char"}
_NEGATION = re.compile(NEGATION)
_LIMIT = re.compile(r"(?i).{0,20}\b(?:exceed|(?:more|longer|less|fewer|larger) than)")
_WORD = re.compile(r"\w+(?:[./-]\w+)*[+#]*")
_CODE = re.compile(r"`[^`]+`")
_SAYS_LITTLE = frozenset(
    terms.stems("use always never not no must all every each any only please make sure don t")
)
_COMPARED = 12
_IN_FULL = {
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
"""The trade's abbreviations, which the model does not take for the words that they stand for."""
_SHORT = re.compile(rf"(?i)(?<![\w./-])({'|'.join(_IN_FULL)})s?(?![\w/(-]|\.\w)")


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


def words(text: str) -> Words:
    text = _spelt_out(text)
    numbers = list(_NUMBER.finditer(text))
    stems = {it for it in terms.for_query(_NUMBER.sub(" ", text)) if it} - _SAYS_LITTLE
    units = {it for number in numbers for it in _units(text, number.end())}
    return Words(frozenset(stems | {"#"} if numbers else stems), frozenset(units))


def _spelt_out(text: str) -> str:
    return _SHORT.sub(lambda it: _IN_FULL.get(it[1].lower(), it[0]), text)


def _units(text: str, at: int) -> Iterator[str]:
    """What a number counts. Its start is enough, so that `chars` is `characters`."""
    found = _UNIT.match(text, at)
    for stem in terms.for_query(found[1].replace("%", "percent")) if found else ():
        # "3 times" and "3 retries" may well count the same.
        if stem is None or stem == "time":
            return
        yield "duration" if _DURATION.fullmatch(stem) else _SAME_UNIT.get(stem[:4], stem[:4])


def without_numbers(text: str) -> str:
    """The text to embed. A rule whose number has drifted is still that rule."""
    plain = re.sub(r"\*\*|`|(?<=\])\([^()]*\)", "", text)
    return _NUMBER.sub("10", _spelt_out(plain)).rstrip(".;") + "."


def differences(texts: Sequence[str]) -> list[tuple[Mark, ...]]:
    """For each version, what it says that another does not."""
    distinct = list(dict.fromkeys(texts))
    numbers = [{_value(it[0]) for it in _NUMBER.finditer(text)} for text in distinct]
    shared_numbers = set.intersection(*numbers)
    shared_words = set.intersection(*({*map(fold, _WORD.findall(it))} for it in distinct))
    shared_stems = frozenset.intersection(*(words(it).stems for it in distinct))
    denied = {_denied(it) for it in distinct}
    counts = {len(_negations(it)) for it in distinct}
    polarity_differs = len(counts) > 1 or len(denied & shared_stems) > 1

    def marks(text: str) -> Iterator[Mark]:
        for found in _NUMBER.finditer(text):
            if _value(found[0]) not in shared_numbers:
                yield Mark("number", found[0], *found.span())
        swapped = {word for other in distinct[:_COMPARED] for word in _swapped(text, other)}
        if polarity_differs:
            yield from (Mark("negation", it[0], *it.span()) for it in _negations(text))
        code = [it.span() for it in _CODE.finditer(text)]
        for found in _WORD.finditer(text):
            word = found[0]
            is_name = _looks_like_name(found) or any(a < found.start() < b for a, b in code)
            if (
                (is_name or fold(word) in swapped)
                and fold(word) not in shared_words
                and not (_NUMBER.match(word) or _NEGATION.match(text, found.start()))
                and not words(word).stems <= shared_stems
            ):
                yield Mark("name", word, *found.span())

    found = {text: _apart(marks(text)) for text in distinct}
    return [found[text] for text in texts]


def _value(number: str) -> str:
    return _SPELT.get(number.lower()) or re.sub(r",(?=\d{3}\b)", "", number)


def _negations(text: str) -> list[re.Match[str]]:
    """The "not" of "must not exceed 80" only sets a limit."""
    return [it for it in _NEGATION.finditer(text) if not _LIMIT.match(text, it.end())]


def _denied(text: str) -> str | None:
    """The word after the last negation, which tells "tabs, not spaces" from "spaces, not tabs"."""
    following = (
        it for found in _negations(text)[-1:] for it in terms.for_query(text[found.end() :])
    )
    return next((it for it in following if it and it not in _SAYS_LITTLE), None)


def _looks_like_name(found: re.Match[str]) -> bool:
    word, before = found[0], found.string[: found.start()].rstrip(" *_\"'(")
    if re.search(r"[a-z][A-Z]|[A-Z]{2}|\w[_./]\w\w|[a-z]\d|[+#]$", word):
        return True
    # In a title with every word capitalised, a capital says nothing.
    initials = [it[0].isupper() for it in found.string.split()]
    titled = len(initials) > 3 and sum(initials) > 0.7 * len(initials)
    return word[0].isupper() and not titled and before[-1:] not in ("", ".", ":", "!", "-", "—")


def _swapped(text: str, other: str) -> Iterator[str]:
    """Words that stand in place of another in an otherwise like sentence, as `npm` for `pnpm`."""
    own, theirs = (_WORD.findall(fold(it)) for it in (text, other))
    steps = difflib.SequenceMatcher(None, own, theirs, autojunk=False).get_opcodes()
    changes = [it[1:] for it in steps if it[0] != "equal"]
    for start, end, their_start, their_end in changes if len(changes) <= 2 else ():
        if start and end - start == their_end - their_start == 1:
            yield own[start]


def _apart(marks: Iterator[Mark]) -> tuple[Mark, ...]:
    kept: list[Mark] = []
    for mark in sorted(marks, key=lambda it: (it.start, -it.end)):
        if not kept or kept[-1].end <= mark.start:
            kept.append(mark)
    return tuple(kept)
