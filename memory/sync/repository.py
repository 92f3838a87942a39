"""The git repository around a store, as `sync` needs it."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from memory.errors import HalflifeError
from memory.git import Git
from memory.notes.store import Store
from memory.settings import FILE_NAME

_MIN_GIT_VERSION = (2, 38)
"""This is the first version that has `merge-tree --write-tree`."""
_OPERATION_MARKERS = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}
"""The entries in `.git` that show an operation to be in progress, and its name."""


class TreeChange(NamedTuple):
    """The new mode and blob of a path. A deletion has a `mode` of zeros."""

    path: str
    mode: str
    blob: str

    @property
    def deleted(self) -> bool:
        return int(self.mode) == 0


class Repository(Git):
    """A store's repository. Paths are relative to `folder`, the root of the working tree."""

    def __init__(self, store: Store) -> None:
        self.store = store
        version = re.findall(r"\d+", Git(store.root).output("version"))
        if tuple(map(int, version[:2])) < _MIN_GIT_VERSION:
            raise HalflifeError("old_git", "`memory sync` needs git 2.38 or newer. Upgrade git.")
        result = Git(store.root).run("rev-parse", "--show-toplevel", "--absolute-git-dir")
        if result.returncode:
            raise HalflifeError(
                "no_repository",
                f"Git cannot use {store.root} ({os.fsdecode(result.stderr).strip()}). "
                "If it is not a repository yet, run `git init` and add a remote.",
            )
        top, self.git_folder = (Path(os.fsdecode(line)) for line in result.stdout.splitlines())
        # The user's own hooks would inherit literal pathspecs, and `check-ignore` refuses them.
        super().__init__(top, literal_paths=False)
        self.store_root = store.root.relative_to(top.resolve())
        self.knowledge_path = (self.store_root / store.prefix).as_posix()
        self.owned_paths = [(self.store_root / FILE_NAME).as_posix(), self.knowledge_path]
        self.scratch = store.state_path("sync", os.urandom(4).hex())
        self.branch = self.try_output("symbolic-ref", "--quiet", "HEAD")

    def require_ready(self) -> None:
        """Refuse to sync during a merge or the like, on a detached HEAD, or with a conflict."""
        for name, operation in _OPERATION_MARKERS.items():
            if (self.git_folder / name).exists():
                message = f"A {operation} is under way. Finish or abort it, then sync again."
                raise HalflifeError("unfinished", message)
        if not self.branch:
            message = "HEAD is not on a branch. Switch to one, then sync again."
            raise HalflifeError("detached", message)
        if unmerged := self.paths("diff-files", "--name-only", "--diff-filter=U", "-z"):
            message = f"{unmerged[0]} has an unresolved conflict. Resolve it, then sync again."
            raise HalflifeError("unfinished", message)

    def owns(self, path: str) -> bool:
        """Whether a path is the store's settings file or lies in its folder of notes."""
        return any(path == owned or path.startswith(f"{owned}/") for owned in self.owned_paths)

    def resolve(self, name: str) -> str:
        """The object id that a name stands for. It is empty if there is none."""
        return self.try_output("rev-parse", "--quiet", "--verify", name)

    def tree(self, commit: str) -> str:
        """A commit's tree, or the empty tree if `commit` is empty."""
        return self.output("rev-parse", f"{commit}^{{tree}}") if commit else self.output("mktree")

    def contains(self, commit: str, ancestor: str) -> bool:
        """Whether `ancestor` is in the history of `commit`. An empty `ancestor` always is."""
        if not ancestor or commit == ancestor:
            return True
        if not commit:
            return False
        return self.run("merge-base", "--is-ancestor", ancestor, commit).returncode == 0

    def commit(self, tree: str, parents: Iterable[str], message: str, *, final: bool) -> str:
        """Create a commit without moving any branch, and return its id.

        A commit that is not `final` is only the input of a merge, so it is never signed.
        """
        options = []
        for parent in parents:
            if parent:
                options += ["-p", parent]
        sign = final and self.try_output("config", "--type=bool", "commit.gpgSign") == "true"
        if sign:
            options.append("-S")
        return self.output(
            "commit-tree", *options, tree, stdin=os.fsencode(message + "\n"), terminal=sign
        )

    def changes(self, old: str, new: str) -> list[TreeChange]:
        """The changes that turn one tree or commit into another."""
        old = old or self.tree("")
        new = new or self.tree("")
        if old == new:
            return []
        fields = self.paths("diff-tree", "-r", "-z", "--no-renames", old, new)
        changes = []
        # Each path follows a header of the form `:old_mode new_mode old_blob new_blob status`.
        for header, path in zip(fields[::2], fields[1::2], strict=True):
            _, mode, _, blob, _ = header.split()
            changes.append(TreeChange(path, mode, blob))
        return changes

    def new_index(self, changes: Iterable[TreeChange] = (), *, copy: bool = False) -> Path:
        """Create a temporary index with `changes` staged in it, and return its path.

        With `copy`, it starts as a copy of the user's index, so git need not read unchanged files.
        """
        self.scratch.mkdir(parents=True, exist_ok=True)
        index = self.scratch / f"index-{os.urandom(4).hex()}"
        if copy:
            with contextlib.suppress(FileNotFoundError):
                shutil.copy2(self.git_folder / "index", index)
        self.stage(index, changes)
        return index

    def stage(self, index: Path | None, changes: Iterable[TreeChange]) -> None:
        """Stage changes in a temporary index or, with `None`, in the user's."""
        deletions_first = sorted(changes, key=lambda change: not change.deleted)
        entries = [f"{change.mode} {change.blob}\t{change.path}\0" for change in deletions_first]
        if entries:
            stdin = os.fsencode("".join(entries))
            self.output("update-index", "-z", "--index-info", stdin=stdin, index=index)
