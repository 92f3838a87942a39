"""`share`: moving notes from the personal store into the team's."""

from collections.abc import Sequence
from dataclasses import replace

from memory.errors import HalflifeError
from memory.index.view import View
from memory.lifecycle.supersession import require_person
from memory.notes import ids
from memory.notes.credentials import refuse_credentials
from memory.notes.frontmatter import Document
from memory.notes.model import Note, tag_key
from memory.notes.schema import KEYS, PERSONAL
from memory.notes.store import read_bytes
from memory.support.files import write_atomic
from memory.support.project import project_name, project_names
from memory.support.text import decode_saved
from memory.workspace import Workspace


def share(
    workspace: Workspace, references: Sequence[str], *, every: bool, dry_run: bool
) -> list[Note]:
    if bool(references) == every:
        raise HalflifeError("usage", "Name the notes to share, or give --all.")
    if workspace.store.name == PERSONAL:
        raise HalflifeError("usage", "This is your personal store. Share from within a project.")
    with workspace.writing() as view:
        named = {note.id: note for note in map(view.find, references)}
        notes = list(named.values()) or list(filter(is_for_the_team, view.notes()))
        staying = {note.id for note in view.notes() if note.store == PERSONAL}
        staying -= {note.id for note in notes}
        files = [_as_shared(workspace, view, note, staying) for note in notes]
        if dry_run:
            return notes
        for note, (path, data) in zip(notes, files, strict=True):
            if b"\nprojects:" in data:
                workspace.store.raise_format()
            write_atomic(workspace.store.file(path), data)
            if note.original:
                workspace.change_note(note, "archived", f"shared as {path}", status="archived")
            else:
                workspace.store_of(note).file(note.path).unlink()
        view = workspace.view()
        return [view.as_note(workspace.store.read(path)) for path, _ in files]


def is_for_the_team(note: Note) -> bool:
    """Whether a note is shared in bulk. One that holds everywhere may be about another project."""
    is_private = note.type in ("preference", "skill") or PERSONAL in map(tag_key, note.tags)
    is_open = note.active or note.status == "proposed"
    return (
        note.store == PERSONAL
        and is_open
        and bool(note.projects)
        and not (is_private or note.original)
    )


def _as_shared(
    workspace: Workspace, view: View, note: Note, staying: set[str]
) -> tuple[str, bytes]:
    """The path and the contents of a note's file in the team's store."""
    if note.store != PERSONAL or note.type == "skill":
        advice = (
            "Move a skill's folder by hand." if note.store == PERSONAL else "It is shared already."
        )
        raise HalflifeError("not_allowed", f"{note.id} was not shared, nor any other. {advice}")
    path = f"{workspace.store.prefix}/{note.id}.md"
    is_taken = note.id.startswith(f"{PERSONAL}/") or workspace.store.file(path).exists()
    if note.original or is_taken:
        path = f"{workspace.store.prefix}/{note.type}s/{ids.new_name(note.title)}.md"
    if note.original:
        own = replace(note, source=None)  # That is a path on this machine.
        fields = {name: getattr(own, name) for name, key in KEYS.items() if key.copied}
        document = Document.new(
            fields | {"thread": None, "status": note.status, "created": note.created}, note.body
        )
    else:
        document = Document(read_bytes(workspace.store_of(note).file(note.path)))
    # A store inside the project serves that project alone.
    own_names = project_names(workspace.store.top)
    if any(project_name(name) in own_names for name in note.projects):
        document.set("projects", None)
    public = [
        name for name in note.supersedes if getattr(view.resolve(name), "id", "") not in staying
    ]
    if note.written_status != "proposed":
        require_person(workspace, "supersede", *filter(None, map(view.resolve, public)))
    document.set("supersedes", public or None)
    document.append("history", workspace.event("", "shared").as_written())
    refuse_credentials(decode_saved(document.to_bytes()), can_override=False)
    return path, document.to_bytes()
