"""Giving each draft its note, its id and its type, and pointing the drafts at one another."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from memory.importing.drafts import Draft
from memory.importing.links import Links, Target
from memory.importing.originals import Originals
from memory.importing.origins import Origins
from memory.importing.provenance import Matcher, sameness
from memory.importing.steps import ImportStep
from memory.importing.supersession import resolve_supersession
from memory.importing.updates import RETYPED
from memory.index.view import View
from memory.notes.import_marks import import_marks, is_section
from memory.notes.model import Note
from memory.notes.schema import type_named
from memory.support.text import fold
from memory.workspace import Workspace

PLAIN_TYPES = ("lesson", "convention", "decision", "preference")


def plan_steps(
    workspace: Workspace, view: View, originals: Originals, origins: Origins, matcher: Matcher
) -> list[ImportStep]:
    """A step for each draft, with the id of the note that it matches or else with a free id."""
    origin_of = {draft: origins.name(draft.file, draft.section) for draft in originals.drafts}
    matches = matcher.match(origin_of)
    taken_ids = {fold(note_id) for note_id in view.all_ids()}
    broken_ids = {record.id for record in view.broken()}
    files_of_rules = {
        origins.locate(mark.origin)
        for note, mark in matcher.unmatched.items()
        if note.type == "convention" and note.active and is_section(mark.origin)
    }
    new_steps: dict[tuple[object, ...], ImportStep] = {}
    steps = []
    for draft, origin in origin_of.items():
        step = ImportStep(workspace, draft, origin, origins.note_id(draft), matches.get(draft))
        steps.append(step)
        if step.match:
            if step.match.kind != "copy":
                _choose_type(step, step.match.note, originals, origins)
                _keep_other_scopes(step, step.match.note, originals)
        elif not draft.section and draft.file in files_of_rules:
            step.skip("the store has its rules, since an instruction file included it")
        elif twin := new_steps.get(sameness(draft)):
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
            new_steps[sameness(draft)] = step
    return steps


def _choose_type(step: ImportStep, note: Note, originals: Originals, origins: Origins) -> None:
    """Give the step its draft's type, unless a person or an earlier `--type` chose the note's."""
    draft = step.draft
    new_type = draft.fields["type"]
    if new_type == note.type or new_type not in PLAIN_TYPES or note.type not in PLAIN_TYPES:
        return
    imported_type = _imported_type(note, draft, origins)
    if imported_type in (note.type, None) and originals.states_type(draft):
        step.type = new_type
        step.type_is_unclear = imported_type is None


def _imported_type(note: Note, draft: Draft, origins: Origins) -> str | None:
    """The type that an import last gave a note. That is in its id, unless the note was moved."""
    for mark in reversed(import_marks(note)):
        if mark.event.cause and mark.event.cause.startswith(RETYPED):
            return mark.event.cause.removeprefix(RETYPED)
    folder_type = type_named(note.id.partition("/")[0])
    first_id = origins.note_id(replace(draft, fields={"type": folder_type}))
    # The last part of an id differs if it was taken, and any part can outside the repository.
    is_in_place = note.id.rpartition("-")[0] == first_id.rpartition("-")[0]
    if folder_type == note.type and origins.is_shared(draft.file) and not is_in_place:
        return None
    return folder_type


def _keep_other_scopes(step: ImportStep, note: Note, originals: Originals) -> None:
    """An included file keeps the folders of those who include it and are not in this import."""
    fields = step.draft.fields
    if step.draft.file in originals.included and fields["applies_to"]:
        merged = dict.fromkeys((*note.applies_to, *fields["applies_to"]))
        fields["applies_to"] = tuple(merged) if note.applies_to else ()


def resolve_references(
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
        names = _title_and_aliases(vars(note)) if origins.is_under_a_top(file) else None
        targets.append(Target(file, names, note.id, root / note.path))
    links = Links(targets, origins)
    stored_notes = {note.id: note for note in matcher.notes}
    drafts: dict[str, Draft] = {}
    for step in live_steps:
        if step.match and step.type != step.match.note.type:
            stored_notes[step.id] = replace(step.match.note, type=step.type)
        drafts.setdefault(step.id, step.draft)
    resolve_supersession(drafts, stored_notes, links)
    for step in live_steps:
        step.draft.body = links.rewrite(step.draft.body, step.draft.file, root / step.path)


def _title_and_aliases(fields: Mapping[str, Any]) -> tuple[str, ...]:
    return (fields["title"], *fields.get("aliases", ()))
