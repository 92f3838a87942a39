"""Importing files and folders as notes.

An "original" is a file, or a section of one, that becomes a note. The import first decides what
happens to every original, and only then writes anything.
"""

import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from memory.errors import HalflifeError
from memory.importing.discovery import discover
from memory.importing.final_status import mark_superseded
from memory.importing.leftovers import Leftover, find_leftovers
from memory.importing.listing import Listing, list_paths
from memory.importing.originals import Originals, ReadingOptions
from memory.importing.origins import Origins
from memory.importing.planning import PLAIN_TYPES, plan_steps, resolve_references
from memory.importing.provenance import Matcher, notes_that_matter
from memory.importing.steps import ImportStep
from memory.importing.updates import Plan
from memory.lifecycle import preferences
from memory.lifecycle.fields import checked_fields
from memory.notes import ids
from memory.notes.credentials import refuse_credentials
from memory.notes.schema import IN_FORCE, RECORD_STATUSES, RULE_TYPES
from memory.support.project import checkout_folder
from memory.support.text import one_of, plural
from memory.support.walk import is_ignored
from memory.workspace import Workspace

_WRITER_THREADS = 8


@dataclass(frozen=True)
class ImportedNote:
    """`result` is `created`, `updated`, `unchanged`, `conflict` or `orphaned`."""

    id: str
    type: str
    status: str
    title: str
    origin: str
    result: str
    reason: str | None = None


@dataclass(frozen=True)
class SkippedFile:
    path: str
    reason: str


@dataclass(frozen=True)
class UnmappedField:
    path: str
    field: str
    reason: str


@dataclass(frozen=True)
class Imported:
    """Each file under a named path is a note's `origin`, a skill's part, or in `skipped`."""

    notes: tuple[ImportedNote, ...]
    skipped: tuple[SkippedFile, ...]
    unmapped: tuple[UnmappedField, ...]
    dry_run: bool
    binding: int = 0
    """How many of the notes bind after the import."""


def import_notes(
    workspace: Workspace,
    requested_paths: list[str],
    options: Mapping[str, object],
    *,
    map_status: Mapping[str, str],
    dry_run: bool,
    overwrite: bool,
    allow_secrets: bool,
) -> Imported:
    """Import files and folders, or else what the checkout is found to hold.

    `options` has defaults for the keys that an original lacks.
    """
    paths = [_checked_path(workspace, path) for path in requested_paths]
    defaults = _checked_defaults(options)
    reading = ReadingOptions(defaults.get("type"), _checked_status_words(map_status), allow_secrets)
    if not allow_secrets:
        refuse_credentials(*defaults.values())
    store = workspace.store
    store_folders = (store.knowledge, store.index_folder)
    if paths:
        listing = list_paths(paths, store_folders)
    else:
        paths = [checkout_folder(store.root, Path.cwd())]
        listing = _discover(workspace, paths[0], store_folders)
    origins = Origins(store.root, [path if path.is_dir() else path.parent for path in paths])
    originals = Originals(listing, origins, store_folders, reading)
    for file, warnings in originals.warnings.items():
        for warning in dict.fromkeys(warnings):
            workspace.warn(f"{origins.name(file)}: {warning}")

    with workspace.writing() as view:
        matcher = Matcher(notes_that_matter(view, originals.drafts), origins, workspace.actor)
        imported = {note.id: note for note in matcher.unmatched}
        steps = plan_steps(workspace, view, originals, origins, matcher)
        resolve_references(workspace, steps, origins, matcher)
        fallback_owner = workspace.actor if listing.is_discovered else None
        plan = Plan(defaults, overwrite, fallback_owner, imported)
        _mark_ignored_originals(steps, listing)
        for step in steps:
            step.decide(plan)
        _require_owners(workspace, steps, plan)
        leftovers = list(
            find_leftovers(workspace, set(paths), listing.ignored, steps, origins, matcher)
        )
        if not dry_run:
            _write(workspace, steps, leftovers)
            if any(step.result == "created" and step.type == "preference" for step in steps):
                _warn_of_preference_cap(workspace)

    _warn_of_missing_statuses(workspace, steps)
    mark_superseded(steps, matcher.notes)
    notes, skipped, unmapped = _report(steps, leftovers, originals, origins)
    binding = {note.id for note in notes if note.type in RULE_TYPES and note.status in IN_FORCE}
    return Imported(notes, skipped, unmapped, dry_run, len(binding))


def _discover(workspace: Workspace, checkout: Path, store_folders: tuple[Path, Path]) -> Listing:
    listing = discover(checkout, store_folders)
    if not listing.files:
        workspace.warn(
            f"No instruction files, rules, skills or decision records were found in {checkout}. "
            "Name the files or folders to import."
        )
    return listing


def _checked_path(workspace: Workspace, requested_path: str | os.PathLike[str]) -> Path:
    """The real path to import. Naming a SKILL.md imports its whole folder."""
    path = Path(os.path.realpath(os.path.expanduser(requested_path)))
    if not os.fspath(requested_path) or not (path.is_file() or path.is_dir()):
        message = f"There is no file or folder `{os.fspath(requested_path)}`. Check the path."
        raise HalflifeError("not_found", message)
    if path.is_relative_to(workspace.store.knowledge):
        prefix = workspace.store.prefix
        message = f"{path} is in the store already. Name a file or folder outside {prefix}/."
        raise HalflifeError("usage", message)
    return path.parent if path.name == ids.SKILL_FILE else path


