"""The files and folders that a store reads in place, which its settings list under `[sources]`."""

import os
import stat
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from memory.notes import ids
from memory.notes.store import Scan, Store, Visit, stamp_of
from memory.support.walk import LINK, is_generated

_ENDINGS = (".md", ".markdown", ".mdx", ".mdown", ".mdc", "rules")
"""Of the files that may be originals. The readers tell which are, and only when one changes."""


class Source(NamedTuple):
    """A file or folder. `path` is spelled like the paths of `store`'s notes."""

    store: Store
    path: str
    options: Mapping[str, Any]
    top: Path
    """The folder that nothing may lead out of, and at which the ids of its notes start."""
    harness: str = ""
    """The harness whose own memory this is."""
    project: str = ""
    """The project for which its notes hold, if they do not for all."""

    is_read_whole: bool = True
    """If it is not listed, only the sections that some note's file names are read."""

    @property
    def version(self) -> str:
        """A text that changes when its files would be read differently."""
        settings = (sorted(self.options.items()), self.project, self.is_read_whole)
        return f"{zlib.crc32(ascii(settings).encode()):x}"


def listed(store: Store) -> Iterator[Source]:
    for written, options in store.settings["sources"].items():
        yield Source(store, store.path_of(written), options, store.top)


def why_unreadable(store: Store, top: Path, path: str) -> str | None:
    """Why the original at `path` must not be read, or cannot be. A settings file is not trusted."""
    file = Path(os.path.normpath(store.root / path))
    if not file.is_relative_to(top) or ".git" in map(str.lower, file.relative_to(top).parts):
        return "it lies outside the repository"
    if file.is_relative_to(store.knowledge):
        return "it is in the store already"
    if os.path.realpath(file) != str(file):
        return LINK
    try:
        mode = file.stat().st_mode
    except OSError as error:
        return (error.strerror or "it is missing").lower()
    return None if stat.S_ISREG(mode) or stat.S_ISDIR(mode) else "not a plain file"


def scan_source(source: Source, scan: Scan, visit: Visit) -> None:
    """Add a source's files to a scan."""
    store, ending = source.store, f" |{source.version}"
    file = Path(os.path.normpath(store.root / source.path))
    for folder in file.parents:
        if folder.is_relative_to(source.top):
            visit(str(folder), True)
    visit(str(file), False)
    if reason := why_unreadable(store, source.top, source.path):
        if source.is_read_whole and not source.harness:
            advice = f"Correct it under [sources] in {store.path_of('memory.toml')}."
            scan.skip(source.path, f"{reason}. {advice}")
        return
    if file.is_file():
        scan.stamps[source.path] = stamp_of(file.stat()) + ending
        return
    own_folders = (str(store.knowledge), str(store.index_folder))
    pending = [(str(file), f"{source.path}/".removeprefix("./"))]
    while pending:
        current, base = pending.pop()
        visit(current, False)
        try:
            with os.scandir(current) as listing:
                entries = {entry.name: entry for entry in listing}
            if ids.SKILL_FILE in entries:
                entries = {ids.SKILL_FILE: entries[ids.SKILL_FILE]}
            elif ".git" in entries and current != str(file):
                continue
            for name, entry in entries.items():
                is_original = name.lower().endswith(_ENDINGS) and name.isprintable()
                if is_original and entry.is_file(follow_symlinks=False):
                    scan.stamps[base + name] = stamp_of(entry.stat()) + ending
                elif entry.is_dir(follow_symlinks=False):
                    is_foreign = name == ".git" or is_generated(Path(entry.path))
                    if not is_foreign and entry.path not in own_folders:
                        pending.append((entry.path, f"{base}{name}/"))
                elif is_original and entry.is_symlink():
                    scan.skip(base + name, f"{LINK}.")
        except OSError as error:
            scan.skip(base, f"{error.strerror}. Check the folder's permissions.")
