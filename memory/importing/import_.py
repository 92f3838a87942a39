"""Importing a file or a folder as notes.

An "original" is a file, or a section of one, that becomes a note. The import first decides what
happens to every original, and only then writes anything.
"""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from memory.errors import HalflifeError
from memory.importing.drafts import Draft
from memory.importing.links import Links, Target
from memory.importing.originals import Originals
from memory.importing.origins import Origins
from memory.importing.provenance import Matcher
from memory.importing.steps import ImportStep
from memory.importing.supersession import resolve_supersession
from memory.index.view import View
from memory.lifecycle import preferences
from memory.lifecycle.fields import checked_fields
from memory.notes import ids
from memory.notes.credentials import refuse_credentials
from memory.text import fold, one_of, plural, shell_word
from memory.workspace import Workspace

_PLAIN_TYPES = ("lesson", "convention", "decision", "preference")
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
    """Each file under the imported path is a note's `origin`, a skill's part, or in `skipped`."""

    notes: tuple[ImportedNote, ...]
    skipped: tuple[SkippedFile, ...]
    unmapped: tuple[UnmappedField, ...]
    dry_run: bool


def import_notes(
    workspace: Workspace,
    requested_path: str | os.PathLike[str],
    options: Mapping[str, object],
    *,
    dry_run: bool,
    overwrite: bool,
    allow_secrets: bool,
) -> Imported:
    """Import a file or a folder. `options` has defaults for the keys that an original lacks."""
    path = _checked_path(workspace, requested_path)
    defaults = _checked_defaults(options)
    if not allow_secrets:
        refuse_credentials(*defaults.values())
    origins = Origins(workspace.store.root, path if path.is_dir() else path.parent)
    store_folders = (workspace.store.knowledge, workspace.store.index_folder)
    originals = Originals(path, origins, store_folders, defaults.get("type"), allow_secrets)
    for file, warning in originals.warnings.items():
        workspace.warn(f"{origins.name(file)}: {warning}")

    with workspace.writing() as view:
        matcher = Matcher(view.notes(), origins, workspace.actor)
        steps = _plan_steps(workspace, view, originals, origins, matcher)
        _resolve_references(workspace, steps, origins, matcher)
        for step in steps:
            step.decide(defaults, overwrite)
        _require_owners(steps)
        if not dry_run:
            _write(workspace, steps)
            if any(step.result == "created" and step.type == "preference" for step in steps):
                _warn_of_preference_cap(workspace)

    _warn_of_missing_statuses(workspace, steps)
    orphans = list(_orphans(path, originals, origins, matcher))
    return _summary(steps, orphans, originals, origins, dry_run)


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
        defaults["type"] = one_of(defaults["type"], _PLAIN_TYPES, "type to import as")
    if "status" in defaults:
        choices = ("accepted", "proposed")
        defaults["status"] = one_of(defaults["status"], choices, "status to import with")
    return defaults


def _plan_steps(
    workspace: Workspace, view: View, originals: Originals, origins: Origins, matcher: Matcher
) -> list[ImportStep]:
    """A step for each draft, with the id of the note that it matches or else with a free id."""
    origin_of = {draft: origins.name(draft.file, draft.section) for draft in originals.drafts}
    matches = matcher.match(origin_of)
    taken_ids = {fold(note_id) for note_id in view.all_ids()}
    broken_ids = {record.id for record in view.broken()}
    new_by_version: dict[str, ImportStep] = {}
    steps = []
    for draft, origin in origin_of.items():
        step = ImportStep(workspace, draft, origin, origins.note_id(draft), matches.get(draft))
        steps.append(step)
        if step.match:
            continue
        if twin := new_by_version.get(draft.version):
            step.mark_as_duplicate(twin)
        elif step.id in broken_ids:
            step.skip(f"its note {step.id} cannot be read; mend it as `memory lint` says")
        elif draft.skill_files and step.id in taken_ids:
            step.skip(f"another skill is called {draft.fields['name']}; rename one")
        else:
            attempt = 0
            while fold(step.id) in taken_ids:
                attempt += 1
                step.id = origins.note_id(draft, attempt)
            taken_ids.add(fold(step.id))
            new_by_version[draft.version] = step
    return steps


