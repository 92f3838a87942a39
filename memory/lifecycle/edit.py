"""`edit`: changing a note's fields or its body."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from memory.arrival import forbids
from memory.errors import HalflifeError
from memory.lifecycle.fields import checked_fields, refuse_credentials_in
from memory.lifecycle.supersession import predecessors, stamp_predecessors
from memory.notes.change_guards import unread_problem
from memory.notes.model import Note, tag_key
from memory.notes.schema import GLOB_KINDS, KEYS, REQUIRED
from memory.workspace import Workspace

_REMOVABLE = (
    *("owner", "source", "expires", "pinned", "half_life"),
    *("tags", "aliases", "applies_to", "audience", "triggers", "forbids"),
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
    request: EditRequest,
    reason: str | None,
    *,
    allow_secrets: bool,
) -> Note:
    fields = checked_fields(request.fields)
    _, body, append, untag, unset = request
    if not allow_secrets:
        refuse_credentials_in(fields, body, append, reason)
    with workspace.writing() as view:
        note = view.find(reference)
        if not (fields or append or untag or unset or body is not None):
            message = f"Nothing to change. Give an option, or edit {note.path} by hand."
            raise HalflifeError("usage", message)
        forbids.require_rule(note.type, fields)
        replaced = predecessors(view, note.type, fields.get("supersedes", ()))
        for old in replaced:
            if old.id in view.lineage(note):
                message = f"{note.id} cannot supersede {old.id}: that would make a cycle."
                raise HalflifeError("not_allowed", message)
        replaced = [old for old in replaced if old.id not in note.supersedes]
        fields["supersedes"] = [old.id for old in replaced]
        removed = _keys_to_remove(note, unset)
        changes = _changed_fields(note, fields, untag, removed)
        if body is not None and body.strip("\n") == note.body.strip("\n"):
            body = None
        changed_parts = list(changes)
        if body is not None or append:
            changed_parts.append("body")
        if changed_parts:
            reason = reason or f"changed {', '.join(changed_parts)}"
            workspace.change_note(
                note,
                "edited",
                reason,
                fields=changes,
                unset=removed,
                body=body,
                append=append,
                check_credentials=False,
            )
            stamp_predecessors(workspace, note, replaced)
        edited = workspace.reread(note)
    if changes.keys() & {"forbids", "applies_to"}:
        forbids.tell_reach(workspace, edited)
    return edited


def _keys_to_remove(note: Note, unset: Sequence[str]) -> list[str]:
    removable = [key for key in _REMOVABLE if key not in REQUIRED.get(note.type, ())]
    keys = []
    for written in unset:
        key = written.lower().replace("-", "_")
        if key not in removable:
            allowed = ", ".join(removable)
            raise HalflifeError("usage", f"`{written}` cannot be unset. These can: {allowed}.")
        keys.append(key)
    return keys


def _changed_fields(
    note: Note, fields: Mapping[str, Any], untag: Sequence[str], removed: Sequence[str]
) -> dict[str, Any]:
    """The new value of each key that the edit changes, with `None` for a key that it removes.

    New items join a list or the triggers. They replace those only if the key is also `removed`.
    """
    wanted: dict[str, Any] = dict.fromkeys(removed)
    for key, value in fields.items():
        if key in removed:
            wanted[key] = value
        elif key in GLOB_KINDS:
            wanted[key] = _joined_by_kind(getattr(note, key), value)
        elif KEYS[key].kind != "list":
            wanted[key] = value
        elif value:
            wanted[key] = tuple(dict.fromkeys([*getattr(note, key), *value]))
    if untag:
        tags = wanted.get("tags", note.tags) or ()
        wanted["tags"] = tuple(tag for tag in tags if tag_key(tag) not in map(tag_key, untag))
    # An empty value and a missing one count as the same. An unreadable one only seems empty.
    return {
        key: value or None
        for key, value in wanted.items()
        if (value or None) != (getattr(note, key) or None) or unread_problem(note, key)
    }


def _joined_by_kind(
    old: Mapping[str, tuple[str, ...]], new: Mapping[str, Sequence[str]]
) -> dict[str, tuple[str, ...]]:
    """The old globs of every kind, with the new ones after them."""
    joined = dict(old)
    for kind, globs in new.items():
        joined[kind] = tuple(dict.fromkeys([*joined.get(kind, ()), *globs]))
    return joined
