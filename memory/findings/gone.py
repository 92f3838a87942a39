"""The paths and names that have left the repository, and how each of them went.

What is looked for is given as a key: `path:`, `name:` or `scope:`, and then the text. That of a
scope is the store's folder in the checkout and a rule's `applies_to`, each on a line.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from memory.arrival.checkout import BEFORE_DEFINED_NAME, PROSE_SUFFIXES, Checkout, name_parts
from memory.support.git import Git, GitFailed
from memory.support.globs import matching_glob
from memory.support.patches import FileChange, contents, split_patch

GIT_SECONDS = 600
_MAX_MOVES = 5
_FEW_NAMES = 24
"""Up to this many names, looking for each is faster than splitting a text into words."""
_SEPARATORS_TO_SPACES = bytes(
    byte if byte > 127 or chr(byte).isalnum() or chr(byte) == "_" else ord(" ")
    for byte in range(256)
)
_MAX_COMMITS = 5000
_COMMITS_PER_CALL = 20
_MAX_LINE_LENGTH = 300
_COMMIT_FORMAT = "--format=%H %at %ct"
_DEFINITIONS = (
    rf"(?:{BEFORE_DEFINED_NAME})(\w+)",
    r"\b(?:let|val|namespace|record|macro_rules!|define)\s+(\w+)",
    r"(?i)\b(?:table|view|index|column) (?:if not exists )?(?:\w+\.)?\W?(\w+)",
    # A function in C or C++, and a method that has no keyword.
    r"^\w[\w\s*&:<>,]*[\s*&:](\w+)\([^;]*$",
    r"^\s*(\w+)(?:<.*>)?\(.*(?:\)|\):.*) \{$",
    # A field, a key or a variable, but not a keyword argument on a line of its own.
    r"^\s*(?:(?:readonly|export|pub|private|public|static) )*(?!\w+=.*,$)"
    r"(?:self\.|this\.)?(\w+)\??\s*:?[:=](?!:)",
    r"^\s+(\w+) +[\w*\[\].]+(?: +`.*`)?(?: *//.*)?$",  # A field in Go.
    r"""["'](\w+)["']""",  # A key, an option or the name of a variable, given as a string.
    r"(?:(?<![\w.])|(?<=env\.))([A-Z][A-Z0-9]*_[A-Z0-9_]+)\b",  # An environment variable.
)
"""Patterns for a line that defines a name, the surest first. A library's name is only used."""


class Removal(NamedTuple):
    """How a key went. `path` is the file that went or lost the name. `commit` may be empty."""

    path: str
    moved_to: str = ""
    commit: str = ""
    authored_at: int = 0
    """A rebase keeps this time, unlike the time of the commit itself."""


class Commit(NamedTuple):
    id: str
    authored_at: int
    committed_at: int


def keys_of(kind: str, text: str) -> list[str]:
    """The keys of an anchor. It is gone if one of them is."""
    return [f"name:{name}" for name in name_parts(text)] if kind == "symbol" else [f"{kind}:{text}"]


def _is_in_scope(scope: str, path: str) -> bool:
    folder, *globs = scope.split("\n")
    return bool(matching_glob(globs, path.removeprefix(f"{folder}/")))


def _texts_of(keys: Iterable[str], kind: str) -> set[str]:
    return {key.removeprefix(f"{kind}:") for key in keys if key.startswith(f"{kind}:")}


