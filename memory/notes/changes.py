"""Changing a note's file safely: what a change must not destroy, and room for its event."""

from collections.abc import Collection, Mapping

from memory.errors import HalflifeError
from memory.notes.frontmatter import Document
from memory.notes.model import Event, Note, Record
from memory.notes.schema import KEYS, MAX_FRONTMATTER_BYTES, key_name
from memory.notes.values import read_value
from memory.support.files import saved_meanwhile

MAX_EVENTS = 200
_ROUTINE_ACTIONS = ("confirmed", "edited")
_ROOMY_BYTES = MAX_FRONTMATTER_BYTES * 3 // 4
"""Routine events go from this size on, which leaves room for a merge of two clones' events."""


def refuse_dropping_items(record: Record, keys: Collection[str]) -> None:
    """Raise if one of `keys` holds items that cannot be read, which a new value would drop."""
    for name in keys:
        problem = record.unread_keys.get(name)
        if problem and (KEYS[name].parts or KEYS[name].kind in ("list", "history")):
            raise HalflifeError(
                "invalid_note",
                f"{problem} Mend that first, or its items would be lost. Nothing was written.",
            )


def refuse_stale_change(seen: Note, saved: Record, changes: Mapping[str, object]) -> None:
    """Raise if `changes` were worked out from values that the file no longer has.

    `seen` is the note as the caller saw it, and `saved` is what its file says now. `changes` has
    keys, or `body`. A newer save of anything else is no obstacle, because it is kept.
    """
    relied_on = {name for name in changes if not (name in KEYS and KEYS[name].derived)}
    if "status" in changes:
        relied_on.update(name for name, key in KEYS.items() if key.affects_status)
    for name in relied_on:
        then = seen.written_status if name == "status" else getattr(seen, name, None)
        now = getattr(saved, name, None)
        is_wanted_anyway = name in changes and now == changes[name]
        if now != then and not is_wanted_anyway:
            raise saved_meanwhile(seen.path)


def trim_history(document: Document) -> None:
    """Keep a history within its limits. Git still has what is left out.

    The oldest routine events go first and, if that is not enough, the oldest reasons.
    """
    entries = document.fields["history"]
    surplus_events = len(entries) - MAX_EVENTS
    surplus_bytes = document.frontmatter_size - _ROOMY_BYTES
    if surplus_events <= 0 and surplus_bytes <= 0:
        return
    sizes = document.item_sizes("history")
    dropped: dict[int, object] = {}
    for position, event in _old_events(document).items():
        if len(dropped) >= surplus_events and surplus_bytes <= 0:
            break
        if event.action in _ROUTINE_ACTIONS and not (event.from_status or event.to_status):
            dropped[position] = None
            surplus_bytes -= sizes[position]
    document.replace_items("history", dropped)
    if document.frontmatter_size > MAX_FRONTMATTER_BYTES:
        _drop_reasons(document)


def _drop_reasons(document: Document) -> None:
    """Take the reasons out of the oldest events. No note's status depends on a reason."""
    entries = document.fields["history"]
    surplus_bytes = document.frontmatter_size - _ROOMY_BYTES
    shortened: dict[int, object] = {}
    for position, event in _old_events(document).items():
        if event.reason and surplus_bytes > 0:
            entry = entries[position]
            shortened[position] = {key: entry[key] for key in entry if key_name(key) != "reason"}
            surplus_bytes -= len(event.reason.encode())
    document.replace_items("history", shortened)


def _old_events(document: Document) -> dict[int, Event]:
    """The events that may be dropped or shortened, by their position in the history.

    The others stay as they are: an entry that cannot be read, a dispute, the latest event of each
    action and of each answer to disputes, and the last import.
    """
    events = {}
    for position, entry in enumerate(document.fields["history"]):
        try:
            (events[position],) = read_value("history", [entry])
        except ValueError:
            continue
    last_import = max((position for position, event in events.items() if event.origin), default=-1)
    latest = {(event.action, event.settles): position for position, event in events.items()}
    return {
        position: event
        for position, event in events.items()
        if position not in (latest[event.action, event.settles], last_import)
        and event.action != "disputed"
    }
