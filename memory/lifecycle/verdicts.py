"""`accept`, `reject`, `confirm` and `dispute`: saying whether a note is right.

None of them changes what the note says.
"""

from collections.abc import Iterable
from contextlib import nullcontext

from memory.arrival.forbids import tell_reach
from memory.errors import HalflifeError
from memory.lifecycle.fields import require_keys
from memory.lifecycle.supersession import refuse_naming, require_person, stamp_predecessors
from memory.notes.model import Event, Note
from memory.notes.schema import UNKNOWN, active_status
from memory.notes.standing import open_disputes, unexpire_command
from memory.support.text import id_word, one_line
from memory.workspace import Workspace

_ADVICE_BY_STATUS = {
    "archived": "Bring it back first with `memory restore`.",
    "rejected": "To reopen the question, add a new proposal.",
    "superseded": "To return to it, add a new proposal that supersedes its successor.",
}
MAX_REASON_LENGTH = 1000
MAX_OPEN_DISPUTES = 20
"""These two limits keep disputes from filling a note's frontmatter."""


def accept(workspace: Workspace, references: Iterable[str], reason: str | None) -> list[Event]:
    """Put proposals into force. If one cannot be accepted, none is."""
    with workspace.writing() as view:
        notes = list({note.id: note for note in map(view.find, references)}.values())
        for note in notes:
            if not note.active:
                _require_proposal(note)
                workspace.store_of(note)  # This refuses an included one.
            if not note.active and not note.original:
                require_keys(note.type, vars(note), f" to `memory edit {id_word(note.id)}` first")
        waiting = [note for note in notes if not note.active or note.is_unreviewed]
        events = [event for note in waiting for event in _accept(workspace, note, reason)]
    for note in waiting:
        tell_reach(workspace, note)
    return events


def _accept(workspace: Workspace, note: Note, reason: str | None) -> list[Event]:
    view = workspace.view(quiet=True)
    replaced = view.as_notes(filter(None, map(view.resolve, note.supersedes)))
    for target in note.supersedes:
        if not view.resolve(target):
            workspace.warn(
                f"`{target}`, which it supersedes, names no one note. See `memory lint`."
            )
    status = active_status(note.type)
    fields = {"reviewed": workspace.today}
    event = workspace.change_note(note, "accepted", reason, status=status, fields=fields)
    # A proposal with a person's words has replaced some already.
    replaced = [old for old in replaced if note.id not in old.superseded_by]
    for old in replaced:
        if old.status == "superseded":
            for rival in view.latest(old):
                workspace.warn(f"{rival.id} also replaced {old.id}, and stays {rival.status}.")
    return [event, *stamp_predecessors(workspace, note, replaced)]


def _require_proposal(note: Note) -> None:
    """Raise `not_allowed` unless `note` can be accepted or rejected."""
    # A fact that is dated in the future counts as proposed, although its file does not say so.
    if note.type == "fact" and note.written_status != "proposed" and note.status == "proposed":
        message = f"{note.id} begins to hold on {note.valid_from}. `memory forget` withdraws it."
        raise HalflifeError("not_allowed", message)
    if note.status not in ("proposed", UNKNOWN):
        advice = _ADVICE_BY_STATUS.get(note.status, "Supersede it, or end it with `memory forget`.")
        raise HalflifeError("not_allowed", f"{note.id} is {note.status}, not proposed. {advice}")


def reject(workspace: Workspace, reference: str, reason: str) -> list[Event]:
    with workspace.writing() as view:
        note = view.find(reference)
        if note.status == "rejected":
            return []
        require_person(workspace, "end", note)
        if not (note.active and note.is_unreviewed):
            _require_proposal(note)
        return [workspace.change_note(note, "rejected", reason, status="rejected")]


def confirm(workspace: Workspace, references: Iterable[str], reason: str | None) -> list[Event]:
    """Restart the clocks of active notes. If one is not active, none is confirmed."""
    with workspace.writing() as view:
        notes = list({note.id: note for note in map(view.find, references)}.values())
        for note in notes:
            if not note.active:
                verb = {"archived": "restore", "proposed": "accept"}.get(note.status, "show")
                message = f"{note.id} is {note.status}, so nothing was confirmed."
                raise HalflifeError("not_allowed", f"{message} Try `memory {verb}`.")
        events = []
        fields = {"reviewed": workspace.today}
        for note in notes:
            with workspace.skipping_on_failure(note) if len(notes) > 1 else nullcontext():
                if note.expired:
                    workspace.warn(
                        f"{note.id} stays expired until you give it a new date with --expires, "
                        f"or run `{unexpire_command(note)}`."
                    )
                events.append(workspace.change_note(note, "confirmed", reason, fields=fields))
        return events


def dispute(workspace: Workspace, reference: str, reason: str, against: str | None) -> list[Event]:
    """Record why a note is wrong. It stays in force."""
    reason = one_line(reason)
    if len(reason) > MAX_REASON_LENGTH:
        message = f"The reason is over {MAX_REASON_LENGTH:,} characters, so nothing was written."
        raise HalflifeError("too_large", f"{message} Add a note, and name it with --against.")
    with workspace.writing() as view:
        note = view.find(reference)
        other = view.find(against) if against else None
        if other:
            refuse_naming(other, note.store)
        other_id = other.id if other else None
        if other_id == note.id:
            message = "--against names the disputed note itself. Name the other."
            raise HalflifeError("usage", message)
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
