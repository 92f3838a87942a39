"""Whether a text still says what a statement said, judged by words alone and without a model."""

import re
from collections.abc import Iterable

from memory.language import terms
from memory.language.sentences import split_sentences
from memory.support.text import fold

_REQUIRED_SHARE = 0.6
"""The share of a statement's words that one passage must hold."""
_STRICT_SHARE = 0.8
"""The share where a wrong "it is still there" costs more than a repetition: all of four words."""

NEGATION = (
    r"(?i)\b(?:no|not|never|none|nor|cannot|dont|\w+n['’]t|without|avoid\w*|forbid\w*|disallow\w*"
    r"|prohibit\w*|banned|nicht|nie|niemals|kein\w*|ohne|jamais|nunca)\b|不要|不得|禁止"
)

# Words that make a sentence an instruction or a request, whatever it is about.
_INSTRUCTION_WORDS = """
    all also always any but don if into its just let make must need never no not please so sure t
    them then us want bitte den die immer mit nicht nie
"""
_FILLER = terms.STOP_WORDS | frozenset(_INSTRUCTION_WORDS.split())


def missing(statements: Iterable[str], summary: str, *, strict: bool = False) -> list[str]:
    """The statements that no longer show in `summary`, in their order.

    One shows if two neighbouring sentences hold most of its words and all of its numbers, and
    a negation if it has one. A paraphrase in wholly other words counts as missing. With `strict`,
    they must hold nearly all of its words.
    """
    sentences = split_sentences(summary)
    sentence_words = [words(sentence) for sentence in sentences]
    passages = [
        (sentences[start : start + 2], frozenset().union(*sentence_words[start : start + 2]))
        for start in range(len(sentences))
    ]
    folded_summary = fold(summary)
    share = _STRICT_SHARE if strict else _REQUIRED_SHARE

    def shows(statement: str) -> bool:
        if fold(statement) in folded_summary:
            return True
        wanted = words(statement)
        numbers = {word for word in wanted if not word.isalpha()}
        return any(
            not _negates(statement) or any(map(_negates, passage))
            for passage, held in passages
            if says(wanted, held, share) and numbers <= held
        )

    return [statement for statement in statements if not shows(statement)]


def says(wanted: frozenset[str], held: frozenset[str], share: float = _REQUIRED_SHARE) -> bool:
    """Whether a passage with the words `held` covers a statement with the words `wanted`."""
    return bool(wanted) and len(wanted & held) >= share * len(wanted)


def words(text: str) -> frozenset[str]:
    """The stems of the words that carry meaning. As in search, only a stem's start counts."""
    return frozenset(
        stem[: terms.PREFIX] if stem.isalpha() else stem
        for word, stem in terms.words_with_stems(text)
        if word not in _FILLER
    )


def _negates(text: str) -> bool:
    return re.search(NEGATION, text) is not None
