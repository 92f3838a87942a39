"""Checking out a commit in such a way that being killed at any moment does no harm.

Git's own checkout deletes a file and then writes it, and cannot be resumed. Here each file is
renamed into place, and every step may be repeated.
"""

import contextlib
import json
import os
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from memory.errors import HalflifeError
from memory.files import require_inside, write_atomic
from memory.git import GitFailed
from memory.sync import trees
from memory.sync.git_locks import recording_locks
from memory.sync.repository import Repository, TreeChange

_SUBMODULE_MODE = "160000"


class Checkout(NamedTuple):
    """A plan to move `branch` from the commit `head` to `commit`.

    `snapshot` is the tree of the store's files as they were when `commit` was made from them.
    """

    branch: str
    head: str
    snapshot: str
    commit: str


def _journal_path(repository: Repository) -> Path:
    return repository.store.state_path("sync.json")


def write_journal(repository: Repository, checkout: Checkout) -> None:
    """Record a checkout before it begins, so that the next run can finish it."""
    write_atomic(_journal_path(repository), json.dumps(checkout).encode())


def clear_journal(repository: Repository) -> None:
    _journal_path(repository).unlink(missing_ok=True)


def read_journal(repository: Repository) -> Checkout | None:
    """The checkout that an earlier run did not finish, if the branch has not moved since."""
    with contextlib.suppress(OSError, ValueError, TypeError):
        checkout = Checkout(*json.loads(_journal_path(repository).read_bytes()))
        object_ids = filter(None, (checkout.head, checkout.snapshot, checkout.commit))
        if not all(map(str.isalnum, object_ids)) or _head_has_moved(repository, checkout):
            return None
        if repository.resolve(f"{checkout.snapshot}^{{tree}}"):
            return checkout
    return None


def _head_has_moved(repository: Repository, checkout: Checkout) -> bool:
    branch = repository.try_output("symbolic-ref", "--quiet", "HEAD")
    head = repository.resolve("HEAD")
    return branch != checkout.branch or head != checkout.head


def refuse_overwrite(repository: Repository, checkout: Checkout) -> None:
    """Refuse a checkout that would overwrite the user's local changes outside the store."""
    changes = repository.changes(checkout.snapshot, checkout.commit)
    outside_store = [change for change in changes if not repository.owns(change.path)]
    if not outside_store:
        return
    old_tree = checkout.head or repository.tree("")
    # A file that a killed run has already checked out must not count as a local change.
    index = repository.new_index(_already_written(repository, outside_store, old_tree), copy=True)
    repository.run("update-index", "-q", "--refresh", index=index)
    target_index = repository.new_index()
    repository.output("read-tree", old_tree, index=target_index)
    repository.stage(target_index, outside_store)
    try:
        new_tree = repository.output("write-tree", index=target_index)
        repository.output("read-tree", "-m", "-u", "--dry-run", old_tree, new_tree, index=index)
    except GitFailed as error:
        raise HalflifeError(
            "local_changes",
            "The remote changed a file outside the store that you have changed too. "
            f"Commit and push your change, or stash it, then sync again.\n{error.output}",
        ) from None


def _already_written(
    repository: Repository, changes: list[TreeChange], old_tree: str
) -> list[TreeChange]:
    """The changes whose file already has its new content and has no staged change."""
    writes = [change for change in changes if not change.deleted]
    index = repository.new_index(writes)
    repository.run("update-index", "-q", "--ignore-missing", "--refresh", index=index)
    differing = repository.paths("diff-files", "--name-only", "-z", index=index)
    staged = repository.paths("diff-index", "--cached", "--name-only", "-z", old_tree)
    pending = {*differing, *staged}
    return [change for change in writes if change.path not in pending]


def check_out(repository: Repository, checkout: Checkout) -> None:
    """Update the working tree, then git's index, then the branch.

    If an edit made during the sync conflicts, this raises `Conflicts` and changes nothing.
    """
    with repository.store.lock():
        if _head_has_moved(repository, checkout):
            message = "The branch moved while the notes were being synced. Sync again."
            raise HalflifeError("moved", message)
        refuse_overwrite(repository, checkout)
        index = trees.snapshot(repository, checkout.head)
        current_tree = repository.output("write-tree", index=index)
        target_tree = _merge_later_edits(repository, checkout, current_tree)
        _update_working_tree(repository, repository.changes(current_tree, target_tree))
        index_changes = repository.changes(checkout.head, checkout.commit)
        with recording_locks(repository, "index"):
            repository.stage(None, index_changes)
        with recording_locks(repository, "HEAD", checkout.branch):
            move = (checkout.branch, checkout.commit, checkout.head)
            repository.output("update-ref", "-m", "memory sync", *move)
        clear_journal(repository)
    with recording_locks(repository, "index"):
        repository.run("update-index", "-q", "--refresh")


def _merge_later_edits(repository: Repository, checkout: Checkout, current_tree: str) -> str:
    """The tree to check out: the commit's, merged with any edits made since the snapshot.

    The store is not locked while sync waits for the network, so notes may have changed meanwhile.
    """
    if current_tree == checkout.snapshot:
        return checkout.commit
    base = repository.commit(checkout.snapshot, [], "snapshot", final=False)
    incoming_tree = repository.tree(checkout.commit)
    ours = repository.commit(current_tree, [base], "side", final=False)
    theirs = repository.commit(incoming_tree, [base], "side", final=False)
    return trees.merge(repository, ours, theirs)


def _update_working_tree(repository: Repository, changes: list[TreeChange]) -> None:
    writes = [change for change in changes if not change.deleted]
    deletions = [change.path for change in changes if change.deleted]
    temporary_folder = repository.scratch / f"files-{os.urandom(4).hex()}"
    if writes:
        index = repository.new_index(writes)
        repository.output("checkout-index", "--all", f"--prefix={temporary_folder}/", index=index)
    # A renamed note must not vanish for a moment, so a file is deleted last unless it is in the
    # way of a new one.
    obstacles = _in_the_way(deletions, writes)
    for path in obstacles:
        _remove(repository, path)
    for change in writes:
        _move_into_place(repository, change, temporary_folder / change.path)
    for path in set(deletions) - set(obstacles):
        _remove(repository, path)


def _in_the_way(deletions: list[str], writes: list[TreeChange]) -> list[str]:
    """The deleted paths that clash with a new file or its folders, in any letter case."""
    new_files = {change.path.lower() for change in writes}
    new_files_and_folders = {part for path in new_files for part in _with_parents(path)}
    return [
        path
        for path in deletions
        if path.lower() in new_files_and_folders
        or new_files.intersection(_with_parents(path.lower()))
    ]


def _move_into_place(repository: Repository, change: TreeChange, source: Path) -> None:
    target = _safe_path(repository, change.path)
    if change.mode == _SUBMODULE_MODE:
        target.mkdir(parents=True, exist_ok=True)
        return
    if not source.is_symlink():
        with open(source, "rb+") as file:
            os.fsync(file.fileno())
    target.parent.mkdir(parents=True, exist_ok=True)
    os.replace(source, target)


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


def _remove(repository: Repository, path: str) -> None:
    """Delete a file, and the folders that this leaves empty."""
    target = _safe_path(repository, path)
    if target.is_symlink() or not target.is_dir():
        target.unlink(missing_ok=True)
    with contextlib.suppress(OSError):
        for folder in _with_parents(path)[1:-1]:
            (repository.folder / folder).rmdir()
