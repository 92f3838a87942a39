"""Changing a note's file safely: what a change must not destroy, and room for its event."""

import contextlib
from collections.abc import Collection, Mapping

from memory.errors import HalflifeError
from memory.notes.frontmatter import Document
from memory.notes.model import Event, Note, Record
from memory.notes.schema import KEYS, MAX_FRONTMATTER_BYTES
from memory.notes.values import read_value
from memory.support.files import saved_meanwhile

MAX_EVENTS = 200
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
    """Keep a history within its limits. The oldest routine events go, and git still has them."""
    surplus_events = len(document.fields["history"]) - MAX_EVENTS
    surplus_bytes = document.frontmatter_size - _ROOMY_BYTES
    if surplus_events <= 0 and surplus_bytes <= 0:
        return
    sizes = document.item_sizes("history")
    dropped: list[int] = []
    for position in _droppable(document.fields["history"]):
        if len(dropped) >= surplus_events and surplus_bytes <= 0:
            break
        dropped.append(position)
        surplus_bytes -= sizes[position]
    document.remove_items("history", dropped)


def _droppable(entries: list[object]) -> list[int]:
    """The positions of the confirmations and edits that changed no status.

    The latest event of each action and of each answer to disputes stays, as does the last import.
    """
    events: dict[int, Event] = {}
    for position, entry in enumerate(entries):
        with contextlib.suppress(ValueError):
            (events[position],) = read_value("history", [entry])
    last_import = max((position for position, event in events.items() if event.origin), default=-1)
    latest = {(event.action, event.settles): position for position, event in events.items()}
    return [
        position
        for position, event in events.items()
        if event.action in ("confirmed", "edited")
        and not (event.from_status or event.to_status)
        and position not in (latest[event.action, event.settles], last_import)
    ]
