"""`review`: the notes that someone should look at again."""

from dataclasses import replace

from memory.index.view import View
from memory.lifecycle import preferences
from memory.lifecycle.list import list_notes
from memory.notes.model import Note
from memory.notes.standing import may_be_archived
from memory.search.filters import Names, make_filter


def due(view: View, *, layer: Names, owner: str | None) -> list[Note]:
    """The review queue, weakest first. Undated notes have no strength, and come last."""
    over_cap = {note.id for note in preferences.beyond_cap(view) if may_be_archived(note)}
    notes = [
        replace(note, due=True, archive_on=view.today) if note.id in over_cap else note
        for note in list_notes(view, make_filter(view, layers=layer, owner=owner))
        if note.due or note.id in over_cap
    ]
    return sorted(
        notes, key=lambda note: (not note.overdue, note.strength is None, note.strength or 0)
    )
