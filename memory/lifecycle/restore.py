"""`restore`: bringing back a note that was archived, superseded or deleted."""

from itertools import takewhile

from memory.errors import HalflifeError
from memory.index.view import View
from memory.lifecycle import deletions, fact, preferences
from memory.lifecycle.forget import warn_of_linked_skill
from memory.notes import standing
from memory.notes.model import Event, Note
from memory.notes.schema import KEYS
from memory.text import shell_word
from memory.workspace import Workspace

_NOT_COPIED = ("status", "created", "reviewed", "expires", "history", "supersedes", "superseded_by")


def restore(
    workspace: Workspace, reference: str, reason: str | None, *, as_new: bool
) -> list[Event]:
    with workspace.writing() as view:
        try:
            note = view.find(reference)
        except HalflifeError as error:
            if error.code != "not_found" or not (
                gone := deletions.bring_back(workspace, reference)
            ):
                raise
            note = workspace.reread(gone)
            if note.status != "archived":
                why, fields = reason or "brought back from git", {"reviewed": workspace.today}
                return [workspace.change_note(note, "restored", why, fields=fields)]
        if as_new:
            return [_copy(workspace, note)]
        if note.active:
            workspace.warn(f"{note.id} is {note.status} already.")
            return []
        _require_restorable(view, note)
        warn_of_linked_skill(workspace, view, note)
        return _reinstate(workspace, view, note, reason)


def _require_restorable(view: View, note: Note) -> None:
    if note.type == "fact" and note.entity and note.status in ("archived", "superseded"):
        others = [it for it in fact.timeline(view, note.entity, note.attribute) if it.active]
        ended = note.valid_until and note.valid_until <= view.today
        if note.status == "superseded" or (others and (not ended or _was_unset(note))):
            words = " ".join(
                shell_word(it or "") for it in (note.entity, note.attribute, note.value)
            )
            message = f"{note.id} has been replaced. To make it hold again: memory fact set {words}"
            raise HalflifeError("superseded", message)
    if note.status == "superseded":
        successors = ", ".join(it.id for it in view.latest(note) if it.id != note.id)
        raise HalflifeError(
            "superseded",
            f"{note.id} was superseded{successors and f' by {successors}'}, which is permanent. "
            f"`memory restore {shell_word(note.id)} --as-new` brings its text back as a new note.",
        )
    if note.status != "archived":
        message = f"{note.id} is {note.status}, not archived. There is nothing to restore."
        raise HalflifeError("not_allowed", message)


def _was_unset(note: Note) -> bool:
    since_restored = takewhile(lambda it: it.action != "restored", reversed(note.history))
    return any(event.cause == "unset" for event in since_restored)


def _reinstate(workspace: Workspace, view: View, note: Note, reason: str | None) -> list[Event]:
    fields: dict[str, object] = {"reviewed": workspace.today}
    if _was_unset(note):
        fields["valid_until"] = None
    if note.expired:
        fields["expires"] = None
        workspace.warn(f"{note.id} had expired on {note.expires}, and now has no expiry date.")
    beyond = preferences.beyond_cap(view)
    status = standing.status_before_archive(note)
    event = workspace.change_note(note, "restored", reason, status=status, fields=fields)
    for other in preferences.beyond_cap(workspace.view()):
        if other.id not in (it.id for it in beyond):
            workspace.warn(f"{other.id} is now {preferences.cap_reason(view)}.")
    return [event]


def _copy(workspace: Workspace, note: Note) -> Event:
    """A decision comes back as a proposal to replace what replaced it; others stand beside it."""
    if note.type in ("fact", "skill") or note.status not in ("superseded", "rejected"):
        message = "--as-new is for a superseded or rejected note, other than a fact or a skill."
        raise HalflifeError("usage", f"{message} {note.id} is not one.")
    fields = {key: getattr(note, key) for key in KEYS if key not in _NOT_COPIED}
    fields["thread"] = note.thread if note.type == "handoff" else None
    fields["status"] = "proposed" if note.type == "decision" else "active"
    successors = [it.id for it in workspace.view().latest(note) if it.active]
    if note.type == "decision":
        fields["supersedes"] = successors
    elif successors:
        workspace.warn(f"{', '.join(successors)} stays active beside it.")
    return workspace.create(fields, note.body, reason=f"a copy of {note.id}").history[0]
