"""Archiving what has decayed, expired or been crowded out. Nothing is ever deleted."""

from typing import NamedTuple

from memory.errors import HalflifeError
from memory.index.view import View
from memory.lifecycle import preferences
from memory.notes import standing
from memory.notes.model import Event, Note
from memory.notes.schema import LAYERS, PERISHABLE, types_of
from memory.text import one_of
from memory.workspace import Workspace

MANY_NOTES = 10
MUCH_OF_LAYER = 0.25


class PlannedArchive(NamedTuple):
    note: Note
    cause: str
    reason: str


def plan(view: View, layer: str) -> list[PlannedArchive]:
    """What pruning this layer would archive today."""
    leaving = [_run_out(view, note) for note in view.due_for_archive(*types_of(layer))]
    if layer == "preferences":
        beyond = preferences.beyond_cap(view, (it.note.id for it in leaving))
        reason = preferences.cap_reason(view)
        leaving += [
            PlannedArchive(note, "cap", reason) for note in beyond if standing.may_be_archived(note)
        ]
    return leaving


def _run_out(view: View, note: Note) -> PlannedArchive:
    if note.expired:
        return PlannedArchive(note, "expiry", f"expired on {note.expires}")
    life = standing.half_life(note, view.settings)
    return PlannedArchive(
        note, "age", f"not reviewed since {note.clock}, at a half-life of {life:g} days"
    )


def mass_archive_warning(view: View, layer: str, leaving: list[PlannedArchive]) -> str | None:
    """Why a run must stop, if it must. A wrong clock or setting looks just like this."""
    if len(leaving) <= MANY_NOTES:
        return None
    size = len(view.active(*types_of(layer)))
    if len(leaving) <= size * MUCH_OF_LAYER:
        return None
    return f"Pruning would archive {len(leaving):,} of the {size:,} notes in the {layer} layer."


def prune(workspace: Workspace, layer: str | None, *, dry_run: bool, force: bool) -> list[Event]:
    if dry_run:
        planned = _planned(workspace, workspace.view(), layer, stop=False, force=force)
        return [
            workspace.event(it.note.id, "archived", it.reason, **_details(it)) for it in planned
        ]
    with workspace.writing() as view:
        return [
            workspace.change_note(
                it.note, "archived", it.reason, status="archived", details=_details(it)
            )
            for it in _planned(workspace, view, layer, stop=True, force=force)
        ]


def _planned(
    workspace: Workspace, view: View, layer: str | None, *, stop: bool, force: bool
) -> list[PlannedArchive]:
    for record in view.with_errors():
        if record.unread and not record.broken and record.type in PERISHABLE:
            workspace.warn(f"{record.unread[0]} Until then, it is not pruned.")
    planned = []
    for name in [one_of(layer, LAYERS, "layer")] if layer else LAYERS:
        leaving = plan(view, name)
        if not force and (alarm := mass_archive_warning(view, name, leaving)):
            if stop:
                raise HalflifeError(
                    "needs_force",
                    f"{alarm} Nothing was archived. See them with --dry-run, confirm those that "
                    "still hold, then prune with --force.",
                )
            workspace.warn(f"{alarm} A real run would stop, unless given --force.")
        planned += leaving
    return planned


def _details(leaving: PlannedArchive) -> dict[str, str | None]:
    seen = str(leaving.note.clock) if leaving.note.clock else None
    statuses = {"from_status": leaving.note.status, "to_status": "archived"}
    return statuses | {"cause": leaving.cause, "seen": seen}
