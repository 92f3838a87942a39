"""What an agent may not do alone: make a rule binding, or end one that is."""

from collections.abc import Sequence

from memory.api import Memory
from memory.errors import HalflifeError
from memory.notes.model import Note
from memory.notes.schema import RULE_TYPES


def status_of_new_note(kind: str, replaced: Sequence[Note]) -> str:
    """Return the status for a note that an agent records.

    A rule is only proposed. So is a note that replaces a rule, because a note of any type can
    supersede a convention.
    """
    affects_rule = kind in RULE_TYPES or any(note.type in RULE_TYPES for note in replaced)
    return "proposed" if affects_rule else "active"


def forgettable_id(memory: Memory, reference: str) -> str:
    """Return the note's id, or raise `not_allowed` for a rule that a person has decided on."""
    note = memory.show(reference)
    if note.type in RULE_TYPES and note.status not in ("proposed", "archived"):
        raise HalflifeError(
            "not_allowed",
            f"{note.id} is a {note.type} ({note.status}), which only a person can forget. "
            f"To propose a change, record a {note.type} that supersedes it.",
        )
    return note.id
