"""The token cap on preferences, which are always loaded. The briefing and `prune` both use it."""

import zlib
from collections.abc import Iterable

from memory.index.view import View
from memory.notes import display
from memory.notes.model import Note, Omission, is_for
from memory.tokens import Budget, estimate_tokens
from memory.workspace import Workspace

_UNDATED_STRENGTH = 0.5


def token_count(note: Note) -> int:
    return estimate_tokens(display.whole_entry(note) + "\n")


def cap(view: View) -> int:
    return int(view.settings["layers.preferences.max_tokens"])


def cap_reason(view: View) -> str:
    return f"beyond the preferences' cap of {cap(view):,} tokens"


def within_cap(notes: Iterable[Note], limit: int) -> list[Note]:
    """The notes that fit: pinned ones first, and then the strongest."""
    return Budget(limit).fit(sorted(notes, key=_priority, reverse=True), token_count)


def _priority(note: Note) -> tuple[bool, float, str, int]:
    strength = _UNDATED_STRENGTH if note.strength is None else note.strength
    last_changed = max((event.at for event in note.history), default="")
    return note.pinned, strength, last_changed, tie_break(note)


def tie_break(note: Note) -> int:
    """An arbitrary number for ordering equal notes. It is the same in every clone.

    It is a checksum of the note's entry, so no name has an advantage.
    """
    return zlib.crc32(display.whole_entry(note).encode())


def by_reader(notes: list[Note]) -> list[list[Note]]:
    """The notes that each actor would load.

    There is one list for every actor that some `audience` names, and one for everyone else.
    """
    actors = {"", *(actor for note in notes for actor in note.audience)}
    return [[note for note in notes if is_for(note, actor)] for actor in sorted(actors)]


def beyond_cap(view: View, leaving: Iterable[str] = ()) -> list[Note]:
    """The active preferences that no actor's briefing has room for.

    The notes whose ids are in `leaving` are treated as already archived.
    """
    leaving_ids = set(leaving)
    notes = [note for note in view.active("preference") if note.id not in leaving_ids]
    # One person's preferences must not push the team's out for everyone, so each store has the cap.
    stores = ([note for note in notes if note.store == name] for name in {n.store for n in notes})
    groups = (group for own in stores for group in by_reader(own))
    loaded_ids = {note.id for group in groups for note in within_cap(group, cap(view))}
    return [note for note in notes if note.id not in loaded_ids]


def displaced(workspace: Workspace, changed: Note, over_cap_before: list[Note]) -> list[Omission]:
    """The preferences that adding or restoring a note has pushed beyond the cap."""
    if changed.type != "preference":
        return []
    view, known = workspace.view(), {note.id for note in over_cap_before}
    return [Omission(one.id, cap_reason(view)) for one in beyond_cap(view) if one.id not in known]
