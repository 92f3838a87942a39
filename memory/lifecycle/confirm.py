"""`confirm`: saying that notes still hold, which restarts their clocks."""

from collections.abc import Iterable
from contextlib import nullcontext

from memory.errors import HalflifeError
from memory.notes.model import Event
from memory.text import id_word
from memory.workspace import Workspace


def confirm(workspace: Workspace, references: Iterable[str], reason: str | None) -> list[Event]:
    with workspace.writing() as view:
        notes = list({note.id: note for note in map(view.find, references)}.values())
        for note in notes:
            if not note.active:
                verb = {"archived": "restore", "proposed": "accept"}.get(note.status, "show")
                message = f"{note.id} is {note.status}, so nothing was confirmed."
                raise HalflifeError("not_allowed", f"{message} Try `memory {verb}`.")
            if note.expired:
                command = f"memory edit {id_word(note.id)} --expires DATE"
                workspace.warn(f"{note.id} stays expired until you run `{command}`.")
        events = []
        fields = {"reviewed": workspace.today}
        for note in notes:
            with workspace.skipping_on_failure(note) if len(notes) > 1 else nullcontext():
                events.append(workspace.change_note(note, "confirmed", reason, fields=fields))
        return events
