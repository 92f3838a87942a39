"""`list`: the notes that pass a filter and have a status."""

from memory.index.view import View
from memory.notes.model import Note
from memory.notes.schema import IN_FORCE, STATUSES
from memory.search.filters import NoteFilter
from memory.text import one_of


def list_notes(
    view: View, note_filter: NoteFilter, status: str | None = None, *, every_status: bool = False
) -> list[Note]:
    """The notes that pass the filter and have `status`, or any status with `every_status`.

    By default only active notes are listed. `accepted` counts as active.
    """
    if every_status and not status:
        return note_filter.notes(view)
    wanted = one_of(status or "active", STATUSES, "status")
    statuses = IN_FORCE if wanted in IN_FORCE else (wanted,)
    return [note for note in note_filter.notes(view) if note.status in statuses]
