"""A copy of a model's folder that holds data and nothing else.

A cloned `memory.toml` chooses the model, so its files are as untrusted as the notes. Model
configuration can name classes to import, kernels to fetch and files to open. The loaders are never
shown the original folder, only this copy, from which all of that is gone.
"""

import contextlib
import json
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from memory.embedding.hub import DATA_FILES
from memory.errors import HalflifeError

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


@contextlib.contextmanager
def vetted(folder: Path) -> Iterator[str]:
    """Yield the path of a temporary copy of `folder` that is safe to load."""
    with tempfile.TemporaryDirectory(prefix="halflife-model-", ignore_cleanup_errors=True) as copy:
        for source in data_files(folder):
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


def data_files(folder: Path) -> list[Path]:
    """A model's data files. A link out of both its folder and the hub's cache is refused."""
    from huggingface_hub.constants import HF_HUB_CACHE

    allowed_roots = (folder.resolve(), Path(HF_HUB_CACHE).resolve())
    patterns = [*DATA_FILES, *(f"*/{pattern}" for pattern in DATA_FILES)]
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
