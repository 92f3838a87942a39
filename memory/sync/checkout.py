"""Checking out a commit in such a way that being killed at any moment does no harm.

Git's own checkout deletes a file and then writes it, and cannot be resumed. Here each file is
renamed into place, and every step may be repeated.
"""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from memory.errors import HalflifeError
from memory.support.files import remove_empty_folders, replace_file, write_atomic
from memory.support.git import GitFailed
from memory.sync.merge_trees import Conflicts, merge_trees
from memory.sync.repository import (
    Repository,
    TreeChange,
    new_entries,
    recording_locks,
    with_parents,
)
from memory.sync.snapshot import differing_files, refuse_overwrite_of_unseen, take_snapshot

_JOURNAL_FILE = "sync.json"
_MAX_ATTEMPTS = 5
_SUBMODULE_MODE = "160000"

Seen = dict[str, bytes | None]
"""A digest of what each path held, or `None` if there was no file."""


class PlannedCheckout(NamedTuple):
    """A plan to move `branch` from the commit `head` to `commit`.

    `snapshot` is the tree of the store's files as they were when `commit` was made from them.
    """

    branch: str
    head: str
    snapshot: str
    commit: str


class _SavedMeanwhile(Exception):
    """The file at this path is no longer as it was seen, so it was left alone."""


def write_journal(repository: Repository, checkout: PlannedCheckout) -> None:
    """Record a checkout before it begins, so that the next run can finish it."""
    write_atomic(repository.store.state_path(_JOURNAL_FILE), json.dumps(checkout).encode())


def resume(repository: Repository, tip: str) -> None:
    """Finish the checkout of a run that was killed after it had pushed to what is now `tip`."""
    journal = repository.store.state_path(_JOURNAL_FILE)
    unfinished = _read_journal(repository, journal)
    if unfinished and repository.contains(tip, unfinished.commit):
        with contextlib.suppress(Conflicts):  # This run's own merge will report them.
            check_out(repository, unfinished)
    journal.unlink(missing_ok=True)


def _read_journal(repository: Repository, journal: Path) -> PlannedCheckout | None:
    """The checkout that an earlier run did not finish, if the branch has not moved since."""
    with contextlib.suppress(OSError, ValueError, TypeError):
        checkout = PlannedCheckout(*json.loads(journal.read_bytes()))
        object_ids = filter(None, (checkout.head, checkout.snapshot, checkout.commit))
        if not all(map(str.isalnum, object_ids)) or _head_has_moved(repository, checkout):
            return None
        if repository.resolve(f"{checkout.snapshot}^{{tree}}"):
            return checkout
    return None


def _head_has_moved(repository: Repository, checkout: PlannedCheckout) -> bool:
    branch = repository.try_output("symbolic-ref", "--quiet", "HEAD")
    return branch != checkout.branch or repository.resolve("HEAD") != checkout.head


def refuse_overwrite(repository: Repository, checkout: PlannedCheckout) -> None:
    """Refuse a checkout that would overwrite local changes which its snapshot does not hold."""
    changes = repository.changes(checkout.snapshot, checkout.commit)
    _refuse_overwrite_outside_store(repository, checkout, changes)
    refuse_overwrite_of_unseen(repository, changes)


def _refuse_overwrite_outside_store(
    repository: Repository, checkout: PlannedCheckout, changes: list[TreeChange]
) -> None:
    outside_store = [change for change in changes if not repository.owns(change.path)]
    if not outside_store:
        return
    old_tree = checkout.head or repository.tree("")
    # A file that a killed run has already checked out must not count as a local change.
    writes = new_entries(change for change in outside_store if not change.deleted)
    staged = repository.paths("diff-index", "--cached", "--name-only", "-z", old_tree)
    pending = differing_files(repository, writes).union(staged)
    written = {path: entry for path, entry in writes.items() if path not in pending}
    index = repository.new_index(written, copy=True)
    repository.run("update-index", "-q", "--refresh", index=index)
    try:
        new_tree = repository.tree_with(old_tree, new_entries(outside_store))
        repository.output("read-tree", "-m", "-u", "--dry-run", old_tree, new_tree, index=index)
    except GitFailed as error:
        raise HalflifeError(
            "local_changes",
            "The remote changed a file outside the store that you have changed too. "
            f"Commit and push your change, or stash it, then sync again.\n{error.output}",
        ) from None


