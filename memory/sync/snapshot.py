"""The store's files as a git tree, and the user's files that git does not look at.

Those are the ignored files, and the edits under `skip-worktree` or `assume-unchanged`. `sync`
neither publishes nor overwrites them.
"""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from memory.errors import HalflifeError
from memory.notes import ids
from memory.support.files import TEMPORARY_SUFFIX
from memory.support.git import GitFailed
from memory.support.project import repository_of
from memory.support.text import fold, one_line
from memory.sync.repository import ABSENT, Entry, Repository, TreeChange, new_entries

_EDITOR_FILES = (
    f"*{TEMPORARY_SUFFIX}",
    "*~",
    ".#*",
    "\\#*#",
    ".*.sw?",
    ".DS_Store",
    ".trash/",
    ".obsidian/",
)


class Snapshot(NamedTuple):
    """A tree, the index that holds it, and every path in the store that git has looked at."""

    tree: str
    index_file: Path
    paths: set[str]


def take_snapshot(repository: Repository, head: str) -> Snapshot:
    """The tree of `head`, but with the store's files as they are on disk, unless overlooked."""
    index = repository.new_index(copy=True)
    repository.output("read-tree", "--reset", head or repository.tree(""), index=index)
    listing = repository.paths(
        *("ls-files", "-z", "-t", "--cached", "--others", "--modified", "--exclude-standard"),
        *(f"--exclude={pattern}" for pattern in _EDITOR_FILES),
        *("--", *(f":(literal){path}" for path in repository.owned_paths)),
        index=index,
    )
    # Each path follows a tag, which is `C` if the file changed and `?` if it is new.
    changed = [line[2:] for line in listing if line[0] in "C?"]
    # A path that ends in a slash is a repository of its own.
    files = [path for path in changed if path[-1] != "/" and path not in repository.overlooked]
    repository.update_index(index, ["--add", "--remove", "--replace", "--stdin"], files)
    tree = repository.output("write-tree", index=index)
    return Snapshot(tree, index, {line[2:] for line in listing})


def after_pre_commit_hook(repository: Repository, snapshot: Snapshot) -> str:
    """Run the pre-commit hook as `git commit` would, and return the tree with its corrections.

    Only what it staged among the store's files is taken.
    """
    index = snapshot.index_file
    try:
        repository.output("hook", "run", "--ignore-missing", "pre-commit", index=index)
    except GitFailed as error:
        message = f"The pre-commit hook refused the notes, so nothing was synced.\n{error.output}"
        raise HalflifeError("hook", message) from None
    staged = repository.changes(snapshot.tree, repository.output("write-tree", index=index))
    corrected = new_entries(change for change in staged if repository.owns(change.path))
    return repository.tree_with(snapshot.tree, corrected) if corrected else snapshot.tree


def left_out_by_reason(
    repository: Repository, notes: Iterable[str], snapshot: Snapshot
) -> dict[str, list[str]]:
    """The files that a snapshot misses, by the reason. `notes` are paths in the store."""
    by_reason: dict[str, list[str]] = {}
    for path in _unknown_notes(repository, notes, snapshot.paths):
        if repository_of((repository.folder / path).parent) == repository.folder:
            reason = "because git ignores them (`git check-ignore -v PATH` names the rule)"
        else:
            reason = "because they lie in a submodule or a repository of their own"
        by_reason.setdefault(reason, []).append(path)
    if edited := _edited(repository, snapshot.tree):
        by_reason["because they are edits under skip-worktree or assume-unchanged"] = edited
    return by_reason


def _edited(repository: Repository, tree: str) -> list[str]:
    """The store's overlooked files that differ from `tree`, without a sparse checkout's gaps."""
    own = filter(repository.owns, repository.overlooked)
    present = {path for path in own if _is_file(repository, path)}
    if not present:
        return []
    entries = {path: new for path, _, new in repository.changes("", tree) if path in present}
    return sorted(differing_files(repository, dict.fromkeys(present, ABSENT) | entries))


def _unknown_notes(repository: Repository, notes: Iterable[str], known: set[str]) -> list[str]:
    """The files of the notes and the settings that exist and are not among the `known` paths."""
    root = "" if not repository.store_root.parts else f"{repository.store_root.as_posix()}/"
    paths = [repository.settings_path]
    for note in notes:
        paths.append(root + note)
        if note.endswith(ids.SKILL_FILE) and (keys_path := ids.keys_path(note)):
            paths.append(root + keys_path)
    unknown = [path for path in paths if path not in known and _is_file(repository, path)]
    if not unknown:
        return []
    # Some file systems spell a name in another case or Unicode form than git does.
    known_folded = set(map(fold, known))
    return sorted(path for path in unknown if fold(path) not in known_folded)


def refuse_overwrite_of_unseen(repository: Repository, changes: list[TreeChange]) -> None:
    """Refuse changes to overlooked files with edits, and new files in the place of ignored ones."""
    leaving = {change.path.lower() for change in changes if change.deleted}
    at_risk = [
        change
        for change in changes
        if change.path in repository.overlooked
        or (change.added and change.path.lower() not in leaving)
        if _is_file(repository, change.path)
    ]
    # A file that already has its new content was written by a run that was then killed.
    endangered = differing_files(repository, {change.path: change.old for change in at_risk})
    endangered &= differing_files(repository, {change.path: change.new for change in at_risk})
    if endangered:
        raise HalflifeError(
            "local_changes",
            f"The remote changed {one_line(', '.join(sorted(endangered)), 300)}, where you have "
            "changes that git ignores or was told to overlook (skip-worktree, assume-unchanged). "
            "Keep a copy of them, undo them here, then sync again.",
        )


def _is_file(repository: Repository, path: str) -> bool:
    file = repository.folder / path
    return os.path.isfile(file) or os.path.islink(file)


def differing_files(repository: Repository, entries: Mapping[str, Entry]) -> set[str]:
    """The paths whose file is not as its entry says. An `ABSENT` entry always differs."""
    differing = {path for path, entry in entries.items() if entry == ABSENT}
    if len(differing) < len(entries):
        index = repository.new_index(entries)
        differing.update(repository.paths("ls-files", "-z", "--modified", index=index))
    return differing
