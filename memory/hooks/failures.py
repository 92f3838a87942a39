"""A hook may not complain to its host, so it leaves its failures here for `doctor`."""

import contextlib
import json
import os
import time
from pathlib import Path

from memory.errors import HalflifeError, Problem
from memory.files import cache_folder, ignored_folder, open_private
from memory.notes.store import STATE_FOLDER, own_folder
from memory.text import one_line

FILE_NAME = "hook-failures.jsonl"
_MAX_BYTES = 64 * 2**10
_RECENT_SECONDS = 86400
_MOST_SHOWN = 10


def note(root: Path | None, folder: Path, message: str) -> None:
    """Write to the store's private folder or, failing that, to the user's cache."""

    entry = {"at": time.time(), "folder": str(folder), "message": one_line(message, 500)}
    for path in _places(root):
        with contextlib.suppress(OSError):
            if path.parent.name == STATE_FOLDER:
                ignored_folder(path.parent, mode=0o700)
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.exists() and path.stat().st_size > _MAX_BYTES:
                os.replace(path, path.with_suffix(".old"))
            with open_private(path, "a") as file:
                file.write(f"\n{json.dumps(entry)}")
            return


def recent(root: Path | None, folder: Path) -> list[Problem]:
    """The last day's failures in this store, or in and around `folder`, the latest first."""
    seen: dict[tuple[str, str], list[float]] = {}
    for path in _places(root):
        for line in (*_lines(path.with_suffix(".old")), *_lines(path)):
            with contextlib.suppress(ValueError, TypeError, KeyError):
                entry = json.loads(line)
                here = path.parent.name == STATE_FOLDER or Path(entry["folder"]).is_relative_to(
                    folder
                )
                if here and 0 <= time.time() - entry["at"] <= _RECENT_SECONDS:
                    seen.setdefault((str(path), str(entry["message"])), []).append(entry["at"])
    latest = sorted(seen.items(), key=lambda it: -max(it[1]))[:_MOST_SHOWN]
    return [
        Problem(path, None, "warning", f"{_how_often(times)}, a hook reported: {message}")
        for (path, message), times in latest
    ]


def _how_often(times: list[float]) -> str:
    last = time.strftime("%H:%M UTC", time.gmtime(max(times)))
    return f"At {last}" if len(times) == 1 else f"{len(times)} times, last at {last}"


def _lines(path: Path) -> list[bytes]:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return file.read(2 * _MAX_BYTES).splitlines()
    return []


def _places(root: Path | None) -> list[Path]:
    folders = []
    with contextlib.suppress(HalflifeError):
        folders += [own_folder(root, STATE_FOLDER, STATE_FOLDER)] if root else []
    return [folder / FILE_NAME for folder in (*folders, cache_folder())]
