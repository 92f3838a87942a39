"""`check`: finding the rules that bear on a plan. The reader judges whether it obeys them."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from memory.index.view import View
from memory.language.sentences import split_sentences, unwrap
from memory.notes.model import Note
from memory.notes.schema import RULE_TYPES
from memory.support.globs import matching_glob
from memory.support.text import one_line
from memory.workspace import Workspace

MAX_PASSAGES = 400
"""A plan with more sentences than this is read several sentences at a time."""
MAX_WEAK_MATCHES = 3
WEAK_SCORE = 0.28
"""A missed rule costs more than a needless line, so the nearest weak matches are shown too."""
_WINDOW_WORDS = 60
_OVERLAP_WORDS = 15


@dataclass(frozen=True)
class Bearing:
    """A rule, or an open or rejected proposal, and the passage of the plan that it bears on.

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
        via = None
        if self.via:
            via = {"id": self.via.id, "title": self.via.title, "status": self.via.status}
        fields = {name: getattr(self, name) for name in ("score", "match", "passage", "rejection")}
        return self.note.as_json() | fields | {"via": via}


def check(workspace: Workspace, view: View, plan: str, limit: int | None = None) -> list[Bearing]:
    """The best match of each rule that bears on `plan`: all strong ones, then a few weak ones."""
    bearings = [*_by_meaning(workspace, view, plan), *_by_path(view, plan)]
    bearings.sort(key=lambda bearing: (bearing.match == "weak", -bearing.score))
    best: dict[str, Bearing] = {}
    for bearing in bearings:
        best.setdefault(bearing.note.id, bearing)
    strong_count = sum(bearing.match == "strong" for bearing in best.values())
    ranked = list(best.values())[: strong_count + MAX_WEAK_MATCHES]
    if limit is not None and len(ranked) > limit:
        workspace.warn(
            f"{len(ranked) - limit} more bear on the plan. `-k {len(ranked)}` shows all."
        )
    return ranked[:limit]


def _by_meaning(workspace: Workspace, view: View, plan: str) -> Iterator[Bearing]:
    """The rules that a search for each passage of the plan finds.

    A plan that breaks a rule often resembles the option that lost, so superseded and rejected
    notes are searched too.
    """

    def is_candidate(note: Note) -> bool:
        return note.binding or note.status in ("proposed", "superseded", "rejected")

    for passage in passages(plan):
        results = workspace.retriever.search(
            view, passage, k=8, types=RULE_TYPES, where=is_candidate, all=True
        )
        for hit in results.hits:
            if hit.strong or hit.score >= WEAK_SCORE:
                for rule in view.latest(hit.note):
                    if rule.binding or rule.status in ("proposed", "rejected"):
                        via = None if rule.id == hit.note.id else hit.note
                        yield Bearing(rule, hit.score, hit.match, one_line(passage, 200), via)


def _by_path(view: View, plan: str) -> Iterator[Bearing]:
    """The binding rules whose `applies_to` covers a path that the plan names."""
    words = (word.rstrip(".") for word in re.findall(r"[\w@./\\-]+", plan))
    paths = list(dict.fromkeys(word for word in words if "/" in word or "." in word))
    for rule in view.with_conditions():
        if not rule.binding:
            continue
        for path in paths:
            if matching_glob(rule.applies_to, path):
                yield Bearing(rule, 0.0, "strong", path)
                break


def passages(plan: str) -> list[str]:
    """Split a plan into its sentences, clauses and list items.

    They are searched one by one, because a search for the whole plan would miss a single step.
    """
    sentences = split_sentences(unwrap(plan))
    # A clause ends after a semicolon, in its ASCII or its full-width form.
    clauses = [clause for text in sentences for clause in re.split(r"(?<=;) |(?<=；)", text)]
    pieces = [window for clause in dict.fromkeys(clauses) if clause for window in _windows(clause)]
    step = math.ceil(len(pieces) / MAX_PASSAGES) or 1
    return [" ".join(pieces[start : start + step]) for start in range(0, len(pieces), step)]


def _windows(clause: str) -> list[str]:
    """Split a very long clause into overlapping runs of words. A usual clause stays whole."""
    words = clause.split(" ")
    starts = range(0, max(1, len(words) - _OVERLAP_WORDS), _WINDOW_WORDS - _OVERLAP_WORDS)
    return [" ".join(words[start : start + _WINDOW_WORDS]) for start in starts]
