"""`fact get`, `fact set` and `fact unset`: the values of an entity's attributes over time."""

from collections.abc import Iterable, Mapping
from datetime import date

from memory.errors import HalflifeError
from memory.index.view import View
from memory.lifecycle.add import Added, destination, restate
from memory.lifecycle.fields import checked_fields
from memory.lifecycle.supersession import check_agents_titles, stamp_predecessors
from memory.notes import standing
from memory.notes.credentials import refuse_credentials
from memory.notes.model import Event, Note
from memory.notes.schema import FACT_KEYS, PERSONAL
from memory.support.text import fold, plural
from memory.workspace import Workspace


def timeline(
    view: View, entity: str, attribute: str | None = None, since: date | None = None
) -> list[Note]:
    """Every value that an entity's attributes have or had, by attribute and then by date.

    With `since`, values that had ended by that day may be left out.
    """
    notes = [
        note
        for note in view.notes_about(entity, since)
        if note.type == "fact" and (not attribute or fold(note.attribute or "") == fold(attribute))
    ]
    return sorted(notes, key=lambda note: (fold(note.attribute or ""), note.valid_from or date.min))


def get(
    workspace: Workspace,
    entity: str,
    attribute: str | None,
    as_of: date | str | None,
    *,
    every: bool,
) -> list[Note]:
    view = workspace.view(as_of)
    notes = timeline(view, entity, attribute, None if every else view.as_of or view.today)
    holding = [note for note in notes if note.active]
    for rivals in conflicts(holding):
        workspace.warn(
            f"{rivals[0].entity} {rivals[0].attribute} has {len(rivals)} values at once."
        )
    if not holding and not every and (others := timeline(view, entity, attribute)):
        workspace.warn(f"No value holds. `--all` shows {plural(len(others), 'other value')}.")
    return notes if every else holding


def conflicts(holding: Iterable[Note]) -> list[list[Note]]:
    """The groups of facts that give one attribute different values."""
    groups: dict[tuple[str, str], list[Note]] = {}
    for note in holding:
        if note.entity and note.attribute:
            groups.setdefault((fold(note.entity), fold(note.attribute)), []).append(note)
    return [group for group in groups.values() if len({note.value for note in group}) > 1]


def set_value(
    workspace: Workspace, raw_fields: Mapping[str, object], *, allow_secrets: bool, personal: bool
) -> Added:
    """State an attribute's value, and end the values that held on the day when it starts."""
    fields = checked_fields(raw_fields)
    if empty := [key for key in FACT_KEYS if key not in fields]:
        raise HalflifeError("usage", f"The {empty[0]} is empty. To end a fact, use `fact unset`.")
    if not allow_secrets:
        refuse_credentials(f"{fields['attribute']}: {fields['value']}", *fields.values())
    start = fields.setdefault("valid_from", workspace.today)
    fields["type"] = "fact"
    store = destination(workspace, fields, personal=personal)
    with workspace.writing(store) as view:
        entity = fields["entity"] = _canonical_entity(view, fields["entity"])
        subject = f"{entity} {fields['attribute']}"
        check_agents_titles(workspace, view, subject, f"{subject} {fields['value']}")
        values = _values(view, entity, fields["attribute"], start)
        values = [note for note in values if note.store == store.name]
        values_at_start = _values(view.anew(start), entity, fields["attribute"], start)
        holding_ids = {note.id for note in values_at_start if note.active}
        holding = [note for note in values if note.id in holding_ids]
        duplicates = [
            note for note in holding if note.value == fields["value"] and note.status != "archived"
        ]
        if duplicates:
            winner = duplicates[0]
            events = _restate_with_aliases(workspace, winner, fields.get("aliases", ()))
            for note in holding:
                if note is not winner:
                    events.append(_end_value(workspace, note, start, winner))
            return Added("duplicate", workspace.reread(winner), events=tuple(events))
        fields |= {"status": "active", "supersedes": [note.id for note in holding]}
        fields |= _ending_fields(values, start, workspace.today)
        created = workspace.reread(workspace.create(fields, store=store))
        events = stamp_predecessors(workspace, created, holding)
        return Added("created", created, events=tuple(events))


def _canonical_entity(view: View, entity: str) -> str:
    """The spelling that existing facts use for `entity`, which may be an alias.

    The name of a new entity is returned as it is.
    """
    spellings = {fold(spelling): spelling for spelling in view.entity_spellings(entity)}
    if fold(entity) in spellings:
        return spellings[fold(entity)]
    aliased = list(spellings.values())
    if len(aliased) > 1:
        message = f"`{entity}` is an alias of {' and '.join(aliased)}. Name one of them."
        raise HalflifeError("ambiguous", message)
    return aliased[0] if aliased else entity


def _values(view: View, entity: str, attribute: str, since: date) -> list[Note]:
    """The timeline of an attribute, without the entities that only have `entity` as an alias."""
    notes = timeline(view, entity, attribute, since)
    return [note for note in notes if fold(note.entity or "") == fold(entity)]


def _ending_fields(values: list[Note], start: date, today: date) -> dict[str, object]:
    """The fields that end a new value where the next one begins, if a later one exists."""
    for note in values:
        if note.valid_from and note.valid_from > start and standing.was_ever_true(note):
            begun = note.valid_from <= today
            return {"superseded_by": [note.id], "valid_until": note.valid_from if begun else None}
    return {}


def _restate_with_aliases(workspace: Workspace, note: Note, aliases: Iterable[str]) -> list[Event]:
    events = restate(workspace, note)
    if new_aliases := [alias for alias in aliases if alias not in note.aliases]:
        fields = {"aliases": [*note.aliases, *new_aliases]}
        events.append(workspace.change_note(note, "edited", fields=fields))
    return events


def _end_value(workspace: Workspace, note: Note, day: date, winner: Note) -> Event:
    status = "superseded" if note.active and day <= workspace.today else None
    reason = f"replaced by {winner.id}"
    return workspace.change_note(
        note, "superseded", reason, status=status, fields={"valid_until": day}
    )


def unset(workspace: Workspace, entity: str, attribute: str, reason: str) -> list[Event]:
    with workspace.writing() as view:
        values = _values(view, _canonical_entity(view, entity), attribute, view.today)
        holding = [note for note in values if note.active]
        # Whoever has a value of their own means that one, and not the team's.
        holding = [note for note in holding if note.store == PERSONAL] or holding
        if not holding:
            message = f"`{entity}` has no `{attribute}` now. `memory fact get` shows what it has."
            raise HalflifeError("not_found", message)
        fields, details = {"valid_until": workspace.today}, {"cause": "unset"}
        return [
            workspace.change_note(
                note, "archived", reason, status="archived", fields=fields, details=details
            )
            for note in holding
        ]