class Wanted:
    """Finds the changes that remove some keys."""

    def __init__(self, keys: Collection[str], notes_folder: str) -> None:
        self._tails = _texts_of(keys, "path")
        self._names = _texts_of(keys, "name")
        self._scopes = _texts_of(keys, "scope")
        self._words = {name.encode() for name in self._names}
        self._notes_folder = notes_folder

    def removed_by(self, changes: Iterable[FileChange]) -> dict[str, Removal]:
        """The paths that the changes take away, and the names whose definition they remove."""
        removals: dict[str, Removal] = {}
        definitions: list[tuple[int, str, str]] = []
        for change in changes:
            if change.old_path and change.old_path != change.path:
                for tail, removal in self._paths_in(change):
                    if removal.moved_to or f"path:{tail}" not in removals:
                        removals[f"path:{tail}"] = removal
                for scope in self._scopes:
                    if _is_in_scope(scope, change.old_path):
                        removals.setdefault(f"scope:{scope}", Removal(change.old_path, change.path))
            has_code = change.old_path and is_code(change.old_path, self._notes_folder)
            if has_code and words_in(os.fsencode(change.text), self._words):
                defined = self._names_defined_in(change.removed)
                definitions += [(rank, name, change.old_path) for rank, name in defined]
        for _, name, path in sorted(definitions):
            removals.setdefault(f"name:{name}", Removal(path))
        return removals

    def _paths_in(self, change: FileChange) -> Iterator[tuple[str, Removal]]:
        """The tails that name the file or one of its folders."""
        parts = change.old_path.split("/")
        for end in range(1, len(parts) + 1):
            path = "/".join(parts[:end])
            inside = change.old_path.removeprefix(path)
            moved_to = change.path.removesuffix(inside) if change.path.endswith(inside) else ""
            for tail in self._tails.intersection(
                "/".join(parts[start:end]) for start in range(end)
            ):
                yield tail, Removal(path, moved_to)

    def _names_defined_in(self, lines: list[str]) -> Iterator[tuple[int, str]]:
        """Each wanted name that a line defines, with the rank of the pattern that matched."""
        for line in lines:
            start = line[:_MAX_LINE_LENGTH]
            if not self._names.isdisjoint(re.findall(r"\w+", start)):
                for rank, pattern in enumerate(_DEFINITIONS):
                    names = self._names.intersection(re.findall(pattern, start))
                    yield from ((rank, name) for name in names)


class History:
    """The commits of the branch that is checked out. A merge counts as one change."""

    def __init__(self, folder: Path, notes_folder: str) -> None:
        self.git = Git(folder)
        self._notes_folder = notes_folder

    def uncommitted(self, keys: Collection[str]) -> dict[str, Removal]:
        patch = self.git.patch("diff", "--unified=0", "HEAD", "--")
        return Wanted(keys, self._notes_folder).removed_by(split_patch(patch))

    def commits(self, *selection: str) -> list[Commit]:
        """The selected commits, newest first, and `_MAX_COMMITS` of them at most."""
        options = ("--first-parent", f"--max-count={_MAX_COMMITS}", _COMMIT_FORMAT)
        return _commits_in(self.git.output("log", *options, *selection, "--"))

    def last_removals(self, commits: list[Commit], since: Mapping[str, int]) -> dict[str, Removal]:
        """For each key, its newest removal among `commits`, looking back to the time in `since`."""
        removals: dict[str, Removal] = {}
        for start in range(0, len(commits), _COMMITS_PER_CALL):
            batch = commits[start : start + _COMMITS_PER_CALL]
            newest = max(commit.committed_at for commit in batch)
            keys = [key for key in since if key not in removals and since[key] <= newest]
            if not keys:
                break
            wanted = Wanted(keys, self._notes_folder)
            for commit, patch in zip(batch, self._patches(batch), strict=True):
                for key, removal in wanted.removed_by(split_patch(patch)).items():
                    dated = removal._replace(commit=commit.id, authored_at=commit.authored_at)
                    removals.setdefault(key, dated)
        return removals

    def next_move(self, commit: str, path: str) -> Removal | None:
        """What became of a file or a folder that went some time after `commit`."""
        selection = ("--first-parent", "--max-count=1", _COMMIT_FORMAT, f"{commit}..HEAD")
        key = f"path:{path}"
        last_change = _commits_in(self.git.output("log", *selection, "--", path))
        return self.last_removals(last_change, {key: 0}).get(key)

    def _patches(self, commits: list[Commit]) -> list[str]:
        options = ("--no-walk=unsorted", "--first-parent", "--format=%x00", "--unified=0")
        output = self.git.patch("log", *options, *(commit.id for commit in commits), "--")
        return f"\n{output}\n".split("\n\0")[1:]

    def file_at(self, commit: str, path: str) -> str:
        return self.git.try_output("cat-file", "-p", f"{commit}:{path}")


