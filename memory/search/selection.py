"""Choosing the notes to return from ranked candidates, by filter, status and budget."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from memory.index.view import View
from memory.notes.model import Note, Omission
from memory.search.filters import NoteFilter
from memory.search.hits import SearchResult
from memory.tokens import Budget

if TYPE_CHECKING:
    from memory.search.ranking import Candidate


class Choice(NamedTuple):
    note: Note
    candidate: Candidate
    matched: Note
    """The note whose text matched: `note` itself, or one that it supersedes."""


def choose(
    view: View, candidates: Iterable[Candidate], k: int, note_filter: NoteFilter, *, inactive: bool
) -> tuple[list[Choice], list[Omission]]:
    """The best `k` notes, and the strong matches that were left out because they are not active.

    A superseded note is replaced by its latest successors, unless `inactive` is set.
    """
    chosen: dict[str, Choice] = {}
    omitted = []
    for matched, candidate in _in_order(view, candidates):
        if inactive or matched.active:
            if note_filter.admits(matched):
                chosen.setdefault(matched.id, Choice(matched, candidate, matched))
        else:
            for note in view.latest(matched):
                if note.active and note_filter.admits(note):
                    chosen.setdefault(note.id, Choice(note, candidate, matched))
            if candidate.strong and note_filter.admits(matched):
                omitted.append(Omission(matched.id, _why_inactive(view, matched)))
        if len(chosen) >= k:
            break
    return list(chosen.values())[:k], omitted[:k]


def _in_order(view: View, candidates: Iterable[Candidate]) -> Iterator[tuple[Note, Candidate]]:
    """Each candidate with its note. Among equal scores, active and then stronger notes go first."""
    for _, tied in groupby(candidates, lambda candidate: candidate.score):
        pairs = []
        for candidate in tied:
            if note := view.numbered(candidate.number):
                pairs.append((note, candidate))
        yield from sorted(pairs, key=_tie_break)


def _tie_break(pair: tuple[Note, Candidate]) -> tuple[bool, float, str]:
    note, _ = pair
    return not note.active, -(note.strength or 0), note.id


def _why_inactive(view: View, note: Note) -> str:
    if view.as_of and note.status == "proposed" and note.created and note.created > view.as_of:
        return "not written yet"
    if note.status == "superseded" and note.superseded_by:
        return f"superseded by {', '.join(note.superseded_by)}"
    return note.status


def within_budget(result: SearchResult, budget: int) -> SearchResult:
    """Keep whole hits, best first, for as long as they fit. The rest are listed as omitted."""
    fitting = Budget(budget).fit(result.hits, lambda hit: hit.tokens)
    fitting_ids = {hit.note.id for hit in fitting}
    cut_ids = [hit.note.id for hit in result.hits if hit.note.id not in fitting_ids]
    omitted = (*result.omitted, *(Omission(note_id, "over the budget") for note_id in cut_ids))
    return replace(result, hits=tuple(fitting), omitted=omitted)
