"""The status that each note has once an import is done, without a second look at the store."""

from memory.importing.steps import ImportStep
from memory.notes.model import Note
from memory.notes.schema import IN_FORCE


def mark_superseded(steps: list[ImportStep], stored: list[Note]) -> None:
    """Correct the status of each step whose note is superseded without saying so itself."""
    notes = {note.id: vars(note) for note in stored}
    for step in steps:
        if step.result == "created":
            notes[step.id] = step.fields | {"status": step.status}
        elif step.update:
            notes[step.id] = notes[step.id] | step.update.changes
    came_into_force = {
        note_id for note_id, note in notes.items() if note["status"] not in ("proposed", "rejected")
    }
    replaced = {
        old for note_id in came_into_force for old in notes[note_id].get("supersedes") or ()
    }
    for step in steps:
        successors = notes.get(step.id, {}).get("superseded_by") or ()
        is_replaced = step.id in replaced or not came_into_force.isdisjoint(successors)
        if is_replaced and step.status in IN_FORCE:
            step.status = "superseded"