def _commits_in(log: str) -> list[Commit]:
    rows = map(str.split, log.splitlines())
    return [Commit(name, int(authored), int(committed)) for name, authored, committed in rows]


class Gone:
    """Finds what one checkout has lost.

    Reading the history takes seconds, so `cache`, a JSON object, keeps what was found in it.
    """

    def __init__(self, folder: Path, notes_folder: str, cache: dict[str, Any]) -> None:
        self.history = History(folder, notes_folder)
        self._checkout = Checkout(folder, git_seconds=GIT_SECONDS)
        self._notes_folder = notes_folder
        self._cache = cache

    @property
    def blind_before(self) -> int:
        """The time before which the history was not searched, or 0 if all that matters was."""
        return int(self._cache.get("blind before", 0))

    def find(self, head: str, is_shallow: bool, since: Mapping[str, int]) -> dict[str, Removal]:
        """How each key went, if it is missing now. `since` says how far back each one matters."""
        missing_keys = missing_after(self._checkout, self._notes_folder, since, [])
        missing = {key: since[key] for key in sorted(missing_keys)}
        starts = self.history.commits("--max-parents=0") if is_shallow else []
        history_start = starts[0].committed_at if starts else 0
        if history_start != self._cache.get("history start"):
            self._cache |= {"history start": history_start, "blind before": history_start}
            self._cache |= {"head": "", "searched": {}, "committed": {}}
        self._follow(head, missing)
        removals = self._committed(missing) | self.history.uncommitted(missing)
        return {key: self._with_last_move(removal) for key, removal in removals.items()}

    def _follow(self, head: str, missing: Mapping[str, int]) -> None:
        """Update the cache from the last run's commit to `head`, also across a rebase."""
        old_head, committed = self._cache["head"], self._cache["committed"]
        searched = {key: time for key, time in self._cache["searched"].items() if key in missing}
        if searched and old_head != head:
            try:
                dropped = {commit.id for commit in self.history.commits(f"{head}..{old_head}")}
                new_commits = self.history.commits(f"{old_head}..{head}")
            except GitFailed:  # Git has thrown the old commit away.
                searched = {}
            else:
                for key in searched.keys() & committed.keys():
                    if Removal(*committed[key]).commit in dropped:
                        del searched[key]
                committed |= self.history.last_removals(new_commits, searched)
        committed = {key: committed[key] for key in searched if key in committed}
        self._cache |= {"head": head, "searched": searched, "committed": committed}

    def _committed(self, missing: Mapping[str, int]) -> dict[str, Removal]:
        """The removals in commits. The history is read only for the keys that are new."""
        searched, committed = self._cache["searched"], self._cache["committed"]
        new = {key: time for key, time in missing.items() if time < searched.get(key, time + 1)}
        if new:
            commits = self.history.commits(f"--max-age={min(new.values())}")
            if len(commits) == _MAX_COMMITS:
                self._cache["blind before"] = commits[-1].committed_at
            committed |= self.history.last_removals(commits, new)
            searched |= new
        return {key: Removal(*fields) for key, fields in committed.items()}

    def _with_last_move(self, removal: Removal) -> Removal:
        """The removal with the place where the file is now, which may be several moves away."""
        moved_to = removal.moved_to
        for _ in range(_MAX_MOVES):
            if not moved_to or _exists(self.history.git, moved_to):
                return removal._replace(moved_to=moved_to)
            later = self.history.next_move(removal.commit or "HEAD", moved_to)
            moved_to = later.moved_to if later else ""
        return removal._replace(moved_to="")


