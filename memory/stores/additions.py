"""Writing what the team adds to an original's note. The original itself is never written."""

from collections.abc import Collection, Mapping
from typing import Any, NoReturn

from memory.errors import HalflifeError
from memory.notes import ids
from memory.notes.changes import refuse_dropping_items, trim_history
from memory.notes.frontmatter import Document
from memory.notes.model import Event, Note
from memory.notes.schema import IN_FORCE, KEYS, active_status
from memory.notes.store import Store


def joined_status(note_type: str, own: str, added: str) -> str:
    """The team can end an original's note or settle its proposal, but not revive what it ended."""
    if added in IN_FORCE:
        return active_status(note_type) if own == "proposed" else own
    return added if added and added != "proposed" else own


def add_to_original(store: Store, note: Note, changes: Mapping[str, Any], event: Event) -> str:
    """Record a change of keys in the note's small file, and return that file's path."""
    path = note.placement.keys_file or f"{store.prefix}/{note.id}.md"
    with store.editing(path, create=True) as document:
        if "original" not in document.fields:
            reduce_to_keys(store, note, document, note.placement.added)
        data = document.to_bytes()
        saved = store.parse(path, (b"", data) if ids.keys_path(path) else (data, b""))
        refuse_dropping_items(saved, changes)
        for name, wanted in changes.items():
            document.set(name, _own_part(note, name, wanted, getattr(saved, name)))
        document.append("history", event.as_written())
        trim_history(document)
    return path


def reduce_to_keys(store: Store, note: Note, document: Document, kept: Collection[str]) -> None:
    """Make a new file, or a copy, name the original and have no text and only the `kept` keys."""
    store.raise_format()
    for name in document.fields.keys() & KEYS.keys() - {*kept, "history"}:
        document.set(name, None)
    if document.body:
        document.set_body("")
    document.set("original", note.origin.removeprefix(f"{store.root.as_posix()}/"))
    if note.placement.harness:
        document.set("projects", note.projects)


def _own_part(note: Note, name: str, wanted: Any, saved: Any) -> Any:
    """What the file must say for the note to have the `wanted` value. It now says `saved`."""
    now = getattr(note, name)
    if name in ("title", "body"):
        _refuse(note, "text")
    if name == "status":
        own = note.placement.status
        if joined_status(note.type, own, wanted) != wanted:
            _refuse(note, "status")
        return None if wanted == own else wanted
    if KEYS[name].parts:
        values = (now, wanted or {}, saved)
        parts = {
            part: _own_items(note, name, *(value.get(part, ()) for value in values))
            for part in KEYS[name].parts
        }
        return {part: items for part, items in parts.items() if items} or None
    if KEYS[name].kind == "list" and not KEYS[name].derived:
        return _own_items(note, name, now, wanted, saved) or None
    if wanted is None and now and not saved:
        _refuse(note, f"`{name}`")
    return wanted


def _own_items(note: Note, name: str, now: Any, wanted: Any, saved: Any) -> tuple[str, ...]:
    originals = set(now) - set(saved or ())
    if not originals <= set(wanted or ()):
        _refuse(note, f"`{name}`")
    return tuple(item for item in wanted or () if item not in originals)


def _refuse(note: Note, what: str) -> NoReturn:
    place = f"{note.path}:{note.body_line}"
    message = f"The {what} of {note.id} comes from its original. Change it there: {place}"
    raise HalflifeError("not_allowed", message)
