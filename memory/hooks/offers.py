"""The notes that a prompt or a tool call calls for, and how they are put to an agent."""

from __future__ import annotations

import contextlib
import math
import re
from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from memory.notes import display
from memory.notes.model import Note
from memory.notes.standing import note_on_date
from memory.workspace import Workspace

if TYPE_CHECKING:
    from memory.search.hits import Hit

HEADING = "From the team's memory:"
_MAX_HITS = 3
_TERSE_WORDS = 3
"""A prompt with fewer words than this is terse, and needs a closer match."""
_CROWDED_STORE_NOTES = 1000
"""The match that a prompt needs gets closer as a store grows, up to this many notes."""
_MAX_FULL_TEXT_LENGTH = 400
"""A search hit with a longer text is offered with its snippet instead."""
_MAX_UNINDEXED_NOTES = 3000
"""More notes than this cannot be parsed well within a hook's deadline."""
_IDENTIFIER = r"\b(?:[A-Z]{7,}|[A-Z]+-?\d{3,}|\w+_\w+|[A-Z]\w+(?:Error|Exception))\b"
"""Names that mean one thing: `ECONNRESET`, `ADR-0054`, `pool_size`, `KeyError`; not `API`."""


class Offer(NamedTuple):
    """A note, why it is called for, and what to say beside its title."""

    note: Note
    why: str
    detail: str


def for_prompt(workspace: Workspace, prompt: str) -> list[Offer]:
    """The skills whose triggers fire, then the strong matches among the other types of note."""
    from memory.skills import match

    if not _can_load_in_time(workspace):
        return []
    view = workspace.view()
    skills = match.match(workspace, view, prompt, None, None, None)
    offers = [_full_offer(skill.note, skill.reason) for skill in skills]
    types = ("preference", "fact", "convention", "decision", "lesson")
    for hit in workspace.retriever.search(view, prompt, _MAX_HITS, types=types, explain=True).hits:
        if hit.strong and _deserves_interrupting(workspace, prompt, hit):
            offer = _full_offer(hit.note, "a strong match")
            if len(offer.detail) > _MAX_FULL_TEXT_LENGTH:
                offer = offer._replace(detail=hit.snippet)
            offers.append(offer)
    return _for_actor(workspace, offers)


def _deserves_interrupting(workspace: Workspace, prompt: str, hit: Hit) -> bool:
    """Whether a strong hit is close enough to the prompt to be added without being asked for.

    Search's bar for `strong` is tuned for questions, and most prompts are not questions: even
    "go on" resembles some note. Chance matches get closer in a large store and for a short prompt,
    so each of those raises the bar by up to half of the way from `strong` to `same_subject`.
    """
    from memory.language.restating import words
    from memory.search.fusion import closeness
    from memory.search.ranking import EXACT_BONUS

    title_identifiers = set(re.findall(_IDENTIFIER, hit.note.title))
    prompt_words = set(re.findall(r"\w+(?:-\d+)?", prompt))  # `ADR-0054` is one word.
    if title_identifiers & prompt_words:
        return True
    explanation = hit.explanation
    if explanation is None or explanation.exact >= 0.99 * EXACT_BONUS:
        return True
    is_terse = len(words(prompt[:2000])) < _TERSE_WORDS
    if explanation.cosine is None:
        return not is_terse
    calibration = workspace.retriever.embedder().calibration
    crowding = min(1.0, math.log(workspace.catalog.count(), _CROWDED_STORE_NOTES))
    terseness = 1.0 if is_terse else 0.0
    gap = calibration.same_subject - calibration.strong
    bar = calibration.strong + gap * (crowding + terseness) / 2
    return closeness(explanation.cosine, explanation.coverage, calibration) >= bar


def for_call(
    workspace: Workspace,
    command: str,
    paths: Sequence[str],
    error: str,
    loaded_ids: Collection[str],
) -> list[Offer]:
    """The notes whose exact condition holds. `loaded_ids` are those that the context has."""
    if not (command or paths or error) or not _can_load_in_time(workspace):
        return []

    def offers_among(notes: Sequence[Note]) -> list[Offer]:
        from memory.skills.conditions import fired

        matches = fired(notes, command=command, paths=paths, error=error)
        return _for_actor(workspace, (_full_offer(match.note, match.reason) for match in matches))

    # Without an index a view has to parse every note, so first check cheaply for a new match.
    if not workspace.catalog.index.path.exists():
        candidates = offers_among(_unindexed_with_conditions(workspace))
        if all(offer.note.id in loaded_ids for offer in candidates):
            return []
    notes = workspace.view().with_conditions()
    return offers_among(notes) if notes else []


def _unindexed_with_conditions(workspace: Workspace) -> list[Note]:
    """The notes that may have a condition, and are active unless another one supersedes them."""
    notes = []
    for path in workspace.store.scan().stamps:
        with contextlib.suppress(OSError):
            contents = workspace.store.contents(path)
            # Dropping NUL bytes lets the search below work on UTF-16 files too.
            text = b"".join(contents).replace(b"\0", b"").lower()
            if b"triggers" in text or b"applies" in text:
                record = workspace.store.parse(path, contents)
                notes.append(note_on_date(record, (), workspace.today, workspace.settings))
    return [note for note in notes if note.active]


def _can_load_in_time(workspace: Workspace) -> bool:
    """Whether the notes can be loaded within a hook's deadline. If not, this warns."""
    has_index = workspace.catalog.index.path.exists()
    if has_index or len(workspace.store.scan().stamps) <= _MAX_UNINDEXED_NOTES:
        return True
    workspace.warn(
        "There is no index, so prompts and tool calls bring up no notes. Run `memory index`."
    )
    return False


def lacks_vectors(workspace: Workspace) -> bool:
    """Whether more notes lack vectors than a hook will embed, as after a clone or a large pull."""
    from memory.embedding import known_key
    from memory.index.indexer import MAX_PASSIVE_BACKLOG
    from memory.index.vectors import backlog

    index = workspace.catalog.index
    model = known_key(workspace.settings.model, workspace.settings.backend)
    if model is None or workspace.catalog.count() <= MAX_PASSIVE_BACKLOG:
        return False

    def is_behind() -> bool:
        if not workspace.retriever.update_passages():
            return True
        return len(backlog(index, model)) > MAX_PASSIVE_BACKLOG

    return index.run(is_behind)


def _full_offer(note: Note, why: str) -> Offer:
    return Offer(note, why, display.text_of(note))


def _for_actor(workspace: Workspace, offers: Iterable[Offer]) -> list[Offer]:
    """The first offer of each note, without the notes that are meant for other actors."""
    offer_by_id: dict[str, Offer] = {}
    for offer in offers:
        if workspace.is_for_actor(offer.note):
            offer_by_id.setdefault(offer.note.id, offer)
    return list(offer_by_id.values())
