"""Ranking the notes for a query.

A note's score is the sum of:

- the best passage's cosine, mixed with the title's, on a scale from unrelated (0) to equal (1);
- that passage's BM25, scaled to match;
- a bonus for holding the query's identifiers exactly.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from memory.embedding import Calibration
from memory.index import passages
from memory.index.database import Index
from memory.index.passages import POSITION_BITS
from memory.search import fusion
from memory.search.corpus import POSITION_MASK, Corpus, VectorScanner, integers
from memory.search.hits import Explanation
from memory.search.keywords import Keywords, Matches

if TYPE_CHECKING:
    from memory.embedding.models import Embedder, Vectors
    from memory.search.corpus import Floats, Integers

TITLE_SHARE = 0.25
EXACT_BONUS = 2.0
"""More than meaning and keywords can add up to."""
_STRONG_COVERAGE = 0.5
_BATCH = 20
_SAMPLE = 512


class Meaning(NamedTuple):
    embedder: Embedder
    vector: Vectors


class Candidate(NamedTuple):
    number: int
    passage: int
    score: float
    strong: bool
    why: Explanation


class Ranker:
    """Ranks queries, and keeps between them whatever the next one can use."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._scanner = VectorScanner()
        self._keywords: Keywords | None = None

    def rank(self, words: str, embedder: Embedder | None, vector: Vectors | None) -> Ranking:
        """Call this, and use the result, inside one read transaction."""
        keywords = self._current()
        matches = keywords.match(words)
        meaning = Meaning(embedder, vector) if embedder and vector is not None else None
        exact = keywords.exact(words, matches) if words else {}
        return Ranking(keywords.corpus, self._scanner, meaning, matches, exact)

    def rank_by_contrast(self, embedder: Embedder, point: Vectors) -> Ranking:
        """Rank by `point` less the store's average, or notes that resemble everything would win."""
        corpus = self._current().corpus
        sample = f"select id from passages where id & {POSITION_MASK} order by key limit {_SAMPLE}"
        ids = integers(self._index.db.execute(f"select group_concat(id) from ({sample})").get)
        rows = np.nan_to_num(corpus.vectors(embedder.key, embedder.dimensions, ids))
        # A few notes say little about the average, so it counts for less in a small store.
        contrast = point - rows.sum(axis=0) / (len(rows) + _BATCH)
        return self.rank("", embedder, contrast / np.linalg.norm(contrast))

    def likeliest_first(self, words: str, numbers: list[int]) -> list[int]:
        """These notes in the order in which embedding them helps this query most."""
        keywords = self._current()
        corpus = keywords.corpus
        scores = corpus.best(keywords.match(words).scores)
        by_number = dict(zip(corpus.numbers.tolist(), scores.tolist(), strict=True))
        return sorted(numbers, key=lambda number: (-by_number.get(number, 0), -number))

    def all_neighbours(self, embedder: Embedder, k: int) -> Iterator[tuple[int, int, float]]:
        """For every note: its number, a near note's number and their cosine, `k` times at most."""
        corpus = self._current().corpus
        if not len(corpus.ids):
            return
        rows = np.nan_to_num(corpus.vectors(embedder.key, embedder.dimensions, corpus.ids))
        notes = np.add.reduceat(rows, corpus.first)
        notes /= np.maximum(np.linalg.norm(notes, axis=1, keepdims=True), 1e-9)
        for start in range(0, len(notes), 256):
            for note, cosines in enumerate(notes[start : start + 256] @ notes.T, start):
                cosines[note] = -1
                near = np.flatnonzero(cosines >= embedder.calibration.related)
                for other in near[np.argsort(-cosines[near], kind="stable")[:k]]:
                    pair = corpus.numbers[[note, other]].tolist()
                    yield pair[0], pair[1], round(float(cosines[other]), 4)

    def _current(self) -> Keywords:
        if not self._keywords or self._keywords.corpus.version != passages.version(self._index):
            self._keywords = Keywords(Corpus(self._index))
        return self._keywords


