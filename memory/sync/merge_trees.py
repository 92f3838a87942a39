"""Merging two commits or trees. Git merges only what lies outside the store."""

import os
from typing import NamedTuple

from memory.support.git import GitFailed
from memory.sync.repository import Repository, TreeChange, new_entries


class Conflicts(Exception):
    """A merge failed. `by_path` says for each conflicting path what the two sides disagree on."""

    def __init__(self, by_path: dict[str, str]) -> None:
        self.by_path = by_path


class _Merged(NamedTuple):
    tree: str
    conflicts: dict[str, str]

    def clean_tree(self) -> str:
        if self.conflicts:
            raise Conflicts(self.conflicts)
        return self.tree


def merge_commits(repository: Repository, ours: str, theirs: str) -> str:
    """The merged tree of two commits. Raises `Conflicts`."""
    return _merge_commits(repository, ours, theirs).clean_tree()


def merge_trees(repository: Repository, base: str, ours: str, theirs: str) -> str:
    """The tree that has the changes of both sides since `base`. Raises `Conflicts`."""
    return _merge_trees(repository, base, ours, theirs).clean_tree()


def _merge_commits(repository: Repository, ours: str, theirs: str) -> _Merged:
    """Several merge bases are first merged into one, as git does. With none, the base is empty."""
    base, *other_bases = repository.try_output("merge-base", "--all", ours, theirs).split() or [""]
    disputed: dict[str, str] = {}
    for other in other_bases:
        merged_bases = _merge_commits(repository, base, other)
        disputed |= merged_bases.conflicts
        base = repository.commit(merged_bases.tree, [base, other], "base", final=False)
    merged = _merge_trees(repository, base, ours, theirs)
    if disputed:
        # Where the bases conflict, each side has settled that, and they must have done so alike.
        differing = [change.path for change in repository.changes(ours, theirs)]
        for unit in disputed:
            if any(f"{path}/".startswith(f"{unit}/") for path in differing):
                merged.conflicts.setdefault(unit, disputed[unit])
    return merged


def _merge_trees(repository: Repository, base: str, ours: str, theirs: str) -> _Merged:
    from memory.sync.merge_store import StoreMerge

    our_notes, our_others = _split(repository, repository.changes(base, ours))
    their_notes, their_others = _split(repository, repository.changes(base, theirs))
    notes = StoreMerge(repository, our_notes, their_notes)
    start = _Merged(theirs, {})
    entries = notes.entries
    if our_others:
        start = _merge_with_git(repository, base, our_others, their_others)
        entries = new_entries(their_notes) | entries
    return _Merged(repository.tree_with(start.tree, entries), start.conflicts | notes.conflicts)


def _split(
    repository: Repository, changes: list[TreeChange]
) -> tuple[list[TreeChange], list[TreeChange]]:
    """The changes inside the store, and those outside it."""
    inside = [change for change in changes if repository.owns(change.path)]
    return inside, [change for change in changes if not repository.owns(change.path)]


def _merge_with_git(
    repository: Repository, base: str, ours: list[TreeChange], theirs: list[TreeChange]
) -> _Merged:
    """Have git merge two commits that hold just these changes, so it sees no note move."""
    parent = repository.commit(repository.tree(base), [], "base", final=False)
    sides = []
    for changes in (ours, theirs):
        tree = repository.tree_with(base, new_entries(changes))
        sides.append(repository.commit(tree, [parent], "side", final=False))
    result = repository.run(
        *("-c", "merge.directoryRenames=false"),
        *("merge-tree", "--write-tree", "-z", "--no-messages", "--name-only", *sides),
    )
    # Exit status 0 means a clean merge, and 1 a merge with conflicts.
    if result.returncode > 1 or not result.stdout:
        stderr = result.stderr.decode(errors="replace").strip()
        raise GitFailed("merge-tree", repository.folder, stderr)
    tree, *conflicting = filter(None, os.fsdecode(result.stdout).split("\0"))
    return _Merged(tree, dict.fromkeys(conflicting, "text"))
