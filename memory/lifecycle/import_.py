"""`import`: listing files of the repository as sources, or copying files into the store."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any

import tomlkit

from memory.errors import HalflifeError
from memory.harnesses import instruction_files
from memory.lifecycle.copying import Copies, shown_path
from memory.lifecycle.fields import checked_fields
from memory.notes import ids
from memory.notes.credentials import refuse_credentials
from memory.notes.schema import IN_FORCE, RULE_TYPES
from memory.notes.store import read_bytes
from memory.originals.discovery import discover
from memory.originals.draft import Draft, SkipFile
from memory.settings import SOURCE_CHOICES
from memory.stores.additions import follow_original
from memory.stores.in_place import drafts_of
from memory.stores.sources import Source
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


@dataclass
class _Reading:
    """What the files of an import hold."""

    drafts: list[tuple[Source, str, Draft]] = field(default_factory=list)
    """Each with its source, and the path of its file."""
    skipped: dict[str, str] = field(default_factory=dict)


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
    in_place, copied = _Reading(), _Reading()
    named = dict.fromkeys((_checked_path(workspace, path) for path in requested), False)
    paths = named or _discover(workspace, in_place.skipped, copy=copy)
    with workspace.writing():
        listed, sources = store.settings["sources"], {}
        for path, is_instructions in paths.items():
            name = path_from(store.root, path)
            if copy or not path.is_relative_to(store.top) or is_ignored(path):
                _read(_source_of_copies(workspace, path, options), copied)
                continue
            earlier = workspace.catalog.stores.source_of(name)
            own = dict(earlier.options) | options
            own.pop("leave_to_harness", None)
            # A file that was once named goes on binding every harness.
            was_named = earlier.is_read_whole and not earlier.options.get("leave_to_harness")
            own |= {"leave_to_harness": True} if is_instructions and not was_named else {}
            if name in listed or not earlier.is_read_whole or own != earlier.options:
                sources[name] = own
            _read(Source(store, name, own, store.top), in_place)
        notes = _list_sources(workspace, sources, in_place, overwrite=overwrite, dry_run=dry_run)
        copies = Copies(workspace, copied.drafts, overwrite=overwrite, dry_run=dry_run)
        for source, file, draft in copied.drafts:
            notes.append(_row(workspace, file, draft, *copies.write(source, file, draft)))
    drafts = in_place.drafts + copied.drafts
    if count := sum(
        draft.states_no_status for source, _, draft in drafts if "status" not in source.options
    ):
        workspace.warn(
            f"Decisions that state no status are proposals, and do not bind ({count:,} here). "
            "If they hold, import again with --status accepted."
        )
    if not dry_run:
        statuses = {
            note.id: note.status for note in workspace.for_upkeep().view(quiet=True).notes()
        }
        notes = [replace(note, status=statuses.get(note.id, note.status)) for note in notes]
    skipped = in_place.skipped | copied.skipped
    return Imported(
        tuple(notes),
        tuple(
            SkippedFile(shown_path(workspace.store, path), reason)
            for path, reason in skipped.items()
        ),
        tuple(
            UnmappedField(shown_path(workspace.store, path), *unmapped)
            for _, path, draft in drafts
            for unmapped in draft.unmapped.items()
        ),
        dry_run,
        len({note.id for note in notes if note.type in RULE_TYPES and note.status in IN_FORCE}),
        tuple(name for name, own in sources.items() if own.get("leave_to_harness")),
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
        word.strip(): one_of(
            status.strip(), SOURCE_CHOICES["map_status"], "status to map a word to"
        )
        for word, status in (raw["map_status"] or {}).items()
    }
    return {name: value for name, value in options.items() if value}


def _checked_path(workspace: Workspace, requested: str) -> Path:
    path = Path(os.path.realpath(os.path.expanduser(requested)))
    if not requested or not (path.is_file() or path.is_dir()):
        message = f"There is no file or folder `{requested}`. Check the path."
        raise HalflifeError("not_found", message)
    if path.is_relative_to(workspace.store.knowledge):
        prefix = workspace.store.prefix
        message = f"{path} is in the store already. Name a file or folder outside {prefix}/."
        raise HalflifeError("usage", message)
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
    for path in found.instructions:
        if copy or checkout == store.top:
            paths[checkout / _rule_folder(PurePosixPath(path))] = True
        else:
            reason = "left to its harness, as a copy in this store would drift; name it to copy it"
            skipped[path_from(store.root, checkout / path)] = reason
    if not paths:
        workspace.warn(
            f"No instruction files, rules, skills or decision records were taken from {checkout}. "
            "Name the files or folders to import."
        )
    return paths


def _rule_folder(file: PurePosixPath) -> PurePosixPath:
    """The agent's folder of rules or skills that holds a file, so that later ones count too."""
    for folder in file.parents:
        is_agents = folder.parent.name in instruction_files.AGENT_FOLDERS
        if is_agents and folder.name in (*instruction_files.RULE_FOLDERS, "skills"):
            return folder
    return file


