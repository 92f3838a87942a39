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

OLDEST_GIT = (2, 38)
"""It brought `merge-tree --write-tree`."""
_UNFINISHED = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


class TreeChange(NamedTuple):
    """What a path becomes. A deletion has a `mode` of zeros."""

    path: str
    mode: str
    blob: str

    @property
    def deleted(self) -> bool:
        return not int(self.mode)


class Repository(Git):
    """Paths are relative to `folder`, the root of the working tree."""

    def __init__(self, store: Store) -> None:
        self.store = store
        version = re.findall(r"\d+", Git(store.root).output("version"))
        if tuple(map(int, version[:2])) < OLDEST_GIT:
            raise HalflifeError("old_git", "`memory sync` needs git 2.38 or newer. Upgrade git.")
        found = Git(store.root).run("rev-parse", "--show-toplevel", "--absolute-git-dir")
        if found.returncode:
            raise HalflifeError(
                "no_repository",
                f"Git cannot use {store.root} ({os.fsdecode(found.stderr).strip()}). "
                "If it is not a repository yet, run `git init` and add a remote.",
            )
        top, self.git_folder = (Path(os.fsdecode(line)) for line in found.stdout.splitlines())
        # Literal paths would reach the user's own hooks, and `check-ignore` refuses them.
        super().__init__(top, literal_paths=False)
        self.root = store.root.relative_to(top.resolve())
        self.owned = [(self.root / name).as_posix() for name in (FILE_NAME, store.prefix)]
        self.scratch = store.state_path("sync", os.urandom(4).hex())
        self.branch = self.try_output("symbolic-ref", "--quiet", "HEAD")

    def require_settled(self) -> None:
        for name, operation in _UNFINISHED.items():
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
        return any(path == it or path.startswith(f"{it}/") for it in self.owned)

    def resolve(self, name: str) -> str:
        return self.try_output("rev-parse", "--quiet", "--verify", name)

    def tree(self, commit: str) -> str:
        """A commit's tree. No commit has the empty tree."""
        return self.output("rev-parse", f"{commit}^{{tree}}") if commit else self.output("mktree")

    def contains(self, commit: str, ancestor: str) -> bool:
        if not commit or not ancestor or commit == ancestor:
            return not ancestor or commit == ancestor
        return self.run("merge-base", "--is-ancestor", ancestor, commit).returncode == 0

    def commit(self, tree: str, parents: Iterable[str], message: str, *, final: bool) -> str:
        """A commit on no branch yet. One that is not `final` is only a merge's input."""
        options = [word for parent in parents if parent for word in ("-p", parent)]
        sign = final and self.try_output("config", "--type=bool", "commit.gpgSign") == "true"
        options += ["-S"] if sign else []
        return self.output(
            "commit-tree", *options, tree, stdin=os.fsencode(message + "\n"), terminal=sign
        )

    def changes(self, old: str, new: str) -> list[TreeChange]:
        """How to get from one tree or commit to another."""
        old, new = (it or self.tree("") for it in (old, new))
        words = self.paths("diff-tree", "-r", "-z", "--no-renames", old, new) if old != new else []
        pairs = zip(words[::2], words[1::2], strict=True)
        return [TreeChange(path, *described.split()[1:4:2]) for described, path in pairs]

    def new_index(self, changes: Iterable[TreeChange] = (), *, copy: bool = False) -> Path:
        """An index of our own. A `copy` of the user's spares reading unchanged files."""
        self.scratch.mkdir(parents=True, exist_ok=True)
        index = self.scratch / f"index-{os.urandom(4).hex()}"
        with contextlib.suppress(FileNotFoundError):
            if copy:
                shutil.copy2(self.git_folder / "index", index)
        self.stage(index, changes)
        return index

    def stage(self, index: Path | None, changes: Iterable[TreeChange]) -> None:
        """Put entries into an index of our own or, with `None`, into the user's."""
        ordered = sorted(changes, key=lambda it: not it.deleted)
        if lines := "".join(f"{it.mode} {it.blob}\t{it.path}\0" for it in ordered):
            self.output("update-index", "-z", "--index-info", stdin=os.fsencode(lines), index=index)
