"""`forget`: archiving a note by hand."""

from memory.errors import HalflifeError
from memory.index.view import View
from memory.notes import standing
from memory.notes.model import Event, Note
from memory.support.text import id_word
from memory.workspace import Workspace


def forget(workspace: Workspace, reference: str, reason: str) -> list[Event]:
    with workspace.writing() as view:
        note = view.find(reference)
        # A fact's old value may turn out to be wrong. Forgetting it hides it from `--as-of` too.
        was_true = note.type == "fact" and standing.was_ever_true(note)
        if note.status in ("archived", "superseded") and not was_true:
            workspace.warn(f"{note.id} is {note.status} already.")
            return []
        warn_of_linked_skill(workspace, view, note)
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
        if error.code != "invalid_note" or standing.last_archive(note):
            raise
    with workspace.store.editing(note.path) as document:
        document.set("status", "archived")
    workspace.warn(f"{note.path} has no room for the event, so the reason is not recorded.")
    return workspace.event(
        note.id, "archived", reason, from_status=note.status, to_status="archived"
    )


def warn_of_linked_skill(workspace: Workspace, view: View, note: Note) -> None:
    """Warn that the skill made from `note`, or the lesson behind it, keeps its status.

    A skill names its lesson in `source`. Forgetting or restoring one does not change the other.
    """
    for skill in view.notes("skill"):
        lesson = view.resolve(skill.source) if skill.source else None
        if not lesson or note.id not in (skill.id, lesson.id):
            continue
        if note.id == skill.id:
            linked = view.as_note(lesson)
            role = "The lesson behind it"
        else:
            linked = skill
            role = "The skill made from it"
        verb = "forget" if linked.active else "restore"
        workspace.warn(f"{role}, {linked.id}, stays {linked.status}. `memory {verb}` changes that.")
