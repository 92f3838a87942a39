"""Choosing the back end for a model, and loading it."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, NamedTuple

from memory.embedding import cache
from memory.embedding.models import DEFAULT_MODEL, Embedder, Notify, runs_on_onnx
from memory.errors import HalflifeError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Vectors = NDArray[np.float32]


class ModelStatus(NamedTuple):
    ready: bool
    """Whether the model can be used with no download and no compilation."""
    message: str


def load(
    name: str = DEFAULT_MODEL,
    backend: str = "onnx",
    *,
    build: bool = True,
    notify: Notify | None = None,
) -> Embedder:
    """Load a hub model or an absolute folder. Failure is `HalflifeError("no_model")`.

    With `build=False` nothing is downloaded or compiled. `notify` is called before slow steps.
    """
    if runs_on_onnx(name, backend):
        return _load_onnx(str(cache.compiled(build=build, notify=notify)))
    from memory.embedding.torch_backend import TorchEmbedder

    return TorchEmbedder(name, download=build, notify=notify)


@functools.lru_cache(maxsize=1)
def _load_onnx(folder: str) -> Embedder:
    """Load the compiled model. It is cached, so every store in a process shares one copy."""
    from memory.embedding.onnx_backend import OnnxEmbedder

    return OnnxEmbedder(folder)


def status(name: str = DEFAULT_MODEL, backend: str = "onnx") -> ModelStatus:
    """Whether the model is ready, and if not, the fix. Loads no model and uses no network."""
    from memory.embedding import cache, hub

    try:
        if runs_on_onnx(name, backend):
            return ModelStatus(True, f"{name} is compiled in {cache.compiled(build=False)}")
        hub.require_extra(f"The model {name}")
        return ModelStatus(True, f"{name} is in {hub.fetch(name, download=False)}")
    except HalflifeError as error:
        return ModelStatus(False, error.message)
