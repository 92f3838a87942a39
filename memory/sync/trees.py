"""Making a git tree of the store's files as they are."""

import os
from pathlib import Path
from typing import NamedTuple

from memory.errors import HalflifeError
from memory.support.files import TEMPORARY_SUFFIX
from memory.support.git import GitFailed
from memory.sync.repository import Repository, new_entries
from memory.sync.unshared import Flags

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


def snapshot(repository: Repository, head: str, flags: Flags) -> Snapshot:
    """The tree of `head`, but with the store's files as they are on disk, unless flagged."""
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
    files = [path for path in changed if not path.endswith("/") and path not in flags]
    if files:
        update = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
        stdin = os.fsencode("".join(f"{path}\0" for path in files))
        repository.output(*update, stdin=stdin, index=index)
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
    tree = repository.output("write-tree", index=index)
    staged = repository.changes(snapshot.tree, tree)
    if corrected := [change for change in staged if repository.owns(change.path)]:
        return repository.tree_with(snapshot.tree, new_entries(corrected))
    return snapshot.tree
