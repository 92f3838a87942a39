"""`forget` and `restore`: archiving a note by hand, and bringing one back."""

from dataclasses import replace
from itertools import takewhile

from memory.errors import HalflifeError
from memory.index.view import View
from memory.lifecycle import deletions, fact, preferences
from memory.lifecycle.supersession import needs_person, require_person
from memory.notes import git_history, standing
from memory.notes.model import Event, Note
from memory.notes.schema import KEYS, default_status
from memory.support.text import id_word, one_line, shell_word
from memory.workspace import Workspace


def forget(workspace: Workspace, reference: str, reason: str) -> list[Event]:
    with workspace.writing() as view:
        note = view.find(reference)
        require_person(workspace, "forget", note)
        # A fact's old value may turn out to be wrong. Forgetting it hides it from `--as-of` too.
        was_true = note.type == "fact" and standing.was_ever_true(note)
        if note.status in ("archived", "superseded") and not was_true:
            workspace.warn(f"{note.id} is {note.status} already.")
            return []
        _warn_of_linked_skill(workspace, view, note)
        if note.binding and note.forbids:
            workspace.warn(f"The refusals of {note.id} end: what it forbids is allowed again.")
        if note.binding:
            for old in filter(None, map(view.resolve, note.supersedes)):
                command = f"memory restore {id_word(old.id)} --as-new"
                workspace.warn(f"{old.id} stays superseded. To return to it: `{command}`.")
        return [_archive(workspace, note, reason)]


def _archive(workspace: Workspace, note: Note, reason: str) -> Event:
    """Archive a note. If its file has no room for the event, the status alone is changed."""
    try:
        return workspace.change_note(note, "archived", reason, status="archived")
    except HalflifeError as error:
        # Without an event, an earlier one of a schedule would seem to be the cause.
        if error.code != "invalid_note" or note.original or standing.last_archive(note):
            raise
    with workspace.store_of(note).editing(note.path) as document:
        document.set("status", "archived")
    workspace.warn(f"{note.path} has no room for the event, so the reason is not recorded.")
    return workspace.event(
        note.id, "archived", reason, from_status=note.status, to_status="archived"
    )


def _warn_of_linked_skill(workspace: Workspace, view: View, note: Note) -> None:
    """Warn that the skill made from `note`, or the lesson behind it, keeps its status.

    A skill names its lesson in `source`. Forgetting or restoring one does not change the other.
    """
    for skill in view.notes("skill"):
        lesson = view.resolve(skill.source) if skill.source else None
        if not lesson or note.id not in (skill.id, lesson.id):
            continue
        is_skill = note.id == skill.id
        linked = view.as_note(lesson) if is_skill else skill
        role = "The lesson behind it" if is_skill else "The skill made from it"
        verb = "forget" if linked.active else "restore"
        workspace.warn(f"{role}, {linked.id}, stays {linked.status}. `memory {verb}` changes that.")


def restore(
    workspace: Workspace, reference: str, reason: str | None, *, as_new: bool
) -> list[Event]:
    with workspace.writing() as view:
        try:
            note = view.find(reference)
        except HalflifeError as error:
            if error.code != "not_found":
                raise
            recovered = deletions.bring_back(workspace, reference)
            if recovered is None:
                _require_whole_history(workspace)
                raise
            note = workspace.reread(recovered)
            if note.status != "archived":
                reason = reason or "brought back from git"
                fields = {"reviewed": workspace.today}
                return [workspace.change_note(note, "restored", reason, fields=fields)]
        if as_new:
            return [_copy_as_new(workspace, note)]
        if note.active:
            workspace.warn(f"{note.id} is {note.status} already.")
            return []
        _require_restorable(view, note)
        _warn_of_linked_skill(workspace, view, note)
        return _reinstate(workspace, view, note, reason)


