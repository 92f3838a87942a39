"""The stores that one catalog covers: the one that was opened, the user's, and included ones."""

import contextlib
import os
import posixpath
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

from memory.errors import HalflifeError, Problem
from memory.harnesses import HARNESSES
from memory.notes.model import Record
from memory.notes.parse import broken_note
from memory.notes.schema import PERSONAL, TEAM
from memory.notes.store import Scan, Store, Visit, personal_root, read_settings_file
from memory.settings import FILE_NAME
from memory.stores.sources import Source, scan_source
from memory.support.project import main_checkout, project_name, project_names


class Stores:
    """The stores as their settings were when this was made. `is_current` tells if they still are.

    `checkouts` are those that the index has served. Notes for other projects are left out.
    """

    def __init__(self, main: Store, checkouts: Collection[Path] = ()) -> None:
        self.main = main
        self.by_name = {main.name: main}
        self.missing: list[Problem] = []
        """The included stores that could not be opened."""
        self.problems: list[Problem] = []
        self.checkouts = sorted(checkouts)
        self.projects = self._project_names()
        self._settings_files: dict[Path, bytes | None] = {}
        self._personal_root = personal_root()
        self._remember(main.root)
        with contextlib.suppress(HalflifeError, OSError):  # After a mistake, the last ones hold.
            main.reload_lists()
        if main.name != PERSONAL and self._remember(self._personal_root):
            try:
                self.by_name[PERSONAL] = Store(self._personal_root, name=PERSONAL)
            except (HalflifeError, OSError) as error:
                message = f"your personal notes are left out. {error}"
                self.problems.append(Problem(str(self._personal_root), None, "warning", message))
        for written in main.settings["stores.include"]:
            self._include(written)
        for store in self.by_name.values():
            if store is not main:
                self.problems += _settings_problems(store)
        sources = [
            Source(store, store.path_of(written), options, store.top)
            for store in self.by_name.values()
            for written, options in store.settings["sources"].items()
        ]
        self.sources = {source.path: source for source in (*sources, *self._harness_memories())}

    def _remember(self, root: Path) -> bool:
        """Note how the store at `root` is set up, and return whether there is one."""
        self._settings_files[root] = _settings_file(root)
        return self._settings_files[root] is not None

    def _project_names(self) -> set[str]:
        return {name for checkout in self.checkouts for name in project_names(checkout)}

    def is_current(self) -> bool:
        if self._personal_root != personal_root() or self.projects != self._project_names():
            return False
        return all(_settings_file(root) == data for root, data in self._settings_files.items())

    def _include(self, written: str) -> None:
        # A relative path also has to work from a worktree that lies elsewhere.
        starts = (self.main.root, main_checkout(self.main.root))
        roots = [Path(os.path.realpath(start / os.path.expanduser(written))) for start in starts]
        root = next(filter(self._remember, roots), roots[0])
        if any(root == store.root for store in self.by_name.values()):
            return
        is_taken = root.name in (*self.by_name, TEAM, PERSONAL)
        name = f"{root.parent.name}-{root.name}" if is_taken else root.name
        try:
            self.by_name[name] = Store(root, name=name)
        except (HalflifeError, OSError) as error:
            is_absent = getattr(error, "code", "") == "no_store"
            cause = f"There is no store at {root}. Clone it there." if is_absent else error
            message = f"the included store `{written}` is missing, so its rules do not apply."
            self.missing.append(Problem(FILE_NAME, None, "error", f"{message} {cause}"))

    def _harness_memories(self) -> Iterable[Source]:
        for checkout in self.checkouts:
            for harness in HARNESSES.values():
                if folder := harness.memory_folder(checkout):
                    folder = Path(os.path.realpath(folder))
                    # A source needs a store to resolve paths, and the personal one may not exist.
                    store = self.by_name.get(PERSONAL, self.main)
                    projects = (project_names(checkout)[0],)
                    top = folder.parent.parent
                    yield Source(store, folder.as_posix(), {}, top, harness.name, projects)

    def scan(self, visit: Visit, followed: Iterable[str] = ()) -> Scan:
        """Stamp the files of every store and source, and the originals in `followed`."""
        scan = self.main.scan(visit)
        scan.skipped += self.problems
        served = f" |{zlib.crc32(ascii(sorted(self.projects)).encode()):x}"
        for store in self.by_name.values():
            if store is not self.main:
                other = store.scan(visit)
                scan.stamps |= {path: stamp + served for path, stamp in other.stamps.items()}
                scan.skipped += other.skipped
        # The source that names a file most closely gives it its options.
        for path in sorted(self.sources, key=len):
            scan_source(self.sources[path], scan, visit)
        unlisted = defaultdict(set)
        for path in set(followed) - scan.stamps.keys():
            folder, name = posixpath.split(path)
            unlisted[folder or "."].add(name)
        for folder, names in unlisted.items():
            source = self.source_of(folder)._replace(path=folder, is_read_whole=False)
            scan_source(source, scan, visit, only=names)
        return scan

    def holder_of(self, path: str) -> Store | None:
        """The store that has a note's file at `path`. It is `None` for an original."""
        return next((one for one in self.by_name.values() if one.id_of(path)), None)

    def source_of(self, path: str, store: Store | None = None) -> Source:
        """The source that holds an original. An unlisted one is a source by itself."""
        place = path
        while place not in self.sources and place != (parent := posixpath.dirname(place) or "."):
            place = parent
        if place in self.sources:
            return self.sources[place]
        if store is None and os.path.isabs(path):
            stores = self.by_name.values()
            store = next((one for one in stores if Path(path).is_relative_to(one.top)), None)
        store = store or self.main
        return Source(store, path, {}, store.top, is_read_whole=False)

    def original_of(self, record: Record) -> str | None:
        """The path of the original whose note a store's file adds to, or is a copy of.

        That lies in the store's own repository or, for the user's store, in a harness's memory.
        """
        store = self.by_name[record.store]
        if not record.origin or record.origin.startswith("~"):
            return None
        path = store.path_of(record.origin_file)
        is_memory = record.original and store.name == PERSONAL and os.path.isabs(record.original)
        is_near = store.absolute(path).is_relative_to(store.top)
        return path if (is_near or is_memory) and not self.holder_of(path) else None

    def read(self, path: str, contents: tuple[bytes, bytes] | OSError) -> tuple[str, list[Record]]:
        """A scanned file's path and note. For a file of an original, only the original's path."""
        holder = self.holder_of(path)
        record = holder.parse(path, contents) if holder else None
        if record is None or not self._is_for_served_project(record):
            return path, []
        if original := self.original_of(record):
            return original, []
        if record.original:
            message = f"`original` is {record.original}. Name a file of this repository."
            broken = broken_note(record.id, path, Problem(path, 1, "error", message))
            record = replace(broken, store=record.store)
        return path, [record]

    def _is_for_served_project(self, record: Record) -> bool:
        if record.store == self.main.name or not record.projects:
            return True
        return not self.projects.isdisjoint(map(project_name, record.projects))

    def contents(self, path: str) -> tuple[bytes, bytes]:
        """The bytes of a file that a scan found and, for a store's skill, those of its keys."""
        return self.main.contents(path, with_keys=self.holder_of(path) is not None)


def _settings_problems(store: Store) -> list[Problem]:
    """The unknown keys and wrong values in the settings of a personal or included store."""
    file = str(store.root / FILE_NAME)
    messages = [warning.message for warning in store.settings.warnings]
    messages.append(store.settings.mistake.replace(f"{file}: ", ""))
    return [Problem(file, None, "warning", message) for message in messages if message]


def _settings_file(root: Path) -> bytes | None:
    try:
        return read_settings_file(root)
    except (HalflifeError, OSError):
        return None
