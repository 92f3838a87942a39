"""`dispute`: saying that a note is wrong, without changing what it says or whether it binds."""

from memory.errors import HalflifeError
from memory.notes.model import Event
from memory.notes.reviews import open_disputes
from memory.support.text import one_line
from memory.workspace import Workspace

MAX_REASON_LENGTH = 1000
MAX_OPEN_DISPUTES = 20
"""These two limits keep disputes from filling a note's frontmatter."""


def dispute(workspace: Workspace, reference: str, reason: str, against: str | None) -> list[Event]:
    reason = one_line(reason)
    if len(reason) > MAX_REASON_LENGTH:
        message = f"The reason is over {MAX_REASON_LENGTH:,} characters, so nothing was written."
        raise HalflifeError("too_large", f"{message} Add a note, and name it with --against.")
    with workspace.writing() as view:
        note = view.find(reference)
        other_id = view.find(against).id if against else None
        if other_id == note.id:
            raise HalflifeError(
                "usage", "--against names the disputed note itself. Name the other."
            )
        if not note.active and note.status != "proposed":
            message = f"{note.id} is {note.status}, so it is out of force already."
            raise HalflifeError("not_allowed", message)
        earlier = open_disputes(note)
        if any((event.reason, event.against) == (reason, other_id) for event in earlier):
            return []
        if len(earlier) >= MAX_OPEN_DISPUTES:
            message = f"{note.id} has {len(earlier)} open disputes, and waits for a review."
            raise HalflifeError("too_large", f"{message} Nothing was written.")
        return [workspace.change_note(note, "disputed", reason, details={"against": other_id})]
