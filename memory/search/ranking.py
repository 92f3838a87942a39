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
from typing import NamedTuple

import numpy as np

from memory.embedding import Calibration
from memory.embedding.models import Embedder, Vectors
from memory.index import passages
from memory.index.database import Index
from memory.index.passages import POSITION_BITS
from memory.search import fusion
from memory.search.corpus import POSITION_MASK, Corpus, Floats, Integers, VectorScanner, integers
from memory.search.hits import Explanation
from memory.search.keywords import NOTES, Keywords, Matches, Source

TITLE_SHARE = 0.25
"""How far a note's cosine is moved from that of its closest passage to that of its title."""
EXACT_BONUS = 2.0
"""The bonus for an exact match, which is more than meaning and keywords can add up to."""
_STRONG_COVERAGE = 0.5
_COVERAGE_CREDIT = 0.1
"""What having all the query's words adds to the meaning, in judging whether a match is strong."""
_MIN_BATCH_SIZE = 20
_SAME_SUBJECT_CANDIDATES = 20
_SAMPLE_SIZE = 512
"""How many passages are read to estimate the store's average vector."""
_AVERAGE_DAMPING = 20
"""The average is taken as if the sample also had this many vectors of zeros."""
_NOTES_PER_BLOCK = 256


class EmbeddedQuery(NamedTuple):
    embedder: Embedder
    vector: Vectors


class Candidate(NamedTuple):
    number: int
    """The note's number in the catalog."""
    passage: int
    """The id of its best passage."""
    score: float
    strong: bool
    explanation: Explanation


