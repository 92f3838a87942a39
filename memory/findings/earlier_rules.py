"""The notes as they were before a change, which may have ended or weakened a rule among them."""

import contextlib
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from memory.errors import HalflifeError
from memory.notes.model import Record
from memory.notes.store import Store
from memory.settings import FILE_NAME, parse_settings
from memory.stores.in_place import notes_if_it_held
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
    workspace: Workspace, checkout: Path, changes: list[FileChange]
) -> Iterator[tuple[Record, str]]:
    """Each note whose file, original or source changes, and the id that a move gives it, or ""."""
    store = workspace.store
    notes_folder = notes_folder_in(checkout, store.root, store.knowledge)
    for change in changes:
        if path := note_path(store, notes_folder, change.old_path):
            moved_to = store.id_of(note_path(store, notes_folder, change.path))
            yield store.parse(path, (_bytes_before(checkout, change), b"")), moved_to or ""
    if notes_folder.endswith(f"{store.prefix}/"):  # Otherwise the store lies in another repository.
        root = notes_folder.removesuffix(f"{store.prefix}/") or "."
        changed = {posixpath.relpath(one.old_path, root): one for one in changes if one.old_path}
        yield from ((record, "") for record in _originals_before(workspace, checkout, changed))


def _originals_before(
    workspace: Workspace, checkout: Path, changed: dict[str, FileChange]
) -> Iterator[Record]:
    """`changed` has the changes by their paths from the store."""
    store = workspace.store
    before = now = store.settings
    if FILE_NAME in changed:
        data = _bytes_before(checkout, changed[FILE_NAME])
        with contextlib.suppress(HalflifeError):
            before = parse_settings(store.root, data, forgiving=True)
    for name in set(before["stores.include"]) - set(now["stores.include"]):
        workspace.warn(f"This change no longer includes `{name}`, so those rules stop refusing.")
    by_path: dict[str, Source] = {}
    # The source that names a file most closely gives it its options.
    for written, options in sorted(before["sources"].items()):
        source = Source(store, store.path_of(written), options, store.top)
        place = store.absolute(source.path)
        paths = [path for path in changed if store.absolute(path).is_relative_to(place)]
        if now["sources"].get(written) != options:
            scan = store.scan()
            scan.stamps.clear()
            scan_source(source, scan, lambda *_: None)
            paths += scan.stamps
        by_path |= dict.fromkeys(paths, source)
    for path, source in by_path.items():
        held = _bytes_before(checkout, changed[path]) if path in changed else None
        yield from notes_if_it_held(source, path, held)


def _bytes_before(checkout: Path, change: FileChange) -> bytes:
    # The patch of a file that was only renamed names no blob.
    blob = re.search(r"(?m)^index (\w+)", change.header)
    data = Git(checkout).try_bytes("cat-file", "blob", blob[1]) if blob else None
    return data or contents(checkout, change.path)