def _checked_defaults(options: Mapping[str, object]) -> dict[str, Any]:
    defaults = checked_fields(options)
    if "type" in defaults:
        defaults["type"] = one_of(defaults["type"], PLAIN_TYPES, "type to import as")
    if "status" in defaults:
        choices = ("accepted", "proposed")
        defaults["status"] = one_of(defaults["status"], choices, "status to import with")
    return defaults


def _checked_status_words(map_status: Mapping[str, str]) -> dict[str, str]:
    if not all(word.strip() for word in map_status):
        raise HalflifeError("usage", "A status is mapped from no word. Write WORD=STATUS.")
    return {
        word.strip(): one_of(status.strip(), RECORD_STATUSES, "status to map a word to")
        for word, status in map_status.items()
    }


def _mark_ignored_originals(steps: list[ImportStep], listing: Listing) -> None:
    """A new note from a path that was named although git ignores it must outlive wider imports."""
    new_steps = [step for step in steps if not step.match and step.draft.file in listing.files]
    named_paths = {listing.files[step.draft.file] for step in new_steps}
    ignored_paths = set(filter(is_ignored, named_paths))
    for step in new_steps:
        step.is_ignored_by_git = listing.files[step.draft.file] in ignored_paths


def _require_owners(workspace: Workspace, steps: list[ImportStep], plan: Plan) -> None:
    """Raise if a new decision has no owner, or say that the fallback has become its owner."""
    unowned = [
        step.origin
        for step in steps
        if step.becomes_decision
        and not step.draft.fields.get("owner")
        and not (step.match and step.match.note.owner)
    ]
    if not unowned or plan.defaults.get("owner"):
        return
    problem = (
        f"No owner is named in {plural(len(unowned), 'decision record')}, such as {unowned[0]}"
    )
    if not plan.fallback_owner:
        message = f"{problem}, so nothing was written. Say who answers for them with --owner."
        raise HalflifeError("incomplete", message)
    workspace.warn(
        f"{problem}, so the owner is {plan.fallback_owner}. `memory edit NOTE --owner` changes it."
    )


def _write(workspace: Workspace, steps: list[ImportStep], leftovers: list[Leftover]) -> None:
    """Write the notes. New ones are written in parallel, since each mostly waits for the disk."""
    if new_steps := [step for step in steps if step.result == "created"]:
        with ThreadPoolExecutor(_WRITER_THREADS) as pool:
            list(pool.map(ImportStep.create, new_steps))
    # Two originals with the same text share one note, which follows the one that made it.
    updates: dict[str, ImportStep] = {}
    for step in steps:
        is_copy = step.match is not None and step.match.kind == "copy"
        if step.update and not (is_copy and step.id in updates):
            updates[step.id] = step
    for step in updates.values():
        step.write_update()
    for position, leftover in enumerate(leftovers):
        if leftover.is_archived:
            leftovers[position] = leftover._replace(is_archived=False)
            with workspace.skipping_on_failure(leftover.note):
                workspace.change_note(leftover.note, "archived", leftover.reason, status="archived")
                leftovers[position] = leftover


def _warn_of_preference_cap(workspace: Workspace) -> None:
    view = workspace.view()
    for note in preferences.beyond_cap(view):
        workspace.warn(f"{note.id} is {preferences.cap_reason(view)}. Shorten or forget some.")


def _warn_of_missing_statuses(workspace: Workspace, steps: list[ImportStep]) -> None:
    new_decisions = [step for step in steps if step.becomes_decision and step.status == "proposed"]
    if count := len([step for step in new_decisions if "status" not in step.fields]):
        workspace.warn(
            f"Decisions that state no status are proposals, and do not bind ({count:,} here). "
            "If they hold, import again with --status accepted."
        )


def _report(
    steps: list[ImportStep], leftovers: list[Leftover], originals: Originals, origins: Origins
) -> tuple[tuple[ImportedNote, ...], tuple[SkippedFile, ...], tuple[UnmappedField, ...]]:
    notes = []
    unmapped = []
    skip_reasons = dict(originals.skipped)
    for step in steps:
        if step.result == "skipped":
            skip_reasons[step.draft.file] = str(step.reason)
            continue
        notes.append(
            ImportedNote(
                step.id, step.type, step.status, step.title, step.origin, step.result, step.reason
            )
        )
        if step.result != "unchanged":
            for name, reason in step.draft.unmapped.items():
                unmapped.append(UnmappedField(origins.name(step.draft.file), name, reason))
    for note, origin, reason, is_archived in leftovers:
        status, result = ("archived", "updated") if is_archived else (note.status, "orphaned")
        notes.append(ImportedNote(note.id, note.type, status, note.title, origin, result, reason))
    skipped = [SkippedFile(origins.name(file), reason) for file, reason in skip_reasons.items()]
    return tuple(notes), tuple(skipped), tuple(unmapped)
