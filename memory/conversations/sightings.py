"""What `learn` and the nudge keep on this machine: hashes, and the paths of their transcripts."""

import contextlib
import json
import os
import time
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from pathlib import Path
from typing import Any, TypedDict

from memory.notes.store import Store
from memory.support.files import locked, open_private, replace_private

MIN_CONVERSATIONS = 3
"""In so many conversations a thing has to come up before it is worth a note."""
KEY_PATTERN = r"[0-9a-f]{10}"
_FOLDER = "learn"
_SIGHTINGS_FILE = "sightings.json"
_DISMISSED_FILE = "dismissed.json"
_LOCK_TIMEOUT_SECONDS = 1.0


class Sighting(TypedDict):
    """The failures of one conversation."""

    transcript: str
    at: float
    origin: str
    """The hash of its first turn's id, which its forks share. It is empty until it is needed."""
    keys: list[str]
    nudged: bool


def key_of(kind: str, text: str) -> str:
    return blake2b(f"{kind} {text}".encode(errors="replace"), digest_size=5).hexdigest()


def add(
    sightings: dict[str, Sighting], conversation: str, transcript: str, keys: Iterable[str]
) -> Sighting:
    blank = Sighting(transcript=transcript, at=time.time(), origin="", keys=[], nudged=False)
    sighting = sightings.setdefault(key_of("conversation", conversation), blank)
    sighting["transcript"] = transcript or sighting["transcript"]
    sighting["keys"] = sorted({*sighting["keys"], *keys})
    return sighting


@contextlib.contextmanager
def changing(store: Store) -> Iterator[dict[str, Sighting]]:
    """Yield the sightings under a lock, without those whose transcript has gone, and save them."""
    with _locked_folder(store) as folder:
        saved = _read(folder / _SIGHTINGS_FILE)
        sightings = {
            conversation: sighting
            for conversation, sighting in saved.items()
            if _is_whole(sighting) and _is_current(store, sighting)
        }
        yield sightings
        replace_private(folder / _SIGHTINGS_FILE, json.dumps(sightings))


def are_wanted(store: Store) -> bool:
    return bool(store.settings["conversations.enabled"] and store.settings["conversations.nudge"])


def expire(store: Store) -> None:
    """Drop the sightings whose transcript has gone, or all of them if the nudge is turned off."""
    path = store.state_path(_FOLDER, _SIGHTINGS_FILE, create=False)
    if not are_wanted(store):
        path.unlink(missing_ok=True)
    elif path.exists():
        with changing(store):
            pass


def dismissed(store: Store) -> set[str]:
    return set(_read(store.state_path(_FOLDER, _DISMISSED_FILE, create=False)))


def dismiss(store: Store, keys: Iterable[str]) -> None:
    with _locked_folder(store) as folder:
        every_key = dict.fromkeys(sorted({*dismissed(store), *keys}), True)
        replace_private(folder / _DISMISSED_FILE, json.dumps(every_key))


def _is_whole(sighting: Any) -> bool:
    """The file may be damaged, or come from another release."""
    kinds = {"transcript": str, "at": float, "origin": str, "keys": list, "nudged": bool}
    return (
        isinstance(sighting, dict)
        and all(isinstance(sighting.get(name), kind) for name, kind in kinds.items())
        and all(isinstance(key, str) for key in sighting["keys"])
    )


def _is_current(store: Store, sighting: Sighting) -> bool:
    if sighting["transcript"]:
        return os.path.exists(sighting["transcript"])
    # Some harnesses name no transcript. Then a sighting lasts as long as a ledger.
    return bool(time.time() - sighting["at"] < store.settings["hooks.keep_days"] * 86400)


@contextlib.contextmanager
def _locked_folder(store: Store) -> Iterator[Path]:
    folder = store.state_path(_FOLDER)
    folder.mkdir(mode=0o700, exist_ok=True)
    with locked(folder / "lock", _LOCK_TIMEOUT_SECONDS):
        os.chmod(folder / "lock", 0o600)
        yield folder


def _read(path: Path) -> dict[str, Any]:
    with contextlib.suppress(FileNotFoundError, ValueError), open_private(path, "r") as file:
        saved = json.load(file)
        if isinstance(saved, dict):
            return saved
    return {}