def _require_whole_history(workspace: Workspace) -> None:
    """Raise or warn if git may have had a deleted note, and only failed to show it."""
    git_history.require_readable(workspace.store)
    if deletions.head_of_history(workspace) is None:
        return
    if unreadable := git_history.unreadable_deletions(workspace.store):
        names = one_line(", ".join(unreadable), 300)
        workspace.warn(f"Git cannot read these deleted notes: {names}. Try a complete clone.")


def _require_restorable(view: View, note: Note) -> None:
    if _is_replaced_fact(view, note):
        statement = (note.entity, note.attribute, note.value)
        words = " ".join(shell_word(part or "") for part in statement)
        message = f"{note.id} has been replaced. To make it hold again: memory fact set {words}"
        raise HalflifeError("superseded", message)
    if note.status == "superseded":
        successors = [latest.id for latest in view.latest(note) if latest.id != note.id]
        by_whom = f" by {', '.join(successors)}" if successors else ""
        raise HalflifeError(
            "superseded",
            f"{note.id} was superseded{by_whom}, which is permanent. "
            f"`memory restore {shell_word(note.id)} --as-new` brings its text back as a new note.",
        )
    if note.status != "archived":
        message = f"{note.id} is {note.status}, not archived. There is nothing to restore."
        raise HalflifeError("not_allowed", message)


def _is_replaced_fact(view: View, note: Note) -> bool:
    """Whether `note` is a fact that was superseded, or that would compete with a current value."""
    if note.type != "fact" or not note.entity or note.status not in ("archived", "superseded"):
        return False
    if note.status == "superseded":
        return True
    values = fact.timeline(view, note.entity, note.attribute)
    has_ended = note.valid_until and note.valid_until <= view.today
    would_hold_again = not has_ended or _was_unset(note)
    return would_hold_again and any(value.active for value in values)


def _was_unset(note: Note) -> bool:
    """Whether `fact unset` has ended the note since it was last restored."""
    since_restored = takewhile(lambda event: event.action != "restored", reversed(note.history))
    return any(event.cause == "unset" for event in since_restored)


def _reinstate(workspace: Workspace, view: View, note: Note, reason: str | None) -> list[Event]:
    fields: dict[str, object] = {"reviewed": workspace.today}
    if _was_unset(note):
        fields["valid_until"] = None
    if note.expired:
        fields["expires"] = None
        workspace.warn(f"{note.id} had expired on {note.expires}, and now has no expiry date.")
    over_cap_before = preferences.beyond_cap(view) if note.type == "preference" else []
    status = standing.status_before_archive(note)
    require_person(workspace, "restore", replace(note, status=status))
    event = workspace.change_note(note, "restored", reason, status=status, fields=fields)
    for omission in preferences.displaced(workspace, note, over_cap_before):
        workspace.warn(f"{omission.id} is now {omission.reason}.")
    return [event]


def _copy_as_new(workspace: Workspace, note: Note) -> Event:
    """Create a new note with the text of a superseded or rejected one.

    The copy of a decision is a proposal to supersede the decision's successors. The copy of any
    other note is active at once, and its successors stay active too.
    """
    if note.type in ("fact", "skill") or note.status not in ("superseded", "rejected"):
        message = "--as-new is for a superseded or rejected note, other than a fact or a skill."
        raise HalflifeError("usage", f"{message} {note.id} is not one.")
    fields = {name: getattr(note, name) for name, key in KEYS.items() if key.copied}
    fields["thread"] = note.thread if note.type == "handoff" else None
    fields["status"] = "proposed" if needs_person(workspace, note) else default_status(note.type)
    successors = [latest.id for latest in workspace.view().latest(note) if latest.active]
    if note.type == "decision":
        fields["supersedes"] = successors
    elif successors:
        workspace.warn(f"{', '.join(successors)} stays active beside it.")
    store, reason = workspace.store_of(note), f"a copy of {note.id}"
    return workspace.create(fields, note.body, store=store, reason=reason).history[0]
