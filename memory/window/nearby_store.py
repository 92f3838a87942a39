"""What the window's parts take from a store if there is one, and do without if there is none."""

import contextlib
import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from memory import embedding
from memory.embedding import Embedder
from memory.errors import HalflifeError
from memory.notes.store import SPILL_FOLDER, Store, find_root
from memory.window.spill import KEEP_DAYS

Model = Embedder | Literal["auto"] | None
"""A loaded model; "auto" for the nearest store's or the default one; None for keywords alone."""


def _store(given: str | None) -> Store | None:
    """Only a store that was asked for by name has to be sound."""
    try:
        return Store(find_root(given))
    except (HalflifeError, OSError):
        if given:
            raise
        return None


def spill_place(store: str | None = None) -> tuple[Path | None, int]:
    """The store's folder for spills and how many days they stay. `None` is the user's cache."""
    found = _store(store)
    if found and os.access(found.root, os.W_OK):
        with contextlib.suppress(HalflifeError, OSError):
            return found.state_path(SPILL_FOLDER), found.settings["hooks.keep_days"]
    return None, KEEP_DAYS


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


def loaded_model(model: Model) -> Embedder | None:
    if isinstance(model, str):
        return nearby_model(None, lambda message: warnings.warn(message, stacklevel=2))
    return model
