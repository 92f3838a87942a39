"""What an import leaves in a note: marks in its history, and a list of properties in its text.

Each import adds an event with the original's `origin` and `version`, which is called a mark. The
history is part of the note's file and survives edits, moves and merges, so nothing else has to be
stored.
"""

import os
import re
from pathlib import Path
from typing import NamedTuple

from memory.notes.model import Event, Note
from memory.notes.schema import MARK_OPENING

PROPERTIES_LABEL = "Original properties:"
"""The line above the original's properties that became no key, at the end of the text."""
TOP_SECTION = "top"
"""The name in an origin for the text above a file's first heading."""


class ImportMark(NamedTuple):
    """One import: the original's name and version, and the fingerprint of what was written."""

    origin: str
    version: str
    fingerprint: str
    event: Event


def format_mark(origin: str, version: str, note_fingerprint: str) -> str:
    """The reason of an import's event. Version 0.1 reads only this, and not the event's fields."""
    return f"{MARK_OPENING}{origin} ({version}/{note_fingerprint})"


def import_marks(note: Note) -> list[ImportMark]:
    """The marks in a note's history, oldest first."""
    return [
        ImportMark(event.origin, event.version or "", event.fingerprint or "", event)
        for event in note.history
        if event.origin
    ]


def last_origin(note: Note) -> str:
    """Where the note was last imported from, or "" if it never was."""
    marks = import_marks(note)
    return marks[-1].origin if marks else ""


def without_section(origin: str) -> str:
    """An origin without its `#section`."""
    return re.sub(r"#[^/.]*$", "", origin)


def is_section(origin: str) -> bool:
    """Whether an origin names a section, and not a whole file."""
    return without_section(origin) != origin


def imported_status(note: Note) -> str | None:
    """The status that an import last gave the note."""
    statuses = [mark.event.to_status for mark in import_marks(note) if mark.event.to_status]
    return statuses[-1] if statuses else None


def original_file(root: Path, origin: str) -> Path:
    """The file that an origin in the store at `root` stands for on this machine."""
    return Path(os.path.normpath(root / os.path.expanduser(without_section(origin))))


def without_properties(text: str) -> str:
    """A note's text without the list of properties that an import put at its end."""
    return re.sub(rf"(?m)^{PROPERTIES_LABEL}(?:\n- .*)+", "", text).rstrip()
