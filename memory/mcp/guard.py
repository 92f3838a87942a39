"""What an agent may not do alone: make a rule binding, or end one that is."""

from collections.abc import Sequence

from memory.api import Memory
from memory.errors import HalflifeError
from memory.notes.model import Note
from memory.notes.schema import RULES


def status_of_new(kind: str, replaced: Sequence[Note]) -> str:
    """Any type can supersede a convention, so it is what a note replaces that counts too."""
    kinds = {kind, *(it.type for it in replaced)}
    return "proposed" if kinds & {*RULES} else "active"


def forgettable(memory: Memory, reference: str) -> str:
    """The id of the note, unless it is a rule on which a person has given a verdict."""
    note = memory.show(reference)
    if note.type in RULES and note.status not in ("proposed", "archived"):
        raise HalflifeError(
            "not_allowed",
            f"{note.id} is a {note.type} ({note.status}), which only a person can forget. "
            f"To propose a change, record a {note.type} that supersedes it.",
        )
    return note.id
