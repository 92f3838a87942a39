"""The compiled default model in the user's cache: checking it, and building it when needed."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import zlib
from pathlib import Path

from memory.embedding.models import DEFAULT_MODEL, DEFAULT_REVISION, Notify
from memory.errors import HalflifeError
from memory.support.files import cache_folder, locked, write_atomic

GRAPH = "model.onnx"
WEIGHTS = "weights"
TABLE = "table"
TOKENIZER = "tokenizer.sqlite"
PROOF = "proof"
"""The true vectors of a few texts. It is empty for float32 weights, which suit any processor."""
FILES = (GRAPH, WEIGHTS, TABLE, TOKENIZER, PROOF)
_MANIFEST = "manifest.json"
_FORMAT = 2
"""Raise this when the compiled files change form."""
_LOCK_TIMEOUT_SECONDS = 3600.0
"""The process that holds the lock may be downloading the model, which can take this long."""


def compiled(*, build: bool, notify: Notify | None = None, again: bool = False) -> Path:
    """The folder of the compiled model. If `build` allows, it is made first, or `again`."""
    folder = cache_folder().absolute() / "models" / f"{DEFAULT_REVISION[:12]}-{_FORMAT}"
    if not again and _is_intact(folder):
        return folder
    if not build:
        raise HalflifeError("no_model", "The model is not set up yet. Run `memory index`.")
    if notify:
        notify(f"Setting up {DEFAULT_MODEL} (a download of 220 MB). This happens once.")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with locked(folder.parent / "lock", _LOCK_TIMEOUT_SECONDS):
            if again or not _is_intact(folder):
                _build(folder)
    except OSError as error:
        raise HalflifeError(
            "no_model",
            f"Could not write the model to {folder.parent}: {error.strerror}. "
            "Make room there, or set MEMORY_CACHE to another folder.",
        ) from error
    return folder


def _is_intact(folder: Path) -> bool:
    """Whether the files match the manifest.

    Only a file whose size or time has changed, as after a copy, is read to compare its checksum.
    """
    try:
        manifest = json.loads((folder / _MANIFEST).read_bytes())
        touched = [
            name for name in FILES if manifest[name]["stat"] != _size_and_time(folder / name)
        ]
        if any(manifest[name]["crc"] != _checksum(folder / name) for name in touched):
            return False
    except (OSError, ValueError, LookupError, TypeError):
        return False
    if touched:
        with contextlib.suppress(OSError):
            _write_manifest(folder)
    return True


def _size_and_time(path: Path) -> list[int]:
    stat = path.stat()
    return [stat.st_size, stat.st_mtime_ns]


def _checksum(path: Path) -> int:
    value = 0
    with open(path, "rb") as file:
        while block := file.read(2**20):
            value = zlib.crc32(block, value)
    return value


def _write_manifest(folder: Path) -> None:
    manifest = {
        name: {"stat": _size_and_time(folder / name), "crc": _checksum(folder / name)}
        for name in FILES
    }
    write_atomic(folder / _MANIFEST, json.dumps(manifest).encode())


def _build(folder: Path) -> None:
    """Compile the model into a draft folder, and then rename that to `folder`.

    A child process compiles it, so that the memory it takes goes back to the system afterwards.
    """
    for leftover in folder.parent.glob("*.partial"):
        shutil.rmtree(leftover, ignore_errors=True)
    draft = folder.with_name(f"{os.urandom(4).hex()}.partial")
    draft.mkdir()
    try:
        # -P keeps a `memory` folder in the current directory from being imported in our place.
        script = (
            "import sys; sys.path.append(sys.argv[1]); "
            "from memory.embedding.compiler import main; main(sys.argv[2])"
        )
        process = subprocess.run(
            [sys.executable, "-P", "-c", script, str(Path(__file__).parents[2]), str(draft)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
        )
        if process.returncode:
            message = process.stdout.decode(errors="replace").strip()
            raise HalflifeError(
                "no_model", message or "Compiling was cut short. Run `memory index`."
            )
        for name in FILES:
            with open(draft / name, "r+b") as file:
                os.fsync(file.fileno())
        _write_manifest(draft)
        shutil.rmtree(folder, ignore_errors=True)
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
