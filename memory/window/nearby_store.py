"""The spill folder and the embedding model of the nearest store, with defaults if there is none."""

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


def _open_store(location: str | None) -> Store | None:
    """Open the store at `location`, or the nearest one. Only a named store's errors are raised."""
    try:
        return Store(find_root(location))
    except (HalflifeError, OSError):
        if location:
            raise
        return None


def spill_folder_and_days(store: str | None = None) -> tuple[Path | None, int]:
    """The store's folder for spills and how many days they stay. `None` is the user's cache."""
    opened = _open_store(store)
    if opened and os.access(opened.root, os.W_OK):
        with contextlib.suppress(HalflifeError, OSError):
            return opened.state_path(SPILL_FOLDER), opened.settings["hooks.keep_days"]
    return None, KEEP_DAYS


def nearby_model(store: str | None, warn: Callable[[str], None]) -> embedding.Embedder | None:
    """Load the store's model, or else the default one. If that fails, warn and return None."""
    name = os.environ.get("MEMORY_MODEL") or embedding.DEFAULT_MODEL
    backend = "onnx"
    if opened := _open_store(store):
        name = opened.settings.model
        backend = opened.settings.backend
    try:
        return embedding.load(name, backend, notify=warn)
    except HalflifeError as error:
        warn(f"Ranking by keywords alone. {error.message}")
        return None


def loaded_model(model: Model) -> Embedder | None:
    if isinstance(model, str):
        return nearby_model(None, lambda message: warnings.warn(message, stacklevel=2))
    return model
