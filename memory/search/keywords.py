"""BM25 over FTS5's postings.

FTS5's own `bm25()` gives a word no weight once half the notes hold it, which ruins a small store,
and it cannot score a passage and its whole note in one pass. So FTS5 keeps the postings, and the
sums are done here. A query never reaches FTS5's parser.
"""

import functools
import json
import math
import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from memory.index.passages import POSITION_BITS
from memory.language import terms
from memory.language.terms import PREFIX
from memory.notes import ids
from memory.search.corpus import POSITION_MASK, Corpus, Floats, Integers, integers

K1 = 0.9
"""BM25's k1: the higher it is, the more each repeat of a word adds."""
B = 0.3
"""BM25's b: how much a long text is penalised, from 0 to 1."""
HEAD_WEIGHT = 2
"""A word of the title, an alias or a tag counts as this many in every passage of its note."""
WHOLE_NOTE_SHARE = 0.5
"""The share of a passage's score that comes from its whole note. The rest is its own."""
PAIR_WEIGHT = 0.2
"""The extra weight of two words that follow each other as they do in the query."""
_OFFSET_BITS = 12
"""An occurrence of a term is one integer: its passage's id, then its offset in these bits."""
_NOWHERE: Integers = np.empty(0, np.int64)
_MAX_CACHED_FEATURES = 4096
_MAX_LITERALS = 8
_MAX_NOTES_PER_LITERAL = 200


class _Feature(NamedTuple):
    """A word, a prefix or a pair of words, and what it adds to each row of the notes with it."""

    idf: float
    rows: Integers
    scores: Floats


class Matches(NamedTuple):
    scores: Floats
    """The BM25 score of each row."""
    weights: dict[str, float]
    """The weight of each term of the query. Rarer terms weigh more."""

    @property
    def ideal(self) -> float:
        """The score of an average passage that has each term once."""
        return sum(self.weights.values()) or 1.0


class Source(NamedTuple):
    """Where the texts lie that the passages were cut from, for finding a name in them exactly."""

    table: str
    """A table whose key is `number`."""
    text: str
    """SQL for a row's text: a line of JSON, which may be empty, and then plain text."""


NOTES = Source("notes", "record || char(10) || body")


