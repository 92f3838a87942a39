"""BM25 over FTS5's postings.

FTS5's own `bm25()` gives a word no weight once half the notes hold it, which ruins a small store,
and it cannot score a passage and its whole note in one pass. So FTS5 keeps the postings, and the
sums are done here. A query never reaches FTS5's parser.
"""

from __future__ import annotations

import functools
import json
import math
import re
from collections import Counter
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from memory.index.passages import POSITION_BITS
from memory.language import terms
from memory.language.terms import PREFIX
from memory.notes import ids
from memory.search.corpus import POSITION_MASK, Corpus, integers

if TYPE_CHECKING:
    from memory.search.corpus import Floats, Integers

K1, B = 0.9, 0.3
HEAD_WEIGHT = 2
"""A word of the title, an alias or a tag counts as this many in every passage of its note."""
WHOLE_NOTE_SHARE = 0.5
"""The rest of a passage's score is its own."""
PAIR_WEIGHT = 0.2
"""The extra weight of two words that follow each other as they do in the query."""
_OFFSET_BITS = 12
_MOST_KEPT = 4096
_MOST_LITERALS = 8
_MOST_HOLDERS = 200


class _Feature(NamedTuple):
    """A word, a prefix or a pair of words, and what it adds to each row of the notes with it."""

    rarity: float
    rows: Integers
    scores: Floats


class Matches(NamedTuple):
    scores: Floats
    """BM25, by row."""
    weights: dict[str, float]
    """How telling each term of the query is."""

    @property
    def ideal(self) -> float:
        """The score of an average passage that has each term once."""
        return sum(self.weights.values()) or 1.0


