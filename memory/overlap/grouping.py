"""Which texts say the same thing. Memory grows with their number, never with its square."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from memory.overlap.wording import Words, words
from memory.workspace import Workspace

Vectors = NDArray[np.float32]

# Likeness runs from 0, the model's cosine for one subject, to 1 for the same text. Shared words
# and units add to it, because one rare name in common is enough to raise a cosine.
_STARTS_GROUP = 0.4
_JOINS_GROUP = 0.2
_HOLDS_TOGETHER = -0.1
_USUAL_SHARED_WORDS = 0.25
_SAME_UNIT = 0.15
_OTHER_UNIT = -0.6

_NEIGHBOURS = 6
_CELLS_AT_ONCE = 4_000_000
_TEXTS_AT_ONCE = 512


def group(
    workspace: Workspace,
    texts: Sequence[str],
    comparable: Callable[[int, int], bool],
    *,
    margin: float,
    progress: Callable[[int], None],
) -> list[list[int]]:
    """Sort distinct texts into groups, by position. `margin` is added to the likeness needed."""
    if len(texts) < 2:
        return [[n] for n in range(len(texts))]
    embedder = workspace.retriever.embedder()
    vectors = np.empty((len(texts), embedder.dimensions), np.float32)
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        batch = texts[start : start + _TEXTS_AT_ONCE]
        vectors[start : start + len(batch)] = workspace.retriever.vectors(batch)
        progress(len(batch))
    zero = embedder.calibration.same_subject
    words_of = lru_cache(4096)(words)
    least = zero + (1 - zero) * (margin + _HOLDS_TOGETHER)
    links = []
    for one, other, cosine in _close_pairs(vectors, least):
        bonus = _word_bonus(words_of(texts[one]), words_of(texts[other]))
        likeness = (cosine - zero) / (1 - zero) + bonus - margin
        if likeness >= _JOINS_GROUP and comparable(one, other):
            links.append((likeness, one, other))
    return _join(vectors, links, least)


def _close_pairs(vectors: Vectors, least: float) -> Iterator[tuple[int, int, float]]:
    """Each text's few nearest among those before it, from a strip of the matrix at a time."""
    height = max(1, _CELLS_AT_ONCE // len(vectors))
    for top in range(0, len(vectors), height):
        strip = vectors[top : top + height] @ vectors[: top + height].T
        for one, row in enumerate(strip, top):
            near = np.flatnonzero(row[:one] >= least)
            if len(near) > _NEIGHBOURS:
                near = near[np.argpartition(-row[near], _NEIGHBOURS)[:_NEIGHBOURS]]
            yield from ((one, other, float(row[other])) for other in near.tolist())


def _word_bonus(one: Words, other: Words) -> float:
    shared = 2 * len(one.stems & other.stems) / max(1, len(one.stems) + len(other.stems))
    bonus = shared - _USUAL_SHARED_WORDS
    if one.units and other.units:
        bonus += _SAME_UNIT if one.units & other.units else _OTHER_UNIT
    return bonus


def _join(sums: Vectors, links: list[tuple[float, int, int]], least: float) -> list[list[int]]:
    """Follow the strongest links first. A weak link only adds one text to a group.

    Two groups join only if their mean cosine reaches `least`, so that a chain of small steps
    cannot lead from one rule to another. `sums` starts as the vectors, and is used up.
    """
    leaders, sizes = list(range(len(sums))), [1] * len(sums)

    def leader(text: int) -> int:
        while leaders[text] != text:
            text = leaders[text]
        return text

    for likeness, *pair in sorted(links, reverse=True):
        small, large = sorted(map(leader, pair), key=sizes.__getitem__)
        allowed = likeness >= _STARTS_GROUP or sizes[small] == 1 < sizes[large]
        together = sums[small] @ sums[large] >= least * sizes[small] * sizes[large]
        if small != large and allowed and together:
            leaders[small] = large
            sizes[large] += sizes[small]
            sums[large] += sums[small]
    groups = defaultdict(list)
    for text in range(len(sums)):
        groups[leader(text)].append(text)
    return list(groups.values())
