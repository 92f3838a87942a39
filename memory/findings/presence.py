"""Which of the paths and names that notes quote are missing from a working tree."""

import contextlib
import os
import stat
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from memory.arrival.checkout import PROSE_SUFFIXES, Checkout

_MAX_FILE_BYTES = 16 * 2**20
_FEW_NAMES = 24
"""Up to this many names, looking for each is faster than splitting a text into words."""
_SEPARATORS_TO_SPACES = bytes(
    byte if byte > 127 or chr(byte).isalnum() or chr(byte) == "_" else ord(" ")
    for byte in range(256)
)


def missing_paths(
    checkout: Checkout, tails: Iterable[str], added: Collection[str], deleted: Collection[str]
) -> set[str]:
    """Those of `tails` that end no file's or folder's path, once files are added and deleted."""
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
        # Git does not list a file that it ignores. A folder with only such files counts as gone.
        return tail not in deleted and os.path.isfile(f"{checkout.folder}/{tail}")

    return {tail for tail in tails if not is_there(tail)}


def is_code(path: str, notes_folder: str) -> bool:
    return not path.lower().endswith(PROSE_SUFFIXES) and not path.startswith(notes_folder)


def missing_names(folder: Path, paths: Iterable[str], names: Iterable[str]) -> set[str]:
    """Those of `names` that stand in none of the files."""
    missing = {name.encode() for name in names}
    for path in paths:
        if not missing:
            break
        missing -= words_in(contents(folder, path), missing)
    return {name.decode() for name in missing}


def contents(folder: Path, path: str) -> bytes:
    """A file's bytes, or none if it is huge, a link, or cannot be read."""
    with contextlib.suppress(OSError):
        status = (folder / path).lstat()
        if stat.S_ISREG(status.st_mode) and status.st_size <= _MAX_FILE_BYTES:
            return (folder / path).read_bytes()
    return b""


def is_binary(data: bytes) -> bool:
    """Whether git would take these bytes for a binary file."""
    return b"\0" in data[:8000]


def words_in(data: bytes, wanted: set[bytes]) -> set[bytes]:
    """Those of the `wanted` words that stand in a text. `git grep` would read it once for each."""
    if is_binary(data) or (len(wanted) <= _FEW_NAMES and not any(word in data for word in wanted)):
        return set()
    return wanted.intersection(data.translate(_SEPARATORS_TO_SPACES).split())
