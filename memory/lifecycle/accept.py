"""`accept`: putting a proposal into force."""

from memory.arrival.forbids import tell_reach
from memory.errors import HalflifeError
from memory.lifecycle.fields import require_keys
from memory.lifecycle.supersession import stamp_predecessors
from memory.notes.model import Event, Note
from memory.notes.schema import UNKNOWN, active_status
from memory.support.text import id_word
from memory.workspace import Workspace

_ADVICE_BY_STATUS = {
    "archived": "Bring it back first with `memory restore`.",
    "rejected": "To reopen the question, add a new proposal.",
    "superseded": "To return to it, add a new proposal that supersedes its successor.",
}


def accept(workspace: Workspace, reference: str, reason: str | None) -> list[Event]:
    with workspace.writing() as view:
        note = view.find(reference)
        if note.active:
            return []
        require_proposal(note)
        require_keys(note.type, vars(note), f" to `memory edit {id_word(note.id)}` first")
        replaced = view.as_notes(filter(None, map(view.resolve, note.supersedes)))
        for target in note.supersedes:
            if not view.resolve(target):
                workspace.warn(
                    f"`{target}`, which it supersedes, names no one note. See `memory lint`."
                )
        status = active_status(note.type)
        fields = {"reviewed": workspace.today}
        event = workspace.change_note(note, "accepted", reason, status=status, fields=fields)
        for old in replaced:
            if old.status == "superseded":
                for rival in view.latest(old):
                    workspace.warn(f"{rival.id} also replaced {old.id}, and stays {rival.status}.")
        events = [event, *stamp_predecessors(workspace, note, replaced)]
    tell_reach(workspace, note)
    return events


def require_proposal(note: Note) -> None:
    """Raise `not_allowed` unless `note` can be accepted or rejected."""
    # A fact that is dated in the future counts as proposed, although its file does not say so.
    if note.type == "fact" and note.written_status != "proposed" and note.status == "proposed":
        message = f"{note.id} begins to hold on {note.valid_from}. `memory forget` withdraws it."
        raise HalflifeError("not_allowed", message)
    if note.status not in ("proposed", UNKNOWN):
        advice = _ADVICE_BY_STATUS.get(note.status, "Supersede it, or end it with `memory forget`.")
        raise HalflifeError("not_allowed", f"{note.id} is {note.status}, not proposed. {advice}")
