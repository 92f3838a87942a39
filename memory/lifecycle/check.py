"""Which rules bear on a plan. Whether the plan agrees with them is for its reader to judge."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from memory.index.view import View
from memory.language.sentences import split_sentences, unwrap
from memory.notes.globs import matching_glob
from memory.notes.model import Note
from memory.notes.schema import RULES
from memory.text import one_line
from memory.workspace import Workspace

MAX_PASSAGES = 400
"""A plan with more sentences than this is read several sentences at a time."""
MOST_WEAK = 3
WEAK_SCORE = 0.28
"""A missed rule costs more than a needless line, so the nearest weak matches are shown too."""


@dataclass(frozen=True)
class Bearing:
    """A rule, or a rejected proposal, and the passage of the plan that it bears on.

    `via` is the superseded rule that the passage resembles, if that is how it was found.
    """

    note: Note
    score: float
    match: str
    passage: str
    via: Note | None = None

    @property
    def rejection(self) -> str | None:
        reasons = [event.reason for event in self.note.history if event.action == "rejected"]
        return reasons[-1] if reasons and self.note.status == "rejected" else None

    def as_json(self) -> dict[str, Any]:
        via = self.via and {"id": self.via.id, "title": self.via.title, "status": self.via.status}
        own = {name: getattr(self, name) for name in ("score", "match", "passage", "rejection")}
        return self.note.as_json() | own | {"via": via}


def check(workspace: Workspace, view: View, plan: str, limit: int | None = None) -> list[Bearing]:
    found = [*_by_meaning(workspace, view, plan), *_by_path(view, plan)]
    best: dict[str, Bearing] = {}
    for bearing in sorted(found, key=lambda it: (it.match == "weak", -it.score)):
        best.setdefault(bearing.note.id, bearing)
    strong = sum(bearing.match == "strong" for bearing in best.values())
    ranked = list(best.values())[: strong + MOST_WEAK]
    if limit is not None and len(ranked) > limit:
        workspace.warn(
            f"{len(ranked) - limit} more bear on the plan. `-k {len(ranked)}` shows all."
        )
    return ranked[:limit]


def _by_meaning(workspace: Workspace, view: View, plan: str) -> Iterator[Bearing]:
    """A plan that breaks a rule often resembles the option that lost, so those are matched too."""

    def counts(note: Note) -> bool:
        return note.binding or note.status in ("superseded", "rejected")

    for passage in passages(plan):
        found = workspace.retriever.search(view, passage, k=8, types=RULES, where=counts, all=True)
        for hit in found.hits:
            if hit.strong or hit.score >= WEAK_SCORE:
                for rule in view.latest(hit.note):
                    if rule.binding or rule.status == "rejected":
                        via = None if rule.id == hit.note.id else hit.note
                        yield Bearing(rule, hit.score, hit.match, one_line(passage, 200), via)


def _by_path(view: View, plan: str) -> Iterator[Bearing]:
    """A rule with `applies_to` bears on a plan that names such a path."""
    words = (word.rstrip(".") for word in re.findall(r"[\w@./\\-]+", plan))
    paths = list(dict.fromkeys(word for word in words if "/" in word or "." in word))
    for rule in view.with_conditions():
        covered = (path for path in paths if rule.binding and matching_glob(rule.applies_to, path))
        if path := next(covered, None):
            yield Bearing(rule, 0.0, "strong", path)


def passages(plan: str) -> list[str]:
    """A plan's sentences, clauses and items. One step would be lost in the meaning of the whole."""
    sentences = split_sentences(unwrap(plan))
    clauses = [clause for text in sentences for clause in re.split(r"(?<=;) |(?<=；)", text)]
    found = [window for clause in dict.fromkeys(clauses) if clause for window in _windows(clause)]
    step = math.ceil(len(found) / MAX_PASSAGES) or 1
    return [" ".join(found[start : start + step]) for start in range(0, len(found), step)]


def _windows(clause: str) -> list[str]:
    """A very long clause as runs of 60 words that overlap by 15. A usual one stays whole."""
    words = clause.split(" ")
    return [" ".join(words[start : start + 60]) for start in range(0, max(1, len(words) - 15), 45)]
