"""Compiling the default model, a ModernBERT, from its safetensors into an ONNX graph.

It needs no torch, and runs in a process of its own, which `cache` starts.
"""

import hashlib
import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

import ml_dtypes  # noqa: F401  (importing it teaches NumPy to read bfloat16)
import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from onnx.external_data_helper import set_external_data
from safetensors import safe_open

from memory.embedding import cache, hub
from memory.embedding.models import DEFAULT_MODEL, MAX_TOKENS
from memory.embedding.onnx_backend import PROBES, OnnxEmbedder, compile_tokenizer
from memory.errors import HalflifeError

_SHA256 = {
    "model.safetensors": "f3ea88b230492811046145513710e76b4cc8c2ad49e8708da0e7247e548903be",
    "tokenizer.json": "4f2842d568e2724370aec203652a42ac783c7937f8347a1a2cc7506d71f1582f",
    "config.json": "de948b0bdc6f356afad7a84b276d8dd7e7fe10fb9add1bb5e610621c28e41ebc",
}
_TOKEN_TABLE = "embeddings.tok_embeddings.weight"
_CONTRIB_DOMAIN = "com.microsoft"
_ALIGNMENT = 2**16
"""ONNX Runtime maps external weights straight from the file if they start on such a boundary."""


def main(target: str) -> None:
    """Compile into `target`. On failure, write one message to standard output and exit with 1."""
    try:
        compile_model(_fetch_source(), Path(target))
    except KeyboardInterrupt:
        sys.exit(1)
    except Exception as error:
        context = "" if isinstance(error, HalflifeError) else "Could not compile the model: "
        sys.stdout.buffer.write(f"{context}{error}".encode(errors="replace"))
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
    compile_tokenizer(source / "tokenizer.json", target / cache.TOKENIZER)
    config = json.loads((source / "config.json").read_bytes())
    with safe_open(source / "model.safetensors", "np") as file:
        file.get_tensor(_TOKEN_TABLE).view(np.uint16).tofile(target / cache.TABLE)
        weights = {name: file.get_tensor(name) for name in set(file.keys()) - {_TOKEN_TABLE}}

    _write_graph(config, weights, target, int8=False)
    true_vectors = OnnxEmbedder(str(target)).embed(PROBES)
    _write_graph(config, weights, target, int8=True)
    if OnnxEmbedder(str(target)).reproduces(true_vectors.tobytes()):
        (target / cache.PROOF).write_bytes(true_vectors[0].tobytes())
    else:
        _write_graph(config, weights, target, int8=False)
        (target / cache.PROOF).write_bytes(b"")


def _write_graph(
    config: Mapping[str, Any], weights: Mapping[str, NDArray[Any]], folder: Path, *, int8: bool
) -> None:
    """Write the graph and its weights. It leads from token vectors to the first token's output."""
    with open(folder / cache.WEIGHTS, "wb") as file:
        builder = _Builder(config, weights, file, int8)
        output = builder.encoder("tokens", "distant")
    width = config["hidden_size"]
    inputs = [
        helper.make_tensor_value_info("tokens", TensorProto.FLOAT, [1, "n", width]),
        helper.make_tensor_value_info("distant", TensorProto.FLOAT, [1, 1, "n", "n"]),
    ]
    outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
    model = helper.make_model(
        helper.make_graph(builder.nodes, "encoder", inputs, outputs, builder.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_CONTRIB_DOMAIN, 1)],
        ir_version=9,
    )
    helper.set_model_props(model, {"reach": str(builder.reach)})
    (folder / cache.GRAPH).write_bytes(model.SerializeToString())


