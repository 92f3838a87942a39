"""`import`: listing files of the repository as sources, or copying files into the store."""

import functools
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import tomlkit

from memory.errors import HalflifeError
from memory.harnesses.instruction_files import is_rules_or_skills
from memory.index.view import View
from memory.lifecycle.copying import Found, Outcome, Writer, shown_path
from memory.lifecycle.fields import checked_fields
from memory.lifecycle.supersession import require_person
from memory.notes import ids
from memory.notes.credentials import refuse_credentials
from memory.notes.schema import IN_FORCE, RULE_TYPES
from memory.notes.store import Store
from memory.originals.discovery import discover
from memory.originals.draft import SkipFile
from memory.settings import SOURCE_CHOICES
from memory.stores.in_place import drafts_of
from memory.stores.sources import Source, why_passed_over
from memory.support.files import path_from
from memory.support.project import checkout_folder, main_checkout, project_names, repository_of
from memory.support.text import one_of
from memory.support.walk import is_ignored, walk
from memory.workspace import Workspace


@dataclass(frozen=True)
class ImportedNote:
    """`result` is `created`, `updated`, `unchanged` or `conflict`."""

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
    left_to_harness: tuple[str, ...] = ()
    """The sources that hooks neither repeat nor pass to another harness."""


def import_notes(
    workspace: Workspace,
    requested: list[str],
    raw_options: Mapping[str, Any],
    *,
    copy: bool,
    overwrite: bool,
    dry_run: bool,
) -> Imported:
    """Import files and folders, or else what the checkout is found to hold."""
    options, store = _checked_options(raw_options), workspace.store
    skipped: dict[str, str] = {}
    named = dict.fromkeys((_checked_path(workspace, path) for path in requested), False)
    paths = named or _discover(workspace, skipped, copy=copy)
    workspace = workspace.for_upkeep()
    with workspace.writing() as view:
        listed, copied = [], []
        for path, is_instructions in paths.items():
            if copy or not path.is_relative_to(store.top) or (named and is_ignored(path)):
                copied.append(_source_of_copies(workspace, path, options))
            else:
                listed.append(_source_in_place(workspace, path, options, is_instructions))
        in_place, to_copy = _read(listed, skipped), _read(copied, skipped)
        # A source that is listed already, by itself or with its folder, needs no new entry.
        source_of = workspace.catalog.stores.source_of
        new = [one for one in listed if source_of(one.path)._replace(path=one.path) != one]
        if workspace.is_agent and not dry_run:
            newly_read = [one for one in in_place if one.source in new]
            # Without a path or an option, an import takes the repository's rules as they stand.
            may_bind = not (named or copy or options)
            _refuse_changing_rules(workspace, view, newly_read + to_copy, may_bind=may_bind)
        writer = Writer(workspace, to_copy, overwrite=overwrite, dry_run=dry_run)
        outcomes = [writer.follow(one, one.source in new) for one in in_place]
        outcomes += map(writer.copy, to_copy)
        if new and not dry_run:
            _list_sources(store, new)
    return _summary(workspace, in_place + to_copy, outcomes, skipped, listed, dry_run=dry_run)


def _refuse_changing_rules(
    workspace: Workspace, view: View, found: list[Found], *, may_bind: bool
) -> None:
    """Refuse an agent's import that would make a rule bind, read one differently or end one."""
    by_origin = {note.origin: note for note in view.notes(*RULE_TYPES) if note.original}
    for _, path, draft in found:
        is_in_force = draft.fields["status"] in IN_FORCE
        if is_in_force and draft.fields["type"] in RULE_TYPES and not may_bind:
            raise HalflifeError(
                "not_allowed",
                f"{shown_path(workspace.store, path)} has a rule that would bind, which only a "
                "person can import. Nothing was written. Ask the user to run this command, or "
                "propose the rule with `memory add`.",
            )
        ended = map(view.resolve, draft.fields.get("supersedes", ()) if is_in_force else ())
        read_anew = None if may_bind else by_origin.get(draft.origin(path))
        require_person(workspace, "end", *filter(None, (read_anew, *ended)))


def _summary(
    workspace: Workspace,
    found: list[Found],
    outcomes: list[Outcome],
    skipped: Mapping[str, str],
    listed: list[Source],
    *,
    dry_run: bool,
) -> Imported:
    without_default = (one.draft for one in found if "status" not in one.source.options)
    if count := sum(draft.states_no_status for draft in without_default):
        workspace.warn(
            f"Decisions that state no status are proposals, and do not bind ({count:,} here). "
            "If they hold, import again with --status accepted."
        )
    stored = workspace.view(quiet=True).notes()
    by_name = {note.id: note for note in stored}
    by_name |= {note.origin: note for note in stored if note.original}
    in_force = (draft for _, _, draft in found if draft.fields["status"] in IN_FORCE)
    replaced = {name for draft in in_force for name in draft.fields.get("supersedes", ())}
    shown = functools.partial(shown_path, workspace.store)
    notes, unmapped = [], []
    for (_, path, draft), (note_id, result, reason) in zip(found, outcomes, strict=True):
        origin = draft.origin(shown(path))
        note_type, status, title = (draft.fields[name] for name in ("type", "status", "title"))
        if note := by_name.get(origin) or by_name.get(note_id):
            note_id, status = note.id, note.status
        elif replaced.intersection(draft.names):
            status = "superseded"  # After a dry run, the store cannot tell.
        notes.append(ImportedNote(note_id, note_type, status, title, origin, result, reason))
        unmapped += [UnmappedField(shown(path), *why) for why in draft.unmapped.items()]
    return Imported(
        tuple(notes),
        tuple(SkippedFile(shown(path), reason) for path, reason in skipped.items()),
        tuple(unmapped),
        dry_run,
        len({note.id for note in notes if note.type in RULE_TYPES and note.status in IN_FORCE}),
        tuple(source.path for source in listed if source.options.get("leave_to_harness")),
    )


