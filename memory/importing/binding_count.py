"""Counting the notes that bind after an import.

The count comes from the plan and not from the store, so that a dry run has it too.
"""

from memory.importing.leftovers import Leftover
from memory.importing.steps import ImportStep
from memory.notes.model import Note
from memory.notes.schema import IN_FORCE, RULE_TYPES


def binding_count(steps: list[ImportStep], leftovers: list[Leftover], stored: list[Note]) -> int:
    """How many of the reported notes bind. `stored` are the notes as they were before."""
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
    reported = {step.id for step in steps if step.result != "skipped"}
    reported |= {leftover.note.id for leftover in leftovers if not leftover.is_archived}
    rules = [notes[note_id] for note_id in reported - replaced]
    return len(
        [
            rule
            for rule in rules
            if rule["type"] in RULE_TYPES
            and rule["status"] in IN_FORCE
            and came_into_force.isdisjoint(rule.get("superseded_by") or ())
        ]
    )
