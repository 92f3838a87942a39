"""Writing a checkout's files, each in one step and never over a save that was made meanwhile."""

import contextlib
import hashlib
import os
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from memory.errors import HalflifeError
from memory.support.files import remove_empty_folders, replace_file, require_inside
from memory.sync.repository import Repository, TreeChange

_SUBMODULE_MODE = "160000"

Seen = dict[str, bytes | None]
"""A digest of what each path held, or `None` if there was no file."""


class SavedMeanwhile(Exception):
    """A file is no longer as it was seen, so it was left alone."""

    def __init__(self, path: str) -> None:
        self.path = path


def look(repository: Repository, paths: Iterable[str]) -> Seen:
    return {path: _digest(repository.folder / path) for path in paths}


def _digest(file: Path) -> bytes | None:
    if file.is_symlink():
        return os.fsencode(os.readlink(file))
    with contextlib.suppress(FileNotFoundError):
        if file.is_file():
            return hashlib.sha256(file.read_bytes()).digest()
    return None


def update(repository: Repository, changes: list[TreeChange], seen: Seen) -> None:
    """Make the changes. Raises `SavedMeanwhile` at the first file that is not as it was `seen`."""
    writes = {change.path: change.new for change in changes if not change.deleted}
    deletions = [change.path for change in changes if change.deleted]
    temporary_folder = repository.scratch / f"files-{os.urandom(4).hex()}"
    if writes:
        index = repository.new_index(writes)
        repository.output("checkout-index", "--all", f"--prefix={temporary_folder}/", index=index)
    # Looking at all files first makes it rare to stop halfway.
    for change in changes:
        _require_as_seen(repository, change.path, seen)
    # A renamed note must not vanish for a moment, so a file is deleted last unless it is in the
    # way of a new one.
    obstacles = _in_the_way(deletions, writes)
    for path in obstacles:
        _remove(repository, path, seen)
    # Where letter case does not count, a new name showed the old file until now.
    removed = {path.lower() for path in obstacles}
    seen = seen | {path: None for path in writes if path.lower() in removed}
    for path, entry in writes.items():
        if entry.mode == _SUBMODULE_MODE:
            _safe_path(repository, path).mkdir(parents=True, exist_ok=True)
        else:
            _move_into_place(repository, path, temporary_folder / path, seen)
    for path in set(deletions) - set(obstacles):
        _remove(repository, path, seen)


def _require_as_seen(repository: Repository, path: str, seen: Seen) -> None:
    if path not in seen or _digest(repository.folder / path) != seen[path]:
        raise SavedMeanwhile(path)


def _in_the_way(deletions: list[str], writes: Iterable[str]) -> list[str]:
    """The deleted paths that clash with a new file or its folders, in any letter case."""
    new_files = {path.lower() for path in writes}
    new_files_and_folders = {part for path in new_files for part in _with_parents(path)}
    return [
        path
        for path in deletions
        if path.lower() in new_files_and_folders
        or new_files.intersection(_with_parents(path.lower()))
    ]


def _move_into_place(repository: Repository, path: str, source: Path, seen: Seen) -> None:
    target = _safe_path(repository, path)
    if not source.is_symlink():
        with open(source, "rb+") as file:
            os.fsync(file.fileno())
    target.parent.mkdir(parents=True, exist_ok=True)
    _require_as_seen(repository, path, seen)
    replace_file(source, target)


def _with_parents(path: str) -> list[str]:
    """The path and its parents, nearest first: `a/b` gives `a/b`, `a` and `.`."""
    return [path, *map(str, PurePosixPath(path).parents)]


def _safe_path(repository: Repository, path: str) -> Path:
    """Where a path is on disk. A link on the way is refused, since a commit may have brought it."""
    target = repository.folder / path
    real_parent = require_inside(repository.folder, target.parent).resolve()
    if real_parent != repository.folder.resolve() / Path(path).parent:
        message = f"{target.parent} is a link, so {path} was not written. Make it a real folder."
        raise HalflifeError("outside_store", message)
    return target


def _remove(repository: Repository, path: str, seen: Seen) -> None:
    """Delete a file, and the folders that this leaves empty."""
    target = _safe_path(repository, path)
    _require_as_seen(repository, path, seen)
    if target.is_symlink() or not target.is_dir():
        target.unlink(missing_ok=True)
    remove_empty_folders(target.parent, repository.folder)
