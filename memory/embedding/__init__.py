"""Text to vectors. Importing this package loads nothing heavy; `load` does."""

from memory.embedding.loading import ModelStatus, load, status
from memory.embedding.models import BACKENDS, DEFAULT_MODEL, Calibration, Embedder, known_key

__all__ = [
    "BACKENDS",
    "DEFAULT_MODEL",
    "Calibration",
    "Embedder",
    "ModelStatus",
    "known_key",
    "load",
    "status",
]