class Ranker:
    """Ranks the notes for queries, and caches whatever the next query can reuse."""

    def __init__(self, index: Index, source: Source = NOTES) -> None:
        self._index = index
        self._source = source
        self._scanner = VectorScanner()
        self._keywords: Keywords | None = None

    def rank(self, words: str, embedder: Embedder | None, vector: Vectors | None) -> Ranking:
        """Rank the notes. Call this, and use the result, inside one read transaction."""
        keywords = self._current_keywords()
        matches = keywords.match(words)
        query = EmbeddedQuery(embedder, vector) if embedder and vector is not None else None
        exact = keywords.exact(words, matches) if words else {}
        return Ranking(keywords.corpus, self._scanner, query, matches, exact)

    def rank_by_contrast(self, embedder: Embedder, point: Vectors) -> Ranking:
        """Rank the notes by their likeness to `point` minus the store's average vector.

        Without the subtraction, notes that resemble everything would win.
        """
        corpus = self._current_keywords().corpus
        sample = (
            f"select id from passages where id & {POSITION_MASK} order by key limit {_SAMPLE_SIZE}"
        )
        ids = integers(self._index.db.execute(f"select group_concat(id) from ({sample})").get)
        rows = np.nan_to_num(corpus.vectors(embedder.key, embedder.dimensions, ids))
        # A few notes say little about the average, so it counts for less in a small store.
        contrast = point - rows.sum(axis=0) / (len(rows) + _AVERAGE_DAMPING)
        return self.rank("", embedder, contrast / np.linalg.norm(contrast))

    def likeliest_first(self, words: str, numbers: list[int]) -> list[int]:
        """Sort note numbers by keyword score, so that the likeliest hits are embedded first."""
        keywords = self._current_keywords()
        corpus = keywords.corpus
        scores = corpus.max_by_note(keywords.match(words).scores)
        by_number = dict(zip(corpus.numbers.tolist(), scores.tolist(), strict=True))
        return sorted(numbers, key=lambda number: (-by_number.get(number, 0), -number))

    def all_neighbours(self, embedder: Embedder, k: int) -> dict[str, list[tuple[str, float]]]:
        """By a note's id, the ids and cosines of up to `k` notes that are related to it."""
        corpus = self._current_keywords().corpus
        if not len(corpus.ids):
            return {}
        id_by_number = dict(self._index.db.execute("select number, id from notes"))
        ids = [id_by_number[number] for number in corpus.numbers.tolist()]
        neighbours = {}
        rows = np.nan_to_num(corpus.vectors(embedder.key, embedder.dimensions, corpus.ids))
        note_vectors = np.add.reduceat(rows, corpus.first_rows)
        note_vectors /= np.maximum(np.linalg.norm(note_vectors, axis=1, keepdims=True), 1e-9)
        for start in range(0, len(note_vectors), _NOTES_PER_BLOCK):
            block = note_vectors[start : start + _NOTES_PER_BLOCK]
            for note, cosines in enumerate(block @ note_vectors.T, start):
                cosines[note] = -1  # A note is not its own neighbour.
                related = np.flatnonzero(cosines >= embedder.calibration.related)
                best = related[np.argsort(-cosines[related], kind="stable")[:k]]
                if len(best):
                    neighbours[ids[note]] = [(ids[at], round(float(cosines[at]), 4)) for at in best]
        return neighbours

    def _current_keywords(self) -> Keywords:
        if not self._keywords or self._keywords.corpus.version != passages.version(self._index):
            self._keywords = Keywords(Corpus(self._index), self._source)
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
        query: EmbeddedQuery | None,
        matches: Matches,
        exact: dict[int, float],
    ) -> None:
        self._corpus = corpus
        self._query = query
        self._matches = matches
        self.weights = matches.weights
        # Without a model every cosine is NaN, so any calibration will do.
        self._calibration = query.embedder.calibration if query else Calibration(0, 1, 1)
        self._exact_shares = np.zeros(len(corpus.numbers), np.float32)
        self._exact_shares[list(exact)] = list(exact.values())
        if query:
            cosines = scanner.cosines(corpus, query.embedder.key, query.vector)
        else:
            cosines = np.full(len(corpus.ids), np.nan, np.float32)
        bm25 = matches.scores
        by_row = self._meaning_scores(cosines, bm25) + fusion.keyword_score(bm25, matches.ideal)
        by_note = corpus.max_by_note(by_row)
        with_bonus = np.fmax(by_note, 0) + EXACT_BONUS * self._exact_shares
        self._rough_scores = np.where(self._exact_shares > 0, with_bonus, by_note)

    def candidates(self, wanted: int = 1, numbers: str | None = None) -> Iterator[Candidate]:
        """Yield the matching notes, best first. They are scored on demand, in growing batches.

        `numbers` limits them to these catalog numbers, which are joined by commas.
        """
        eligible = ~np.isnan(self._rough_scores)
        if numbers is not None:
            eligible &= np.isin(self._corpus.numbers, integers(numbers))
        remaining = np.flatnonzero(eligible)
        batch_size = max(_MIN_BATCH_SIZE, 4 * wanted)
        while len(remaining):
            rough = self._rough_scores[remaining]
            cutoff = max(len(remaining) - batch_size, 0)
            # The margin takes in near ties, so that rounding cannot decide what is in a batch.
            in_batch = rough >= np.partition(rough, cutoff)[cutoff] - 1e-5
            yield from self._score_exactly(remaining[in_batch])
            remaining = remaining[~in_batch]
            batch_size *= 4

    def same_subject(self) -> Iterator[Candidate]:
        """Of the best candidates, those that are about the same thing as the query."""
        # This only advises a writer, so a miss costs more than a false alarm.
        min_cosine = (self._calibration.strong + self._calibration.same_subject) / 2
        for candidate in islice(self.candidates(), _SAME_SUBJECT_CANDIDATES):
            explanation = candidate.explanation
            if explanation.cosine:
                is_close = explanation.cosine >= min_cosine
            else:
                is_close = explanation.coverage >= _STRONG_COVERAGE
            if is_close:
                yield candidate

    def _meaning_scores(self, cosines: Floats, bm25: Floats) -> Floats:
        """The score for meaning of each row.

        For a row with no vector yet, it is estimated from the keywords, or is NaN if none match.
        """
        scores = fusion.meaning_score(cosines, self._calibration)
        keywords_only = np.flatnonzero(np.isnan(cosines) & (bm25 > 0))
        scores[keywords_only] = 0.6 * bm25[keywords_only] / self._matches.ideal
        return scores

    def _score_exactly(self, notes: Integers) -> Iterator[Candidate]:
        """Score these notes from their stored vectors, and yield them best first."""
        corpus = self._corpus
        rows, starts = corpus.rows(notes)
        bm25 = self._matches.scores[rows].astype(np.float64)
        head_ids = corpus.numbers[notes] << POSITION_BITS
        cosines = self._cosines(np.concatenate([head_ids, corpus.ids[rows]]))
        title_cosines, row_cosines = cosines[: len(notes)], cosines[len(notes) :]

        row_meaning = self._meaning_scores(row_cosines, bm25)
        row_keywords = fusion.keyword_score(bm25, self._matches.ideal)
        # Sorting by note and then by falling score puts each note's best row at its start.
        note_index = np.repeat(np.arange(len(notes)), corpus.row_counts[notes])
        best = np.lexsort((-(row_meaning + row_keywords), note_index))[starts]
        closest = np.fmax.reduceat(row_cosines, starts)
        title_lead = np.nan_to_num(title_cosines - closest)
        title_adjustment = TITLE_SHARE * title_lead / (1 - self._calibration.unrelated)
        meaning = np.nan_to_num(row_meaning[best]) + title_adjustment
        keywords = row_keywords[best]
        exact = EXACT_BONUS * self._exact_shares[notes].astype(np.float64)
        scores = np.round(meaning + keywords + exact, 4)

        # Without a vector, the meaning was estimated from keywords, so it is reported as keywords.
        estimated = np.where(np.isnan(closest), meaning, 0)
        coverage = np.minimum(bm25[best] / self._matches.ideal, 1)
        parts = np.round([meaning - estimated, keywords + estimated, exact, coverage, closest], 4)
        for index in np.argsort(-scores, kind="stable").tolist():
            values = parts[:, index].tolist()
            if math.isnan(values[-1]):
                values[-1] = None  # A note without a vector has no cosine.
            explanation = Explanation(*values)
            yield Candidate(
                number=int(corpus.numbers[notes[index]]),
                passage=int(corpus.ids[rows[best[index]]]),
                score=float(scores[index]),
                strong=self._is_strong(explanation),
                explanation=explanation,
            )

    def _cosines(self, passage_ids: Integers) -> Floats:
        if not self._query:
            return np.full(len(passage_ids), np.nan)
        embedder, vector = self._query
        stored = self._corpus.vectors(embedder.key, len(vector), passage_ids)
        cosines: Floats = np.einsum("ij,j->i", stored, vector, dtype=np.float64)
        return cosines

    def _is_strong(self, explanation: Explanation) -> bool:
        if explanation.exact >= 0.99 * EXACT_BONUS:
            return True
        if explanation.cosine is None:
            return explanation.coverage >= _STRONG_COVERAGE
        credit = _COVERAGE_CREDIT * explanation.coverage * (1 - self._calibration.unrelated)
        return explanation.cosine + credit >= self._calibration.strong
