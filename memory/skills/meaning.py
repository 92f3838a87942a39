"""How well a request fits a skill's description and examples."""

import math
import re
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memory.errors import HalflifeError
from memory.notes.ids import name_of
from memory.notes.model import Note
from memory.skills.ordinary_requests import REQUESTS
from memory.workspace import Workspace

Vectors = NDArray[np.float32]

_BATCH = 16
_PASSIVE_SECONDS = 0.5
_ONLY_WHEN = re.compile(r"(?i)(?:you \w+ )?use\b")


def threshold(phrases: int) -> float:
    """The score from which a skill fires. Each further phrase is one more chance of a fluke."""
    return max(0.42, 0.25 + 0.045 * math.log(max(phrases, 1)))


def wanted(skill: Note) -> list[str]:
    """The phrases on which a skill should fire."""
    own = (_described(skill), *skill.triggers.get("when", ()))
    return list(dict.fromkeys([*own, *skill.triggers.get("examples", ())]))


def _described(skill: Note) -> str:
    """A description that opens with "Use when" leaves it to the name to say what the skill does.

    Elsewhere the name is left out: it is often a brand, and then only blurs the description.
    """
    text = skill.description or skill.title
    return f"{name_of(skill.id).replace('-', ' ')}: {text}" if _ONLY_WHEN.match(text) else text


class Fit(NamedTuple):
    skill: Note
    score: float
    closest: str
    """The skill's phrase that is most like the request."""
    veto: str | None
    """A counter-example that is at least as close as that."""


class Triggers:
    """The phrases of some skills, as vectors.

    Raw cosines are crowded, because all requests resemble each other. So every vector is taken
    from the middle of the ordinary requests, which leaves what is particular about it.
    """

    def __init__(self, workspace: Workspace, skills: Sequence[Note]) -> None:
        self.skills = skills
        self.threshold = threshold(sum(len(wanted(it)) for it in skills))
        self._retriever = workspace.retriever
        phrases = [it for skill in skills for it in (*wanted(skill), *_unwanted(skill))]
        rows = _stored(workspace, [*REQUESTS, *phrases])
        self._middle = rows[: len(REQUESTS)].mean(axis=0)
        self.vectors = dict(zip(phrases, _unit(rows[len(REQUESTS) :] - self._middle), strict=True))

    def embed(self, request: str) -> Vectors:
        return _unit(self._retriever.query_vector(request.strip()) - self._middle)

    def fit(self, skill: Note, request: Vectors, without: str | None = None) -> Fit:
        """Halfway between the closest phrase and what the phrases have in common."""
        phrases = [it for it in wanted(skill) if it != without] or wanted(skill)
        rows = np.array([self.vectors[it] for it in phrases])
        likeness = rows @ request
        score = (likeness.max() + _unit(rows.sum(axis=0)) @ request) / 2
        bar = likeness.max() - 1e-5
        against = (it for it in _unwanted(skill) if it != without or it in wanted(skill))
        veto = next((it for it in against if self.vectors[it] @ request >= bar), None)
        return Fit(skill, round(float(score), 3), phrases[int(likeness.argmax())], veto)

    def ranked(self, request: Vectors) -> list[Fit]:
        """Every skill, the best fit first."""
        return sorted((self.fit(it, request) for it in self.skills), key=lambda it: -it.score)

    def fires(self, fit: Fit) -> bool:
        return fit.veto is None and fit.score >= self.threshold


def _unwanted(skill: Note) -> tuple[str, ...]:
    return skill.triggers.get("not", ())


def _stored(workspace: Workspace, texts: list[str]) -> Vectors:
    """A hook embeds for a moment only. What it got done is kept for the next."""
    if not workspace.passive:
        return workspace.retriever.vectors(texts)
    deadline, batches = time.monotonic() + _PASSIVE_SECONDS, []
    for start in range(0, len(texts), _BATCH):
        if time.monotonic() > deadline:
            raise HalflifeError("no_model", "Their phrases are not embedded. Run `memory index`.")
        batches.append(workspace.retriever.vectors(texts[start : start + _BATCH]))
    return np.concatenate(batches)


def _unit(rows: Vectors) -> Vectors:
    unit: Vectors = rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-9)
    return unit
