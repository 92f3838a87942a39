"""The skills whose description and examples pass the gate for a request."""

import re
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from memory.arrival.gate import Gate, bar, parts_of
from memory.arrival.offer import MAX_SKILLS
from memory.embedding.models import Vectors
from memory.errors import HalflifeError
from memory.notes.ids import name_of
from memory.notes.model import Note
from memory.workspace import Workspace

_MAX_SCORE_GAP = 0.2
"""A skill that trails the best by this much is left out, since it merely shares the subject."""
_BATCH_SIZE = 16
_HOOK_EMBEDDING_SECONDS = 0.5
_STARTS_WITH_USE = re.compile(r"(?i)(?:you \w+ )?use\b")
"""Matches the start of a description such as "Use when..." or "You must use this when..."."""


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
    margin: float
    """By how much it passes the gate. Below 0, it does not."""
    closest: str
    """The skill's phrase that is most like the request."""
    veto: str | None
    """A counter-example that is at least as close as that phrase, and stops the skill firing."""

    @property
    def fires(self) -> bool:
        return self.veto is None and self.margin >= 0


class Triggers:
    """The phrases of some skills, as vectors."""

    def __init__(self, workspace: Workspace, skills: Sequence[Note]) -> None:
        self._skills = skills
        self._retriever = workspace.retriever
        positives = [phrase for skill in skills for phrase in positive_phrases(skill)]
        phrases = positives + [phrase for skill in skills for phrase in _counter_examples(skill)]
        self.vectors = dict(zip(phrases, _embed_phrases(workspace, phrases), strict=True))
        self.gate = Gate(self._retriever.embedder())
        self._rivals = 2 * len(positives)  # Each is compared alone, and as part of a mean.

    def embed(self, request: str) -> Vectors:
        """The vectors of a request's parts."""
        return np.array([self._retriever.query_vector(part) for part in parts_of(request.strip())])

    def fit(self, skill: Note, request: Vectors, without: str | None = None) -> Fit:
        """Score a request halfway between the closest phrase and the mean of all.

        `without` is a phrase to leave out, so that it can be tested as if it were a new request.
        """
        positives = positive_phrases(skill)
        phrases = [phrase for phrase in positives if phrase != without] or positives
        rows = np.array([self.vectors[phrase] for phrase in phrases])
        total = rows.sum(axis=0)
        texts = np.vstack([rows, total / np.linalg.norm(total)])
        *closeness, to_mean = self.gate.closeness(request, texts).max(axis=0).tolist()
        are_routine = bool(skill.triggers.keys() & {"examples", "when"})
        *scores, of_mean = self.gate.scores(request, texts, are_routine=are_routine).tolist()
        best = max(closeness)
        vetoes = (
            phrase
            for phrase in _counter_examples(skill)
            if phrase != without or phrase in positives
            # The small allowance lets a counter-example win a tie despite rounding errors.
            if self.gate.closeness(request, self.vectors[phrase][None]).max() >= best - 1e-5
        )
        return Fit(
            skill,
            score=round((best + to_mean) / 2, 3),
            margin=(max(scores) + of_mean) / 2 - bar(self._rivals * len(request)),
            closest=phrases[closeness.index(best)],
            veto=next(vetoes, None),
        )

    def firing(self, request: Vectors) -> list[Fit]:
        """The skills that fire, the best fit first."""
        fits = (self.fit(skill, request) for skill in self._skills)
        return sorted((fit for fit in fits if fit.fires), key=lambda fit: -fit.score)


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
    firing = triggers.firing(triggers.embed(text))
    return [fit for fit in firing if fit.score > firing[0].score - _MAX_SCORE_GAP][:MAX_SKILLS]
