"""`edit`: changing a note's fields or its body."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from memory.arrival import forbids
from memory.errors import HalflifeError
from memory.lifecycle.fields import checked_fields, refuse_credentials_in, warn_of_json_globs
from memory.lifecycle.supersession import (
    check_agents_titles,
    predecessors,
    require_person,
    stamp_predecessors,
)
from memory.notes.model import Note, tag_key
from memory.notes.schema import GLOB_KINDS, KEYS, REQUIRED, arguments_of, key_name
from memory.workspace import Workspace


def edit(
    workspace: Workspace,
    reference: str,
    raw_fields: Mapping[str, object],
    *,
    body: str | None,
    append: str | None,
    replace: tuple[str, str] | None,
    untag: Sequence[str],
    unset: Sequence[str],
    reason: str | None,
    allow_secrets: bool,
) -> Note:
    fields = checked_fields(raw_fields)
    if not allow_secrets:
        refuse_credentials_in(fields, body, append, reason, *(replace or ()))
    warn_of_json_globs(workspace, fields)
    with workspace.writing() as view:
        note = view.find(reference)
        if replace:
            texts = fields.get("title", note.title), note.body if body is None else body
            fields["title"], body = _replaced(texts, *replace)
        if not (fields or append or untag or unset or body is not None):
            message = f"Nothing to change. Give an option, or edit {note.path} by hand."
            raise HalflifeError("usage", message)
        forbids.require_rule(note.type, fields)
        replaced = predecessors(view, note.type, fields.get("supersedes", ()), note.store)
        for old in replaced:
            if old.id in view.lineage(note):
                message = f"{note.id} cannot supersede {old.id}: that would make a cycle."
                raise HalflifeError("not_allowed", message)
        replaced = [old for old in replaced if old.id not in note.supersedes]
        fields["supersedes"] = [old.id for old in replaced]
        if "all" in fields.get("projects", ()):
            unset, fields["projects"] = [*unset, "projects"], ()
        removed = _keys_to_remove(note, unset)
        changes = _changed_fields(note, fields, untag, removed)
        if body is not None and body.strip("\n") == note.body.strip("\n"):
            body = None
        if append or body is not None or not all(_only_adds(note, key, removed) for key in changes):
            require_person(workspace, "change", note)
        if note.written_status != "proposed":
            require_person(workspace, "supersede", *replaced)
        names = filter(None, (changes.get("title"), *fields.get("aliases", ())))
        check_agents_titles(workspace, view, *names, proposal=note.written_status == "proposed")
        if changes or append or body is not None:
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


def _replaced(texts: Sequence[str], old: str, new: str) -> list[str]:
    """The texts with `new` wherever `old` is not only a part of a longer name or path."""
    whole = re.compile(rf"(?<![\w-])(?<![\w-][/.]){re.escape(old)}(?!\.?[\w-])")
    if not old or not any(map(whole.search, texts)):
        raise HalflifeError("not_found", f"The note has no `{old}`, so nothing was written.")
    return [new.join(whole.split(text)) for text in texts]


def _only_adds(note: Note, key: str, removed: Sequence[str]) -> bool:
    """Whether a change of this key leaves what a rule says, and whom it reaches, as it is."""
    fills_gap = key in ("owner", "source", "pinned") and not getattr(note, key)
    return fills_gap or key == "tags" or (key == "triggers" and key not in removed)


def _keys_to_remove(note: Note, unset: Sequence[str]) -> list[str]:
    settable = dict.fromkeys(name for name, _ in arguments_of("edit").values())
    required = REQUIRED.get(note.type, ())
    removable = [name for name in settable if KEYS[name].removable and name not in required]
    for written in unset:
        if key_name(written) not in removable:
            allowed = ", ".join(removable)
            raise HalflifeError("usage", f"`{written}` cannot be unset. These can: {allowed}.")
    return list(map(key_name, unset))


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
            old = getattr(note, key)
            wanted[key] = old | {part: _joined(old.get(part, ()), value[part]) for part in value}
        elif KEYS[key].kind != "list":
            wanted[key] = value
        elif value:
            wanted[key] = _joined(getattr(note, key), value)
    if untag:
        tags = wanted.get("tags", note.tags) or ()
        wanted["tags"] = tuple(tag for tag in tags if tag_key(tag) not in map(tag_key, untag))
    # An empty value and a missing one count as the same. An unreadable one only seems empty.
    return {
        key: value or None
        for key, value in wanted.items()
        if (value or None) != (getattr(note, key) or None) or key in note.unread_keys
    }


def _joined(old: Sequence[str], new: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*old, *new]))
