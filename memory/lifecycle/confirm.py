"""`confirm`: saying that notes still hold, which restarts their clocks."""

from collections.abc import Iterable
from contextlib import nullcontext

from memory.errors import HalflifeError
from memory.notes.model import Event, Note
from memory.workspace import Workspace


def confirm(workspace: Workspace, references: Iterable[str], reason: str | None) -> list[Event]:
    with workspace.writing() as view:
        notes = list({note.id: note for note in map(view.find, references)}.values())
        for note in notes:
            if not note.active:
                verb = {"archived": "restore", "proposed": "accept"}.get(note.status, "show")
                message = f"{note.id} is {note.status}, so nothing was confirmed."
                raise HalflifeError("not_allowed", f"{message} Try `memory {verb}`.")
        events = []
        for note in notes:
            with workspace.skipping_on_failure(note) if len(notes) > 1 else nullcontext():
                events.append(_confirm(workspace, note, reason))
        return events


def _confirm(workspace: Workspace, note: Note, reason: str | None) -> Event:
    """An expiry date that has passed is removed, because the note has outlived it."""
    fields: dict[str, object] = {"reviewed": workspace.today}
    if note.expired:
        fields["expires"] = None
    event = workspace.change_note(note, "confirmed", reason, fields=fields)
    if note.expired:
        workspace.warn(
            f"{note.id} had expired on {note.expires}, and now has no expiry date. "
            "`memory edit --expires` sets a new one."
        )
    return event
