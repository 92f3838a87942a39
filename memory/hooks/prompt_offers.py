"""The notes that a prompt calls for. Most prompts call for none."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from memory.anchors.matching import by_output
from memory.hooks.events import HookEvent
from memory.hooks.offers import Offer, can_load_in_time, suitable
from memory.index.view import View
from memory.language.restating import words
from memory.search.gate import parts_of
from memory.search.hits import Hit
from memory.search.ranking import EXACT_BONUS
from memory.skills import match
from memory.skills.meaning import positive_phrases
from memory.transcripts.intent import typed_text
from memory.workspace import Workspace

_TYPES = ("preference", "fact", "convention", "decision", "lesson")
_CANDIDATES = 5
_CANDIDATES_FOR_LONG_PROMPT = 12
_MAX_GAP = 0.08
"""A note that trails the best by this much is left out, since it merely shares the subject."""
_MAX_PROMPT_LENGTH = 8192
_MIN_WORDS_WITHOUT_MODEL = 3
_IDENTIFIER = r"\b(?:[A-Z]{7,}|[A-Z]+-?\d{3,}|\w+_\w+|[A-Z]\w+(?:Error|Exception))\b"
"""Names that mean one thing: `ECONNRESET`, `ADR-0054`, `pool_size`, `KeyError`; not `API`."""


def for_prompt(workspace: Workspace, event: HookEvent) -> list[Offer]:
    """The notes that quote a pasted error, the skills that fire, and the other close matches."""
    typed = typed_text(event.text("prompt"))
    if not typed or not can_load_in_time(workspace):
        return []
    view = workspace.view()
    prompt = typed[:_MAX_PROMPT_LENGTH].strip()
    offers = [
        Offer(anchored.note, "it quotes this error", anchored.row.offset)
        for anchored in by_output(view, typed)
    ]
    offers += _skills(workspace, view, prompt)
    offers += _matches(workspace, view, prompt)
    return suitable(workspace, event, offers)


def _skills(workspace: Workspace, view: View, prompt: str) -> Iterator[Offer]:
    """The skills that fire. One that has only a description has to pass the gate as well.

    An author's examples are spared that, because they may well be ordinary prompts: "commit this".
    """
    retriever = workspace.retriever
    for fired in match.match(workspace, view, prompt, None, None, None):
        skill = fired.note
        if not skill.triggers.keys() & {"examples", "when"}:
            phrases = retriever.vectors(positive_phrases(skill))
            rivals = workspace.catalog.count_active("skill")
            if retriever.gate.margin(retriever.query_vector(prompt)[None], phrases, rivals) < 0:
                continue
        yield Offer(skill, "it fits the prompt")


def _matches(workspace: Workspace, view: View, prompt: str) -> list[Offer]:
    """The search hits that pass the gate, the closest first."""
    retriever = workspace.retriever
    parts = parts_of(prompt)
    k = _CANDIDATES if len(parts) == 1 else _CANDIDATES_FOR_LONG_PROMPT
    hits = retriever.search(
        view, prompt, k, types=_TYPES, where=workspace.is_for_actor, explain=True
    ).hits
    margins = _margins(workspace, parts, hits)
    least = max(0, max(margins.values(), default=0) - _MAX_GAP)
    named = [hit for hit in hits if _is_named(prompt, hit)]
    close = [hit for hit in hits if margins.get(hit.note.id, -1) >= least]
    close.sort(key=lambda hit: -margins[hit.note.id])
    by_keywords = [hit for hit in hits if hit.strong and hit.note.id not in margins]
    if by_keywords and len(words(prompt[:2000])) < _MIN_WORDS_WITHOUT_MODEL:
        by_keywords = []
    return [_offer(hit) for hit in (*named, *close, *by_keywords)]


def _offer(hit: Hit) -> Offer:
    lines_before = hit.note.body.split("\n")[: max(hit.line - hit.note.body_line, 0)]
    return Offer(hit.note, "it matches the prompt", sum(len(line) + 1 for line in lines_before))


def _margins(workspace: Workspace, parts: list[str], hits: Sequence[Hit]) -> dict[str, float]:
    """Each hit's margin at the gate, by id. One that was found by keywords alone has none."""
    embedded = [hit for hit in hits if hit.explanation and hit.explanation.cosine is not None]
    if not embedded:
        return {}
    retriever = workspace.retriever
    part_vectors = np.array([retriever.query_vector(part) for part in parts])
    rivals = {
        kind: workspace.catalog.count_active(kind) for kind in {hit.note.type for hit in hits}
    }
    margins = {}
    for hit in embedded:
        passages = retriever.passage_vectors(hit.via or hit.note.id)
        if len(passages):
            margins[hit.note.id] = retriever.gate.margin(
                part_vectors, passages, rivals[hit.note.type]
            )
    return margins


def _is_named(prompt: str, hit: Hit) -> bool:
    """Whether the prompt is the note's name, or is close to it and has a code from its title."""
    if hit.explanation and hit.explanation.exact >= 0.99 * EXACT_BONUS:
        return True
    prompt_words = set(re.findall(r"\w+(?:-\d+)?", prompt))  # `ADR-0054` is one word.
    return hit.strong and not prompt_words.isdisjoint(re.findall(_IDENTIFIER, hit.note.title))
