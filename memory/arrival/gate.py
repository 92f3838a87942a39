"""The gate for prompts: whether a text is close enough to one to be given without being asked.

Search's `strong` is tuned for questions, and most prompts are not questions: even "go on" resembles
some note. So a match counts for less the more the prompt resembles ordinary prompts, and the more
the note does. The weights were chosen for the default model.
"""

import math
from pathlib import Path

import numpy as np

from memory.embedding.models import Embedder, Vectors
from memory.index.vectors import cached_for_user
from memory.language.sentences import split_sentences, unwrap
from memory.notes.markdown import without_code
from memory.search.fusion import meaning_score

_MAX_WHOLE_LENGTH = 280
_MIN_SENTENCE_BYTES = 40
_MAX_SENTENCES = 24
_NEIGHBOURS = 10
_TEXT_WEIGHT = 0.5
_PROMPT_WEIGHT = 0.75
_USUAL_ORDINARINESS = 0.35
_LOWEST_BAR = -0.03
_BAR_PER_TENFOLD = 0.051


def bar(pair_count: float) -> float:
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
    """Notes and skills pass it alike: their score must reach the `bar`."""

    def __init__(self, embedder: Embedder) -> None:
        self._calibration = embedder.calibration
        self._ordinary = cached_for_user(embedder, ordinary_prompts())

    def closeness(self, parts: Vectors, texts: Vectors) -> Vectors:
        """From 0 for unrelated to 1 for equal: a row for each part, a column for each text."""
        table: Vectors = meaning_score(np.einsum("ij,kj->ik", parts, texts), self._calibration)
        return table

    def scores(self, parts: Vectors, texts: Vectors, *, are_routine: bool = False) -> Vectors:
        """The score of each text, with the part of the prompt that suits it best.

        Texts that `are_routine` are meant to be ordinary, as a skill's example "commit this" is.
        """
        ceiling = _USUAL_ORDINARINESS if are_routine else 1
        scores: Vectors = (
            self.closeness(parts, texts)
            - _PROMPT_WEIGHT * self._ordinariness(parts)[:, None]
            - _TEXT_WEIGHT * np.minimum(self._ordinariness(texts), ceiling)[None, :]
        ).max(axis=0)
        return scores

    def _ordinariness(self, texts: Vectors) -> Vectors:
        """How close each text is to the ordinary prompts that are most like it."""
        nearest = np.sort(self.closeness(texts, self._ordinary), axis=1)[:, -_NEIGHBOURS:]
        means: Vectors = nearest.mean(axis=1)
        return means


def ordinary_prompts() -> list[str]:
    """Model-written prompts that call for no note, general ones and those to a coding agent."""
    return Path(__file__).with_name("ordinary_prompts.txt").read_text("utf-8").splitlines()
