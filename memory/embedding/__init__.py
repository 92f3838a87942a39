"""Text to vectors. Importing this package loads nothing heavy; `load` does."""

import functools
from pathlib import Path
from typing import NamedTuple

from memory.embedding import cache
from memory.embedding.models import (
    DEFAULT_MODEL,
    Calibration,
    Embedder,
    Notify,
    known_key,
    runs_on_onnx,
)
from memory.errors import HalflifeError

__all__ = ["DEFAULT_MODEL", "Calibration", "Embedder", "ModelStatus", "known_key", "load", "status"]


class ModelStatus(NamedTuple):
    ready: bool
    """Whether the model can be used with no download and no compilation."""
    message: str


class _OtherProcessor(HalflifeError):
    """The compiled model gives wrong vectors here."""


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
        try:
            return _load_onnx(str(cache.compiled(build=build, notify=notify)))
        except _OtherProcessor:
            if not build:
                raise
        return _load_onnx(str(cache.compiled(build=True, notify=notify, again=True)))
    from memory.embedding.torch_backend import TorchEmbedder

    return TorchEmbedder(name, download=build, notify=notify)


@functools.lru_cache(maxsize=1)
def _load_onnx(folder: str) -> Embedder:
    """Load the compiled model. It is cached, so every store in a process shares one copy."""
    try:
        from memory.embedding.onnx_backend import OnnxEmbedder
    except ImportError as error:
        message = f"The model needs a package that does not load: {error}. Reinstall Halflife."
        raise HalflifeError("no_model", message) from error

    embedder = OnnxEmbedder(folder)
    if not embedder.reproduces(Path(folder, cache.PROOF).read_bytes()):
        message = f"The model in {folder} was compiled for another kind of processor."
        raise _OtherProcessor("no_model", f"{message} Run `memory index`.")
    return embedder


def status(name: str = DEFAULT_MODEL, backend: str = "onnx") -> ModelStatus:
    """Whether the model is ready, and if not, the fix. Loads no model and uses no network."""
    try:
        if runs_on_onnx(name, backend):
            return ModelStatus(True, f"{name} is compiled in {cache.compiled(build=False)}")
        from memory.embedding.torch_backend import model_folder

        return ModelStatus(True, f"{name} is in {model_folder(name, download=False)}")
    except HalflifeError as error:
        return ModelStatus(False, error.message)
