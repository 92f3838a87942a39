"""Finding the change that took a path or a name out of the repository.

What is looked for is given as a "key": `path:` or `name:`, and then the text.
"""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from memory.arrival.checkout import BEFORE_DEFINED_NAME, name_parts
from memory.findings.presence import is_code, words_in
from memory.support.git import Git
from memory.support.patches import DIFF_OPTIONS, FileChange, split_patch

MAX_COMMITS = 5000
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
    return [f"path:{text}"] if kind == "path" else [f"name:{name}" for name in name_parts(text)]


def texts_of(keys: Iterable[str], kind: str) -> set[str]:
    return {key.removeprefix(f"{kind}:") for key in keys if key.startswith(f"{kind}:")}


class Wanted:
    """Finds the changes that remove some keys."""

    def __init__(self, keys: Collection[str], notes_folder: str) -> None:
        self._tails = texts_of(keys, "path")
        self._names = texts_of(keys, "name")
        self._words = {name.encode() for name in self._names}
        self._notes_folder = notes_folder

    def removed_by_patch(self, patch: str) -> dict[str, Removal]:
        """As `removed_by`, but only the files that have one of the names are parsed."""
        changes = []
        for part in split_patch(patch):
            old_path, path = part.paths
            has_code = bool(old_path) and is_code(old_path, self._notes_folder)
            if has_code and words_in(os.fsencode(part.text), self._words):
                changes.append(part.change())
            else:
                changes.append(FileChange(old_path, path, [], []))
        return self.removed_by(changes)

    def removed_by(self, changes: Iterable[FileChange]) -> dict[str, Removal]:
        """The paths that the changes take away, and the names whose definition they remove."""
        removals: dict[str, Removal] = {}
        definitions: list[tuple[int, str, str]] = []
        for change in changes:
            if change.old_path and change.old_path != change.path:
                for tail, removal in self._paths_in(change):
                    if removal.moved_to or f"path:{tail}" not in removals:
                        removals[f"path:{tail}"] = removal
            if is_code(change.old_path, self._notes_folder):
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
        self._git = Git(folder)
        self._notes_folder = notes_folder

    def uncommitted(self, keys: Collection[str]) -> dict[str, Removal]:
        patch = self._output("diff", *DIFF_OPTIONS, "HEAD", "--")
        return Wanted(keys, self._notes_folder).removed_by_patch(patch)

    def commits(self, *selection: str) -> list[Commit]:
        """The selected commits, newest first, and `MAX_COMMITS` of them at most."""
        options = ("--first-parent", f"--max-count={MAX_COMMITS}", _COMMIT_FORMAT)
        return _commits_in(self._output("log", *options, *selection, "--"))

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
                for key, removal in wanted.removed_by_patch(patch).items():
                    dated = removal._replace(commit=commit.id, authored_at=commit.authored_at)
                    removals.setdefault(key, dated)
        return removals

    def next_move(self, commit: str, path: str) -> Removal | None:
        """What became of a file or a folder that went some time after `commit`."""
        selection = ("--first-parent", "--max-count=1", _COMMIT_FORMAT, f"{commit}..HEAD")
        key = f"path:{path}"
        last_change = _commits_in(self._output("log", *selection, "--", path))
        return self.last_removals(last_change, {key: 0}).get(key)

    def _patches(self, commits: list[Commit]) -> list[str]:
        options = ("--no-walk=unsorted", "--first-parent", "--format=%x00", *DIFF_OPTIONS)
        output = self._output("log", *options, *(commit.id for commit in commits), "--")
        return f"\n{output}\n".split("\n\0")[1:]

    def file_at(self, commit: str, path: str) -> str:
        return self._git.try_output("cat-file", "blob", f"{commit}:{path}")

    def _output(self, *arguments: str) -> str:
        # In a partial clone git would fetch the old files, and only `sync` may use the network.
        return self._git.output("-c", "protocol.allow=never", *arguments)


def _commits_in(log: str) -> list[Commit]:
    rows = map(str.split, log.splitlines())
    return [Commit(name, int(authored), int(committed)) for name, authored, committed in rows]
