"""What the window's parts take from a store if there is one, and do without if there is none."""

import os
from collections.abc import Callable
from pathlib import Path

from memory import embedding
from memory.errors import HalflifeError
from memory.notes.store import Store, find_root


def _store(given: str | None) -> Store | None:
    """Only a store that was asked for by name has to be sound."""
    try:
        return Store(find_root(given))
    except (HalflifeError, OSError):
        if given:
            raise
        return None


def spill_folder(store: str | None = None) -> Path | None:
    """The store's folder for spills, or None for the user's cache."""
    found = _store(store)
    try:
        return found.state_path("spill") if found and os.access(found.root, os.W_OK) else None
    except (HalflifeError, OSError):
        return None


def nearby_model(store: str | None, warn: Callable[[str], None]) -> embedding.Embedder | None:
    """The store's model, else the default one. Without either, ranking is by keywords."""
    name, backend = os.environ.get("MEMORY_MODEL") or embedding.DEFAULT_MODEL, "onnx"
    if found := _store(store):
        name, backend = found.settings.model, found.settings.backend
    try:
        return embedding.load(name, backend, notify=warn)
    except HalflifeError as error:
        warn(f"Ranking by keywords alone. {error.message}")
        return None
