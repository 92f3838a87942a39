"""The git repository around a store: its trees, its index and its lock files."""

import contextlib
import os
import re
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from memory.errors import HalflifeError
from memory.notes import identity, ids
from memory.notes.git_history import blobs
from memory.notes.store import Store
from memory.settings import FILE_NAME, MAX_BYTES, load_settings, parse_settings
from memory.support.files import require_inside
from memory.support.git import MIN_VERSION_FOR_SYNC, Git, GitFailed

_MAX_VERSIONS = 50
_MARKER_FILE = "sync.busy"
_LOCK_SECONDS = 3.0
"""A local git command takes its lock within this time, and holds it for no longer than this."""
_OVERLOOKING_TAGS = {"--skip-worktree": ("S", "s"), "--assume-unchanged": ("h", "s")}
"""The tags that `git ls-files -v` gives a file under each option."""


class Entry(NamedTuple):
    """What a tree holds under one path."""

    mode: str
    blob: str

    @property
    def is_file(self) -> bool:
        """Whether it is a regular file, and not a link or a submodule."""
        return self.mode in ("100644", "100755")


ABSENT = Entry("0", "")


class TreeChange(NamedTuple):
    path: str
    old: Entry
    new: Entry

    @property
    def added(self) -> bool:
        return self.old == ABSENT

    @property
    def deleted(self) -> bool:
        return self.new == ABSENT


def new_entries(changes: Iterable[TreeChange]) -> dict[str, Entry]:
    return {change.path: change.new for change in changes}


