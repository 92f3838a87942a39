"""Words, as the keyword index holds them. Notes and queries pass through the same steps."""

import functools
import re
import threading
import unicodedata
from typing import cast

import apsw

from memory.support.text import well_formed

TOKENIZER = ("porter", "unicode61", "remove_diacritics", "2", "categories", "L* N* Mc Mn")
"""FTS5's own tokenizer does the last step: it folds case and accents, and stems English."""

PREFIX = 6
"""Words that share this many first letters count as half a match.

The stemmer knows only English, and this stands in for it in other languages.
"""

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: scripts in which spaces do not mark the words.
_UNSPACED_RUN = (
    r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
    r"\U00020000-\U0003ffff]+"
)
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa", "æ": "ae"})
_CAMEL_CASE_BOUNDARY = r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})"
# Only a word with an inner capital or a letter beyond ASCII has another spelling.
_UNUSUAL_WORD = r"\b(?![A-Za-z0-9_][a-z0-9_]*\b)\w+"
# The words that make a question a question. Notes rarely use them, so they would count as rare.
_FILLER = """
    a about an and are as at be been by can could did do does for from had has have he her his how
    i in is it me my of on or our s she should that the their there these they this those to was we
    were what when where which who whom why will with would you your
    auf bei das dem der des du ein eine einem einen einer es fuer ich im ist kann oder sie sind und
    von wann warum welche welcher welches wer werden wie wir wird wo wurde wurden zu
"""
STOP_WORDS = frozenset(_FILLER.split())
_tokenizer_lock = threading.Lock()


def for_index(text: str) -> str:
    """`text` with every spelling under which it should be found."""
    return _with_spellings(text, indexing=True)


def for_query(text: str) -> list[str | None]:
    """A query's terms in order, with `None` for a filler word. Nothing in it is syntax."""
    pairs = words_with_stems(text)
    only_filler = all(word in STOP_WORDS for word, _ in pairs)
    return [stem if only_filler or word not in STOP_WORDS else None for word, stem in pairs]


def words_with_stems(text: str) -> list[tuple[str, str]]:
    """Each word of `text` in lower case and without accents, and its stem."""
    spelled = _with_spellings(text, indexing=False)
    return list(zip(_tokens(spelled, TOKENIZER[1:]), stems(spelled), strict=True))


def words(text: str) -> list[str]:
    """The terms under which `text` is indexed."""
    return stems(for_index(text))


def stems(spelled: str) -> list[str]:
    return _tokens(spelled, TOKENIZER)


def literals(query: str) -> list[str]:
    """The parts of a query that are names, such as `ADR-0054`, `src/io.ts`, `c++` or `ENOENT`."""
    words = (word.lstrip("([{<`'\"“‘").rstrip(".,;:!?)]}>`'\"”’(") for word in query.split())
    # A name has a digit, an inner capital, an inner or leading symbol, or ends in `+` or `#`.
    shape = r"\d|[a-z][A-Z]|[A-Z]{2}|\w[^\w'’]+\w|\w_|_\w|\w[+#]+$|^[-@.$#/]+\w"
    return list(
        dict.fromkeys(word for word in words if len(word) <= 200 and re.search(shape, word))
    )


def _tokens(text: str, tokenizer: tuple[str, ...]) -> list[str]:
    data = text.encode("utf-8", "replace")
    with _tokenizer_lock:
        tokens = _tokenizer(tokenizer)(
            data, apsw.FTS5_TOKENIZE_DOCUMENT, None, include_offsets=False, include_colocated=False
        )
    return cast("list[str]", tokens)


@functools.cache
def _tokenizer(arguments: tuple[str, ...]) -> apsw.FTS5Tokenizer:
    return apsw.Connection(":memory:").fts5_tokenizer(arguments[0], list(arguments[1:]))


def _with_spellings(text: str, *, indexing: bool) -> str:
    """`text` with umlauts written out, camel case also in parts, and unspaced scripts in pairs."""

    def spellings_of(match: re.Match[str]) -> str:
        word = match[0].casefold()
        spellings = [word.translate(_UMLAUTS)]
        if indexing and spellings[0] != word:
            spellings.append(word)
        if len(parts := re.split(_CAMEL_CASE_BOUNDARY, match[0])) > 1:
            spellings += parts
        return " ".join(spellings)

    def character_pairs(match: re.Match[str]) -> str:
        run = match[0]
        singles = list(run) if indexing or len(run) == 1 else []
        pairs = [run[start : start + 2] for start in range(len(run) - 1)]
        return " ".join(["", *singles, *pairs, ""])

    if not text.isascii():
        text = unicodedata.normalize("NFKC", well_formed(text))
        text = re.sub(_UNSPACED_RUN, character_pairs, text)
    return re.sub(_UNUSUAL_WORD, spellings_of, text)
