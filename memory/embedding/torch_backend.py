"""Embedding and reranking with sentence-transformers, which uses a GPU if there is one."""

import functools
import hashlib
import os
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from memory.embedding import hub, models, vetting
from memory.embedding.models import Calibration, Notify, Vectors
from memory.errors import HalflifeError
from memory.support.text import one_line

_UNRELATED_TEXTS = (
    "The nightly export fails when the disk is full.",
    "Knead the dough for ten minutes and let it rise.",
    "Who won the cup final in extra time?",
    "Invoices are due thirty days after delivery.",
    "Glaciers carve valleys over thousands of years.",
    "How do I tune a violin?",
    "Prefer small pull requests with one purpose.",
    "The patient was given antibiotics for a week.",
)


class TorchEmbedder:
    def __init__(self, name: str, *, download: bool, notify: Notify | None = None) -> None:
        hub.require_extra(f"The model {name}")
        folder = hub.fetch(name, download=download, notify=notify)
        self._model = _open_model("SentenceTransformer", folder)
        self._lock = threading.Lock()
        version = _fingerprint(folder) if os.path.isabs(name) else f"{name}@{folder.name[:12]}"
        self.key = f"{version} sentence-transformers"
        self.dimensions = len(self.embed_query("size"))
        self.calibration = models.CALIBRATIONS.get(name) or self._estimate_calibration()

    def embed_query(self, text: str) -> Vectors:
        vector: Vectors = self._encode(self._model.encode_query, [text])[0]
        return vector

    def embed(self, texts: Sequence[str]) -> Vectors:
        if not texts:
            return np.empty((0, self.dimensions), np.float32)
        return self._encode(self._model.encode_document, texts)

    def _encode(self, encode: Any, texts: Sequence[str]) -> Vectors:
        truncated = [models.readable(text) for text in texts]
        with self._lock:
            rows = encode(truncated, normalize_embeddings=True, show_progress_bar=False)
        return np.nan_to_num(np.asarray(rows, np.float32))

    def _estimate_calibration(self) -> Calibration:
        """Measure the cosine of unrelated texts, and space the thresholds as in known models."""
        vectors = self.embed(_UNRELATED_TEXTS)
        floor = float((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].mean())
        return Calibration(floor, floor + 0.40 * (1 - floor), floor + 0.66 * (1 - floor))


class Reranker:
    """A cross-encoder, which reads a question and a passage together."""

    def __init__(self, notify: Notify | None = None) -> None:
        hub.require_extra("Reranking")
        self._model = _open_model(
            "CrossEncoder", hub.fetch(hub.RERANKER, download=True, notify=notify)
        )

    def logits(self, query: str, passages: Sequence[str]) -> list[float]:
        """A score for each passage, above zero if it probably answers the question."""
        import torch

        pairs = [(models.readable(query), models.readable(passage)) for passage in passages]
        options = {"activation_fn": torch.nn.Identity(), "show_progress_bar": False}
        return [float(logit) for logit in self._model.predict(pairs, batch_size=4, **options)]


def _fingerprint(folder: Path) -> str:
    """A version for a model in a folder, made from the content of its files.

    A folder has no revision, and its weights can be replaced under the same name.
    """
    digest = hashlib.sha256()
    for path in vetting.data_files(folder):
        with open(path, "rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return f"{folder.name}@{digest.hexdigest()[:12]}"


def _open_model(class_name: str, folder: Path) -> Any:
    try:
        modified_times = tuple(path.stat().st_mtime_ns for path in vetting.data_files(folder))
        return _load_model(class_name, folder, modified_times)
    except HalflifeError:
        raise
    except Exception as error:
        raise HalflifeError(
            "no_model",
            f"Could not load the model in {folder}: {one_line(str(error), 200)} "
            "Replace those files, or choose another [model] name.",
        ) from error


@functools.lru_cache(maxsize=2)
def _load_model(class_name: str, folder: Path, _version: object) -> Any:
    """Load a vetted copy. `_version` only keys the cache, so changed files are loaded again."""
    models.silence_telemetry()
    with vetting.vetted(folder) as copy:
        import sentence_transformers
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        model = getattr(sentence_transformers, class_name)(
            copy,
            trust_remote_code=False,
            local_files_only=True,
            model_kwargs={"use_safetensors": True, "dtype": "float32"},
        )
    model.max_seq_length = min(model.max_seq_length or models.MAX_TOKENS, models.MAX_TOKENS)
    return model
