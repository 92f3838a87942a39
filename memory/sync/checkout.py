"""Checking out a commit in such a way that being killed at any moment does no harm.

Git's own checkout deletes a file and then writes it, and cannot be resumed. Here each file is
renamed into place, and every step may be repeated.
"""

import contextlib
import json
from pathlib import Path
from typing import NamedTuple

from memory.errors import HalflifeError
from memory.support.files import write_atomic
from memory.support.git import GitFailed
from memory.sync import trees, unshared, working_tree
from memory.sync.git_locks import recording_locks
from memory.sync.merge_trees import merge_trees
from memory.sync.repository import Repository, TreeChange, new_entries

_MAX_ATTEMPTS = 5


class PlannedCheckout(NamedTuple):
    """A plan to move `branch` from the commit `head` to `commit`.

    `snapshot` is the tree of the store's files as they were when `commit` was made from them.
    """

    branch: str
    head: str
    snapshot: str
    commit: str


def _journal_path(repository: Repository) -> Path:
    return repository.store.state_path("sync.json")


def write_journal(repository: Repository, checkout: PlannedCheckout) -> None:
    """Record a checkout before it begins, so that the next run can finish it."""
    write_atomic(_journal_path(repository), json.dumps(checkout).encode())


def clear_journal(repository: Repository) -> None:
    _journal_path(repository).unlink(missing_ok=True)


def read_journal(repository: Repository) -> PlannedCheckout | None:
    """The checkout that an earlier run did not finish, if the branch has not moved since."""
    with contextlib.suppress(OSError, ValueError, TypeError):
        checkout = PlannedCheckout(*json.loads(_journal_path(repository).read_bytes()))
        object_ids = filter(None, (checkout.head, checkout.snapshot, checkout.commit))
        if not all(map(str.isalnum, object_ids)) or _head_has_moved(repository, checkout):
            return None
        if repository.resolve(f"{checkout.snapshot}^{{tree}}"):
            return checkout
    return None


def _head_has_moved(repository: Repository, checkout: PlannedCheckout) -> bool:
    branch = repository.try_output("symbolic-ref", "--quiet", "HEAD")
    head = repository.resolve("HEAD")
    return branch != checkout.branch or head != checkout.head


def refuse_overwrite(
    repository: Repository, checkout: PlannedCheckout, flags: unshared.Flags
) -> None:
    """Refuse a checkout that would overwrite local changes which its snapshot does not hold."""
    changes = repository.changes(checkout.snapshot, checkout.commit)
    _refuse_overwrite_outside_store(repository, checkout, changes)
    unshared.refuse_overwrite(repository, flags, changes)


def _refuse_overwrite_outside_store(
    repository: Repository, checkout: PlannedCheckout, changes: list[TreeChange]
) -> None:
    outside_store = [change for change in changes if not repository.owns(change.path)]
    if not outside_store:
        return
    old_tree = checkout.head or repository.tree("")
    # A file that a killed run has already checked out must not count as a local change.
    written = _already_written(repository, outside_store, old_tree)
    index = repository.new_index(new_entries(written), copy=True)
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


def _already_written(
    repository: Repository, changes: list[TreeChange], old_tree: str
) -> list[TreeChange]:
    """The changes whose file already has its new content and has no staged change."""
    writes = [change for change in changes if not change.deleted]
    index = repository.new_index(new_entries(writes))
    repository.run("update-index", "-q", "--ignore-missing", "--refresh", index=index)
    differing = repository.paths("diff-files", "--name-only", "-z", index=index)
    staged = repository.paths("diff-index", "--cached", "--name-only", "-z", old_tree)
    pending = {*differing, *staged}
    return [change for change in writes if change.path not in pending]


def check_out(repository: Repository, checkout: PlannedCheckout, flags: unshared.Flags) -> None:
    """Update the working tree, then git's index, then the branch.

    If an edit made during the sync conflicts, this raises `Conflicts` and leaves that edit.
    """
    with repository.store.lock():
        if _head_has_moved(repository, checkout):
            message = "The branch moved while the notes were being synced. Sync again."
            raise HalflifeError("moved", message)
        _update_files(repository, checkout, flags)
        index_changes = repository.changes(checkout.head, checkout.commit)
        with recording_locks(repository, "index"):
            repository.stage(None, new_entries(index_changes))
            unshared.flag_again(repository, flags, index_changes)
        with recording_locks(repository, "HEAD", checkout.branch):
            move = (checkout.branch, checkout.commit, checkout.head)
            repository.output("update-ref", "-m", "memory sync", *move)
        clear_journal(repository)
    with recording_locks(repository, "index"):
        repository.run("update-index", "-q", "--refresh")


def _update_files(repository: Repository, checkout: PlannedCheckout, flags: unshared.Flags) -> None:
    """Write the commit's files, merged with any edits made since the snapshot.

    The store is not locked while sync waits for the network, and an editor takes no lock at all.
    So each file is looked at before it is merged, and again just before it is replaced.
    """
    incoming = repository.changes(checkout.snapshot, checkout.commit)
    if not incoming:
        return
    changes = incoming
    for _ in range(_MAX_ATTEMPTS):
        seen = working_tree.look(repository, {change.path for change in (*incoming, *changes)})
        _refuse_overwrite_outside_store(repository, checkout, incoming)
        current = trees.snapshot(repository, checkout.head, flags).tree
        changes = incoming
        if current != checkout.snapshot:
            target = merge_trees(repository, checkout.snapshot, current, checkout.commit)
            changes = repository.changes(current, target)
        unshared.refuse_overwrite(repository, flags, changes)
        try:
            working_tree.update(repository, changes, seen)
            return
        except working_tree.SavedMeanwhile as saved:
            busy_path = saved.path
    raise HalflifeError(
        "busy",
        f"{busy_path} kept being saved while the remote's changes were brought in, so it was left "
        "as you saved it. Sync again when it is at rest.",
    )
