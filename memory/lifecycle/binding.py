"""`binding`: the decisions and conventions that are in force."""

from memory.index.view import View
from memory.notes.globs import matching_glob
from memory.notes.model import Note
from memory.notes.schema import RULES


def binding(view: View, path: str | None = None) -> list[Note]:
    """The rules in force. With `path`, those that cover it, and those that name no path."""
    rules = sorted(view.active(*RULES), key=lambda note: note.type != "decision")
    return [
        it for it in rules if not path or not it.applies_to or matching_glob(it.applies_to, path)
    ]
