"""How well a request fits a skill's description and examples."""

import math
import re
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memory.arrival.gate import REQUESTS
from memory.arrival.offer import MAX_SKILLS
from memory.errors import HalflifeError
from memory.notes.ids import name_of
from memory.notes.model import Note
from memory.workspace import Workspace

Vectors = NDArray[np.float32]

_MAX_SCORE_GAP = 0.25
"""A skill that trails the best by this much is left out, since it merely shares the subject."""
_BATCH_SIZE = 16
_HOOK_EMBEDDING_SECONDS = 0.5
_STARTS_WITH_USE = re.compile(r"(?i)(?:you \w+ )?use\b")
"""Matches the start of a description such as "Use when..." or "You must use this when..."."""


def threshold(phrase_count: int) -> float:
    """The lowest score at which a skill fires.

    It rises slowly beyond about 40 phrases, because each is one more chance of a false match.
    """
    return max(0.42, 0.25 + 0.045 * math.log(max(phrase_count, 1)))


def positive_phrases(skill: Note) -> list[str]:
    """The phrases on which a skill should fire."""
    phrases = [
        _description_phrase(skill),
        *skill.triggers.get("when", ()),
        *skill.triggers.get("examples", ()),
    ]
    return list(dict.fromkeys(phrases))


def _description_phrase(skill: Note) -> str:
    """The skill's description, with its name in front if the description opens with "Use when".

    Such a description leaves it to the name to say what the skill does. Elsewhere the name is left
    out: it is often a brand, and then only blurs the description.
    """
    text = skill.description or skill.title
    if _STARTS_WITH_USE.match(text):
        return f"{name_of(skill.id).replace('-', ' ')}: {text}"
    return text


class Fit(NamedTuple):
    """How well one skill fits a request."""

    skill: Note
    score: float
    closest: str
    """The skill's phrase that is most like the request."""
    veto: str | None
    """A counter-example that is at least as close as that phrase, and stops the skill firing."""


class Triggers:
    """The phrases of some skills, as vectors.

    Raw cosines lie close together, because all requests resemble each other. So the mean of some
    ordinary requests is subtracted from every vector, which leaves what is particular about it.
    """

    def __init__(self, workspace: Workspace, skills: Sequence[Note]) -> None:
        self.skills = skills
        self.threshold = threshold(sum(len(positive_phrases(skill)) for skill in skills))
        self._retriever = workspace.retriever
        phrases: list[str] = []
        for skill in skills:
            phrases += positive_phrases(skill)
            phrases += _counter_examples(skill)
        rows = _embed_phrases(workspace, [*REQUESTS, *phrases])
        self._center = rows[: len(REQUESTS)].mean(axis=0)
        phrase_rows = _normalize(rows[len(REQUESTS) :] - self._center)
        self.vectors = dict(zip(phrases, phrase_rows, strict=True))

    def embed(self, request: str) -> Vectors:
        return _normalize(self._retriever.query_vector(request.strip()) - self._center)

    def fit(self, skill: Note, request: Vectors, without: str | None = None) -> Fit:
        """Score a request, halfway between its similarity to the closest phrase and to their mean.

        `without` is a phrase to leave out, so that it can be tested as if it were a new request.
        """
        positives = positive_phrases(skill)
        phrases = [phrase for phrase in positives if phrase != without] or positives
        rows = np.array([self.vectors[phrase] for phrase in phrases])
        similarities = rows @ request
        score = (similarities.max() + _normalize(rows.sum(axis=0)) @ request) / 2
        # The small margin lets a counter-example win a tie despite rounding errors.
        veto_threshold = similarities.max() - 1e-5
        veto = None
        for counter_example in _counter_examples(skill):
            is_left_out = counter_example == without and counter_example not in positives
            if not is_left_out and self.vectors[counter_example] @ request >= veto_threshold:
                veto = counter_example
                break
        return Fit(skill, round(float(score), 3), phrases[int(similarities.argmax())], veto)

    def ranked(self, request: Vectors) -> list[Fit]:
        """Every skill, the best fit first."""
        fits = [self.fit(skill, request) for skill in self.skills]
        return sorted(fits, key=lambda fit: -fit.score)

    def fires(self, fit: Fit) -> bool:
        return fit.veto is None and fit.score >= self.threshold


def _counter_examples(skill: Note) -> tuple[str, ...]:
    return skill.triggers.get("not", ())


def _embed_phrases(workspace: Workspace, texts: list[str]) -> Vectors:
    """The vectors of `texts`.

    A hook gives up after a short time. The batches that it finished are cached for the next hook.
    """
    if not workspace.passive:
        return workspace.retriever.vectors(texts)
    workspace.retriever.embedder()  # Loading the model does not count against the time.
    deadline = time.monotonic() + _HOOK_EMBEDDING_SECONDS
    batches = []
    for start in range(0, len(texts), _BATCH_SIZE):
        if time.monotonic() > deadline:
            raise HalflifeError("no_model", "Their phrases are not embedded. Run `memory index`.")
        batches.append(workspace.retriever.vectors(texts[start : start + _BATCH_SIZE]))
    return np.concatenate(batches)


def _normalize(rows: Vectors) -> Vectors:
    unit: Vectors = rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-9)
    return unit


def closest_skills(workspace: Workspace, skills: Sequence[Note], text: str) -> list[Fit]:
    """The few skills that fire on a text, the best first. Without a model there are none."""
    if not skills or not any(map(str.isalnum, text)):
        return []
    try:
        triggers = Triggers(workspace, skills)
    except HalflifeError as error:
        if error.code != "no_model":
            raise
        workspace.warn(f"Skills were matched by their exact conditions only. {error.message}")
        return []
    firing = list(filter(triggers.fires, triggers.ranked(triggers.embed(text))))
    return [fit for fit in firing if fit.score > firing[0].score - _MAX_SCORE_GAP][:MAX_SKILLS]
