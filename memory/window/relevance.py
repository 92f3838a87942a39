"""Ranking texts that are in no index, by a sum of meaning and keywords as notes are."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal

import apsw

from memory.embedding import Embedder
from memory.language import terms
from memory.window.nearby_store import nearby_model

if TYPE_CHECKING:
    from memory.embedding.models import Vectors

Model = Embedder | Literal["auto"] | None
"""A loaded model; "auto" for the nearest store's or the default one; None for keywords alone."""

_KEYWORD_WEIGHT = 0.014
"""A point of BM25, as a share of the way from an unrelated text's cosine to an equal one's."""
_MAX_TERMS = 64


def resolved(model: Model) -> Embedder | None:
    if isinstance(model, str):
        return nearby_model(None, lambda message: warnings.warn(message, stacklevel=2))
    return model


def keyword_scores(query: str, texts: Iterable[str]) -> dict[int, float]:
    """BM25, by position, for the texts that hold a word of the query."""
    wanted = list(dict.fromkeys(filter(None, terms.for_query(query))))[:_MAX_TERMS]
    if not wanted:
        return {}
    with contextlib.closing(apsw.Connection(":memory:")) as db:
        db.execute("begin")
        # The texts go in already stemmed, so that the query's stems are not stemmed again.
        db.execute("create virtual table t using fts5(words, content='', tokenize=ascii)")
        rows = ((at, " ".join(terms.words(it))) for at, it in enumerate(texts))
        db.executemany("insert into t(rowid, words) values (?, ?)", rows)
        match = " OR ".join(f'"{term}"' for term in wanted)
        return dict(db.execute("select rowid, -bm25(t) from t where t match ?", (match,)))


def fused(model: Embedder, query: str, vectors: Vectors, keywords: Iterable[float]) -> list[float]:
    """One score for each vector and its keyword score."""
    cosines = (vectors @ model.embed_query(query)).tolist()
    weight = _KEYWORD_WEIGHT * (1 - model.calibration.unrelated)
    return [it + weight * bm25 for it, bm25 in zip(cosines, keywords, strict=True)]
