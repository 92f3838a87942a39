"""Turns the default model's safetensors into what `OnnxEmbedder` runs. Needs no torch.

This runs in a process of its own: see `cache`.
"""

import hashlib
import json
import sys
from pathlib import Path

import ml_dtypes  # noqa: F401  (importing it teaches NumPy to read bfloat16)
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from memory.embedding import cache, graph, hub, tokenizer
from memory.embedding.models import DEFAULT_MODEL
from memory.embedding.onnx_backend import OnnxEmbedder
from memory.errors import HalflifeError

_SHA256 = {
    "model.safetensors": "f3ea88b230492811046145513710e76b4cc8c2ad49e8708da0e7247e548903be",
    "tokenizer.json": "4f2842d568e2724370aec203652a42ac783c7937f8347a1a2cc7506d71f1582f",
    "config.json": "de948b0bdc6f356afad7a84b276d8dd7e7fe10fb9add1bb5e610621c28e41ebc",
}
_TOKEN_TABLE = "embeddings.tok_embeddings.weight"
_PROBE_TEXTS = (
    "port",
    "Warum schlägt der nächtliche Export fehl?",
    "数据库连接池在高峰期耗尽。",
    "for path in sorted(root.glob('*.md')):\n    print(path.stem)\n" * 12,
)
_MIN_INT8_COSINE = 0.99
"""The int8 model is kept only if every probe's vector is this close to the float32 one."""


def main(target: str) -> None:
    """Compile into `target`. On failure, write one message to standard output and exit with 1."""
    try:
        compile_model(_fetch_source(), Path(target))
    except KeyboardInterrupt:
        sys.exit(1)
    except Exception as error:
        if isinstance(error, HalflifeError):
            message = str(error)
        else:
            message = f"Could not compile the model in {target}: {error}"
        sys.stdout.buffer.write(message.encode(errors="replace"))
        sys.exit(1)


def _fetch_source() -> Path:
    """The folder of the pinned files, which are fetched again if the local copy is damaged."""
    for fresh in (False, True):
        folder = hub.fetch(DEFAULT_MODEL, download=True, fresh=fresh)
        if all(_sha256(folder / name) == digest for name, digest in _SHA256.items()):
            return folder
    raise HalflifeError(
        "no_model", f"The download in {folder} is not the pinned model. Check any proxy or mirror."
    )


def _sha256(path: Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def compile_model(source: Path, target: Path) -> None:
    tokenizer.compile_tokenizer(source / "tokenizer.json", target / cache.TOKENIZER)
    config = json.loads((source / "config.json").read_bytes())
    with safe_open(source / "model.safetensors", "np") as file:
        file.get_tensor(_TOKEN_TABLE).view(np.uint16).tofile(target / cache.TABLE)
        weights = {name: file.get_tensor(name) for name in set(file.keys()) - {_TOKEN_TABLE}}

    def write_and_probe(*, int8: bool) -> NDArray[np.float32]:
        graph.write(config, weights, target, int8=int8)
        return OnnxEmbedder(str(target)).embed(_PROBE_TEXTS)

    # Int8 products can saturate on x86 processors without VNNI. Those keep float32.
    float_vectors = write_and_probe(int8=False)
    int8_vectors = write_and_probe(int8=True)
    int8_is_accurate = (float_vectors * int8_vectors).sum(axis=1).min() >= _MIN_INT8_COSINE
    if not int8_is_accurate:
        write_and_probe(int8=False)
