"""Whether a text still says what a statement said, judged by words alone and without a model."""

import re
from collections.abc import Iterable

from memory.text import fold

_ENOUGH = 0.6
"""The share of a statement's words that one passage must hold."""
_UNSPACED = "\u2e80-\u9fff\uac00-\ud7af"
_NEGATION = (
    r"\b(?:no|not|never|dont|cannot|without|avoid\w*|forbid\w*|nicht|nie|niemals|kein\w*)\b|n['’]t"
)
_FILLER = (
    "a about all also always an and any are as at be been but by can could do does don for from "
    "has have how i if in into is it its just let make me must my need never no not of on or our "
    "please s should so sure t that the their them then there these they this to us want was we "
    "were what when which will with would you your "
    "bitte das dem den der die ein eine für immer ist mit nicht nie und von zu"
)
_SKIPPED = frozenset(_FILLER.split())


def missing(statements: Iterable[str], summary: str) -> list[str]:
    """The statements that no longer show in `summary`, in their order.

    One shows if two neighbouring sentences hold most of its words and all of its numbers, and
    a negation if it has one. A paraphrase in wholly other words counts as missing.
    """
    parts = [(words(part), _negates(part)) for part in sentences(summary)]
    passages = [
        (here | there, negated or also)
        for (here, negated), (there, also) in zip(parts, parts[1:] + parts[-1:], strict=True)
    ]
    whole = fold(summary)

    def shows(statement: str) -> bool:
        if fold(statement) in whole:
            return True
        wanted, negative = words(statement), _negates(statement)
        numbers = {word for word in wanted if not word.isalpha()}
        return any(
            says(wanted, held) and numbers <= held and (negated or not negative)
            for held, negated in passages
        )

    return [statement for statement in statements if not shows(statement)]


def says(wanted: frozenset[str], held: frozenset[str]) -> bool:
    """Whether a passage with the words `held` covers a statement with the words `wanted`."""
    return bool(wanted) and len(wanted & held) >= _ENOUGH * len(wanted)


def sentences(text: str) -> list[str]:
    """The sentences and list items of `text`."""
    parts = re.split(r"(?<=[.!?])(?<!\b\d\.)(?<!\b\w\.\w\.)\s+|(?<=[。！？])|\n", text)
    return [
        bare for part in parts if (bare := re.sub(r"^\s*(?:[-*•]|\d+[.)])\s", "", part).strip())
    ]


def words(text: str) -> frozenset[str]:
    """Rough stems of the words that carry meaning; pairs of characters in unspaced scripts."""
    folded = fold(text)
    found: set[str] = set()
    if not folded.isascii():
        for run in re.findall(f"[{_UNSPACED}]+", folded):
            found.update(run[at : at + 2] for at in range(max(1, len(run) - 1)))
        folded = re.sub(f"[{_UNSPACED}]+", " ", folded)
    for word in set(re.findall(r"[^\W_]+", folded)) - _SKIPPED:
        found.add(re.sub(r"(?<=..)(?:ing|ed|es|e|s)$", "", word)[:6] if word.isalpha() else word)
    return frozenset(found)


def _negates(text: str) -> bool:
    return re.search(_NEGATION, text, re.IGNORECASE) is not None
