"""Adding meaning and keywords into one score, for notes, tools and a digest's passages alike.

Scores are added, because fusing by rank would throw away how good each match is. Each function
takes one value or an array of them.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeVar

from memory.embedding import Calibration
from memory.embedding.models import Embedder, Vectors
from memory.index import passages
from memory.index.database import Index
from memory.index.passages import IndexedPassage

if TYPE_CHECKING:
    from memory.search.corpus import Floats

    Score = TypeVar("Score", float, Floats)


KEYWORD_WEIGHT = 0.021
_USUAL_IDEAL = 15.0


def meaning_score(cosine: Score, calibration: Calibration) -> Score:
    """A cosine on a scale from unrelated texts (0) to equal ones (1), whatever the model."""
    return (cosine - calibration.unrelated) / (1 - calibration.unrelated)


def keyword_score(bm25: Score, ideal: float) -> Score:
    """BM25 on that same scale. `ideal` is the BM25 of a text that has each term of the query once.

    BM25 grows with a query's length and a cosine does not, so long queries are held back.
    """
    weight: float = KEYWORD_WEIGHT * (_USUAL_IDEAL / ideal) ** 0.25
    return weight * bm25


def keyword_scores(query: str, texts: Iterable[str]) -> dict[int, float]:
    """The keyword score of each text that holds a word of the query, by the text's position."""
    from memory.search.corpus import Corpus
    from memory.search.keywords import Keywords

    with contextlib.closing(Index.temporary()) as index:
        with index.write() as db:
            for number, text in enumerate(texts):
                passages.insert(db, number, [IndexedPassage("", ""), IndexedPassage("", text)])
        matches = Keywords(Corpus(index)).match(query)
    scores = keyword_score(matches.scores, matches.ideal).tolist()
    return {position: score for position, score in enumerate(scores) if score > 0}


def fused_scores(
    embedder: Embedder, query: str, vectors: Vectors, keywords: Iterable[float]
) -> list[float]:
    """One score for each vector and its keyword score, on the scale of the model's cosines."""
    calibration = embedder.calibration
    meanings = meaning_score(vectors @ embedder.embed_query(query), calibration).tolist()
    return [
        calibration.unrelated + (meaning + keyword) * (1 - calibration.unrelated)
        for meaning, keyword in zip(meanings, keywords, strict=True)
    ]
