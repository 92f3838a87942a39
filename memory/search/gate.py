"""The gate for prompts: whether a text is close enough to one to be given without being asked.

Search's `strong` is tuned for questions, and most prompts are not questions: even "go on" resembles
some note. So a match counts for less the more the prompt resembles ordinary prompts, and the more
the note does. The weights were chosen for the default model.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from memory.index.vectors import cached_for_user
from memory.language.sentences import split_sentences, unwrap, without_code
from memory.search.fusion import meaning_score
from memory.search.ordinary_prompts import every_prompt

if TYPE_CHECKING:
    from memory.embedding.models import Embedder, Vectors

_MAX_WHOLE_LENGTH = 280
_MIN_SENTENCE_BYTES = 40
_MAX_SENTENCES = 24
_TEXTS_IN_USUAL_NOTE = 3
_NEIGHBOURS = 10
_TEXT_WEIGHT = 0.5
_PROMPT_WEIGHT = 0.75
_LOWEST_BAR = -0.03
_BAR_PER_TENFOLD = 0.051


def _bar(pair_count: float) -> float:
    """The score that a match needs. Among more pairs of texts, the best chance match is closer."""
    return _LOWEST_BAR + _BAR_PER_TENFOLD * math.log10(max(pair_count, 1))


def parts_of(prompt: str) -> list[str]:
    """A prompt, and the sentences of a long one. One sentence is lost in the vector of a report."""
    if len(prompt) <= _MAX_WHOLE_LENGTH:
        return [prompt]
    sentences = [
        sentence[:_MAX_WHOLE_LENGTH]
        for sentence in dict.fromkeys(split_sentences(unwrap(without_code(prompt))))
        if len(sentence.encode()) >= _MIN_SENTENCE_BYTES
    ]
    if len(sentences) > _MAX_SENTENCES:
        # The middle of a very long prompt is most often pasted material.
        half = _MAX_SENTENCES // 2
        sentences = sentences[:half] + sentences[-half:]
    return [prompt, *sentences]


class Gate:
    def __init__(self, embedder: Embedder) -> None:
        self._calibration = embedder.calibration
        self._ordinary = cached_for_user(embedder, every_prompt())

    def margins(self, parts: Vectors, texts: Vectors, rivals: int) -> Vectors:
        """By how much each of a note's texts passes the gate, with the prompt's closest part.

        Below 0, it does not. `rivals` is the number of notes of that type, so that a few decisions
        are not lost among many lessons.
        """
        closeness = meaning_score(np.einsum("ij,kj->ik", parts, texts), self._calibration)
        scores = (
            closeness
            - _PROMPT_WEIGHT * self._ordinariness(parts)[:, None]
            - _TEXT_WEIGHT * self._ordinariness(texts)[None, :]
        )
        # A long document on the team's own subject has something near every prompt.
        breadth = max(1, len(texts) / _TEXTS_IN_USUAL_NOTE) ** 2
        margins: Vectors = scores.max(axis=0) - _bar(rivals * scores.size * breadth)
        return margins

    def _ordinariness(self, texts: Vectors) -> Vectors:
        """How close each text is to the ordinary prompts that are most like it."""
        cosines = np.einsum("ij,kj->ik", texts, self._ordinary)
        nearest = np.sort(cosines, axis=1)[:, -_NEIGHBOURS:].mean(axis=1)
        scores: Vectors = meaning_score(nearest, self._calibration)
        return scores
