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
    """Means over the questions. A measure is `None` if no question applies to it."""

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
    """Search for every case of `suite`, and measure the results."""
    values: dict[str, list[float]] = {name: [] for name in (*MEASURES, "strong")}
    misses = []

    def report_names(note_ids: Iterable[str]) -> tuple[str, ...]:
        return tuple(suite.names.get(note_id, note_id) for note_id in note_ids)

    for query, gains, ignored in suite.cases:
        wanted = suite.k + 1 if ignored else suite.k
        result = retriever.search(view, query, wanted, mode=mode, rerank=rerank)
        hits = [hit for hit in result.hits if hit.note.id != ignored][: suite.k]
        # If a question should find nothing, only strong hits count against it.
        ranked = [hit.note.id for hit in hits if gains or hit.strong]
        missing = [note_id for note_id in gains if note_id not in ranked]
        if missing or (ranked and not gains):
            misses.append(Miss(query, report_names(missing), report_names(ranked)))
        if not gains:
            values["silence"].append(not ranked)
            continue
        for name, value in scores(ranked, gains, suite.k).items():
            values[name].append(value)
        if ranked and ranked[0] in gains:
            values["strong"].append(hits[0].strong)

    means = {name: _mean(samples) for name, samples in values.items()}
    failures = []
    for name, threshold in suite.thresholds.items():
        mean = means[name]
        if mean is not None and mean < threshold:
            failures.append(f"{name} is {mean:.3f}, below its threshold of {threshold:g}.")
    return Evaluation(
        len(suite.cases), suite.k, **means, misses=tuple(misses), failures=tuple(failures)
    )


def _mean(samples: Sequence[float]) -> float | None:
    return round(sum(samples) / len(samples), 4) if samples else None


def scores(ranked: Sequence[str], gains: Mapping[str, int], k: int) -> dict[str, float]:
    """Recall, reciprocal rank and nDCG of one ranking, as trec_eval defines them."""

    def dcg(ordered: Sequence[int]) -> float:
        return sum(gain / math.log2(rank + 1) for rank, gain in enumerate(ordered[:k], 1))

    ranks = [rank for rank, note_id in enumerate(ranked[:k], 1) if note_id in gains]
    ideal_dcg = dcg(sorted(gains.values(), reverse=True))
    return {
        "recall": len(ranks) / len(gains),
        "mrr": 1 / ranks[0] if ranks else 0.0,
        "ndcg": dcg([gains.get(note_id, 0) for note_id in ranked]) / ideal_dcg,
    }
