"""Measuring search against questions whose answers are known."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from memory.index.view import View
from memory.search.search import Retriever

MEASURES = ("recall", "mrr", "ndcg", "silence")


class Case(NamedTuple):
    query: str
    gains: Mapping[str, int]
    """The ids of the notes to find, each with its relevance. Empty if nothing should be found."""
    ignored: str | None = None
    """A note that does not count as a hit: in some public sets, the query's own document."""


@dataclass(frozen=True)
class Suite:
    cases: Sequence[Case]
    k: int
    thresholds: Mapping[str, float] = field(default_factory=dict)
    names: Mapping[str, str] = field(default_factory=dict)
    """What to call a note in the report, if not by its id."""


@dataclass(frozen=True)
class Miss:
    query: str
    missing: tuple[str, ...]
    """Empty for a question that should have found nothing."""
    found: tuple[str, ...]


@dataclass(frozen=True)
class Evaluation:
    """Means over the questions. A measure is `None` where no question bears on it."""

    queries: int
    k: int
    recall: float | None
    mrr: float | None
    ndcg: float | None
    silence: float | None
    """Of the questions that should find nothing, the share with no strong hit."""
    strong: float | None
    """Of the first hits that were right, the share marked strong."""
    misses: tuple[Miss, ...]
    failures: tuple[str, ...]
    """One sentence for each threshold that was not reached."""


def run(retriever: Retriever, view: View, suite: Suite, *, mode: str, rerank: bool) -> Evaluation:
    values: dict[str, list[float]] = {name: [] for name in (*MEASURES, "strong")}
    misses = []

    def named(note_ids: Iterable[str]) -> tuple[str, ...]:
        return tuple(suite.names.get(it, it) for it in note_ids)

    for query, gains, ignored in suite.cases:
        found = retriever.search(view, query, suite.k + bool(ignored), mode=mode, rerank=rerank)
        hits = [hit for hit in found.hits if hit.note.id != ignored][: suite.k]
        ranked = [hit.note.id for hit in hits if gains or hit.strong]
        missing = [it for it in gains if it not in ranked]
        if missing or (ranked and not gains):
            misses.append(Miss(query, named(missing), named(ranked)))
        if not gains:
            values["silence"].append(not ranked)
            continue
        for name, value in scores(ranked, gains, suite.k).items():
            values[name].append(value)
        if ranked and ranked[0] in gains:
            values["strong"].append(hits[0].strong)

    means = {name: round(sum(it) / len(it), 4) if it else None for name, it in values.items()}
    failures = tuple(
        f"{name} is {mean:.3f}, below its threshold of {least:g}."
        for name, least in suite.thresholds.items()
        if (mean := means[name]) is not None and mean < least
    )
    return Evaluation(len(suite.cases), suite.k, **means, misses=tuple(misses), failures=failures)


def scores(ranked: Sequence[str], gains: Mapping[str, int], k: int) -> dict[str, float]:
    """Recall, reciprocal rank and nDCG of one ranking, as trec_eval defines them."""

    def discounted(ordered: Sequence[int]) -> float:
        return sum(gain / math.log2(rank + 1) for rank, gain in enumerate(ordered[:k], 1))

    ranks = [rank for rank, it in enumerate(ranked[:k], 1) if it in gains]
    best = discounted(sorted(gains.values(), reverse=True))
    return {
        "recall": len(ranks) / len(gains),
        "mrr": 1 / ranks[0] if ranks else 0.0,
        "ndcg": discounted([gains.get(it, 0) for it in ranked]) / best,
    }
