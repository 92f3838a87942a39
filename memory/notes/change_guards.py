"""What a change of a note must never destroy: unreadable items, and someone's newer save."""

from collections.abc import Collection, Mapping

from memory.errors import HalflifeError, Problem
from memory.notes.model import Note, Record
from memory.notes.schema import KEYS
from memory.support.files import saved_meanwhile

_KINDS_WITH_ITEMS = ("list", "triggers", "forbids", "history")
_KEYS_BEHIND_STATUS = ("status", "reviewed", "pinned", "expires", "half_life")
_DERIVED_KEYS = ("valid_until", "superseded_by")
"""A `Note` takes these from other notes too, so it does not show what its file said."""


def unread_problem(record: Record, key: str) -> Problem | None:
    """Why the value under `key` could not be read, or `None` if it could."""
    return next((found for found in record.unread if found.message.startswith(f"`{key}`")), None)


def refuse_dropping_items(record: Record, keys: Collection[str]) -> None:
    """Raise if one of `keys` holds items that cannot be read, which a new value would drop."""
    for key in keys:
        problem = unread_problem(record, key)
        if problem and KEYS[key].kind in _KINDS_WITH_ITEMS:
            raise HalflifeError(
                "invalid_note",
                f"{problem} Mend that first, or its items would be lost. Nothing was written.",
            )


def refuse_stale_change(seen: Note, saved: Record, changes: Mapping[str, object]) -> None:
    """Raise if `changes` were worked out from values that the file no longer has.

    `seen` is the note as the caller saw it, and `saved` is what its file says now. `changes` has
    keys, or `body`. A newer save of anything else is no obstacle, because it is kept.
    """
    relied_on = set(changes).difference(_DERIVED_KEYS)
    if "status" in changes:
        relied_on.update(_KEYS_BEHIND_STATUS)
    for name in relied_on:
        then = seen.written_status if name == "status" else getattr(seen, name, None)
        now = getattr(saved, name, None)
        is_wanted_anyway = name in changes and now == changes[name]
        if now != then and not is_wanted_anyway:
            raise saved_meanwhile(seen.path)
