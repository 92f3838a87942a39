"""What an embedder is, which models are known, and the choice of back end."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeAlias

from memory.support.text import well_formed

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Vectors: TypeAlias = "NDArray[np.float32]"

DEFAULT_MODEL = "ibm-granite/granite-embedding-97m-multilingual-r2"
DEFAULT_REVISION = "d0638e6c9b1f30388df3fd3187951b547c422883"
MAX_TOKENS = 512
"""Both back ends read this much of a text. Chunks are shorter."""
MAX_CHARACTERS = 16 * MAX_TOKENS

Notify = Callable[[str], None]


class Calibration(NamedTuple):
    """The typical cosines of one model. Every threshold in the product is stated in these terms."""

    unrelated: float
    """The usual cosine of two texts that have nothing in common."""
    strong: float
    """From here up, a text probably answers a question."""
    same_subject: float
    """From here up, two notes are probably about one thing. They may still disagree."""

    @property
    def related(self) -> float:
        """From here up, two notes have something to do with each other."""
        return self.unrelated + 0.7 * (self.strong - self.unrelated)


CALIBRATIONS = {
    DEFAULT_MODEL: Calibration(unrelated=0.71, strong=0.83, same_subject=0.90),
    "sentence-transformers/all-MiniLM-L6-v2": Calibration(0.03, 0.40, 0.68),
}


class Embedder(Protocol):
    """A loaded model. Its vectors are float32 and of unit length. Threads may share it."""

    key: str
    """Names the weights and the back end. Vectors with different keys must never be compared."""
    dimensions: int
    calibration: Calibration

    def embed_query(self, text: str) -> Vectors:
        """One vector for a question."""

    def embed(self, texts: Sequence[str]) -> Vectors:
        """One row for each text."""


def runs_on_onnx(name: str, backend: str) -> bool:
    """Whether ONNX Runtime runs this model. Any but the default needs sentence-transformers."""
    return backend == "onnx" and name == DEFAULT_MODEL


def known_key(name: str = DEFAULT_MODEL, backend: str = "onnx") -> str | None:
    """The `key` of the embedder that `load` would return, if that is known without loading it."""
    return f"{name}@{DEFAULT_REVISION[:12]} onnx" if runs_on_onnx(name, backend) else None


def silence_telemetry() -> None:
    """Turn off the telemetry that ONNX Runtime and the hub client send by default.

    Call this before importing either of them.
    """
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"


def readable(text: str) -> str:
    """As much of `text` as a model could read, without the lone surrogates that crash one."""
    return well_formed(text[:MAX_CHARACTERS])
