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
_MOST_HITS = 3
_TERSE_WORDS = 3
_CROWDED = 1000
_SHORT = 400
_MOST_UNINDEXED = 3000
"""More notes than this cannot be parsed well within a hook's deadline."""
_CODE = r"\b(?:[A-Z]{7,}|[A-Z]+-?\d{3,}|\w+_\w+|[A-Z]\w+(?:Error|Exception))\b"
"""Names that mean one thing: `ECONNRESET`, `ADR-0054`, `pool_size`, `KeyError`; not `API`."""


class Offer(NamedTuple):
    """A note, why it is called for, and what to say beside its title."""

    note: Note
    why: str
    detail: str


def for_prompt(workspace: Workspace, prompt: str) -> list[Offer]:
    """The skills that fire, then the strong matches. A skill comes only by its triggers."""
    from memory.skills import match

    if not _is_affordable(workspace):
        return []
    view = workspace.view()
    skills = match.match(workspace, view, prompt, None, None, None)
    offers = [_whole(it.note, it.reason) for it in skills]
    types = ("preference", "fact", "convention", "decision", "lesson")
    for hit in workspace.retriever.search(view, prompt, _MOST_HITS, types=types, explain=True).hits:
        if hit.strong and _deserves_interrupting(workspace, prompt, hit):
            offer = _whole(hit.note, "a strong match")
            offers.append(offer._replace(detail=hit.snippet) if offer.detail[_SHORT:] else offer)
    return _for_actor(workspace, offers)


def _deserves_interrupting(workspace: Workspace, prompt: str, hit: Hit) -> bool:
    """`strong` is set for questions, and most prompts are not: "go on" resembles some note too.

    Chance resemblances get closer as a store grows and as a prompt shrinks, so the bar rises.
    """
    from memory.language.restating import words
    from memory.search.fusion import closeness
    from memory.search.ranking import EXACT_BONUS

    if {*re.findall(_CODE, hit.note.title)} & {*re.findall(r"\w+(?:-\d+)?", prompt)}:
        return True
    why, is_terse = hit.explanation, len(words(prompt[:2000])) < _TERSE_WORDS
    if why is None or why.exact >= 0.99 * EXACT_BONUS:
        return True
    if why.cosine is None:
        return not is_terse
    known = workspace.retriever.embedder().calibration
    crowding = min(1.0, math.log(workspace.catalog.count(), _CROWDED))
    bar = known.strong + (known.same_subject - known.strong) * (crowding + is_terse) / 2
    return closeness(why.cosine, why.coverage, known) >= bar


def for_call(
    workspace: Workspace, command: str, paths: Sequence[str], error: str, given: Collection[str]
) -> list[Offer]:
    """The notes whose exact condition holds. `given` are the ids that the context has already."""
    if not (command or paths or error) or not _is_affordable(workspace):
        return []

    def offers(notes: Sequence[Note]) -> list[Offer]:
        from memory.skills.conditions import fired

        found = fired(notes, command=command, paths=paths, error=error)
        return _for_actor(workspace, (_whole(it.note, it.reason) for it in found))

    # Without an index a view parses every note, which only a match is worth.
    if not workspace.catalog.index.path.exists() and all(
        it.note.id in given for it in offers(_unindexed_with_conditions(workspace))
    ):
        return []
    notes = workspace.view().with_conditions()
    return offers(notes) if notes else []


def _unindexed_with_conditions(workspace: Workspace) -> list[Note]:
    """The notes that may have a condition, and are active unless another one supersedes them."""
    notes = []
    for path in workspace.store.scan().stamps:
        with contextlib.suppress(OSError):
            contents = workspace.store.contents(path)
            text = b"".join(contents).replace(b"\0", b"").lower()  # UTF-16 too
            if b"triggers" in text or b"applies" in text:
                notes.append(
                    note_on_date(
                        workspace.store.parse(path, contents),
                        (),
                        workspace.today,
                        workspace.settings,
                    )
                )
    return [note for note in notes if note.active]


def _is_affordable(workspace: Workspace) -> bool:
    if (
        workspace.catalog.index.path.exists()
        or len(workspace.store.scan().stamps) <= _MOST_UNINDEXED
    ):
        return True
    workspace.warn(
        "There is no index, so prompts and tool calls bring up no notes. Run `memory index`."
    )
    return False


def lacks_vectors(workspace: Workspace) -> bool:
    """Whether, as after a clone or a large pull, more notes wait to be embedded than hooks take."""
    from memory.embedding import known_key
    from memory.index.indexer import PASSIVE_NOTES
    from memory.index.vectors import backlog

    index, model = (
        workspace.catalog.index,
        known_key(workspace.settings.model, workspace.settings.backend),
    )
    if model is None or workspace.catalog.count() <= PASSIVE_NOTES:
        return False
    return index.run(
        lambda: (
            not workspace.retriever.update_passages() or len(backlog(index, model)) > PASSIVE_NOTES
        )
    )


def _whole(note: Note, why: str) -> Offer:
    return Offer(note, why, display.text_of(note))


def _for_actor(workspace: Workspace, offers: Iterable[Offer]) -> list[Offer]:
    kept: dict[str, Offer] = {}
    for offer in offers:
        if workspace.is_for_actor(offer.note):
            kept.setdefault(offer.note.id, offer)
    return list(kept.values())