class Ranking:
    """The notes for one query, best first.

    A quick pass over every passage picks candidates. These are then scored exactly from the stored
    vectors, so the answer does not depend on how the quick pass was made.
    """

    def __init__(
        self,
        corpus: Corpus,
        scanner: VectorScanner,
        meaning: Meaning | None,
        matches: Matches,
        exact: dict[int, float],
    ) -> None:
        self._corpus, self._meaning, self._matches = corpus, meaning, matches
        self.weights = matches.weights
        # Without a model every cosine is NaN, so any calibration will do.
        self._calibration = meaning.embedder.calibration if meaning else Calibration(0, 1, 1)
        self._exact = np.zeros(len(corpus.numbers), np.float32)
        self._exact[list(exact)] = list(exact.values())
        if meaning:
            cosines = scanner.cosines(corpus, meaning.embedder.key, meaning.vector)
        else:
            cosines = np.full(len(corpus.ids), np.nan, np.float32)
        by_row = self._nearness(cosines, matches.scores) + self._keyword_score(matches.scores)
        rough = corpus.best(by_row)
        self._rough = np.where(
            self._exact > 0, np.fmax(rough, 0) + EXACT_BONUS * self._exact, rough
        )

    def candidates(self, wanted: int = 1, numbers: str | None = None) -> Iterator[Candidate]:
        """All notes, or those with these comma-joined numbers. Batches are scored on demand."""
        eligible = ~np.isnan(self._rough)
        if numbers is not None:
            eligible &= np.isin(self._corpus.numbers, integers(numbers))
        left = np.flatnonzero(eligible)
        size = max(_BATCH, 4 * wanted)
        while len(left):
            rough = self._rough[left]
            at = max(len(left) - size, 0)
            taken = rough >= np.partition(rough, at)[at] - 1e-5
            yield from self._scored(left[taken])
            left, size = left[~taken], 4 * size

    def same_subject(self) -> Iterator[Candidate]:
        """Of the best candidates, those that are about the same thing as the query."""
        least = 1.0
        if self._meaning:
            # This only advises a writer, so a miss costs more than a false alarm.
            known = self._meaning.embedder.calibration
            least = (known.strong + known.same_subject) / 2
        for it in islice(self.candidates(), _BATCH):
            if it.why.cosine >= least if it.why.cosine else it.why.coverage >= _STRONG_COVERAGE:
                yield it

    def _keyword_score(self, bm25: Floats) -> Floats:
        return fusion.keyword_score(bm25, self._matches.ideal)

    def _nearness(self, cosines: Floats, bm25: Floats) -> Floats:
        """Where there is no vector yet, the keywords stand in; with neither, it is NaN."""
        nearness = fusion.meaning_score(cosines, self._calibration)
        unknown = np.flatnonzero(np.isnan(cosines) & (bm25 > 0))
        nearness[unknown] = 0.6 * bm25[unknown] / self._matches.ideal
        return nearness

    def _scored(self, notes: Integers) -> Iterator[Candidate]:
        corpus = self._corpus
        rows, starts = corpus.rows(notes)
        sizes, bm25 = corpus.sizes[notes], self._matches.scores[rows].astype(np.float64)
        both = self._cosines(
            np.concatenate([corpus.numbers[notes] << POSITION_BITS, corpus.ids[rows]])
        )
        titles, cosines = both[: len(notes)], both[len(notes) :]

        nearness = self._nearness(cosines, bm25)
        by_row = nearness + self._keyword_score(bm25)
        best = np.lexsort((-by_row, np.repeat(np.arange(len(notes)), sizes)))[starts]
        closest = np.fmax.reduceat(cosines, starts)
        pull = TITLE_SHARE * _or_zero(titles - closest) / (1 - self._calibration.unrelated)
        meaning, keywords = _or_zero(nearness[best]) + pull, self._keyword_score(bm25[best])
        exact = EXACT_BONUS * self._exact[notes].astype(np.float64)
        scores = np.round(meaning + keywords + exact, 4)

        # Without a vector, what stood in for meaning came from the keywords too.
        stand_in = np.where(np.isnan(closest), meaning, 0)
        coverage = np.minimum(bm25[best] / self._matches.ideal, 1)
        parts = np.round([meaning - stand_in, keywords + stand_in, exact, coverage, closest], 4)
        for at in np.argsort(-scores, kind="stable").tolist():
            near, worded, named, covered, cosine = parts[:, at].tolist()
            why = Explanation(near, worded, named, covered, None if math.isnan(cosine) else cosine)
            number, passage = corpus.numbers[notes[at]], corpus.ids[rows[best[at]]]
            yield Candidate(int(number), int(passage), float(scores[at]), self._strong(why), why)

    def _cosines(self, passage_ids: Integers) -> Floats:
        if not self._meaning:
            return np.full(len(passage_ids), np.nan)
        embedder, vector = self._meaning
        stored = self._corpus.vectors(embedder.key, len(vector), passage_ids)
        found: Floats = np.einsum("ij,j->i", stored, vector, dtype=np.float64)
        return found

    def _strong(self, why: Explanation) -> bool:
        if why.exact >= 0.99 * EXACT_BONUS:
            return True
        if not self._meaning or why.cosine is None:
            return why.coverage >= _STRONG_COVERAGE
        known = self._meaning.embedder.calibration
        return fusion.closeness(why.cosine, why.coverage, known) >= known.strong


def _or_zero(values: Floats) -> Floats:
    return np.where(np.isnan(values), 0, values)
