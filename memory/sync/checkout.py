"""Bringing a commit into the working tree, so that being killed at any moment does no harm.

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
from memory.sync.git_locks import taking_locks
from memory.sync.repository import Repository, TreeChange

_SUBMODULE = "160000"


class Checkout(NamedTuple):
    """A branch moves from `head` to `commit`, which took in the files of the tree `snapshot`."""

    branch: str
    head: str
    snapshot: str
    commit: str


def _journal(repository: Repository) -> Path:
    return repository.store.state_path("sync.json")


def announce(repository: Repository, landing: Checkout) -> None:
    write_atomic(_journal(repository), json.dumps(landing).encode())


def withdraw(repository: Repository) -> None:
    _journal(repository).unlink(missing_ok=True)


def announced(repository: Repository) -> Checkout | None:
    """The landing that an earlier run did not get to finish, if the branch still awaits it."""
    with contextlib.suppress(OSError, ValueError, TypeError):
        landing = Checkout(*json.loads(_journal(repository).read_bytes()))
        names = (landing.head, landing.snapshot, landing.commit)
        if all(map(str.isalnum, filter(None, names))) and _awaits(repository, landing):
            return landing if repository.resolve(f"{landing.snapshot}^{{tree}}") else None
    return None


def _awaits(repository: Repository, landing: Checkout) -> bool:
    branch = repository.try_output("symbolic-ref", "--quiet", "HEAD")
    return (branch, repository.resolve("HEAD")) == (landing.branch, landing.head)


def require_room(repository: Repository, landing: Checkout) -> None:
    """Refuse a commit that would overwrite the user's work outside the store."""
    changes = repository.changes(landing.snapshot, landing.commit)
    if not (foreign := [it for it in changes if not repository.owns(it.path)]):
        return
    # A file that already is what it should become was landed by a run that was killed.
    probe = repository.new_index(it for it in foreign if not it.deleted)
    repository.run("update-index", "-q", "--ignore-missing", "--refresh", index=probe)
    old = landing.head or repository.tree("")
    pending = {*repository.paths("diff-files", "--name-only", "-z", index=probe)}
    pending |= {*repository.paths("diff-index", "--cached", "--name-only", "-z", old)}
    landed = [it for it in foreign if not it.deleted and it.path not in pending]
    index = repository.new_index(landed, copy=True)
    repository.run("update-index", "-q", "--refresh", index=index)
    target = repository.new_index()
    repository.output("read-tree", old, index=target)
    repository.stage(target, foreign)
    try:
        new = repository.output("write-tree", index=target)
        repository.output("read-tree", "-m", "-u", "--dry-run", old, new, index=index)
    except GitFailed as error:
        raise HalflifeError(
            "local_changes",
            "The remote changed a file outside the store that you have changed too. "
            f"Commit and push your change, or stash it, then sync again.\n{error.output}",
        ) from None


def land(repository: Repository, landing: Checkout) -> None:
    """Update the files, then git's index, then the branch. Raises `Conflicts` before any of it."""
    with repository.store.lock():
        if not _awaits(repository, landing):
            message = "The branch moved while the notes were being synced. Sync again."
            raise HalflifeError("moved", message)
        require_room(repository, landing)
        now = repository.output("write-tree", index=trees.snapshot(repository, landing.head))
        changes = repository.changes(now, _with_later_edits(repository, landing, now))
        _write(repository, changes)
        moved = repository.changes(landing.head, landing.commit)
        with taking_locks(repository, "index"):
            repository.stage(None, moved)
        with taking_locks(repository, "HEAD", landing.branch):
            move = (landing.branch, landing.commit, landing.head)
            repository.output("update-ref", "-m", "memory sync", *move)
        withdraw(repository)
    with taking_locks(repository, "index"):
        repository.run("update-index", "-q", "--refresh")


def _with_later_edits(repository: Repository, landing: Checkout, now: str) -> str:
    """The tree that the files should have. Writers did not wait for the network."""
    if now == landing.snapshot:
        return landing.commit
    base = repository.commit(landing.snapshot, [], "snapshot", final=False)
    sides = (now, repository.tree(landing.commit))
    ours, theirs = (repository.commit(it, [base], "side", final=False) for it in sides)
    return trees.merge(repository, ours, theirs)


def _write(repository: Repository, changes: list[TreeChange]) -> None:
    arriving = [it for it in changes if not it.deleted]
    staging = repository.scratch / f"files-{os.urandom(4).hex()}"
    if arriving:
        index = repository.new_index(arriving)
        repository.output("checkout-index", "--all", f"--prefix={staging}/", index=index)
    # A moved note must not vanish for a moment, so a file leaves last unless it is in the way.
    files = {it.path.lower() for it in arriving}
    taken = {part for path in files for part in _with_parents(path)}
    leaving = [it.path for it in changes if it.deleted]
    early = [it for it in leaving if it.lower() in taken or files & {*_with_parents(it.lower())}]
    for path in early:
        _remove(repository, path)
    for change in arriving:
        target = _place(repository, change.path)
        if change.mode == _SUBMODULE:
            target.mkdir(parents=True, exist_ok=True)
            continue
        source = staging / change.path
        if not source.is_symlink():
            with open(source, "rb+") as file:
                os.fsync(file.fileno())
        target.parent.mkdir(parents=True, exist_ok=True)
        os.replace(source, target)
    for path in set(leaving) - set(early):
        _remove(repository, path)


def _with_parents(path: str) -> list[str]:
    return [path, *map(str, PurePosixPath(path).parents)]


def _place(repository: Repository, path: str) -> Path:
    """Where a path is on disk. No link that came with the commit may lead it elsewhere."""
    target = repository.folder / path
    if (
        require_inside(repository.folder, target.parent).resolve()
        != repository.folder.resolve() / Path(path).parent
    ):
        message = f"{target.parent} is a link, so {path} was not written. Make it a real folder."
        raise HalflifeError("outside_store", message)
    return target


def _remove(repository: Repository, path: str) -> None:
    target = _place(repository, path)
    if target.is_symlink() or not target.is_dir():
        target.unlink(missing_ok=True)
    with contextlib.suppress(OSError):
        for folder in _with_parents(path)[1:-1]:
            (repository.folder / folder).rmdir()
