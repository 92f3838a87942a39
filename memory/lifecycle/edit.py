"""Editing a note."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from memory.errors import HalflifeError
from memory.lifecycle.fields import checked_fields
from memory.lifecycle.supersession import predecessors, stamp_predecessors
from memory.notes.credentials import refuse_credentials
from memory.notes.model import Note, tag_key
from memory.notes.schema import KEYS, REQUIRED
from memory.workspace import Workspace

_REMOVABLE = (
    *("owner", "source", "expires", "pinned", "half_life"),
    *("tags", "aliases", "applies_to", "audience", "triggers"),
)


class EditRequest(NamedTuple):
    fields: Mapping[str, object]
    body: str | None = None
    append: str | None = None
    untag: Sequence[str] = ()
    unset: Sequence[str] = ()


def edit(
    workspace: Workspace,
    reference: str,
    change: EditRequest,
    reason: str | None,
    *,
    allow_secrets: bool,
) -> Note:
    fields = checked_fields(change.fields)
    _, body, append, untag, unset = change
    if not allow_secrets:
        refuse_credentials(body, append, reason, *fields.values())
    with workspace.writing() as view:
        note = view.find(reference)
        if not (fields or append or untag or unset or body is not None):
            message = f"Nothing to change. Give an option, or edit {note.path} by hand."
            raise HalflifeError("usage", message)
        replaced = predecessors(view, note.type, fields.get("supersedes", ()))
        for old in replaced:
            if old.id in view.lineage(note):
                message = f"{note.id} cannot supersede {old.id}: that would make a cycle."
                raise HalflifeError("not_allowed", message)
        replaced = [old for old in replaced if old.id not in note.supersedes]
        changes = _changes(note, fields | {"supersedes": [it.id for it in replaced]}, untag, unset)
        if body is not None and body.strip("\n") == note.body.strip("\n"):
            body = None
        changed = [*changes, *(["body"] if body is not None or append else [])]
        if changed:
            why = reason or f"changed {', '.join(changed)}"
            workspace.change_note(
                note, "edited", why, fields=changes, body=body, append=append, screen=False
            )
            stamp_predecessors(workspace, note, replaced)
        return workspace.reread(note)


def _changes(
    note: Note, fields: Mapping[str, Any], untag: Sequence[str], unset: Sequence[str]
) -> dict[str, Any]:
    """The keys whose value would differ. Lists grow, unless they are also unset."""
    wanted: dict[str, Any] = {}
    for written in unset:
        name = written.lower().replace("-", "_")
        if name not in _REMOVABLE or name in REQUIRED.get(note.type, ()):
            allowed = ", ".join(it for it in _REMOVABLE if it not in REQUIRED.get(note.type, ()))
            raise HalflifeError("usage", f"`{written}` cannot be unset. These can: {allowed}.")
        wanted[name] = None
    for name, value in fields.items():
        grows = KEYS[name].kind == "list" and name not in wanted
        wanted[name] = tuple(dict.fromkeys([*getattr(note, name), *value])) if grows else value
    if untag:
        tags = wanted.get("tags", note.tags) or ()
        wanted["tags"] = tuple(tag for tag in tags if tag_key(tag) not in map(tag_key, untag))
    differing = (it for it in wanted if (wanted[it] or None) != (getattr(note, it) or None))
    return {name: wanted[name] or None for name in differing}
