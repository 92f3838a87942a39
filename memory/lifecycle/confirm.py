"""`confirm`: saying that notes still hold, which restarts their clocks."""

from collections.abc import Iterable
from contextlib import nullcontext

from memory.errors import HalflifeError
from memory.notes.model import Event, Note
from memory.notes.reviews import unexpire_command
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
    if note.expired:
        workspace.warn(
            f"{note.id} stays expired until you give it a new date with --expires, or run "
            f"`{unexpire_command(note)}`."
        )
    return workspace.change_note(note, "confirmed", reason, fields={"reviewed": workspace.today})
