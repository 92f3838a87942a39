"""Skills that only a person may start."""

from memory.errors import Unreadable
from memory.notes.model import Note
from memory.notes.schema import key_name
from memory.notes.store import Store
from memory.support.text import decode_saved, flag_in

_KEY = "disable-model-invocation"


def is_user_only(store: Store, note: Note) -> bool:
    """Whether the note is a skill whose SKILL.md has `disable-model-invocation: true`."""
    data = store.try_read_bytes(note.path) if note.type == "skill" else None
    if not data or _KEY not in decode_saved(data):
        return False

    from memory.notes.frontmatter import Document

    try:
        value = Document(data).fields.get(key_name(_KEY))
    except Unreadable:
        return False
    return bool(flag_in(str(value)))
