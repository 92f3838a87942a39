"""`prune`: archiving what has decayed, expired or been crowded out. Nothing is ever deleted."""

from collections import Counter
from contextlib import nullcontext
from typing import NamedTuple

from memory.errors import HalflifeError
from memory.index.view import View
from memory.lifecycle import preferences
from memory.notes import standing
from memory.notes.model import Event, Note
from memory.notes.schema import LAYERS, PERISHABLE_TYPES, PERSONAL, types_of
from memory.support.text import one_of
from memory.workspace import Workspace

MASS_ARCHIVE_COUNT = 10
MASS_ARCHIVE_SHARE = 0.25
"""A run needs `--force` if what it would archive from one layer exceeds both of these limits."""


class PlannedArchive(NamedTuple):
    note: Note
    cause: str
    reason: str


def plan(view: View, layer: str) -> list[PlannedArchive]:
    """What pruning this layer would archive today."""
    leaving = [_expired_or_decayed(view, note) for note in view.due_for_archive(*types_of(layer))]
    if layer == "preferences":
        beyond = preferences.beyond_cap(view, (archive.note.id for archive in leaving))
        reason = preferences.cap_reason(view)
        leaving += [
            PlannedArchive(note, "cap", reason) for note in beyond if standing.may_be_archived(note)
        ]
    return leaving


def _expired_or_decayed(view: View, note: Note) -> PlannedArchive:
    if note.expired:
        return PlannedArchive(note, "expiry", f"expired on {note.expires}")
    half_life = standing.half_life(note, view.settings_of(note))
    return PlannedArchive(
        note, "age", f"not reviewed since {note.clock}, at a half-life of {half_life:g} days"
    )


def mass_archive_warning(view: View, layer: str, leaving: list[PlannedArchive]) -> str | None:
    """A warning if a run would archive much of a layer at once, or else `None`.

    Such a run must stop, because a wrong system clock or setting has the same effect. Handoffs
    do not count: each conversation may leave one behind, so it is normal for many to go at once.
    """
    counts = Counter(archive.note.store for archive in leaving if archive.note.type != "handoff")
    for store, count in counts.items():
        notes = view.active(*types_of(layer)) if count > MASS_ARCHIVE_COUNT else []
        size = sum(
            one.store == store and one.type != "handoff" and not one.original for one in notes
        )
        if notes and count > size * MASS_ARCHIVE_SHARE:
            which = "personal notes" if store == PERSONAL else "notes"
            return f"Pruning would archive {count:,} of the {size:,} {which} in the {layer} layer."
    return None


def prune(workspace: Workspace, layer: str | None, *, dry_run: bool, force: bool) -> list[Event]:
    workspace = workspace.for_upkeep()
    with nullcontext(workspace.view()) if dry_run else workspace.writing() as view:
        events = []
        for note, cause, reason in _checked_plan(workspace, view, layer, dry_run, force):
            details = {"cause": cause, "seen": str(note.clock) if note.clock else None}
            if dry_run:
                details |= {"from_status": note.status, "to_status": "archived"}
                events.append(workspace.event(note.id, "archived", reason, **details))
                continue
            with workspace.skipping_on_failure(note):
                event = workspace.change_note(
                    note, "archived", reason, status="archived", details=details
                )
                events.append(event)
        return events


def _checked_plan(
    workspace: Workspace, view: View, layer: str | None, dry_run: bool, force: bool
) -> list[PlannedArchive]:
    """What to archive from `layer`, or from every layer.

    Without `force`, a mass archive is an error in a real run and a warning in a dry run.
    """
    for record in view.with_errors():
        if record.unread and not record.broken and record.type in PERISHABLE_TYPES:
            workspace.warn(f"{record.unread[0]} Until then, it is not pruned.")
    layers = [one_of(layer, LAYERS, "layer")] if layer else LAYERS
    archives = []
    for name in layers:
        leaving = plan(view, name)
        if not force and (warning := mass_archive_warning(view, name, leaving)):
            if not dry_run:
                raise HalflifeError(
                    "needs_force",
                    f"{warning} Nothing was archived. See them with --dry-run, confirm those that "
                    "still hold, then prune with --force.",
                )
            workspace.warn(f"{warning} A real run would stop, unless given --force.")
        archives += leaving
    return archives