def _resolve_references(
    workspace: Workspace, steps: list[ImportStep], origins: Origins, matcher: Matcher
) -> None:
    """Point the drafts' links and supersession at the notes of this import or an earlier one."""
    root = workspace.store.root
    live_steps = [step for step in steps if step.result != "skipped"]
    targets = [
        Target(step.draft.file, _title_and_aliases(step.draft.fields), step.id, root / step.path)
        for step in live_steps
    ]
    for note, mark in matcher.unmatched.items():
        file = origins.locate(mark.origin)
        # A note that came from outside the imported folder is reached by path, and not by name.
        names = _title_and_aliases(vars(note)) if file.is_relative_to(origins.top) else None
        targets.append(Target(file, names, note.id, root / note.path))
    links = Links(targets, origins)
    stored_notes = {note.id: note for note in matcher.notes}
    drafts: dict[str, Draft] = {}
    for step in live_steps:
        drafts.setdefault(step.id, step.draft)
    resolve_supersession(drafts, stored_notes, links)
    for step in live_steps:
        step.draft.body = links.rewrite(step.draft.body, step.draft.file, root / step.path)


def _title_and_aliases(fields: Mapping[str, Any]) -> tuple[str, ...]:
    return (fields["title"], *fields.get("aliases", ()))


def _require_owners(steps: list[ImportStep]) -> None:
    new_decisions = (step for step in steps if step.result == "created" and step.type == "decision")
    ownerless = [step.origin for step in new_decisions if not step.fields.get("owner")]
    if ownerless:
        raise HalflifeError(
            "incomplete",
            f"No owner is named in {plural(len(ownerless), 'decision record')}, such as "
            f"{ownerless[0]}, so nothing was written. Say who answers for them with --owner.",
        )


def _write(workspace: Workspace, steps: list[ImportStep]) -> None:
    """Write the notes. New ones are written in parallel, since each mostly waits for the disk."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(_WRITER_THREADS) as pool:
        list(pool.map(ImportStep.create, [step for step in steps if step.result == "created"]))
    for step in steps:
        if step.result == "updated":
            step.update()


def _warn_of_preference_cap(workspace: Workspace) -> None:
    view = workspace.view()
    for note in preferences.beyond_cap(view):
        workspace.warn(f"{note.id} is {preferences.cap_reason(view)}. Shorten or forget some.")


def _warn_of_missing_statuses(workspace: Workspace, steps: list[ImportStep]) -> None:
    count = sum(step.result == "created" and step.lacks_status for step in steps)
    if count:
        workspace.warn(
            f"Decisions that state no status are proposals, and do not bind ({count:,} here). "
            "If they hold, import again with --status accepted."
        )


def _orphans(
    path: Path, originals: Originals, origins: Origins, matcher: Matcher
) -> Iterator[ImportedNote]:
    """The active notes whose original file or section is gone. An import only reports them."""
    files_read = {draft.file for draft in originals.drafts}
    for note, mark in matcher.unmatched.items():
        file = origins.locate(mark.origin)
        # If the file was read and yet nothing matched the note, then its section is gone.
        is_gone = file in files_read or (file.is_relative_to(path) and not os.path.lexists(file))
        if is_gone and note.active and matcher.is_same_file_here(note, file):
            reason = f"its original is gone; `memory forget {shell_word(note.id)}` archives it"
            yield ImportedNote(
                note.id, note.type, note.status, note.title, mark.origin, "orphaned", reason
            )


def _summary(
    steps: list[ImportStep],
    orphans: list[ImportedNote],
    originals: Originals,
    origins: Origins,
    dry_run: bool,
) -> Imported:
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
    skipped = [SkippedFile(origins.name(file), reason) for file, reason in skip_reasons.items()]
    return Imported((*notes, *orphans), tuple(skipped), tuple(unmapped), dry_run)
