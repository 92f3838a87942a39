"""The files and folders that a store reads in place, which its settings list under `[sources]`."""

import os
import zlib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from memory.harnesses import instruction_files
from memory.notes import ids
from memory.notes.store import Scan, Store, Visit, stamp_of
from memory.support.walk import LINK

_ENDINGS = (".md", ".markdown", ".mdx", ".mdown", ".mdc", "rules")
"""A file with such an ending may be an original. The readers decide, when it changes."""


class Source(NamedTuple):
    """A file or folder. `path` is spelled like the paths of `store`'s notes."""

    store: Store
    path: str
    options: Mapping[str, Any]
    top: Path
    """The folder that nothing may lead out of, and at which the ids of its notes start."""
    harness: str = ""
    """The harness whose own memory this is."""
    projects: tuple[str, ...] = ()
    """The projects for which its notes hold, if they do not for all."""
    is_read_whole: bool = True
    """False for an unlisted one, of which only the sections that notes name are read."""

    @property
    def stamp_ending(self) -> str:
        """Added to its files' stamps, so that they change when the files are read differently."""
        settings = (sorted(self.options.items()), self.projects, self.is_read_whole)
        return f" |{zlib.crc32(ascii(settings).encode()):x}"


def why_unreadable(source: Source, path: str) -> str | None:
    """Why the original at `path` must not be read, or cannot be. A settings file is not trusted."""
    file, top = source.store.absolute(path), source.top
    if not file.is_relative_to(top) or ".git" in map(str.lower, file.relative_to(top).parts):
        return "it lies outside the repository"
    if file.is_relative_to(source.store.knowledge):
        return "it is in the store already"
    if os.path.realpath(file) != str(file):
        return LINK
    return (
        None if os.path.isfile(file) or os.path.isdir(file) else "there is no such file or folder"
    )


def why_passed_over(store: Store, folder: Path) -> str | None:
    """Why a folder inside a source is no part of it."""
    if folder in (store.knowledge, store.index_folder):
        return "the store's own folder"
    if os.path.exists(folder / instruction_files.EXPORT_RECEIPT):
        return "a skill that Halflife exported"
    if folder.is_relative_to(store.top) and os.path.exists(folder / ".git"):
        return "another repository"
    return instruction_files.holds_no_rules(folder)


def scan_source(source: Source, scan: Scan, visit: Visit, only: Collection[str] = ()) -> None:
    """Add a source's files to a scan. `only` limits that to the entries with these names."""
    place = source.store.absolute(source.path)
    for folder in place.parents:
        if folder.is_relative_to(source.top):
            visit(str(folder), True)
    if reason := why_unreadable(source, source.path):
        if source.is_read_whole and not source.harness:
            advice = f"Correct it under [sources] in {source.store.path_of('memory.toml')}."
            scan.skip(source.path, f"{reason}. {advice}")
    elif place.is_file():
        visit(str(place), False)
        scan.stamps[source.path] = stamp_of(place.stat()) + source.stamp_ending
    else:
        _scan_folder(source, source.path, scan, visit, only)


def _scan_folder(
    source: Source, path: str, scan: Scan, visit: Visit, only: Collection[str]
) -> None:
    store, ending = source.store, source.stamp_ending
    folder, base = store.absolute(path), f"{path}/".removeprefix("./")
    visit(str(folder), False)
    try:
        with os.scandir(folder) as listing:
            entries = {entry.name: entry for entry in listing if not only or entry.name in only}
        if ids.SKILL_FILE in entries and not only:
            entries = {ids.SKILL_FILE: entries[ids.SKILL_FILE]}
        for name, entry in entries.items():
            is_original = name.lower().endswith(_ENDINGS) and name.isprintable()
            if is_original and entry.is_file(follow_symlinks=False):
                scan.stamps[base + name] = stamp_of(entry.stat()) + ending
            elif is_original and entry.is_symlink():
                scan.skip(base + name, f"{LINK}.")
            elif entry.is_dir(follow_symlinks=False) and not why_passed_over(store, folder / name):
                _scan_folder(source, base + name, scan, visit, only)
    except OSError as error:
        scan.skip(base, f"{error.strerror}. Check the folder's permissions.")
