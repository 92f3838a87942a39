"""`reject`: turning a proposal down."""

from memory.lifecycle.accept import require_proposal
from memory.notes.model import Event
from memory.workspace import Workspace


def reject(workspace: Workspace, reference: str, reason: str) -> list[Event]:
    with workspace.writing() as view:
        note = view.find(reference)
        if note.status == "rejected":
            return []
        require_proposal(note)
        return [workspace.change_note(note, "rejected", reason, status="rejected")]
