"""`list` and `binding`: the notes that pass a filter, and the rules that are in force."""

from memory.index.view import View
from memory.notes.model import Note
from memory.notes.schema import IN_FORCE, RULE_TYPES, STATUSES
from memory.search.filters import NoteFilter
from memory.support.globs import matching_glob
from memory.support.text import one_of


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
    if wanted == "proposed":
        return list(filter(note_filter.admits, view.proposals()))
    return [note for note in note_filter.notes(view) if note.status in statuses]


def binding(view: View, path: str | None = None) -> list[Note]:
    """The rules in force, decisions first.

    With `path`, only the rules that cover it and those that name no path are returned.
    """
    rules = sorted(view.active(*RULE_TYPES), key=lambda rule: rule.type != "decision")
    if not path:
        return rules
    return [rule for rule in rules if not rule.applies_to or matching_glob(rule.applies_to, path)]
