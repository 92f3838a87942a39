"""The default model on ONNX Runtime, and its tokenizer."""

import functools
import json
import os
import threading
import weakref
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from typing import Any

import apsw
import numpy as np
from tokenizers import Regex, pre_tokenizers

from memory.embedding import cache, models
from memory.embedding.models import Vectors
from memory.errors import HalflifeError

PROBES = (
    "Warum schlägt der nächtliche Export fehl?",
    "port",
    "数据库连接池在高峰期耗尽。",
    "for path in sorted(root.glob('*.md')):\n    print(path.stem)\n" * 12,
)
"""The compiler tries them all. Each later start tries only the first, which must be quick."""
_MIN_PROOF_COSINE = 0.99
_MAX_THREADS = 8
_NO_MERGE = 2**31
"""The rank of a pair of tokens that cannot be merged. It is above every real rank."""
_MAX_WORD_BYTES = 2048
"""Merging is quadratic, so an unbroken run of more bytes than this is taken in pieces."""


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

    def reproduces(self, proof: bytes) -> bool:
        """Whether the first probes get these vectors. Int8 can saturate on x86 without VNNI."""
        expected = np.frombuffer(proof, np.float32).reshape(-1, self.dimensions)
        return all(
            (self.embed_query(text) * vector).sum() >= _MIN_PROOF_COSINE
            for text, vector in zip(PROBES, expected, strict=False)
        )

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


def compile_tokenizer(source: Path, target: Path) -> None:
    """Convert the `tokenizer.json` at `source` into an SQLite database at `target`."""
    spec = json.loads(source.read_bytes())
    special_ids = {token["content"]: token["id"] for token in spec["added_tokens"]}
    first, _, last = spec["post_processor"]["single"]
    pattern = spec["pre_tokenizer"]["pretokenizers"][0]["pattern"]["Regex"]
    start_id = special_ids[first["SpecialToken"]["id"]]
    end_id = special_ids[last["SpecialToken"]["id"]]
    ids = spec["model"]["vocab"]
    merges = (
        (ids[left], ids[right], rank, ids[left + right])
        for rank, (left, right) in enumerate(spec["model"]["merges"])
    )
    database = apsw.Connection(str(target))
    with database:
        database.execute(
            """
            CREATE TABLE frame (pattern, first, last);
            CREATE TABLE vocabulary (token PRIMARY KEY, id) WITHOUT ROWID;
            CREATE TABLE merges (a, b, rank, id, PRIMARY KEY (a, b)) WITHOUT ROWID;
            INSERT INTO frame VALUES (?, ?, ?)
            """,
            (pattern, start_id, end_id),
        )
        database.executemany("INSERT INTO vocabulary VALUES (?, ?)", sorted(ids.items()))
        database.executemany("INSERT INTO merges VALUES (?, ?, ?, ?)", sorted(merges))
    database.close()


class Tokenizer:
    """The model's byte-pair tokenizer. Unlike the original, it reads `<|start|>` as plain text.

    Parsing the 25 MB `tokenizer.json` takes longer than a whole search. A text needs only a few of
    its entries, so they are looked up in SQLite instead.
    """

    def __init__(self, path: Path) -> None:
        self._database = apsw.Connection(
            f"{path.as_uri()}?immutable=1", apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
        )
        pattern, self._start_id, self._end_id = self._database.execute("SELECT * FROM frame").get
        self._pre_tokenizer = pre_tokenizers.Sequence(
            [
                pre_tokenizers.Split(Regex(pattern), "isolated"),
                pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
            ]
        )
        self._lock = threading.Lock()
        self._word_ids = functools.lru_cache(2**15)(self._encode_word)
        self._token_id = functools.lru_cache(2**10)(self._find_id)
        self._merge = functools.lru_cache(2**15)(self._find_merge)

    def encode(self, text: str, limit: int) -> list[int]:
        """At most `limit` token ids, including the special tokens that start and end a text."""
        ids = [self._start_id]
        with self._lock:
            for word, _ in self._pre_tokenizer.pre_tokenize_str(text):
                for start in range(0, len(word), _MAX_WORD_BYTES):
                    ids += self._word_ids(word[start : start + _MAX_WORD_BYTES])
                if len(ids) >= limit:
                    break
        return [*ids[: limit - 1], self._end_id]

    def _encode_word(self, word: str) -> list[int]:
        """Start from single bytes, and keep merging the adjacent pair with the lowest rank."""
        if (word_id := self._token_id(word)) is not None:
            return [word_id]
        ids = [byte_id for byte_id in map(self._token_id, word) if byte_id is not None]
        merges = [self._merge(*pair) for pair in pairwise(ids)]
        while merges:
            best = min(merges)
            rank, merged_id = best
            if rank == _NO_MERGE:
                break
            index = merges.index(best)
            ids[index : index + 2] = [merged_id]
            # Only the pairs on either side of the merged token have changed.
            start, end = max(index - 1, 0), index + 2
            merges[start:end] = [self._merge(*pair) for pair in pairwise(ids[start:end])]
        return ids

    def _find_id(self, token: str) -> Any:
        """A token's id, or `None` if the vocabulary lacks it."""
        return self._database.execute("SELECT id FROM vocabulary WHERE token = ?", (token,)).get

    def _find_merge(self, left: int, right: int) -> tuple[int, int]:
        """The rank of merging two tokens, and the id of the merged token."""
        query = "SELECT rank, id FROM merges WHERE a = ? AND b = ?"
        return self._database.execute(query, (left, right)).get or (_NO_MERGE, 0)
