"""Importing: what becomes of each original. Nothing is written until all of that is known."""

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
    given: str | os.PathLike[str],
    options: Mapping[str, object],
    *,
    dry_run: bool,
    overwrite: bool,
    allow_secrets: bool,
) -> Imported:
    path, defaults = _checked_path(workspace, given), _checked_defaults(options)
    if not allow_secrets:
        refuse_credentials(*defaults.values())
    origins = Origins(workspace.store.root, path if path.is_dir() else path.parent)
    own = (workspace.store.knowledge, workspace.store.index_folder)
    reading = Originals(path, origins, own, defaults.get("type"), allow_secrets)
    for file, warning in reading.warnings.items():
        workspace.warn(f"{origins.name(file)}: {warning}")
    with workspace.writing() as view:
        matcher = Matcher(view.notes(), origins, workspace.actor)
        steps = _steps(workspace, view, reading, origins, matcher)
        _connect(workspace, steps, origins, matcher)
        for step in steps:
            step.decide(defaults, overwrite)
        _require_owners(steps)
        if not dry_run:
            _write(workspace, steps)
        if not dry_run and any(it.result == "created" and it.type == "preference" for it in steps):
            _warn_of_cap(workspace)
    reading.skipped |= {it.draft.file: str(it.reason) for it in steps if it.result == "skipped"}
    done = [step for step in steps if step.result != "skipped"]
    if unsaid := sum(step.result == "created" and step.lacks_status for step in done):
        workspace.warn(
            f"Decisions that state no status are proposals, and do not bind ({unsaid:,} here). "
            "If they hold, import again with --status accepted."
        )
    notes = [
        ImportedNote(it.id, it.type, it.status, it.title, it.origin, it.result, it.reason)
        for it in done
    ]
    return Imported(
        (*notes, *_orphans(path, reading, origins, matcher)),
        tuple(SkippedFile(origins.name(file), why) for file, why in reading.skipped.items()),
        tuple(
            UnmappedField(origins.name(step.draft.file), name, reason)
            for step in done
            if step.result != "unchanged"
            for name, reason in step.draft.unmapped.items()
        ),
        dry_run,
    )


def _checked_path(workspace: Workspace, given: str | os.PathLike[str]) -> Path:
    path = Path(os.path.realpath(os.path.expanduser(given)))
    if not os.fspath(given) or not (path.is_file() or path.is_dir()):
        message = f"There is no file or folder `{os.fspath(given)}`. Check the path."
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


def _steps(
    workspace: Workspace, view: View, reading: Originals, origins: Origins, matcher: Matcher
) -> list[ImportStep]:
    names = {draft: origins.name(draft.file, draft.section) for draft in reading.drafts}
    matches = matcher.match(names)
    taken = {fold(it) for it in view.all_ids()}
    broken = {record.id for record in view.broken()}
    new: dict[str, ImportStep] = {}
    steps = []
    for draft, name in names.items():
        step = ImportStep(workspace, draft, name, origins.note_id(draft), matches.get(draft))
        steps.append(step)
        if step.match:
            continue
        if twin := new.get(draft.version):
            step.repeat(twin)
        elif step.id in broken:
            step.skip(f"its note {step.id} cannot be read; mend it as `memory lint` says")
        elif draft.copies and step.id in taken:
            step.skip(f"another skill is called {draft.fields['name']}; rename one")
        else:
            attempt = 0
            while fold(step.id) in taken:
                attempt += 1
                step.id = origins.note_id(draft, attempt)
            taken.add(fold(step.id))
            new[draft.version] = step
    return steps


def _connect(
    workspace: Workspace, steps: list[ImportStep], origins: Origins, matcher: Matcher
) -> None:
    """References may lead to the notes of this import, and to those of an earlier one."""
    root, live = workspace.store.root, [step for step in steps if step.result != "skipped"]
    targets = [Target(it.draft.file, _names(it.draft.fields), it.id, root / it.path) for it in live]
    for note, mark in matcher.unclaimed.items():
        file = origins.locate(mark.origin)
        # Only a link to its very file leads to a note from some other collection.
        names = _names(vars(note)) if file.is_relative_to(origins.top) else None
        targets.append(Target(file, names, note.id, root / note.path))
    links = Links(targets, origins)
    known = {note.id: note for note in matcher.notes}
    drafts: dict[str, Draft] = {}
    for step in live:
        drafts.setdefault(step.id, step.draft)
    resolve_supersession(drafts, known, links)
    for step in live:
        step.draft.body = links.rewrite(step.draft.body, step.draft.file, root / step.path)


def _names(fields: Mapping[str, Any]) -> tuple[str, ...]:
    return (fields["title"], *fields.get("aliases", ()))


def _require_owners(steps: list[ImportStep]) -> None:
    new = (step for step in steps if step.result == "created" and step.type == "decision")
    if ownerless := [step.origin for step in new if not step.fields.get("owner")]:
        raise HalflifeError(
            "incomplete",
            f"No owner is named in {plural(len(ownerless), 'decision record')}, such as "
            f"{ownerless[0]}, so nothing was written. Say who answers for them with --owner.",
        )


def _write(workspace: Workspace, steps: list[ImportStep]) -> None:
    """New notes are written side by side, since each mostly waits for the disk."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(ImportStep.create, [step for step in steps if step.result == "created"]))
    for step in steps:
        if step.result == "updated":
            step.update()


def _warn_of_cap(workspace: Workspace) -> None:
    view = workspace.view()
    for note in preferences.beyond_cap(view):
        workspace.warn(f"{note.id} is {preferences.cap_reason(view)}. Shorten or forget some.")


def _orphans(
    path: Path, reading: Originals, origins: Origins, matcher: Matcher
) -> Iterator[ImportedNote]:
    """Notes that still stand although their file or section is gone. An import removes none."""
    read = {draft.file for draft in reading.drafts}
    for note, mark in matcher.unclaimed.items():
        file = origins.locate(mark.origin)
        gone = file in read or (file.is_relative_to(path) and not os.path.lexists(file))
        if gone and note.active and matcher.is_mine(note, file):
            reason = f"its original is gone; `memory forget {shell_word(note.id)}` archives it"
            yield ImportedNote(
                note.id, note.type, note.status, note.title, mark.origin, "orphaned", reason
            )
