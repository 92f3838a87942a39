"""One note replacing another: who may do it, and what is written into the old note."""

from collections.abc import Iterable

from memory.errors import HalflifeError
from memory.index.view import View
from memory.notes.model import Event, Note
from memory.workspace import Workspace


def predecessors(view: View, kind: str, references: Iterable[str]) -> list[Note]:
    notes = list({note.id: note for note in map(view.find, references)}.values())
    for note in notes:
        if note.type == "decision" and kind != "decision":
            message = f"{note.id} is a decision, and only a decision can supersede one."
            raise HalflifeError("not_allowed", f"{message} Use `memory add decision`.")
    return notes


def stamp_predecessors(
    workspace: Workspace, successor: Note, replaced: Iterable[Note]
) -> list[Event]:
    """Write into the old notes what their successor has already made true.

    `replaced` stand as they did before. The successor is written first, so a crash between the
    two writes loses nothing.
    """
    events = []
    for old in replaced:
        now = workspace.reread(old)
        if now.status == "superseded" and successor.id in now.superseded_by:
            fields = {"superseded_by": now.superseded_by, "valid_until": now.valid_until}
            status = None if old.status == "superseded" else "superseded"
            reason = f"replaced by {successor.id}"
            given = {name: value for name, value in fields.items() if value}
            events.append(
                workspace.change_note(old, "superseded", reason, status=status, fields=given)
            )
    return events
