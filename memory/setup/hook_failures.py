"""A log of hook failures, which `doctor` reads. A hook must not report errors to its harness."""

import contextlib
import json
import os
import time
from pathlib import Path

from memory.errors import HalflifeError, Problem
from memory.notes.store import STATE_FOLDER, folder_inside_store
from memory.support.files import cache_folder, ignored_folder, open_private, replace_file
from memory.support.text import one_line

FAILURE_LOG = "hook-failures.jsonl"
_MAX_LOG_BYTES = 64 * 2**10
_RECENT_SECONDS = 86400
_MAX_SHOWN = 10


def log_failure(root: str | Path | None, folder: str, message: str) -> None:
    """Log a failure in the store's private folder or, failing that, in the user's cache."""
    entry = {
        "at": time.time(),
        "folder": os.path.realpath(folder),
        "message": one_line(message, 500),
    }
    for path in _log_paths(Path(root) if root else None):
        with contextlib.suppress(OSError):
            if path.parent.name == STATE_FOLDER:
                ignored_folder(path.parent, mode=0o700)
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.exists() and path.stat().st_size > _MAX_LOG_BYTES:
                replace_file(path, path.with_suffix(".old"))
            with open_private(path, "a") as file:
                file.write(f"\n{json.dumps(entry)}")
            return


def recent_failures(root: Path | None) -> list[Problem]:
    """The last day's failures in this store or, without one, under this folder. Latest first."""
    times_by_failure: dict[tuple[str, str], list[float]] = {}
    for path in _log_paths(root):
        is_store_log = path.parent.name == STATE_FOLDER
        for line in (*_lines(path.with_suffix(".old")), *_lines(path)):
            with contextlib.suppress(ValueError, TypeError, KeyError):
                entry = json.loads(line)
                is_here = is_store_log or Path(entry["folder"]).is_relative_to(root or Path.cwd())
                if is_here and 0 <= time.time() - entry["at"] <= _RECENT_SECONDS:
                    failure = (str(path), str(entry["message"]))
                    times_by_failure.setdefault(failure, []).append(entry["at"])
    latest_first = sorted(times_by_failure.items(), key=lambda failure: -max(failure[1]))
    problems = []
    for (log_path, message), times in latest_first[:_MAX_SHOWN]:
        last = time.strftime("%H:%M UTC", time.gmtime(max(times)))
        when = f"At {last}" if len(times) == 1 else f"{len(times)} times, last at {last}"
        problems.append(Problem(log_path, None, "warning", f"{when}, a hook reported: {message}"))
    return problems


def _lines(path: Path) -> list[bytes]:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return file.read(2 * _MAX_LOG_BYTES).splitlines()
    return []


def _log_paths(root: Path | None) -> list[Path]:
    """Where the log may be: in the store's private folder, if any, and in the user's cache."""
    folders = []
    if root:
        with contextlib.suppress(HalflifeError):
            folders.append(folder_inside_store(root, STATE_FOLDER, STATE_FOLDER))
    return [folder / FAILURE_LOG for folder in (*folders, cache_folder())]
