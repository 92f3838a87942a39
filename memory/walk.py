"""Listing a folder that belongs to someone else, without leaving it."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

_GENERATED = frozenset(("node_modules", "__pycache__", "site-packages", "venv"))
_HARNESS_FOLDERS = frozenset((".agents", ".claude", ".codex", ".cursor", ".gemini", ".github"))


class Entry(NamedTuple):
    """A plain file or, with `passed_over` giving the reason, something that was not opened."""

    path: Path
    passed_over: str | None = None


def walk(folder: Path, own: Collection[Path] = ()) -> Iterator[Entry]:
    """Everything under `folder`, in order of name. Of the hidden folders, only agents' are read.

    `own` are the store's folders, which are passed over too.
    """
    pending = [folder]
    while pending:
        current = pending.pop()
        try:
            with os.scandir(current) as listing:
                entries = sorted(listing, key=lambda it: it.name)
        except OSError as error:
            yield Entry(current, f"cannot be listed: {error.strerror}")
            continue
        inner = []
        for entry in entries:
            if why := _passed_over(entry):
                yield Entry(Path(entry.path), why)
            elif entry.is_dir() and Path(entry.path) in own:
                yield Entry(Path(entry.path), "the store's own folder")
            elif entry.is_dir():
                inner.append(Path(entry.path))
            else:
                yield Entry(Path(entry.path))
        pending += reversed(inner)


def _passed_over(entry: os.DirEntry[str]) -> str | None:
    if entry.is_symlink():
        return "a symbolic link, which is not followed"
    if not entry.is_dir():
        return None if entry.is_file() else "not a plain file"
    if entry.name.startswith(".") and entry.name not in _HARNESS_FOLDERS:
        return "a hidden folder"
    return "a folder of generated files" if entry.name in _GENERATED else None
