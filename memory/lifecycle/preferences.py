"""The always-loaded layer and its cap. Reading and pruning share this one rule."""

import zlib
from collections.abc import Iterable

from memory.index.view import View
from memory.language.budget import Budget
from memory.notes import display
from memory.notes.model import Note, is_for
from memory.tokens import estimate_tokens

_UNDATED_STRENGTH = 0.5


def size(note: Note) -> int:
    return estimate_tokens(display.whole_entry(note) + "\n")


def cap(view: View) -> int:
    return int(view.settings["layers.preferences.max_tokens"])


def cap_reason(view: View) -> str:
    return f"beyond the preferences' cap of {cap(view):,} tokens"


def within_cap(notes: Iterable[Note], limit: int) -> list[Note]:
    """The notes that fit: pinned ones first, and then the strongest."""
    return Budget(limit).fit(sorted(notes, key=_claim, reverse=True), size)


def _claim(note: Note) -> tuple[bool, float, str, int]:
    strength = _UNDATED_STRENGTH if note.strength is None else note.strength
    touched = max((event.at for event in note.history), default="")
    return note.pinned, strength, touched, tie_break(note)


def tie_break(note: Note) -> int:
    """A tie-break that every clone draws alike, and that favours no name."""
    return zlib.crc32(display.whole_entry(note).encode())


def by_reader(notes: list[Note]) -> list[list[Note]]:
    """What each actor that some audience names would load, and what anyone else would."""
    actors = {"", *(actor for note in notes for actor in note.audience)}
    return [[note for note in notes if is_for(note, actor)] for actor in sorted(actors)]


def beyond_cap(view: View, leaving: Iterable[str] = ()) -> list[Note]:
    """The active preferences that no actor's briefing has room for, once `leaving` have left."""
    gone = set(leaving)
    notes = [note for note in view.active("preference") if note.id not in gone]
    loaded = {it.id for readers in by_reader(notes) for it in within_cap(readers, cap(view))}
    return [note for note in notes if note.id not in loaded]
