"""Dropping what this machine keeps of conversations whose transcripts are gone."""

from memory.conversations import recall_index, sightings
from memory.notes.store import Store


def forget_deleted(store: Store, *, passive: bool = False) -> None:
    """If conversations are turned off, it drops everything. A `passive` call waits for no index."""
    sightings.expire(store)
    recall_index.forget_missing(store, passive=passive)
