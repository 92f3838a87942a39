"""Ranking texts that are not notes, such as tool descriptions, in the way that notes are ranked."""

import contextlib
from collections.abc import Iterable

from memory.embedding.models import Embedder, Vectors
from memory.index import passages
from memory.index.database import Index
from memory.index.passages import IndexedPassage
from memory.search import fusion


def keyword_scores(query: str, texts: Iterable[str]) -> dict[int, float]:
    """The keyword score of each text that holds a word of the query, by the text's position."""
    from memory.search.corpus import Corpus
    from memory.search.keywords import Keywords

    with contextlib.closing(Index.temporary()) as index:
        with index.write() as db:
            for number, text in enumerate(texts):
                passages.insert(db, number, [IndexedPassage("", ""), IndexedPassage("", text)])
        matches = Keywords(Corpus(index)).match(query)
    scores = fusion.keyword_score(matches.scores, matches.ideal).tolist()
    return {position: score for position, score in enumerate(scores) if score > 0}


def fused_scores(
    embedder: Embedder, query: str, vectors: Vectors, keywords: Iterable[float]
) -> list[float]:
    """One score for each vector and its keyword score, on the scale of the model's cosines."""
    calibration = embedder.calibration
    meanings = fusion.meaning_score(vectors @ embedder.embed_query(query), calibration).tolist()
    return [
        fusion.as_cosine(meaning + keyword, calibration)
        for meaning, keyword in zip(meanings, keywords, strict=True)
    ]