def check_out(repository: Repository, checkout: PlannedCheckout) -> None:
    """Update the working tree, then git's index, then the branch.

    If an edit made during the sync conflicts, this raises `Conflicts` and leaves that edit.
    """
    with repository.store.lock():
        if _head_has_moved(repository, checkout):
            message = "The branch moved while the notes were being synced. Sync again."
            raise HalflifeError("moved", message)
        _update_files(repository, checkout)
        staged = repository.changes(checkout.head, checkout.commit)
        with recording_locks(repository, "index"):
            repository.stage_for_user(staged)
        with recording_locks(repository, "HEAD", checkout.branch):
            move = (checkout.branch, checkout.commit, checkout.head)
            repository.output("update-ref", "-m", "memory sync", *move)
        repository.store.state_path(_JOURNAL_FILE).unlink(missing_ok=True)
    with recording_locks(repository, "index"):
        repository.run("update-index", "-q", "--refresh")


def _update_files(repository: Repository, checkout: PlannedCheckout) -> None:
    """Write the commit's files, merged with any edits made since the snapshot.

    The store is not locked while sync waits for the network, and an editor takes no lock at all.
    So each file is looked at before it is merged, and again just before it is replaced.
    """
    incoming = repository.changes(checkout.snapshot, checkout.commit)
    if not incoming:
        return
    changes = incoming
    for _ in range(_MAX_ATTEMPTS):
        paths = {change.path for change in (*incoming, *changes)}
        seen = {path: _digest(repository.folder / path) for path in paths}
        _refuse_overwrite_outside_store(repository, checkout, incoming)
        current = take_snapshot(repository, checkout.head).tree
        changes = incoming
        if current != checkout.snapshot:
            target = merge_trees(repository, checkout.snapshot, current, checkout.commit)
            changes = repository.changes(current, target)
        refuse_overwrite_of_unseen(repository, changes)
        try:
            _write_changes(repository, changes, seen)
            return
        except _SavedMeanwhile as saved:
            busy_path = str(saved)
    raise HalflifeError(
        "busy",
        f"{busy_path} kept being saved while the remote's changes were brought in, so it was left "
        "as you saved it. Sync again when it is at rest.",
    )


def _digest(file: Path) -> bytes | None:
    if file.is_symlink():
        return os.fsencode(os.readlink(file))
    with contextlib.suppress(FileNotFoundError):
        if file.is_file():
            return hashlib.sha256(file.read_bytes()).digest()
    return None


def _write_changes(repository: Repository, changes: list[TreeChange], seen: Seen) -> None:
    """Write and delete files. The first that is not as it was `seen` raises `_SavedMeanwhile`."""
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
        raise _SavedMeanwhile(path)


def _in_the_way(deletions: list[str], writes: Iterable[str]) -> list[str]:
    """The deleted paths that clash with a new file or its folders, in any letter case."""
    new_files = {path.lower() for path in writes}
    new_files_and_folders = {part for path in new_files for part in with_parents(path)}
    return [
        path
        for path in deletions
        if path.lower() in new_files_and_folders
        or new_files.intersection(with_parents(path.lower()))
    ]


def _move_into_place(repository: Repository, path: str, source: Path, seen: Seen) -> None:
    target = _safe_path(repository, path)
    if not source.is_symlink():
        with open(source, "rb+") as file:
            os.fsync(file.fileno())
    target.parent.mkdir(parents=True, exist_ok=True)
    _require_as_seen(repository, path, seen)
    replace_file(source, target)


def _safe_path(repository: Repository, path: str) -> Path:
    """Where a path is on disk. A link on the way is refused, since a commit may have brought it."""
    target = repository.folder / path
    if Path(os.path.realpath(target.parent)) != repository.folder.resolve() / Path(path).parent:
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
