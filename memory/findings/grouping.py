"""Grouping texts that say the same thing. Memory use is linear in the number of texts."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from memory.findings.wording import Words, words
from memory.workspace import Workspace

Vectors = NDArray[np.float32]

# Similarity is the cosine, rescaled so that 0 is the model's cosine for two texts on one subject
# and 1 is the same text. Shared words and units adjust it, because the cosine alone is not enough:
# one rare name in common can raise it.
_MIN_TO_START_GROUP = 0.4
_MIN_TO_JOIN_GROUP = 0.2
_MIN_MEAN_BETWEEN_GROUPS = -0.1
_USUAL_SHARED_WORDS = 0.25
_SAME_UNIT_BONUS = 0.15
_OTHER_UNIT_PENALTY = -0.6

_MAX_NEIGHBOURS = 6
_MAX_MATRIX_CELLS = 4_000_000
_EMBEDDING_BATCH_SIZE = 512


def group(
    workspace: Workspace,
    texts: Sequence[str],
    comparable: Callable[[int, int], bool],
    *,
    margin: float,
    progress: Callable[[int], None],
) -> list[list[int]]:
    """Sort distinct texts into groups, and return each group as positions in `texts`.

    `comparable` says whether two positions may be linked. `margin` raises the similarity needed.
    """
    if len(texts) < 2:
        return [[position] for position in range(len(texts))]
    embedder = workspace.retriever.embedder()
    vectors = np.empty((len(texts), embedder.dimensions), np.float32)
    for start in range(0, len(texts), _EMBEDDING_BATCH_SIZE):
        batch = texts[start : start + _EMBEDDING_BATCH_SIZE]
        vectors[start : start + len(batch)] = workspace.retriever.vectors(batch)
        progress(len(batch))
    baseline = embedder.calibration.same_subject
    words_of = lru_cache(4096)(words)
    min_cosine = baseline + (1 - baseline) * (margin + _MIN_MEAN_BETWEEN_GROUPS)
    links = []
    for later, earlier, cosine in _close_pairs(vectors, min_cosine):
        bonus = _word_bonus(words_of(texts[later]), words_of(texts[earlier]))
        similarity = (cosine - baseline) / (1 - baseline) + bonus - margin
        if similarity >= _MIN_TO_JOIN_GROUP and comparable(later, earlier):
            links.append((similarity, later, earlier))
    return _join(vectors, links, min_cosine)


def _close_pairs(vectors: Vectors, min_cosine: float) -> Iterator[tuple[int, int, float]]:
    """Pair each text with its few nearest among the texts before it, and give their cosine.

    The matrix of cosines is computed one strip of rows at a time, to limit memory use.
    """
    strip_height = max(1, _MAX_MATRIX_CELLS // len(vectors))
    for top in range(0, len(vectors), strip_height):
        strip = vectors[top : top + strip_height] @ vectors[: top + strip_height].T
        for later, row in enumerate(strip, top):
            near = np.flatnonzero(row[:later] >= min_cosine)
            if len(near) > _MAX_NEIGHBOURS:
                near = near[np.argpartition(-row[near], _MAX_NEIGHBOURS)[:_MAX_NEIGHBOURS]]
            for earlier in near.tolist():
                yield later, earlier, float(row[earlier])


def _word_bonus(first: Words, second: Words) -> float:
    """What shared words and units add to the similarity of two texts. It can be negative."""
    stem_count = max(1, len(first.stems) + len(second.stems))
    shared = 2 * len(first.stems & second.stems) / stem_count
    bonus = shared - _USUAL_SHARED_WORDS
    if first.units and second.units:
        bonus += _SAME_UNIT_BONUS if first.units & second.units else _OTHER_UNIT_PENALTY
    return bonus


def _join(sums: Vectors, links: list[tuple[float, int, int]], min_cosine: float) -> list[list[int]]:
    """Join linked texts into groups, strongest link first. A weak link only adds a single text.

    Two groups join only if their mean cosine reaches `min_cosine`, so that a chain of small steps
    cannot lead from one rule to another. `sums` starts as the texts' vectors and is overwritten:
    the row of a group's root holds the sum of the group's vectors.
    """
    parents = list(range(len(sums)))
    sizes = [1] * len(sums)

    def root_of(position: int) -> int:
        while parents[position] != position:
            position = parents[position]
        return position

    for similarity, later, earlier in sorted(links, reverse=True):
        small, large = sorted((root_of(later), root_of(earlier)), key=sizes.__getitem__)
        adds_single_text = sizes[small] == 1 and sizes[large] > 1
        is_strong_enough = similarity >= _MIN_TO_START_GROUP or adds_single_text
        holds_together = sums[small] @ sums[large] >= min_cosine * sizes[small] * sizes[large]
        if small != large and is_strong_enough and holds_together:
            parents[small] = large
            sizes[large] += sizes[small]
            sums[large] += sums[small]
    groups = defaultdict(list)
    for position in range(len(sums)):
        groups[root_of(position)].append(position)
    return list(groups.values())
