"""`reject`: turning a proposal down."""

from memory.lifecycle.accept import require_proposal
from memory.notes.model import Event
from memory.workspace import Workspace


def reject(ws: Workspace, reference: str, reason: str) -> list[Event]:
    with ws.writing() as view:
        note = view.find(reference)
        if note.status == "rejected":
            return []
        require_proposal(note)
        return [ws.record(note, "rejected", reason, status="rejected")]
