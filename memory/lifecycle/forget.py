"""`forget`: archiving a note by hand."""

from memory.index.view import View
from memory.notes import standing
from memory.notes.model import Event, Note
from memory.text import shell_word
from memory.workspace import Workspace


def forget(workspace: Workspace, reference: str, reason: str) -> list[Event]:
    with workspace.writing() as view:
        note = view.find(reference)
        # An old value can still be found wrong, which takes it out of `--as-of`.
        was_true = note.type == "fact" and standing.ever_holds(note)
        if note.status in ("archived", "superseded") and not was_true:
            workspace.warn(f"{note.id} is {note.status} already.")
            return []
        warn_of_linked_skill(workspace, view, note)
        for old in filter(None, map(view.resolve, note.supersedes if note.binding else ())):
            back = f"memory restore {shell_word(old.id)} --as-new"
            workspace.warn(f"{old.id} stays superseded. To return to it: `{back}`.")
        return [workspace.change_note(note, "archived", reason, status="archived")]


def warn_of_linked_skill(workspace: Workspace, view: View, note: Note) -> None:
    """A skill names the lesson that it came from as its source. Neither drags the other along."""
    for skill in view.notes("skill"):
        lesson = view.resolve(skill.source) if skill.source else None
        if lesson and note.id in (skill.id, lesson.id):
            other = view.as_note(lesson) if note.id == skill.id else skill
            role = "The lesson behind it" if note.id == skill.id else "The skill made from it"
            verb = "forget" if other.active else "restore"
            workspace.warn(
                f"{role}, {other.id}, stays {other.status}. `memory {verb}` changes that."
            )
