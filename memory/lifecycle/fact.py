"""`fact get`, `fact set` and `fact unset`: the values of an entity's attributes over time."""

from collections.abc import Iterable, Mapping
from datetime import date

from memory.errors import HalflifeError
from memory.index.view import View
from memory.lifecycle.add import Added, restate
from memory.lifecycle.fields import checked_fields
from memory.lifecycle.supersession import stamp_predecessors
from memory.notes import standing
from memory.notes.credentials import refuse_credentials
from memory.notes.model import Event, Note
from memory.notes.schema import FACT_KEYS
from memory.text import fold, plural
from memory.workspace import Workspace


def timeline(view: View, entity: str, attribute: str | None = None) -> list[Note]:
    """Every value that an entity's attributes have or had, by attribute and then by date."""
    notes = [
        note
        for note in view.about(entity)
        if note.type == "fact" and (not attribute or fold(note.attribute or "") == fold(attribute))
    ]
    return sorted(notes, key=lambda it: (fold(it.attribute or ""), it.valid_from or date.min))


def get(
    workspace: Workspace,
    entity: str,
    attribute: str | None,
    as_of: date | str | None,
    *,
    every: bool,
) -> list[Note]:
    notes = timeline(workspace.view(as_of), entity, attribute)
    holding = [note for note in notes if note.active]
    for rivals in conflicts(holding):
        workspace.warn(
            f"{rivals[0].entity} {rivals[0].attribute} has {len(rivals)} values at once."
        )
    if notes and not holding and not every:
        workspace.warn(f"No value holds. `--all` shows {plural(len(notes), 'other value')}.")
    return notes if every else holding


def conflicts(holding: Iterable[Note]) -> list[list[Note]]:
    """The groups of facts that give one attribute different values."""
    groups: dict[tuple[str, str], list[Note]] = {}
    for note in holding:
        if note.entity and note.attribute:
            groups.setdefault((fold(note.entity), fold(note.attribute)), []).append(note)
    return [group for group in groups.values() if len({it.value for it in group}) > 1]


_UNSET = {"cause": "unset"}


def set_value(workspace: Workspace, given: Mapping[str, object], *, allow_secrets: bool) -> Added:
    fields = checked_fields(given)
    if empty := [key for key in FACT_KEYS if key not in fields]:
        raise HalflifeError("usage", f"The {empty[0]} is empty. To end a fact, use `fact unset`.")
    if not allow_secrets:
        refuse_credentials(f"{fields['attribute']}: {fields['value']}", *fields.values())
    start = fields.setdefault("valid_from", workspace.today)
    with workspace.writing() as view:
        entity = fields["entity"] = _own_name(view, fields["entity"])
        values = _values(view, entity, fields["attribute"])
        then = {
            it.id for it in _values(workspace.view(start), entity, fields["attribute"]) if it.active
        }
        holding = [note for note in values if note.id in then]
        same = [it for it in holding if it.value == fields["value"] and it.status != "archived"]
        if same:
            events = _restate(workspace, same[0], fields.get("aliases", ()))
            events += [_close(workspace, it, start, same[0]) for it in holding if it is not same[0]]
            return Added("duplicate", workspace.reread(same[0]), events=tuple(events))
        fields |= {"type": "fact", "status": "active", "supersedes": [it.id for it in holding]}
        note = workspace.reread(workspace.create(fields | _ending(values, start, workspace.today)))
        return Added("created", note, events=tuple(stamp_predecessors(workspace, note, holding)))


def _own_name(view: View, entity: str) -> str:
    """The spelling that the entity already has, if `entity` is that or an alias."""
    known = {fold(it.entity): it.entity for it in timeline(view, entity) if it.entity}
    if len(known) > 1 and fold(entity) not in known:
        message = f"`{entity}` is an alias of {' and '.join(known.values())}. Name one of them."
        raise HalflifeError("ambiguous", message)
    return known.get(fold(entity)) or next(iter(known.values()), entity)


def _values(view: View, entity: str, attribute: str) -> list[Note]:
    return [it for it in timeline(view, entity, attribute) if fold(it.entity or "") == fold(entity)]


def _ending(values: list[Note], start: date, today: date) -> dict[str, object]:
    """A value that is set before a later one ends where that one begins."""
    for note in values:
        if note.valid_from and note.valid_from > start and standing.ever_holds(note):
            begun = note.valid_from <= today
            return {"superseded_by": [note.id], "valid_until": note.valid_from if begun else None}
    return {}


def _restate(workspace: Workspace, note: Note, aliases: Iterable[str]) -> list[Event]:
    events = restate(workspace, note)
    if new := [alias for alias in aliases if alias not in note.aliases]:
        fields = {"aliases": [*note.aliases, *new]}
        events.append(workspace.change_note(note, "edited", "changed aliases", fields=fields))
    return events


def _close(workspace: Workspace, note: Note, day: date, winner: Note) -> Event:
    status = "superseded" if note.active and day <= workspace.today else None
    reason = f"replaced by {winner.id}"
    return workspace.change_note(
        note, "superseded", reason, status=status, fields={"valid_until": day}
    )


def unset(workspace: Workspace, entity: str, attribute: str, reason: str) -> list[Event]:
    with workspace.writing() as view:
        holding = [it for it in _values(view, _own_name(view, entity), attribute) if it.active]
        if not holding:
            message = f"`{entity}` has no `{attribute}` now. `memory fact get` shows what it has."
            raise HalflifeError("not_found", message)
        fields = {"valid_until": workspace.today}
        return [
            workspace.change_note(
                note, "archived", reason, status="archived", fields=fields, details=_UNSET
            )
            for note in holding
        ]
