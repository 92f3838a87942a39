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
_TEXTS_IN_USUAL_NOTE = 3
_NEIGHBOURS = 10
_TEXT_WEIGHT = 0.5
_PROMPT_WEIGHT = 0.75
_LOWEST_BAR = -0.03
_BAR_PER_TENFOLD = 0.051


REQUESTS = (
    "Yes, go ahead.",
    "Thanks, that works.",
    "No, that is not what I meant. Try again.",
    "Continue where you left off.",
    "Hello, what can you do for me?",
    "Can you help me with something?",
    "Summarise what you have done so far.",
    "What do you think we should do next?",
    "Explain what this function does.",
    "Where in the code is this handled?",
    "Rename this variable to something clearer.",
    "Fix the typo in the second paragraph.",
    "Add a parameter to this method and update its callers.",
    "Make the button a little larger and move it to the left.",
    "Show me the files in this folder.",
    "Why did you choose that approach?",
    "Write a function that sorts a list of numbers.",
    "How do I loop over an array?",
    "Remove the unused code.",
    "Can you make this shorter and simpler?",
    "How do I change a setting in this app?",
    "What is the difference between these two options?",
    "Give me three ideas for a name.",
    "Rewrite this sentence so that it sounds more polite.",
    "Write a short story about an old lighthouse keeper.",
    "Draft a message to my colleague about tomorrow.",
    "Why is the sky blue?",
    "Who was the first person to climb that mountain, and when?",
    "What is 17 times 23?",
    "Is this statement true or false? Give your reasons.",
    "Explain the idea to me as if I were a beginner.",
    "I am tired today and cannot decide. What would you do?",
    "What do people usually keep in a drawer?",
    "List some advantages and disadvantages of living in a small town.",
    "Tell me something interesting.",
    "What does this word mean?",
)
"""Model-written prompts that call for no note in particular. A match is measured against them."""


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


def every_prompt() -> list[str]:
    """`REQUESTS`, and the terse things that people type to a coding agent in the middle of work."""
    return [
        *REQUESTS,
        *Path(__file__).with_name("ordinary_prompts.txt").read_text("utf-8").splitlines(),
    ]
