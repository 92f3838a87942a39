"""The default model on ONNX Runtime."""

import os
import threading
import weakref
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from memory.embedding import cache, models
from memory.embedding.models import Vectors
from memory.embedding.tokenizer import Tokenizer
from memory.errors import HalflifeError

_MAX_THREADS = 8


class OnnxEmbedder:
    """Embeds each text by itself and on one thread, so a vector never depends on its batch."""

    def __init__(self, folder: str) -> None:
        self.key = str(models.known_key())
        self.calibration = models.CALIBRATIONS[models.DEFAULT_MODEL]
        self._session = _open_session(Path(folder, cache.GRAPH))
        self._tokenizer = Tokenizer(Path(folder, cache.TOKENIZER))
        self.dimensions: int = self._session.get_inputs()[0].shape[-1]
        # The token table stays on disk: it is most of the model, and a text needs few of its rows.
        self._table = open(Path(folder, cache.TABLE), "rb", buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._table.close)
        self._table_lock = threading.Lock()
        self._reach = int(self._session.get_modelmeta().custom_metadata_map["reach"])

    def embed_query(self, text: str) -> Vectors:
        ids = self._tokenizer.encode(models.readable(text), models.MAX_TOKENS)
        positions = np.arange(len(ids), dtype=np.int16)
        is_distant = np.abs(positions[:, None] - positions) > self._reach
        # A large negative bias keeps the local layers from attending to distant tokens.
        bias = is_distant[None, None] * np.float32(-1e9)
        outputs = self._session.run(None, {"tokens": self._token_vectors(ids), "distant": bias})
        vector = outputs[0][0, 0]  # The first token's output stands for the whole text.
        unit: Vectors = vector / np.sqrt((vector * vector).sum())
        return unit

    def embed(self, texts: Sequence[str]) -> Vectors:
        threads = min(len(texts), _processor_count(), _MAX_THREADS)
        if threads > 1:
            with ThreadPoolExecutor(threads) as pool:
                rows = list(pool.map(self.embed_query, texts))
        else:
            rows = [self.embed_query(text) for text in texts]
        return np.array(rows, np.float32).reshape(len(texts), self.dimensions)

    def _token_vectors(self, ids: list[int]) -> Vectors:
        """Read the rows of these tokens from the table, which holds bfloat16 values."""
        row_bytes = 2 * self.dimensions
        data = bytearray()
        with self._table_lock:
            for token in ids:
                self._table.seek(token * row_bytes)
                data += self._table.read(row_bytes)
        # A bfloat16 is the upper half of a float32.
        widened = np.frombuffer(data, np.uint16).astype(np.uint32) << 16
        return widened.view(np.float32).reshape(1, len(ids), self.dimensions)


def _open_session(path: Path) -> Any:
    models.silence_telemetry()
    try:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3  # Log only errors.
        # The graph is written in its fused form, so optimising it would only cost start-up time.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_mem_pattern = False
        return onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])
    except Exception as error:
        raise HalflifeError(
            "no_model",
            f"ONNX Runtime could not load the model: {error} Reinstall onnxruntime, or delete "
            f"{path.parent} and run `memory index`.",
        ) from error


def _processor_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