def missing_after(
    checkout: Checkout, notes_folder: str, keys: Collection[str], changes: list[FileChange]
) -> set[str]:
    """The keys that are missing once the changes are made. They may or may not be made already."""
    new_paths = {change.path for change in changes if change.path}
    old_paths = {change.old_path for change in changes} - new_paths
    git = Git(checkout.folder)
    tails = _missing_paths(checkout, git, _texts_of(keys, "path"), new_paths, old_paths)
    names = _texts_of(keys, "name")
    for change in changes:
        if names and change.path and is_code(change.path, notes_folder):
            words = words_in(
                _text_after(checkout.folder, change), {name.encode() for name in names}
            )
            names -= {word.decode() for word in words}
    changed = old_paths | new_paths
    unchanged_code = (
        path for path in checkout.paths if path not in changed and is_code(path, notes_folder)
    )
    names = _missing_names(checkout.folder, unchanged_code, names)
    if names and git.sparse_paths:
        names = _missing_outside_cone(git, names, git.sparse_paths - changed, notes_folder)
    missing = {f"path:{tail}" for tail in tails} | {f"name:{name}" for name in names}
    for scope in _texts_of(keys, "scope"):
        paths = (path for path in (*new_paths, *checkout.paths) if _is_in_scope(scope, path))
        if not any(
            path in new_paths or (path not in old_paths and _exists(git, path)) for path in paths
        ):
            missing.add(f"scope:{scope}")
    return missing


def _exists(git: Git, path: str) -> bool:
    """Whether a file or a folder is on disk, or is only left out by a sparse checkout."""
    return os.path.lexists(f"{git.folder}/{path}") or any(
        f"{left_out}/".startswith(f"{path}/") for left_out in git.sparse_paths
    )


def _missing_outside_cone(
    git: Git, names: set[str], paths: set[str], notes_folder: str
) -> set[str]:
    """Those of `names` that git finds in none of the files. A partial clone cannot tell."""
    result = git.run("grep", "--cached", "-zowIF", "-f", "-", stdin="\n".join(names).encode())
    found = re.findall(r"([^\0]+)\0(.*)\n", os.fsdecode(result.stdout))
    kept = {name for path, name in found if path in paths and is_code(path, notes_folder)}
    return set() if result.stderr else names - kept


def _text_after(folder: Path, change: FileChange) -> bytes:
    """A file's lines, without those that the change removes and with those that it adds."""
    on_disk = contents(folder, change.path) or contents(folder, change.old_path)
    lines = Counter(line.rstrip() for line in on_disk.split(b"\n"))
    lines -= Counter(map(os.fsencode, change.removed))
    return b"\n".join([*lines, *map(os.fsencode, change.added)])


def _missing_paths(
    checkout: Checkout,
    git: Git,
    tails: Iterable[str],
    added: Collection[str],
    deleted: Collection[str],
) -> set[str]:
    """Those of `tails` that end no file's or folder's path, once files are added and deleted."""
    paths_by_name: dict[str, list[str]] = defaultdict(list)
    seen = {""}
    for path in (*checkout.paths, *added):
        while path not in seen and path not in deleted:
            seen.add(path)
            folder, _, name = path.rpartition("/")
            paths_by_name[name].append(path)
            path = folder

    def is_there(tail: str) -> bool:
        namesakes = paths_by_name.get(tail.rpartition("/")[2], ())
        candidates = [path for path in namesakes if f"/{path}".endswith(f"/{tail}")]
        if any(path in added or _exists(git, path) for path in candidates):
            return True
        # Git does not list a file that it ignores. A folder with only such files counts as gone.
        return tail not in deleted and os.path.isfile(f"{checkout.folder}/{tail}")

    return {tail for tail in tails if not is_there(tail)}


def is_code(path: str, notes_folder: str) -> bool:
    return not path.lower().endswith(PROSE_SUFFIXES) and not path.startswith(notes_folder)


def _missing_names(folder: Path, paths: Iterable[str], names: Iterable[str]) -> set[str]:
    """Those of `names` that stand in none of the files."""
    missing = {name.encode() for name in names}
    for path in paths:
        if not missing:
            break
        missing -= words_in(contents(folder, path), missing)
    return {name.decode() for name in missing}


def is_binary(data: bytes) -> bool:
    """Whether git would take these bytes for a binary file."""
    return b"\0" in data[:8000]


def words_in(data: bytes, wanted: set[bytes]) -> set[bytes]:
    """Those of the `wanted` words that stand in a text. `git grep` would read it once for each."""
    if is_binary(data) or (len(wanted) <= _FEW_NAMES and not any(word in data for word in wanted)):
        return set()
    return wanted.intersection(data.translate(_SEPARATORS_TO_SPACES).split())
