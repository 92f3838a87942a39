"""The notes that are close to a prompt in meaning. Most prompts have none."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from memory.arrival.gate import Gate, bar, parts_of
from memory.arrival.offer import Offer
from memory.index.view import View
from memory.language.restating import words
from memory.notes.model import Note
from memory.search.hits import Hit
from memory.search.ranking import EXACT_BONUS
from memory.workspace import Workspace

_TYPES = ("preference", "fact", "convention", "decision", "lesson")
_CANDIDATES = 7
_CANDIDATES_FOR_LONG_PROMPT = 12
_MAX_GAP = 0.08
"""A note that trails the best by this much is left out, since it merely shares the subject."""
_RIVALS = slice(2, 7)
"""Among the closest notes, those that show how close a mere neighbour comes to this prompt."""
_TEXTS_IN_USUAL_NOTE = 3
_MIN_LEAD = 0.3
_LEAD_FOR_COVERAGE = 0.25
_MIN_WORDS_WITHOUT_MODEL = 3
_IDENTIFIER = r"\b(?:[A-Z]{7,}|[A-Z]+-?\d{3,}|\w+_\w+|[A-Z]\w+(?:Error|Exception))\b"
"""Names that mean one thing: `ECONNRESET`, `ADR-0054`, `pool_size`, `KeyError`; not `API`."""


class _Closest(NamedTuple):
    """The passage of a note that comes closest to a prompt, and its margin at the gate."""

    margin: float
    place: range


def matching_notes(workspace: Workspace, view: View, prompt: str) -> list[Offer]:
    """The search hits that pass the gate, the closest first."""
    retriever = workspace.retriever
    parts = parts_of(prompt)
    k = _CANDIDATES if len(parts) == 1 else _CANDIDATES_FOR_LONG_PROMPT

    def may_arrive(note: Note) -> bool:
        is_for_hooks = note.arrives and not note.placement.is_left_to_harness
        return is_for_hooks and workspace.is_for_actor(note)

    hits = retriever.search(view, prompt, k, types=_TYPES, where=may_arrive, explain=True).hits
    closest = _closest_passages(workspace, parts, hits)
    margins = {note_id: passage.margin for note_id, passage in closest.items()}
    least = max(0, max(margins.values(), default=0) - _MAX_GAP)
    named = [hit for hit in hits if _is_named(prompt, hit)]
    close = [hit for hit in hits if margins.get(hit.note.id, -1) >= least]
    close = [hit for hit in close if _stands_out(hit, margins)]
    close.sort(key=lambda hit: -margins[hit.note.id])
    by_keywords = [hit for hit in hits if hit.strong and hit.note.id not in margins]
    if by_keywords and len(words(prompt[:2000])) < _MIN_WORDS_WITHOUT_MODEL:
        by_keywords = []
    return [_offer(hit, closest.get(hit.note.id)) for hit in (*named, *close, *by_keywords)]


def _stands_out(hit: Hit, margins: Mapping[str, float]) -> bool:
    """Whether a note leads the others, or has the prompt's own words.

    Examples read like prompts on the team's one subject, so some note's are always close. A note
    without them has had a harder time at the gate, and is spared this test.
    """
    ranked = sorted(margins.values(), reverse=True)
    if len(ranked) < _RIVALS.stop or not hit.explanation or "examples" not in hit.note.triggers:
        return True
    lead = margins[hit.note.id] - float(np.mean(ranked[_RIVALS]))
    return lead + _LEAD_FOR_COVERAGE * hit.explanation.coverage >= _MIN_LEAD


def _offer(hit: Hit, closest: _Closest | None) -> Offer:
    """An offer of the hit's snippet, unless another passage of the note is closer in meaning."""
    lines_before = hit.note.body.split("\n")[: max(hit.line - hit.note.body_line, 0)]
    offset = sum(len(line) + 1 for line in lines_before)
    if closest and not hit.via and offset not in closest.place:
        offset = closest.place.start
    return Offer(hit.note, "it matches the prompt", offset)


def _closest_passages(
    workspace: Workspace, parts: list[str], hits: Sequence[Hit]
) -> dict[str, _Closest]:
    """The closest passage of each hit, by id. A hit that was found by keywords alone has none."""
    embedded = [hit for hit in hits if hit.explanation and hit.explanation.cosine is not None]
    if not embedded:
        return {}
    retriever = workspace.retriever
    part_vectors = np.array([retriever.query_vector(part) for part in parts])
    types = {hit.note.type for hit in embedded}
    # Only notes of one type compete, so that a few decisions are not lost among many lessons.
    rivals = {note_type: workspace.catalog.count_active(note_type) for note_type in types}
    gate = Gate(retriever.embedder())
    closest = {}
    for hit in embedded:
        places, vectors = retriever.passage_vectors(hit.via or hit.note.id)
        if places:
            # A long document on the team's own subject has something near every prompt.
            breadth = max(1, len(vectors) / _TEXTS_IN_USUAL_NOTE) ** 2
            pairs = rivals[hit.note.type] * len(parts) * len(vectors) * breadth
            margins = gate.scores(part_vectors, vectors) - bar(pairs)
            closest[hit.note.id] = _Closest(float(margins.max()), places[margins.argmax()])
    return closest


def _is_named(prompt: str, hit: Hit) -> bool:
    """Whether the prompt is the note's name, or is close to it and has a code from its title."""
    is_exact = hit.explanation and hit.explanation.exact >= 0.99 * EXACT_BONUS
    # An answer such as "2" or "#5" stands in some note as well, and names nothing.
    if is_exact and re.search(r"[^\W\d]{3}|\d{4}", prompt):
        return True
    prompt_words = set(re.findall(r"\w+(?:-\d+)?", prompt))  # `ADR-0054` is one word.
    return hit.strong and not prompt_words.isdisjoint(re.findall(_IDENTIFIER, hit.note.title))