class Repository(Git):
    """A store's repository. Paths are relative to `folder`, the root of the working tree."""

    may_fetch = True

    def __init__(self, store: Store) -> None:
        self.store = store
        if Git(store.root).version() < MIN_VERSION_FOR_SYNC:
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
        self.settings_path = (self.store_root / FILE_NAME).as_posix()
        self.owned_paths = [self.settings_path, self.knowledge_path]
        self.scratch = store.state_path("sync", os.urandom(4).hex())
        listing = self.paths("ls-files", "-z", "-v")
        self.overlooked = {line[2:]: line[0] for line in listing if line[0] not in "HM"}
        """The files under `skip-worktree` or `assume-unchanged`, each with git's tag for that."""

    def owns(self, path: str) -> bool:
        """Whether a path is the store's settings file or lies in its folder of notes."""
        return any(path == owned or path.startswith(f"{owned}/") for owned in self.owned_paths)

    def resolve(self, name: str) -> str:
        """The object id that a name stands for. It is empty if there is none."""
        return self.try_output("rev-parse", "--quiet", "--verify", name)

    def tree(self, commit: str) -> str:
        """A commit's tree, or the empty tree if `commit` is empty."""
        return self.output("rev-parse", f"{commit}^{{tree}}") if commit else self._empty_tree

    @cached_property
    def _empty_tree(self) -> str:
        return self.output("mktree")

    def tree_with(self, start: str, entries: Mapping[str, Entry]) -> str:
        """The tree of the tree or commit `start`, with these entries changed."""
        index = self.new_index()
        self.output("read-tree", start or self.tree(""), index=index)
        self.stage(index, entries)
        return self.output("write-tree", index=index)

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
        options = [word for parent in parents if parent for word in ("-p", parent)]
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
            old_mode, new_mode, old_blob, new_blob, _ = header.removeprefix(":").split()
            old_entry = Entry(old_mode, old_blob) if int(old_mode) else ABSENT
            new_entry = Entry(new_mode, new_blob) if int(new_mode) else ABSENT
            changes.append(TreeChange(path, old_entry, new_entry))
        return changes

    def contents(self, changes: Iterable[TreeChange]) -> dict[str, bytes]:
        """The bytes of the files before and after these changes, by blob."""
        entries = [entry for change in changes for entry in (change.old, change.new)]
        names = {entry.blob for entry in entries if entry.is_file}
        contents = blobs(self.store, names, self)
        if missing := names - contents.keys():
            raise GitFailed("cat-file", self.folder, f"the object {min(missing)} cannot be read.")
        return contents

    def moves(self, changes: list[TreeChange]) -> dict[str, str]:
        """The new path of each deleted file that is proved to be one of the added ones."""
        gone = [change for change in changes if change.deleted and change.old.is_file]
        added = [change for change in changes if change.added and change.new.is_file]
        if not gone or not added:
            return {}
        contents = self.contents(gone + added)
        return identity.moves(
            self.knowledge_path,
            {change.path: contents[change.old.blob] for change in gone},
            {change.path: contents[change.new.blob] for change in added},
        )

    def new_index(self, entries: Mapping[str, Entry] | None = None, *, copy: bool = False) -> Path:
        """Create a temporary index with `entries` staged in it, and return its path.

        With `copy`, it starts as a copy of the user's index, so git need not read unchanged files.
        """
        self.scratch.mkdir(parents=True, exist_ok=True)
        index = self.scratch / f"index-{os.urandom(4).hex()}"
        if copy:
            with contextlib.suppress(FileNotFoundError):
                shutil.copy2(self.git_folder / "index", index)
        self.stage(index, entries or {})
        return index

    def stage(self, index: Path | None, entries: Mapping[str, Entry]) -> None:
        """Stage entries in a temporary index or, with `None`, in the user's."""
        # Git wants a well-formed object id even for a removal, and any will do.
        lines = [f"0 {self.tree('')}\t{path}" for path in entries if entries[path] == ABSENT]
        for path, entry in entries.items():
            if entry != ABSENT:
                lines.append(f"{entry.mode} {entry.blob}\t{path}")
        self.update_index(index, ["--index-info"], lines)

    def stage_for_user(self, changes: list[TreeChange]) -> None:
        """Stage changes in the user's index. Files that git was told to overlook stay so."""
        self.stage(None, new_entries(changes))
        staged = [change.path for change in changes if not change.deleted]
        for option, tags in _OVERLOOKING_TAGS.items():
            paths = [path for path in staged if self.overlooked.get(path) in tags]
            self.update_index(None, [option, "--stdin"], paths)

    def update_index(self, index: Path | None, options: list[str], lines: list[str]) -> None:
        """Run `git update-index` with `lines` as its input, if there are any."""
        if lines:
            stdin = os.fsencode("".join(f"{line}\0" for line in lines))
            # Under `core.ignoreStat`, git would never compare a temporary index with the files.
            settings = ("-c", "core.ignoreStat=false") if index else ()
            self.output(*settings, "update-index", "-z", *options, stdin=stdin, index=index)


def with_parents(path: str) -> list[str]:
    """The path and its parents, nearest first: `a/b` gives `a/b`, `a` and `.`."""
    return [path, *map(str, PurePosixPath(path).parents)]


def is_merged_by_key(path: str) -> bool:
    return path.lower().endswith(".md") or PurePosixPath(path).name == ids.SKILL_KEYS_FILE


def open_store(root: Path, warn: Callable[[str], None]) -> Store:
    """The store despite a mistake in its settings. It warns of the mistake.

    A wrong value gives way to its default, and a broken file to its last good version in git.
    """
    try:
        store = Store(root, load_settings(root, forgiving=True))
    except HalflifeError as error:
        if error.code == "newer_format":
            raise
        store = _open_as_it_was(root, error)
    if store.settings.mistake:
        warn(store.settings.mistake)
    return store