class Keywords:
    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        self._row_damping = _damping(corpus.row_words)
        self._note_damping = _damping(corpus.note_words)
        self._families: dict[str, dict[str, Integers]] = {}
        self._features: dict[tuple[str, ...], _Feature] = {}

    def match(self, query: str) -> Matches:
        if len(self._features) > _MOST_KEPT:
            self._families, self._features = {}, {}
        words = terms.for_query(query)
        scores = np.zeros(len(self.corpus.ids), np.float32)
        weights = {}

        def add(weight: float, *described: str) -> float:
            feature = self._feature(*described)
            scores[feature.rows] += np.float32(weight) * feature.scores
            return weight * feature.rarity

        for word, count in Counter(filter(None, words)).items():
            weight = 3 * count / (count + 2)
            if len(self._family(word[:PREFIX]).keys() - {word}):
                weights[word] = add(weight / 2, "word", word)
                weights[word] += add(weight / 2, "prefix", word[:PREFIX])
            else:
                weights[word] = add(weight, "word", word)
        for first, second in dict.fromkeys(pairwise(words)):
            if first and second:
                add(PAIR_WEIGHT, "pair", first, second)
        return Matches(scores, weights)

    def exact(self, query: str, matches: Matches) -> dict[int, float]:
        """The notes that hold the query's names letter for letter, each with a share from 0 to 1.

        A note has all of it if the query is its id, title or alias, or only names that it holds.
        In a sentence, a name counts by how much of the sentence it is and how few notes hold it.
        """
        shares: dict[int, float] = {}
        names = terms.literals(query)[:_MOST_LITERALS]
        alone = len(names) == len(query.split())
        for name in names:
            words = set(terms.for_query(name.lower()))
            holders = self._holders(name, list(filter(None, words)), matches)
            part = sum(matches.weights.get(it or "", 0) for it in words) / matches.ideal
            for note in holders:
                share = 1 / len(names) if alone else min(part, 1) ** 2 / 2 / len(holders)
                shares[note] = shares.get(note, 0) + share
        named = "select group_concat(number) from names where name = ?"
        name = ids.reference(query)
        found = self.corpus.index.db.execute(named, (name,)).get or self._by_id(query)
        notes, known = self.corpus.notes(integers(found))
        return shares | dict.fromkeys(notes[known].tolist(), 1.0)

    def _by_id(self, query: str) -> str | None:
        sql = "select group_concat(number) from notes where id = ?"
        found: str | None = self.corpus.index.db.execute(sql, (query.strip(),)).get
        return found

    def _holders(self, name: str, words: list[str], matches: Matches) -> list[int]:
        if not words:
            return []
        corpus = self.corpus
        rows = functools.reduce(_common, (self._feature("word", word).rows for word in words))
        ranked = rows[np.argsort(-matches.scores[rows], kind="stable")]
        notes = list(dict.fromkeys(corpus.note_of[ranked].tolist()))
        # `ADR-005` is not in `ADR-0054`, nor `2026.4.1` in `2026.4.1.7`; but `v2026.4.1` has it.
        before = r"(?<![0-9])(?<![0-9]\.)" if name[0].isdigit() else r"(?<![a-z0-9])"
        whole = re.compile(
            (before if name[0].isalnum() else "")
            + re.escape(name.lower())
            + (r"(?![a-z0-9]|\.[0-9])" if name[-1].isalnum() else "")
        )
        texts = corpus.index.db.execute(
            "select j.key, record || char(10) || body as text from json_each(?) j cross join notes"
            " where number = j.value and instr(lower(text), ?) limit ?",
            (
                json.dumps(corpus.numbers[notes].tolist()),
                max(re.findall(r"[ !#-\[\]-~]*", name.lower()), key=len),
                _MOST_HOLDERS,
            ),
        )
        return [notes[at] for at, text in texts if whole.search(_unescaped(text).lower())]

    def _family(self, prefix: str) -> dict[str, Integers]:
        """Where each term with this prefix occurs, as its passage's id and its offset there."""
        if prefix not in self._families:
            found = self.corpus.index.db.execute(
                f"select term, group_concat(doc << {_OFFSET_BITS} | offset % {2**_OFFSET_BITS})"
                " from postings where term >= ? and term <= ? group by term",
                (prefix, prefix + "\U0010ffff" if len(prefix) == PREFIX else prefix),
            )
            self._families[prefix] = {term: integers(places) for term, places in found}
        return self._families[prefix]

    def _places(self, word: str) -> Integers:
        return self._family(word[:PREFIX]).get(word, np.empty(0, np.int64))

    def _feature(self, *described: str) -> _Feature:
        if described not in self._features:
            self._features[described] = self._make_feature(*described)
        return self._features[described]

    def _make_feature(self, kind: str, word: str, following: str = "") -> _Feature:
        if kind == "prefix":
            places = np.sort(np.concatenate(list(self._family(word).values())), kind="stable")
        elif kind == "pair":
            places = _common(self._places(word) + 1, self._places(following))
        else:
            places = self._places(word)
        return self._scored(places >> _OFFSET_BITS)

    def _scored(self, passage_ids: Integers) -> _Feature:
        """BM25 for something that occurs once for each of these ascending ids."""
        corpus = self.corpus
        owners, known = corpus.notes(passage_ids >> POSITION_BITS)
        owners, positions = owners[known], passage_ids[known] & POSITION_MASK
        if not len(owners):
            return _Feature(_rarity(0, len(corpus.numbers)), owners, np.empty(0, np.float32))
        is_new = np.concatenate([[True], owners[1:] != owners[:-1]])
        notes, nth = owners[is_new], np.cumsum(is_new) - 1
        rows, starts = corpus.rows(notes)
        sizes, in_body = corpus.sizes[notes], positions > 0

        in_head = np.bincount(nth[~in_body], minlength=len(notes)) * HEAD_WEIGHT
        in_note = np.bincount(nth[in_body], minlength=len(notes)) + in_head
        in_row = np.bincount((starts[nth] + positions - 1)[in_body], minlength=len(rows))
        in_row += np.repeat(in_head, sizes)

        rarity = _rarity(len(notes), len(corpus.numbers))
        row_rarity = _rarity(int(np.count_nonzero(in_row)), len(corpus.ids))
        whole = WHOLE_NOTE_SHARE * rarity * in_note / (in_note + self._note_damping[notes])
        own = (1 - WHOLE_NOTE_SHARE) * row_rarity * in_row / (in_row + self._row_damping[rows])
        scores = (K1 + 1) * (own + np.repeat(whole, sizes))
        return _Feature(rarity, rows, scores.astype(np.float32))


def _rarity(holders: int, total: int) -> float:
    return math.log(1 + (total - holders + 0.5) / (holders + 0.5))


def _damping(lengths: Integers | Floats) -> Floats:
    damping: Floats = K1 * (1 - B + B * lengths / max(lengths.sum() / max(len(lengths), 1), 1))
    return damping


def _common(first: Integers, second: Integers) -> Integers:
    return np.intersect1d(first, second, assume_unique=True)


def _unescaped(row: str) -> str:
    """A note's frontmatter, which the catalog keeps as JSON, and its body, as plain text."""
    record, _, body = row.partition("\n")
    if "\\" in record:
        record = record.encode().decode("unicode_escape", "replace")
    return f"{record}\n{body}"
