"""Adding notes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from memory.errors import HalflifeError
from memory.index.catalog import TITLE
from memory.index.view import View
from memory.lifecycle import preferences
from memory.lifecycle.fields import checked_fields, require_keys
from memory.lifecycle.supersession import predecessors, stamp_predecessors
from memory.notes import ids
from memory.notes.credentials import refuse_credentials
from memory.notes.model import Event, Note, Omission
from memory.notes.schema import IN_FORCE, KEYS, TYPES, active_word
from memory.text import fold, one_line, one_of
from memory.workspace import Workspace

_OWN_COMMAND = {
    "fact": "memory fact set ENTITY ATTRIBUTE VALUE",
    "skill": "memory skill promote ID",
}


@dataclass(frozen=True)
class Added:
    """`result` is `created` or `duplicate`. `displaced` no longer fit the preferences' cap."""

    result: str
    note: Note
    similar: tuple[Note, ...] = ()
    displaced: tuple[Omission, ...] = ()
    events: tuple[Event, ...] = ()
    """What the addition did to notes that were there before."""


def add(
    workspace: Workspace, given: Mapping[str, object], body: str, *, allow_secrets: bool
) -> Added:
    fields = _new_fields(given)
    if not allow_secrets:
        refuse_credentials(body, *fields.values())
    # The model is slow to load, so the neighbours are found before the lock is taken.
    similar = workspace.retriever.similar(workspace.view(), f"{fields['title']}\n\n{body}", k=4)
    with workspace.writing() as view:
        replaced = predecessors(view, fields["type"], fields.get("supersedes", ()))
        fields["supersedes"] = tuple(note.id for note in replaced)
        is_preference = fields["type"] == "preference"
        before = {it.id for it in preferences.beyond_cap(view)} if is_preference else set()
        if note := _duplicate(view, fields, body):
            result, events = "duplicate", _repeat(workspace, note, fields)
        else:
            if (fields["type"], fields["status"]) == ("handoff", "active"):
                last = (it for it in view.active("handoff") if fold(it.thread) == "main")
                replaced += [it for it in last if it.id not in fields["supersedes"]]
                fields["supersedes"] = tuple(it.id for it in replaced)
            note = workspace.reread(workspace.create(fields, body))
            result, events = "created", stamp_predecessors(workspace, note, replaced)
        beyond = preferences.beyond_cap(workspace.view()) if is_preference else []
        others = [it for it in similar if it.id not in (note.id, *fields["supersedes"])]
        displaced = [Omission(it.id, preferences.cap_reason(view)) for it in beyond]
        return Added(
            result,
            workspace.reread(note),
            tuple(others[:3]),
            tuple(it for it in displaced if it.id not in before),
            tuple(events),
        )


def _new_fields(given: Mapping[str, object]) -> dict[str, Any]:
    fields = checked_fields(given)
    kind = fields["type"] = one_of(fields.get("type", ""), TYPES, "type")
    if kind in _OWN_COMMAND:
        raise HalflifeError("usage", f"A {kind} is added with `{_OWN_COMMAND[kind]}`.")
    if "title" not in fields:
        raise HalflifeError("usage", "The title is empty. Give one line that says it.")
    require_keys(kind, fields)
    status = fields.get("status", "proposed" if kind == "decision" else "active").lower()
    if status not in ("proposed", "rejected", *IN_FORCE):
        message = f"A new note cannot be `{status}`. Use proposed, rejected or {active_word(kind)}."
        raise HalflifeError("usage", message)
    return fields | {"status": active_word(kind) if status in IN_FORCE else status}


def _duplicate(view: View, fields: Mapping[str, Any], body: str) -> Note | None:
    """The standing note that says exactly this, to the same readers."""
    for note in view.as_notes(view.catalog.named(ids.reference(fields["title"]), TITLE)):
        if (
            (note.active or note.status in ("proposed", fields["status"]))
            and (note.type, fold(note.title)) == (fields["type"], fold(fields["title"]))
            and one_line(note.body) == one_line(body)
            and all(
                {*getattr(note, it)} == {*fields.get(it, ())} for it in ("audience", "applies_to")
            )
            and {*fields["supersedes"]} <= {*note.supersedes}
        ):
            return note
    return None


def _repeat(workspace: Workspace, note: Note, fields: Mapping[str, Any]) -> list[Event]:
    def has(name: str) -> bool:
        own, given = getattr(note, name), fields[name]
        return not given or ({*given} <= {*own} if KEYS[name].kind == "list" else given == own)

    if unused := [name for name in fields if name not in ("title", "status") and not has(name)]:
        workspace.warn(f"{note.id} keeps its own {', '.join(unused)}. `memory edit` changes that.")
    if note.status == "proposed" and fields["status"] != "proposed":
        workspace.warn(
            f"{note.id} is still a proposal. `memory accept` or `memory reject` settles it."
        )
    return restate(workspace, note) if note.type == "preference" else []


def restate(workspace: Workspace, note: Note) -> list[Event]:
    """Stating an active preference or fact again restarts its clock, and ends a past expiry."""
    if not note.active or (note.clock and note.clock >= workspace.today and not note.expired):
        return []
    fields = {"reviewed": workspace.today, **({"expires": None} if note.expired else {})}
    return [workspace.change_note(note, "confirmed", "stated again", fields=fields)]