def _open_as_it_was(root: Path, mistake: HalflifeError) -> Store:
    with open(require_inside(root, root / FILE_NAME), "rb") as file:
        written = file.read(MAX_BYTES)
    # A file of a newer format may fail to load for that very reason.
    if format_line := re.search(rb"(?im)^[ \t]*format[ \t]*=[ \t]*\d+", written):
        _try_open(root, format_line[0])
    git = Git(root)
    commits = git.try_output("rev-list", f"-{_MAX_VERSIONS}", "HEAD", "--", FILE_NAME).split()
    for commit in commits:
        version = git.run("cat-file", "blob", f"{commit}:./{FILE_NAME}")
        if version.returncode == 0 and (store := _try_open(root, version.stdout)):
            said = f"{mistake} Meanwhile, the settings of commit {commit[:8]} are used."
            return Store(root, replace(store.settings, mistake=said))
    # The defaults would name the wrong files if the settings put the notes elsewhere.
    if commits and not re.search(rb"(?i)paths|knowledge", written.replace(b"\0", b"")):
        said = f"{mistake} Meanwhile, the default settings are used."
        return Store(root, replace(parse_settings(root, b""), mistake=said))
    raise mistake


def left_in_former_folders(root: Path) -> Iterator[str]:
    """The notes in an earlier knowledge folder that are not in the present one."""
    git = Git(root)
    moves = git.try_output(
        "log", "--format=%H", "--no-show-signature", "-Gknowledge", "--", FILE_NAME
    )
    versions = (git.try_bytes("cat-file", "blob", f"{one}^:./{FILE_NAME}") for one in moves.split())
    with contextlib.suppress(HalflifeError, OSError):
        present = Store(root)
        former = {old.prefix: old for one in versions if one and (old := _try_open(root, one))}
        former.pop(present.prefix, None)
        if not former:
            return
        names = {present.id_of(path) for path in present.scan().stamps}
        for old in former.values():
            paths = (path for path in old.scan().stamps if not present.id_of(path))
            yield from sorted(path for path in paths if old.id_of(path) not in names)


def _try_open(root: Path, settings: bytes) -> Store | None:
    """The store with these settings, or `None` if they have a mistake. A newer format raises."""
    try:
        return Store(root, parse_settings(root, settings))
    except HalflifeError as error:
        if error.code == "newer_format":
            raise
        return None


@contextlib.contextmanager
def recording_locks(repository: Repository, *names: str) -> Iterator[None]:
    """Write to a marker file what git is about to lock, for `clear_stale_locks` to read.

    The marker stays behind only if this process or git is killed.
    """
    marker = repository.store.state_path(_MARKER_FILE)
    marker.write_bytes(os.fsencode(" ".join(names)))
    try:
        yield
    finally:
        if not repository.was_killed:
            marker.unlink(missing_ok=True)


def clear_stale_locks(repository: Repository, tracking_ref: str) -> None:
    """Remove the lock files that a killed sync left behind. Git never does, and stops at them.

    A lock is removed only if the marker names it and it was created just after the marker.
    """
    marker = repository.store.state_path(_MARKER_FILE)
    if not marker.exists():
        return
    marked_at = marker.stat().st_mtime
    names = os.fsdecode(marker.read_bytes()).split()
    for name in {"index", "HEAD", repository.branch, tracking_ref}.intersection(names):
        lock = repository.folder / (repository.output("rev-parse", "--git-path", name) + ".lock")
        with contextlib.suppress(FileNotFoundError):
            locked_at = lock.stat().st_mtime
            # A fetch or a push locks its ref only once the network has answered, however late.
            soon_enough = locked_at <= marked_at + _LOCK_SECONDS or name == tracking_ref
            if marked_at <= locked_at and soon_enough:
                _remove_if_abandoned(lock, locked_at)
    marker.unlink()


def _remove_if_abandoned(lock: Path, locked_at: float) -> None:
    """Wait until a running git would have released the lock, and remove it if it is unchanged."""
    age = max(0, time.time() - locked_at)
    deadline = time.monotonic() + _LOCK_SECONDS - age
    while lock.stat().st_mtime == locked_at and time.monotonic() < deadline:
        time.sleep(0.05)
    if lock.stat().st_mtime == locked_at:
        lock.unlink()