class _Builder:
    """Collects the graph's nodes and constants. Tensors are passed around by their names."""

    def __init__(
        self,
        config: Mapping[str, Any],
        weights: Mapping[str, NDArray[Any]],
        file: BinaryIO,
        int8: bool,
    ) -> None:
        self.config = config
        self.weights = weights
        self.file = file
        self.int8 = int8
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.reach: int = config["local_attention"] // 2
        """How many tokens to each side a local layer attends to."""
        self.first_position = self.integers(0)
        self.rotations = {kind: self.rotation(kind) for kind in ("global", "local")}

    def encoder(self, tokens: str, distant: str) -> str:
        """Add every layer. `distant` is the bias that hides far tokens from the local layers."""
        state = self.norm(tokens, "embeddings.norm")
        for layer in range(self.config["num_hidden_layers"]):
            name = f"layers.{layer}"
            normed = self.norm(state, f"{name}.attn_norm") if layer else state
            attended = self.attention(normed, name, None if self.is_global(layer) else distant)
            needed = self.needed_after(layer)
            if needed is not None:
                state = self.truncate(state, needed, 1)
                attended = self.truncate(attended, needed, 1)
                distant = self.truncate(distant, needed, 2, 3)
            state = self.op("Add", state, self.linear(attended, f"{name}.attn.Wo"))
            state = self.op("Add", state, self.mlp(self.norm(state, f"{name}.mlp_norm"), name))
        return self.norm(state, "final_norm")

    def is_global(self, layer: int) -> bool:
        return bool(layer % self.config["global_attn_every_n_layers"] == 0)

    def needed_after(self, layer: int) -> int | None:
        """How many leading tokens can still influence the first, which is the only one read.

        It is `None` if all of them can, because a global layer is still to come.
        """
        later = range(layer + 1, self.config["num_hidden_layers"])
        return None if any(map(self.is_global, later)) else 1 + self.reach * len(later)

    def attention(self, state: str, name: str, distant: str | None) -> str:
        query, key, value = self.split(self.linear(state, f"{name}.attn.Wqkv"), 3)
        angles = self.rotations["local" if distant else "global"]
        inputs = [
            self.op("RotaryEmbedding", one, self.first_position, *angles, domain=_CONTRIB_DOMAIN)
            for one in (query, key)
        ]
        inputs.append(value)
        if distant:
            # The empty names skip two optional inputs that come before the attention bias.
            inputs += ["", "", distant]
        heads = self.config["num_attention_heads"]
        return self.op("MultiHeadAttention", *inputs, domain=_CONTRIB_DOMAIN, num_heads=heads)

    def mlp(self, state: str, name: str) -> str:
        signal, gate = self.split(self.linear(state, f"{name}.mlp.Wi"), 2)
        silu = self.op("QuickGelu", signal, domain=_CONTRIB_DOMAIN, alpha=1.0)
        # This product has outliers that one int8 scale cannot hold.
        return self.linear(self.op("Mul", silu, gate), f"{name}.mlp.Wo", exact=True)

    def linear(self, state: str, name: str, *, exact: bool = False) -> str:
        matrix = self.weights[f"{name}.weight"].astype(np.float32).T
        if exact or not self.int8:
            return self.op("MatMul", state, self.constant(matrix))
        scales = np.abs(matrix).max(axis=0) / np.float32(127)
        rounded = self.constant(np.round(matrix / scales).astype(np.int8))
        return self.op(
            "DynamicQuantizeMatMul", state, rounded, self.constant(scales), domain=_CONTRIB_DOMAIN
        )

    def norm(self, state: str, name: str) -> str:
        scale = self.constant(self.weights[f"{name}.weight"].astype(np.float32))
        return self.op("LayerNormalization", state, scale, epsilon=self.config["norm_eps"])

    def rotation(self, kind: str) -> list[str]:
        """The cosine and sine tables of the rotary position embedding."""
        size = self.config["hidden_size"] // self.config["num_attention_heads"]
        frequencies = self.config[f"{kind}_rope_theta"] ** (-np.arange(0, size, 2) / size)
        angles = np.outer(np.arange(MAX_TOKENS), frequencies)
        return [self.constant(wave(angles).astype(np.float32)) for wave in (np.cos, np.sin)]

    def truncate(self, tensor: str, length: int, *axes: int) -> str:
        """Keep the first `length` entries along each of `axes`."""
        starts = self.integers(*[0 for _ in axes])
        ends = self.integers(*[length for _ in axes])
        return self.op("Slice", tensor, starts, ends, self.integers(*axes))

    def split(self, tensor: str, parts: int) -> list[str]:
        outputs = [f"{tensor}.{part}" for part in range(parts)]
        self.nodes.append(helper.make_node("Split", [tensor], outputs, axis=-1))
        return outputs

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        output = f"n{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output

    def integers(self, *values: int) -> str:
        return self.constant(np.array(values, np.int64))

    def constant(self, array: NDArray[Any]) -> str:
        """Add a constant. A small one is stored in the graph, a large one in the weights file."""
        tensor = numpy_helper.from_array(array, f"c{len(self.constants)}")
        if array.nbytes >= _ALIGNMENT:
            self.file.write(bytes(-self.file.tell() % _ALIGNMENT))
            set_external_data(tensor, cache.WEIGHTS, self.file.tell(), array.nbytes)
            self.file.write(tensor.raw_data)
            tensor.ClearField("raw_data")
        self.constants.append(tensor)
        return str(tensor.name)