def _checked_options(raw: Mapping[str, Any]) -> dict[str, Any]:
    """The options that were given, as `[sources]` holds them."""
    options = checked_fields({name: raw[name] for name in ("type", "status", "owner", "tags")})
    for name in options.keys() & SOURCE_CHOICES.keys():
        options[name] = one_of(options[name], SOURCE_CHOICES[name], f"{name} to import with")
    if not all(word.strip() for word in raw["map_status"] or ()):
        raise HalflifeError("usage", "A status is mapped from no word. Write WORD=STATUS.")
    if not raw["allow_secrets"]:
        refuse_credentials(*options.values())
    options["tags"], options["allow_secrets"] = list(options.get("tags", ())), raw["allow_secrets"]
    options["map_status"] = {
        word.strip(): one_of(status.strip(), SOURCE_CHOICES["map_status"], "status to map to")
        for word, status in (raw["map_status"] or {}).items()
    }
    return {name: value for name, value in options.items() if value}


def _checked_path(workspace: Workspace, requested: str) -> Path:
    path = Path(os.path.realpath(os.path.expanduser(requested)))
    if not requested or not (path.is_file() or path.is_dir()):
        message = f"There is no file or folder `{requested}`. Check the path."
        raise HalflifeError("not_found", message)
    if path.is_relative_to(workspace.store.knowledge):
        advice = f"Name a file or folder outside {workspace.store.prefix}/."
        raise HalflifeError("usage", f"{path} is in the store already. {advice}")
    return path


def _discover(workspace: Workspace, skipped: dict[str, str], *, copy: bool) -> dict[Path, bool]:
    """What to import from the checkout, each with whether a harness loads it by itself."""
    store = workspace.store
    checkout = checkout_folder(store.root, Path.cwd())
    if main_checkout(checkout) == main_checkout(store.top):
        checkout = store.top
    found = discover(checkout, (store.knowledge, store.index_folder))
    skipped |= {path_from(store.root, checkout / path): why for path, why in found.left_out.items()}
    paths = dict.fromkeys((checkout / path for path in found.records), False)
    for path in map(PurePosixPath, found.instructions):
        if copy or checkout == store.top:
            # A whole folder of rules or skills is listed, so that later ones count too.
            paths[checkout / next(filter(is_rules_or_skills, path.parents), path)] = True
        else:
            reason = "left to its harness, as a copy in this store would drift; name it to copy it"
            skipped[path_from(store.root, checkout / path)] = reason
    if not paths:
        workspace.warn(
            f"No instruction files, rules, skills or decision records were taken from {checkout}. "
            "Name the files or folders to import."
        )
    return paths


def _source_in_place(
    workspace: Workspace, path: Path, options: Mapping[str, Any], is_instructions: bool
) -> Source:
    """The source for a path of the repository. The options of an earlier import go on holding."""
    store, name = workspace.store, path_from(workspace.store.root, path)
    earlier = workspace.catalog.stores.source_of(name)
    own = {**earlier.options, **options}
    was_left = own.pop("leave_to_harness", False)
    # A file that was once named goes on binding every harness.
    if is_instructions and (was_left or not earlier.is_read_whole):
        own["leave_to_harness"] = True
    return Source(store, name, own, store.top)


def _source_of_copies(workspace: Workspace, path: Path, options: Mapping[str, Any]) -> Source:
    store, folder = workspace.store, path if path.is_dir() else path.parent
    source = Source(store, path.as_posix(), options, store.top)
    if path.is_relative_to(store.top):
        return source
    # A repository's own rules hold there. A collection of notes that is kept in git does not.
    if repository_of(folder) == (checkout := workspace.checkout):
        return source._replace(top=checkout, projects=(project_names(checkout)[0],))
    return source._replace(top=folder.parent)


def _read(sources: list[Source], skipped: dict[str, str]) -> list[Found]:
    """The drafts in the sources' files. Each other file goes into `skipped`, with the reason."""
    found = {}
    for source in sorted(sources, key=lambda source: len(source.path)):
        for path, reason in _files(source):
            try:
                if reason:
                    raise SkipFile(reason)
                found[path] = [Found(source, path, draft) for draft in drafts_of(source, path)]
                skipped.pop(path, None)
            except SkipFile as error:
                skipped[path] = str(error)
    return [one for path in sorted(found) for one in found[path]]


def _files(source: Source) -> Iterator[tuple[str, str | None]]:
    """The path of each of a source's files, and why it is left out if it is."""
    store, place = source.store, source.store.absolute(source.path)
    skip = functools.partial(why_passed_over, store)
    entries = list(walk(place, skip)) if place.is_dir() else [(place, None)]
    skills = {file.parent for file, _ in entries if file.name == ids.SKILL_FILE}
    for file, reason in entries:
        if file.name == ids.SKILL_FILE or skills.isdisjoint(file.parents):
            yield store.path_of(f"{source.path}/{file.relative_to(place).as_posix()}"), reason


def _list_sources(store: Store, sources: list[Source]) -> None:
    with store.editing_settings() as settings:
        key = next((key for key in settings if key.lower() == "sources"), "sources")
        if not isinstance(settings.get(key), Mapping):
            settings[key] = {name: tomlkit.inline_table() for name in store.settings["sources"]}
        spellings = {store.path_of(written): written for written in settings[key]}
        for source in sorted(sources, key=lambda source: source.path):
            entry = tomlkit.inline_table()
            entry.update(source.options)
            settings[key][spellings.get(source.path, source.path)] = entry
