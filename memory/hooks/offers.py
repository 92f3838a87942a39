"""A note that a hook has to offer, and whether the index has the vectors to look for one."""

from collections.abc import Iterable
from typing import NamedTuple

from memory.arrival.already_loaded import is_loaded_by
from memory.arrival.user_only import is_user_only
from memory.embedding import known_key
from memory.hooks.events import HookEvent
from memory.index.indexer import MAX_PASSIVE_BACKLOG
from memory.index.vectors import backlog
from memory.notes.model import Note
from memory.workspace import Workspace


class Offer(NamedTuple):
    """A note, and why it is called for."""

    note: Note
    why: str
    offset: int = 0
    """The place in its body that matters."""
    path: str = ""
    """The file that calls for it, if one does."""
    is_requested: bool = False
    """Whether a trigger asks for it at this moment. Then it comes even if the harness loads it."""


def suitable(workspace: Workspace, event: HookEvent, offers: Iterable[Offer]) -> list[Offer]:
    """The first offer of each note, except those for other actors and those the harness has."""
    root = workspace.store.root
    offer_by_id: dict[str, Offer] = {}
    for offer in offers:
        note = offer.note
        if note.id in offer_by_id or not workspace.is_for_actor(note):
            continue
        if note.type == "skill" and is_user_only(workspace.store, note):
            continue
        if offer.is_requested or not is_loaded_by(event.harness, event.checkout(root), root, note):
            offer_by_id[note.id] = offer
    return list(offer_by_id.values())


def lacks_vectors(workspace: Workspace) -> bool:
    """Whether more notes lack vectors than a hook will embed, as after a clone or a large pull."""
    index = workspace.catalog.index
    model = known_key(workspace.settings.model, workspace.settings.backend)
    if model is None or workspace.catalog.count() <= MAX_PASSIVE_BACKLOG:
        return False

    def is_behind() -> bool:
        if not workspace.retriever.update_passages():
            return True
        return len(backlog(index, model)) > MAX_PASSIVE_BACKLOG

    return index.run(is_behind)
