"""Which of the paths and names that notes quote are missing from a working tree."""

import contextlib
import os
import stat
import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from memory.arrival.checkout import PROSE_SUFFIXES, Checkout

_MAX_FILE_BYTES = 16 * 2**20
_FEW_NAMES = 24
"""Up to this many names, looking for each is faster than splitting a text into words."""
_CLOCK_SLACK_NANOSECONDS = 2 * 10**9
_SEPARATORS_TO_SPACES = bytes(
    byte if byte > 127 or chr(byte).isalnum() or chr(byte) == "_" else ord(" ")
    for byte in range(256)
)


class Survey(NamedTuple):
    """For each name, one file of code that had it at the time `at`, or "" if none did."""

    at: int
    homes: dict[str, str]


def missing_paths(
    checkout: Checkout,
    tails: Iterable[str],
    *,
    added: Collection[str] = (),
    deleted: Collection[str] = (),
) -> set[str]:
    """Those of `tails` that end the path of no file or folder, given some files to come and go."""
    paths_by_name: dict[str, list[str]] = defaultdict(list)
    seen = {""}
    for path in (*checkout.paths, *added):
        while path not in seen and path not in deleted:
            seen.add(path)
            folder, _, name = path.rpartition("/")
            paths_by_name[name].append(path)
            path = folder

    def is_there(tail: str) -> bool:
        namesakes = paths_by_name.get(tail.rpartition("/")[2], ())
        candidates = [path for path in namesakes if f"/{path}".endswith(f"/{tail}")]
        if any(
            path in added or os.path.lexists(f"{checkout.folder}/{path}") for path in candidates
        ):
            return True
        # Git does not list a file that it ignores. A folder may be left with nothing but such.
        return tail not in deleted and os.path.isfile(f"{checkout.folder}/{tail}")

    return {tail for tail in tails if not is_there(tail)}


def is_code(path: str, notes_folder: str) -> bool:
    return not path.lower().endswith(PROSE_SUFFIXES) and not path.startswith(notes_folder)


def survey(
    checkout: Checkout, notes_folder: str, names: Collection[str], earlier: Survey
) -> Survey:
    """Find a home for each name. Files are read again only if they changed since `earlier`."""
    started = time.time_ns() - _CLOCK_SLACK_NANOSECONDS
    if not names:
        return Survey(started, {})
    changed, unchanged = [], set()
    for path in checkout.paths:
        if is_code(path, notes_folder) and (changed_at := _change_time(checkout.folder, path)):
            if changed_at >= earlier.at:
                changed.append(path)
            else:
                unchanged.add(path)
    known = {name: earlier.homes[name] for name in names if name in earlier.homes}
    homes = {name: home for name, home in known.items() if home in unchanged}
    homes |= search(checkout.folder, changed, set(names) - homes.keys())
    unknown = {name for name in names if name not in homes and known.get(name) != ""}
    homes |= search(checkout.folder, unchanged, unknown)
    return Survey(started, dict.fromkeys(names, "") | homes)


def _change_time(folder: Path, path: str) -> int | None:
    """When a file last changed, or `None` if it is not one to read."""
    try:
        status = os.lstat(f"{folder}/{path}")
    except OSError:
        return None
    if not stat.S_ISREG(status.st_mode) or status.st_size > _MAX_FILE_BYTES:
        return None
    return max(status.st_ctime_ns, status.st_mtime_ns)


def search(folder: Path, paths: Iterable[str], names: set[str]) -> dict[str, str]:
    """For each name that one of the files has, the first that does."""
    homes: dict[str, str] = {}
    wanted = {name.encode() for name in names}
    for path in paths:
        if not wanted:
            break
        found = words_in(contents(folder, path), wanted)
        wanted -= found
        homes |= {word.decode(): path for word in found}
    return homes


def contents(folder: Path, path: str) -> bytes:
    """A file's bytes, or none if it is huge, a link, or cannot be read."""
    if _change_time(folder, path):
        with contextlib.suppress(OSError), open(f"{folder}/{path}", "rb") as file:
            return file.read()
    return b""


def is_binary(data: bytes) -> bool:
    """This is git's own test."""
    return b"\0" in data[:8000]


def words_in(data: bytes, wanted: set[bytes]) -> set[bytes]:
    """Those of the `wanted` words that stand in a text. `git grep` would read it once for each."""
    if is_binary(data) or (len(wanted) <= _FEW_NAMES and not any(word in data for word in wanted)):
        return set()
    return wanted.intersection(data.translate(_SEPARATORS_TO_SPACES).split())