def _source_of_copies(workspace: Workspace, path: Path, options: Mapping[str, Any]) -> Source:
    store, folder = workspace.store, path if path.is_dir() else path.parent
    repository = None if path.is_relative_to(store.top) else repository_of(folder)
    if repository in (None, Path.home().resolve()):
        top = store.top if path.is_relative_to(store.top) else folder.parent
        return Source(store, path.as_posix(), options, top)
    # A repository's own rules hold there. A collection of notes that is kept in git does not.
    is_served = repository == workspace.checkout
    project = project_names(repository)[0] if is_served else ""
    return Source(
        store, path.as_posix(), options, repository if is_served else folder.parent, project=project
    )


def _read(source: Source, reading: _Reading) -> None:
    for path, reason in _files(source):
        try:
            if reason:
                raise SkipFile(reason)
            data = read_bytes(source.store.root / path)
            reading.drafts += [(source, path, draft) for draft in drafts_of(source, path, data)]
        except SkipFile as error:
            reading.skipped[path] = str(error)
        except OSError as error:
            reading.skipped[path] = f"cannot be read: {error.strerror}"


def _files(source: Source) -> Iterator[tuple[str, str | None]]:
    """The path of each of a source's files, and why it is left out if it is."""
    store = source.store
    place = Path(os.path.normpath(store.root / source.path))

    def reason_to_skip(path: Path) -> str | None:
        is_own = path in (store.knowledge, store.index_folder)
        return "the store's own folder" if is_own else instruction_files.holds_no_rules(path)

    entries = list(walk(place, reason_to_skip)) if place.is_dir() else [(place, None)]
    skills = {file.parent for file, _ in entries if file.name == ids.SKILL_FILE}
    for file, reason in entries:
        if file.name == ids.SKILL_FILE or skills.isdisjoint(file.parents):
            yield store.path_of(f"{source.path}/{file.relative_to(place).as_posix()}"), reason


def _list_sources(
    workspace: Workspace,
    sources: Mapping[str, Mapping[str, Any]],
    reading: _Reading,
    *,
    overwrite: bool,
    dry_run: bool,
) -> list[ImportedNote]:
    """Put `sources` into the settings, and say what that does to each note."""
    store = workspace.store
    before = {note.origin: note for note in workspace.for_upkeep().view(quiet=True).notes()}
    changed = {name for name, own in sources.items() if store.settings["sources"].get(name) != own}
    rows = []
    for source, path, draft in reading.drafts:
        note = before.get(f"{path}#{draft.section}" if draft.section else path)
        if note is None:
            rows.append(_row(workspace, path, draft, draft.id, "created"))
        elif note.original:
            result = "updated" if source.path in changed else "unchanged"
            rows.append(_row(workspace, path, draft, note.id, result))
        elif overwrite:
            if not dry_run:
                follow_original(store, note)
            rows.append(_row(workspace, path, draft, note.id, "updated"))
        else:
            reason = "the store has a copy of its own; --overwrite drops the copy's text"
            rows.append(_row(workspace, path, draft, note.id, "conflict", reason))
    if changed and not dry_run:
        with store.editing_settings() as settings:
            if not isinstance(settings.get("sources"), Mapping):
                settings["sources"] = {
                    name: tomlkit.inline_table() for name in store.settings["sources"]
                }
            for name in sorted(changed):
                entry = tomlkit.inline_table()
                entry.update(sources[name])
                settings["sources"][name] = entry
    return rows


def _row(
    workspace: Workspace,
    path: str,
    draft: Draft,
    note_id: str,
    result: str,
    reason: str | None = None,
) -> ImportedNote:
    origin = "#".join(filter(None, (shown_path(workspace.store, path), draft.section)))
    note_type, status, title = (draft.fields[name] for name in ("type", "status", "title"))
    return ImportedNote(note_id, note_type, status, title, origin, result, reason)
