"""Making git trees: of the store's files as they are, and of two commits merged."""

import os
from pathlib import Path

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
_FILES = ("100644", "100755")


class Conflicts(Exception):
    """For each path that could not be merged, what the two sides disagree on."""

    def __init__(self, found: dict[str, str]) -> None:
        self.found = found


def snapshot(repository: Repository, head: str) -> Path:
    """An index that holds `head`, but with the store's files as they are on disk."""
    index = repository.new_index(copy=True)
    repository.output("read-tree", "--reset", head or repository.tree(""), index=index)
    changed = repository.paths(
        *("ls-files", "-z", "--others", "--modified", "--exclude-standard"),
        *(f"--exclude={pattern}" for pattern in _EDITOR_FILES),
        *("--", *(f":(literal){path}" for path in repository.owned)),
        index=index,
    )
    # A path that ends in a slash is a repository of its own.
    if listed := os.fsencode("".join(f"{it}\0" for it in changed if not it.endswith("/"))):
        update = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
        repository.output(*update, stdin=listed, index=index)
    return index


def check_with_hook(repository: Repository, index: Path) -> None:
    """Let the repository's pre-commit hook judge an index, as `git commit` would."""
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
    settings = (
        "merge.default=binary",
        f"merge.{DRIVER}.driver=false",
        "merge.directoryRenames=false",
    )
    done = repository.run(
        *(word for setting in settings for word in ("-c", setting)),
        *("merge-tree", "--write-tree", "-z", "--no-messages", "--allow-unrelated-histories"),
        *(ours, theirs),
    )
    if done.returncode > 1 or not done.stdout:
        raise GitFailed(
            "merge-tree", repository.folder, done.stderr.decode(errors="replace").strip()
        )
    tree, *entries = filter(None, os.fsdecode(done.stdout).split("\0"))
    if not done.returncode:
        return tree
    stages: dict[str, dict[str, TreeChange]] = {}
    for entry in entries:
        described, _, path = entry.partition("\t")
        mode, blob, stage = described.split()
        stages.setdefault(path, {})[stage] = TreeChange(path, mode, blob)
    index = repository.new_index()
    repository.output("read-tree", tree, index=index)
    repository.stage(index, _resolved(repository, stages))
    return repository.output("write-tree", index=index)


def _resolved(repository: Repository, stages: dict[str, dict[str, TreeChange]]) -> list[TreeChange]:
    """Git numbers a path's versions: 1 is the ancestor, 2 ours and 3 theirs."""
    contents = blobs(repository.store, (it.blob for one in stages.values() for it in one.values()))
    resolved, conflicts = [], {}
    for path, versions in stages.items():
        if not all(stage in versions and versions[stage].mode in _FILES for stage in "23"):
            conflicts[path] = "deleted or moved on one side"
            continue
        three = [contents[versions[stage].blob] if stage in versions else b"" for stage in "123"]
        merged = merge_file(path, *three)
        if merged.conflicts:
            conflicts[path] = ", ".join(merged.conflicts)
            continue
        blob = repository.output("hash-object", "-w", "--stdin", stdin=merged.data)
        our_mode_stayed = versions.get("1", versions["2"]).mode == versions["2"].mode
        resolved.append(TreeChange(path, versions["3" if our_mode_stayed else "2"].mode, blob))
    if conflicts:
        raise Conflicts(conflicts)
    return resolved
