"""From ranked candidates to the notes that answer: filters, standing, ties, budget."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from memory.index.view import View
from memory.language.budget import Budget
from memory.notes.model import Note, Omission
from memory.search.filters import NoteFilter
from memory.search.hits import SearchResult

if TYPE_CHECKING:
    from memory.search.ranking import Candidate


class Choice(NamedTuple):
    note: Note
    candidate: Candidate
    matched: Note
    """The note whose text matched: `note` itself, or one that it supersedes."""


def choose(
    view: View, candidates: Iterable[Candidate], k: int, keep: NoteFilter, *, inactive: bool
) -> tuple[list[Choice], list[Omission]]:
    """The best `k` notes, and the strong matches that were passed over as not active."""
    chosen: dict[str, Choice] = {}
    omitted = []
    for matched, candidate in _in_order(view, candidates):
        standing = [matched] if inactive or matched.active else view.latest(matched)
        shown = [it for it in standing if (inactive or it.active) and keep.admits(it)]
        for note in shown:
            chosen.setdefault(note.id, Choice(note, candidate, matched))
        if not (inactive or matched.active) and candidate.strong and keep.admits(matched):
            omitted.append(Omission(matched.id, _why_inactive(matched)))
        if len(chosen) >= k:
            break
    return list(chosen.values())[:k], omitted[:k]


def _in_order(view: View, candidates: Iterable[Candidate]) -> Iterator[tuple[Note, Candidate]]:
    """Between equal scores, the active and then the stronger note goes first."""
    for _, tied in groupby(candidates, lambda candidate: candidate.score):
        found = [(note, it) for it in tied if (note := view.numbered(it.number))]
        yield from sorted(
            found, key=lambda it: (not it[0].active, -(it[0].strength or 0), it[0].id)
        )


def _why_inactive(note: Note) -> str:
    if note.status == "superseded" and note.superseded_by:
        return f"superseded by {', '.join(note.superseded_by)}"
    return note.status


def within_budget(result: SearchResult, budget: int) -> SearchResult:
    """Whole hits, best first, for as long as they fit. The others are named."""
    kept = Budget(budget).fit(result.hits, lambda hit: hit.tokens)
    kept_ids = {hit.note.id for hit in kept}
    cut = [hit.note.id for hit in result.hits if hit.note.id not in kept_ids]
    omitted = (*result.omitted, *(Omission(note_id, "over the budget") for note_id in cut))
    return replace(result, hits=tuple(kept), omitted=omitted)
