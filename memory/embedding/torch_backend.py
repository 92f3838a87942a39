"""Embedding and reranking with sentence-transformers, which uses a GPU if there is one.

A cloned `memory.toml` chooses the model, so its files are as untrusted as the notes. Model
configuration can name classes to import, kernels to fetch and files to open. The loaders are
therefore shown only a copy of the model's folder, from which all of that is gone.
"""

import contextlib
import functools
import hashlib
import importlib.util
import json
import os
import re
import shutil
import tempfile
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from memory.embedding import hub, models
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

_ALLOWED_MODULE = re.compile(
    r"sentence_transformers(\.[a-z]\w*)+\.(Transformer|Pooling|Normalize|Dense)"
)
_ALLOWED_ACTIVATION = re.compile(r"torch\.nn\.modules\.(activation|linear)\.[A-Z]\w*")
# A file or folder name that cannot lead out of the model's folder. It may be empty.
_PLAIN_NAME = re.compile(r"(\w[\w.-]*)?")
# Configuration keys that can make a loader import code, fetch kernels or open other files.
_DROPPED_KEY = re.compile(
    r"auto_map|remote_code|implementation|kernel(s|_config)|quantization|custom_|_weights$"
    r"|(^|_)(path|file|files|dir|folder|args|kwargs|inputs|backend)$"
)
_VOCABULARIES = ("tokenizer.json", "vocab.json", "added_tokens.json")


class TorchEmbedder:
    def __init__(self, name: str, *, download: bool, notify: Notify | None = None) -> None:
        folder = model_folder(name, download=download, notify=notify)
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
        folder = model_folder(hub.RERANKER, download=True, notify=notify)
        self._model = _open_model("CrossEncoder", folder)

    def logits(self, query: str, passages: Sequence[str]) -> list[float]:
        """A score for each passage, above zero if it probably answers the question."""
        import torch

        pairs = [(models.readable(query), models.readable(passage)) for passage in passages]
        options = {"activation_fn": torch.nn.Identity(), "show_progress_bar": False}
        return [float(logit) for logit in self._model.predict(pairs, batch_size=4, **options)]


def model_folder(name: str, *, download: bool, notify: Notify | None = None) -> Path:
    """The folder of a model's files. It raises `no_model` if this back end is not installed."""
    if importlib.util.find_spec("sentence_transformers") is None:
        feature = "Reranking" if name == hub.RERANKER else f"The model {name}"
        raise HalflifeError(
            "no_model",
            f"{feature} needs the sentence-transformers extra. In a clone of Halflife, run: "
            'pip install ".[sentence-transformers]"',
        )
    return hub.fetch(name, download=download, notify=notify)


def _fingerprint(folder: Path) -> str:
    """A version for a model in a folder, made from the content of its files.

    A folder has no revision, and its weights can be replaced under the same name.
    """
    digest = hashlib.sha256()
    for path in _data_files(folder):
        with open(path, "rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return f"{folder.name}@{digest.hexdigest()[:12]}"


def _open_model(class_name: str, folder: Path) -> Any:
    try:
        modified_times = tuple(path.stat().st_mtime_ns for path in _data_files(folder))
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
    with vetted(folder) as copy:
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


@contextlib.contextmanager
def vetted(folder: Path) -> Iterator[str]:
    """Yield the path of a temporary copy of `folder` that is safe to load."""
    with tempfile.TemporaryDirectory(prefix="halflife-model-", ignore_cleanup_errors=True) as copy:
        for source in _data_files(folder):
            target = Path(copy, source.relative_to(folder))
            target.parent.mkdir(exist_ok=True)
            if source.suffix == ".json" and source.name not in _VOCABULARIES:
                target.write_text(json.dumps(_safe_configuration(source)))
            else:
                try:
                    target.symlink_to(source.resolve())
                except OSError:
                    shutil.copyfile(source, target)
        if not any(Path(copy).glob("*.safetensors")):
            raise _refusal(folder, "it has no safetensors weights, and pickles can run code")
        yield copy


def _data_files(folder: Path) -> list[Path]:
    """A model's data files. A link out of both its folder and the hub's cache is refused."""
    from huggingface_hub.constants import HF_HUB_CACHE

    allowed_roots = (folder.resolve(), Path(HF_HUB_CACHE).resolve())
    patterns = [*hub.DATA_FILES, *(f"*/{pattern}" for pattern in hub.DATA_FILES)]
    paths = sorted(path for pattern in patterns for path in folder.glob(pattern))
    for path in paths:
        if not any(map(path.resolve().is_relative_to, allowed_roots)):
            raise _refusal(path, "it is a link to a file outside the model's folder")
    return [path for path in paths if path.is_file() and not path.name.startswith("adapter_")]


def _safe_configuration(path: Path) -> Any:
    """The content of a JSON file without its unsafe keys. An unsafe value is refused."""
    config = json.loads(path.read_bytes())
    if path.name == "modules.json":
        for module in config:
            module_type = module["type"]
            is_allowed = _ALLOWED_MODULE.fullmatch(module_type)
            if not is_allowed or not _PLAIN_NAME.fullmatch(module["path"]):
                raise _refusal(path, f"it asks for {module_type} in `{module['path']}`")
        safe_keys = ("idx", "name", "path", "type")
        return [{key: module[key] for key in safe_keys} for module in config]
    if path.name.endswith(".index.json"):
        for shard in config["weight_map"].values():
            if not _PLAIN_NAME.fullmatch(shard) or not shard.endswith(".safetensors"):
                raise _refusal(path, f"it asks for the file {shard}")
        return config
    return _drop_unsafe_keys(config, path)


def _drop_unsafe_keys(value: Any, path: Path) -> Any:
    if isinstance(value, list):
        return [_drop_unsafe_keys(item, path) for item in value]
    if not isinstance(value, dict):
        return value
    for key, item in value.items():
        names_a_class = "activation" in key and isinstance(item, str) and "." in item
        if names_a_class and not _ALLOWED_ACTIVATION.fullmatch(item):
            raise _refusal(path, f"it asks for {item}")
    return {
        key: _drop_unsafe_keys(item, path)
        for key, item in value.items()
        if not _DROPPED_KEY.search(key)
    }


def _refusal(path: Path, reason: str) -> HalflifeError:
    return HalflifeError("no_model", f"Refused {path}: {reason}. Choose another [model] name.")
