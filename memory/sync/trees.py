"""Making git trees: of the store's files as they are, and of two commits merged."""

import os
from pathlib import Path
from typing import TypeGuard

from memory.errors import HalflifeError
from memory.files import TEMPORARY_SUFFIX
from memory.git import GitFailed
from memory.notes.git_history import blobs
from memory.sync.merge_driver import DRIVER, merge_file
from memory.sync.repository import Repository, TreeChange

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
_REGULAR_FILE_MODES = ("100644", "100755")

# Git gives each version of a conflicting path a stage number.
_BASE = "1"
_OURS = "2"
_THEIRS = "3"


class Conflicts(Exception):
    """A merge failed. `by_path` says for each conflicting path what the two sides disagree on."""

    def __init__(self, by_path: dict[str, str]) -> None:
        self.by_path = by_path


def snapshot(repository: Repository, head: str) -> Path:
    """An index that holds `head`, but with the store's files as they are on disk."""
    index = repository.new_index(copy=True)
    repository.output("read-tree", "--reset", head or repository.tree(""), index=index)
    changed = repository.paths(
        *("ls-files", "-z", "--others", "--modified", "--exclude-standard"),
        *(f"--exclude={pattern}" for pattern in _EDITOR_FILES),
        *("--", *(f":(literal){path}" for path in repository.owned_paths)),
        index=index,
    )
    # A path that ends in a slash is a repository of its own.
    files = [path for path in changed if not path.endswith("/")]
    if files:
        update = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
        stdin = os.fsencode("".join(f"{path}\0" for path in files))
        repository.output(*update, stdin=stdin, index=index)
    return index


def run_pre_commit_hook(repository: Repository, index: Path) -> None:
    """Run the repository's pre-commit hook on an index, as `git commit` would."""
    try:
        repository.output("hook", "run", "--ignore-missing", "pre-commit", index=index)
    except GitFailed as error:
        message = f"The pre-commit hook refused the notes, so nothing was synced.\n{error.output}"
        raise HalflifeError("hook", message) from None


def merge(repository: Repository, ours: str, theirs: str) -> str:
    """The merged tree of two commits. Raises `Conflicts`.

    Git follows the renames, and is made to give up on each file that both sides changed. Those
    are merged here, so that no clone needs the driver configured.
    """
    result = repository.run(
        *("-c", "merge.default=binary"),
        *("-c", f"merge.{DRIVER}.driver=false"),
        *("-c", "merge.directoryRenames=false"),
        *("merge-tree", "--write-tree", "-z", "--no-messages", "--allow-unrelated-histories"),
        *(ours, theirs),
    )
    # Exit status 0 means a clean merge, and 1 a merge with conflicts.
    if result.returncode > 1 or not result.stdout:
        stderr = result.stderr.decode(errors="replace").strip()
        raise GitFailed("merge-tree", repository.folder, stderr)
    tree, *entries = filter(None, os.fsdecode(result.stdout).split("\0"))
    if result.returncode == 0:
        return tree
    unmerged: dict[str, dict[str, TreeChange]] = {}
    for entry in entries:
        header, _, path = entry.partition("\t")
        mode, blob, stage = header.split()
        unmerged.setdefault(path, {})[stage] = TreeChange(path, mode, blob)
    index = repository.new_index()
    repository.output("read-tree", tree, index=index)
    repository.stage(index, _resolve_conflicts(repository, unmerged))
    return repository.output("write-tree", index=index)


def _resolve_conflicts(
    repository: Repository, unmerged: dict[str, dict[str, TreeChange]]
) -> list[TreeChange]:
    """Merge the files that git gave up on. `unmerged` holds each path's versions by stage."""
    blob_ids = [version.blob for versions in unmerged.values() for version in versions.values()]
    contents = blobs(repository.store, blob_ids)
    resolved = []
    conflicts = {}
    for path, versions in unmerged.items():
        base, ours, theirs = (versions.get(stage) for stage in (_BASE, _OURS, _THEIRS))
        if not _is_regular_file(ours) or not _is_regular_file(theirs):
            conflicts[path] = "deleted or moved on one side"
            continue
        base_content = contents[base.blob] if base else b""
        merged = merge_file(path, base_content, contents[ours.blob], contents[theirs.blob])
        if merged.conflicts:
            conflicts[path] = ", ".join(merged.conflicts)
            continue
        blob = repository.output("hash-object", "-w", "--stdin", stdin=merged.data)
        we_changed_mode = base is not None and base.mode != ours.mode
        resolved.append(TreeChange(path, ours.mode if we_changed_mode else theirs.mode, blob))
    if conflicts:
        raise Conflicts(conflicts)
    return resolved


def _is_regular_file(version: TreeChange | None) -> TypeGuard[TreeChange]:
    return version is not None and version.mode in _REGULAR_FILE_MODES
