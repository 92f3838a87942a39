"""Getting a model's files: from a folder, the hub's local cache, or the hub."""

import importlib.util
import os
from pathlib import Path

from memory.embedding.connection import connection_failure, proxy_or_tls_failure
from memory.embedding.models import DEFAULT_MODEL, DEFAULT_REVISION, Notify, silence_telemetry
from memory.errors import HalflifeError
from memory.support.text import one_line

RERANKER = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
_REVISIONS = {DEFAULT_MODEL: DEFAULT_REVISION, RERANKER: "1427fd652930e4ba29e8149678df786c240d8825"}
DATA_FILES = ("*.json", "*.safetensors", "*.txt", "*.model")
"""Configuration, weights and vocabularies. Code and pickles are never fetched."""
_OTHER_RUNTIMES = ("onnx/*", "openvino/*")
_PROBE_TIMEOUT_SECONDS = 5.0
_PROXY_WANTS_LOGIN = 407


def require_extra(feature: str) -> None:
    """Raise `no_model` unless sentence-transformers, which `feature` needs, is installed."""
    if importlib.util.find_spec("sentence_transformers") is None:
        raise HalflifeError(
            "no_model",
            f"{feature} needs the sentence-transformers extra. In a clone of Halflife, run: "
            'pip install ".[sentence-transformers]"',
        )


def fetch(name: str, *, download: bool, notify: Notify | None = None, fresh: bool = False) -> Path:
    """The folder that holds a model. The network is used only if no local copy is complete."""
    if os.path.isabs(name):
        if not os.path.isdir(name):
            raise HalflifeError("no_model", f"There is no model folder {name}. Check [model] name.")
        return Path(name)
    silence_telemetry()
    if not fresh and (folder := _cached(name)):
        return folder
    if not download:
        raise HalflifeError("no_model", f"{name} is not downloaded yet. Run `memory index`.")
    from huggingface_hub import constants, get_session, snapshot_download

    try:
        # The client retries for minutes on a dead network, so one short request goes first.
        probe = get_session().head(
            f"{constants.ENDPOINT}/api/models/{name}", timeout=_PROBE_TIMEOUT_SECONDS
        )
        if probe.status_code == _PROXY_WANTS_LOGIN:
            probe.raise_for_status()
    except Exception as error:
        cause = connection_failure(error, constants.ENDPOINT)
        raise HalflifeError("no_model", f"{name} is not on this machine, and {cause}") from error
    if notify:
        notify(f"Downloading {name}. This happens once.")
    try:
        downloaded = snapshot_download(
            name,
            revision=_REVISIONS.get(name),
            allow_patterns=list(DATA_FILES),
            ignore_patterns=list(_OTHER_RUNTIMES),
            force_download=fresh,
        )
    except Exception as error:
        # The files come from other hosts than the one that answered above.
        cause = proxy_or_tls_failure(error) or (
            f"{one_line(str(error), 200)} "
            "Check [model] name and the connection, then run `memory index`."
        )
        raise HalflifeError("no_model", f"Could not download {name}: {cause}") from error
    return Path(downloaded)


def _cached(name: str) -> Path | None:
    """The model's folder in the hub's local cache, if it has weights and a vocabulary."""
    from huggingface_hub import try_to_load_from_cache

    try:
        config = try_to_load_from_cache(name, "config.json", revision=_REVISIONS.get(name))
    except ValueError as error:
        raise HalflifeError(
            "no_model", f"`{name}` is neither a hub model nor a folder. Check [model] name."
        ) from error
    if not isinstance(config, str):
        return None
    folder = Path(config).parent
    has_weights = any(folder.glob("*.safetensors"))
    vocabularies = ("tokenizer.json", "vocab.*", "*.model")
    has_vocabulary = any(any(folder.glob(pattern)) for pattern in vocabularies)
    return folder if has_weights and has_vocabulary else None
