"""Listing the files under a folder, with the reason for each one that is left out."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from memory.support.git import Git
from memory.support.project import repository_of

IGNORED = "ignored by git"
LINK = "a symbolic link, which is not followed"

_GENERATED_FOLDERS = frozenset(("node_modules", "__pycache__", "site-packages", "venv"))


class WalkEntry(NamedTuple):
    """A plain file or, with the reason in `skipped`, a file or folder that was left out."""

    path: Path
    skipped: str | None = None


def walk(
    folder: Path, skip: Callable[[Path], str | None], *, obey_gitignore: bool = True
) -> Iterator[WalkEntry]:
    """Everything under `folder`, in order of name. Links are never followed.

    `skip` gives the reason to leave out a file or a whole folder, or `None` to take it.
    """
    ignored: set[Path] = set()
    pending = [folder]
    while pending:
        current = pending.pop()
        try:
            with os.scandir(current) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            yield WalkEntry(current, f"cannot be listed: {error.strerror}")
            continue
        # A submodule or a nested repository has rules of its own.
        is_repository = any(entry.name == ".git" for entry in entries)
        if obey_gitignore and (current == folder or is_repository):
            ignored |= ignored_under(current)
        subfolders = []
        for entry in entries:
            path = current / entry.name
            reason = skip(path) or _not_plain(entry) or (IGNORED if path in ignored else None)
            if reason is None and entry.is_dir():
                subfolders.append(path)
            else:
                yield WalkEntry(path, reason)
        pending += reversed(subfolders)


def is_generated(path: Path) -> bool:
    """Whether `path` is a folder that tools fill. Outside a repository, git cannot tell us."""
    return path.name in _GENERATED_FOLDERS and path.is_dir()


def is_ignored(file: Path) -> bool:
    """Whether git ignores one file. This starts git, so it is not for many files."""
    if repository_of(file.parent) is None:
        return False
    git = Git(file.parent, literal_paths=False)
    return bool(git.try_output("check-ignore", "--", f"./{file.name}"))


def _not_plain(entry: os.DirEntry[str]) -> str | None:
    if entry.is_symlink():
        return LINK
    return None if entry.is_file() or entry.is_dir() else "not a plain file"


def ignored_under(folder: Path) -> set[Path]:
    """The files and folders that git ignores, or none if it ignores all of `folder`.

    Whoever names an ignored folder, such as `build`, wants it read.
    """
    if repository_of(folder.resolve()) is None:
        return set()
    command = ("ls-files", "-z", "--directory")
    listing = Git(folder).try_output(*command, "--others", "--ignored", "--exclude-standard")
    names = [name for name in listing.split("\0") if name]
    return set() if "./" in names else {folder / name for name in names}