class Keywords:
    """Scores queries against one `Corpus`, and caches the postings that it reads."""

    def __init__(self, corpus: Corpus, source: Source = NOTES) -> None:
        self.corpus = corpus
        self._source = source
        self._row_norms = _length_norms(corpus.row_words)
        self._note_norms = _length_norms(corpus.note_words)
        self._postings: dict[str, dict[str, Integers]] = {}
        self._features: dict[tuple[str, ...], _Feature] = {}

    def match(self, query: str) -> Matches:
        """Score every row by the query's words, their prefixes and their adjacent pairs."""
        if len(self._features) > _MAX_CACHED_FEATURES:
            self._postings = {}
            self._features = {}
        words = terms.for_query(query)
        scores = np.zeros(len(self.corpus.ids), np.float32)
        weights = {}

        def add(weight: float, *key: str) -> float:
            """Add a feature to the scores, and return its weighted IDF."""
            feature = self._feature(*key)
            scores[feature.rows] += np.float32(weight) * feature.scores
            return weight * feature.idf

        for word, count in Counter(filter(None, words)).items():
            # A word that the query repeats counts for more, but never three times as much.
            weight = 3 * count / (count + 2)
            similar_terms = self._postings_by_term(word[:PREFIX]).keys() - {word}
            if similar_terms:
                weights[word] = add(weight / 2, "word", word)
                weights[word] += add(weight / 2, "prefix", word[:PREFIX])
            else:
                weights[word] = add(weight, "word", word)
        for first, second in dict.fromkeys(pairwise(words)):
            if first and second:
                add(PAIR_WEIGHT, "pair", first, second)
        return Matches(scores, weights)

    def exact(self, query: str, matches: Matches) -> dict[int, float]:
        """The notes that hold the query's names exactly, each with its share of the exact bonus.

        The share is 1 if the query is the note's id, title or alias, or consists only of names that
        the note holds. In a sentence, a name counts by how much of the sentence it is and by how
        few notes hold it.
        """
        shares: dict[int, float] = {}
        names = terms.literals(query)[:_MAX_LITERALS]
        only_names = len(names) == len(query.split())
        for name in names:
            words = set(terms.for_query(name.lower()))
            notes = self._notes_containing(name, list(filter(None, words)), matches)
            fraction = sum(matches.weights.get(word or "", 0) for word in words) / matches.ideal
            for note in notes:
                share = 1 / len(names) if only_names else min(fraction, 1) ** 2 / 2 / len(notes)
                shares[note] = shares.get(note, 0) + share
        return shares | dict.fromkeys(self._notes_called(query), 1.0)

    def _notes_called(self, query: str) -> list[int]:
        """The notes that have the whole query as one of their names, or else as their id."""
        db = self.corpus.index.db
        by_name = "select group_concat(number) from names where name = ?"
        by_id = "select group_concat(number) from notes where id = ?"
        numbers = db.execute(by_name, (ids.reference(query),)).get
        if not numbers:
            numbers = db.execute(by_id, (query.strip(),)).get
        notes, exists = self.corpus.notes(integers(numbers))
        return list(notes[exists].tolist())

    def _notes_containing(self, name: str, words: list[str], matches: Matches) -> list[int]:
        """The notes whose text has `name` in it, best match first. `words` are its terms."""
        if not words:
            return []
        corpus = self.corpus
        rows = functools.reduce(_intersect, (self._feature("word", word).rows for word in words))
        ranked = rows[np.argsort(-matches.scores[rows], kind="stable")]
        notes = list(dict.fromkeys(corpus.note_of[ranked].tolist()))
        pattern = _whole_name_pattern(name)
        # SQL narrows the notes down by the longest run of printable ASCII without `"` or `\`,
        # because JSON escapes other characters and SQLite lowers only ASCII.
        ascii_run = max(re.findall(r"[ !#-\[\]-~]*", name.lower()), key=len)
        texts = corpus.index.db.execute(
            f"select j.key, {self._source.text} as text"
            f" from json_each(?) j cross join {self._source.table}"
            " where number = j.value and instr(lower(text), ?) limit ?",
            (json.dumps(corpus.numbers[notes].tolist()), ascii_run, _MAX_NOTES_PER_LITERAL),
        )
        return [notes[index] for index, text in texts if pattern.search(_plain_text(text).lower())]

    def _postings_by_term(self, prefix: str) -> dict[str, Integers]:
        """The occurrences of each term with this prefix. A short prefix matches only itself."""
        if prefix not in self._postings:
            last_term = prefix + "\U0010ffff" if len(prefix) == PREFIX else prefix
            postings = self.corpus.index.db.execute(
                f"select term, group_concat(doc << {_OFFSET_BITS} | offset % {2**_OFFSET_BITS})"
                " from postings where term >= ? and term <= ? group by term",
                (prefix, last_term),
            )
            self._postings[prefix] = {term: integers(joined) for term, joined in postings}
        return self._postings[prefix]

    def _feature(self, kind: str, word: str, following: str = "") -> _Feature:
        """Score a `word`, a `prefix`, or the `pair` of `word` and `following`."""
        key = (kind, word, following)
        if key not in self._features:
            by_term = self._postings_by_term(word[:PREFIX])
            found = by_term.get(word, _NOWHERE)
            if kind == "prefix":
                found = np.sort(np.concatenate(list(by_term.values())), kind="stable")
            elif kind == "pair":
                seconds = self._postings_by_term(following[:PREFIX]).get(following, _NOWHERE)
                found = _intersect(found + 1, seconds)
            self._features[key] = self._bm25(found >> _OFFSET_BITS)
        return self._features[key]

    def _bm25(self, passage_ids: Integers) -> _Feature:
        """Score a feature, given the passage id of each of its occurrences in ascending order."""
        corpus = self.corpus
        # These arrays have one entry for each occurrence.
        owners, exists = corpus.notes(passage_ids >> POSITION_BITS)
        owners = owners[exists]
        positions = passage_ids[exists] & POSITION_MASK
        if not len(owners):
            return _Feature(_idf(0, len(corpus.numbers)), owners, np.empty(0, np.float32))
        in_body = positions > 0
        is_first_in_note = np.concatenate([[True], owners[1:] != owners[:-1]])
        note_index = np.cumsum(is_first_in_note) - 1

        notes = owners[is_first_in_note]
        rows, starts = corpus.rows(notes)
        row_counts = corpus.row_counts[notes]

        # These are the term frequencies. A head's words count in every row of its note.
        head_tf = np.bincount(note_index[~in_body], minlength=len(notes)) * HEAD_WEIGHT
        note_tf = np.bincount(note_index[in_body], minlength=len(notes)) + head_tf
        row_tf = np.bincount((starts[note_index] + positions - 1)[in_body], minlength=len(rows))
        row_tf += np.repeat(head_tf, row_counts)

        note_idf = _idf(len(notes), len(corpus.numbers))
        row_idf = _idf(int(np.count_nonzero(row_tf)), len(corpus.ids))
        note_scores = WHOLE_NOTE_SHARE * note_idf * note_tf / (note_tf + self._note_norms[notes])
        row_scores = (1 - WHOLE_NOTE_SHARE) * row_idf * row_tf / (row_tf + self._row_norms[rows])
        scores = (K1 + 1) * (row_scores + np.repeat(note_scores, row_counts))
        return _Feature(note_idf, rows, scores.astype(np.float32))


def _whole_name_pattern(name: str) -> re.Pattern[str]:
    """A pattern that finds `name` in lower-case text, unless it is part of a longer name.

    `ADR-005` is not in `ADR-0054`, nor is `2026.4.1` in `2026.4.1.7`, but it is in `v2026.4.1`.
    """
    before = ""
    if name[0].isdigit():
        before = r"(?<![0-9])(?<![0-9]\.)"
    elif name[0].isalnum():
        before = r"(?<![a-z0-9])"
    after = r"(?![a-z0-9]|\.[0-9])" if name[-1].isalnum() else ""
    return re.compile(before + re.escape(name.lower()) + after)


def _idf(matching: int, total: int) -> float:
    """The inverse document frequency of a term that occurs in `matching` of `total` texts."""
    return math.log(1 + (total - matching + 0.5) / (matching + 0.5))


def _length_norms(lengths: Integers | Floats) -> Floats:
    """For each text, the part of BM25's denominator that grows with the text's length."""
    average = max(lengths.sum() / max(len(lengths), 1), 1)
    norms: Floats = K1 * (1 - B + B * lengths / average)
    return norms


def _intersect(first: Integers, second: Integers) -> Integers:
    return np.intersect1d(first, second, assume_unique=True)


def _plain_text(row: str) -> str:
    """A note's frontmatter, which the catalog keeps as JSON, and its body, as plain text."""
    record, _, body = row.partition("\n")
    if "\\" in record:
        record = record.encode().decode("unicode_escape", "replace")
    return f"{record}\n{body}"
