"""The notes as they were before a change, which may have ended or weakened a rule among them."""

import contextlib
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from memory.errors import HalflifeError
from memory.index.view import View
from memory.notes.model import Record
from memory.notes.schema import IN_FORCE
from memory.notes.store import Store
from memory.originals.draft import note_id
from memory.settings import FILE_NAME, parse_settings
from memory.stores.in_place import notes_as_they_were, path_from_top
from memory.stores.sources import Source, scan_source
from memory.support.git import Git
from memory.support.patches import FileChange, contents
from memory.support.project import notes_folder_in
from memory.workspace import Workspace


def note_path(store: Store, notes_folder: str, path: str) -> str:
    """The store's path for a file of the checkout that holds a note, or else ""."""
    own = f"{store.prefix}/{path.removeprefix(notes_folder)}"
    return own if path.startswith(notes_folder) and store.id_of(own) else ""


def notes_before(
    workspace: Workspace, view: View, checkout: Path, changes: list[FileChange]
) -> Iterator[tuple[Record, str]]:
    """Each note that the change may affect, and the id that a move gives it, or ""."""
    store = workspace.store
    notes_folder = notes_folder_in(checkout, store.root, store.knowledge)
    for change in changes:
        if path := note_path(store, notes_folder, change.old_path):
            moved_to = store.id_of(note_path(store, notes_folder, change.path))
            yield store.parse(path, (_bytes_before(checkout, change), b"")), moved_to or ""
    if notes_folder.endswith(f"{store.prefix}/"):  # Otherwise the store lies in another repository.
        root = notes_folder.removesuffix(f"{store.prefix}/") or "."
        yield from _Originals(workspace, view, checkout, changes, root).before()


class _Originals:
    """`root` is the store's folder in the checkout. All other paths here start at the store."""

    def __init__(
        self, workspace: Workspace, view: View, checkout: Path, changes: list[FileChange], root: str
    ) -> None:
        self._workspace = workspace
        self._store = workspace.store
        self._view = view
        self._checkout = checkout
        self._root = root
        self._old = {self._from_store(one.old_path): one for one in changes if one.old_path}
        self._new = {self._from_store(one.path) for one in changes if one.path}

    def _from_store(self, path: str) -> str:
        return posixpath.relpath(path, self._root)

    def _read(self, path: str) -> bytes | None:
        """A file as it was before the change, if it was there."""
        if path in self._old:
            return _bytes_before(self._checkout, self._old[path])
        return None if path in self._new else contents(self._store.root, path) or None

    def before(self) -> Iterator[tuple[Record, str]]:
        superseding = self._view.with_supersession()
        successors = (one for one in superseding if one.status in IN_FORCE)
        ended = {name for one in successors if one.path not in self._new for name in one.supersedes}
        # A change reaches an original through its own file, a file of keys or a successor.
        named = [name for one in superseding if one.path in self._new for name in one.supersedes]
        named += filter(None, map(self._store.id_of, self._new))
        reached = {
            note.original for note in map(self._view.resolve, named) if note and note.original
        }
        for path, source in self._sources({*self._old, *reached}).items():
            change = self._old.get(path)
            moved = self._from_store(change.path) if change and change.path else path
            for record in notes_as_they_were(source, path, self._read):
                if ended.isdisjoint((record.id, *record.placement.names)):
                    moved_to = note_id(
                        path_from_top(source, moved), record.placement.section, record.type
                    )
                    yield record, moved_to if moved != path else ""

    def _sources(self, reached: set[str]) -> dict[str, Source]:
        """The earlier source of each original that is reached, or whose source has changed."""
        store = self._store
        before = now = store.settings
        if FILE_NAME in self._old:
            with contextlib.suppress(HalflifeError):
                before = parse_settings(store.root, self._read(FILE_NAME) or b"", forgiving=True)
        for name in set(before["stores.include"]) - set(now["stores.include"]):
            self._workspace.warn(f"This change no longer includes `{name}`, nor its rules.")
        by_path: dict[str, Source] = {}
        # The source that names a file most closely gives it its options.
        for written, options in sorted(before["sources"].items()):
            source = Source(store, store.path_of(written), options, store.top)
            place = store.absolute(source.path)
            paths = [path for path in sorted(reached) if store.absolute(path).is_relative_to(place)]
            if now["sources"].get(written) != options:
                scan = store.scan()
                scan.stamps.clear()
                scan_source(source, scan, lambda *_: None)
                paths += scan.stamps
            by_path |= dict.fromkeys(paths, source)
        return by_path


def _bytes_before(checkout: Path, change: FileChange) -> bytes:
    # The patch of a file that was only renamed names no blob.
    blob = re.search(r"(?m)^index (\w+)", change.header)
    data = Git(checkout).try_bytes("cat-file", "blob", blob[1]) if blob else None
    return data or contents(checkout, change.path)
