"""The notes of an original: its present text, joined with what the team has added.

The team's keys lie in a small file with `original:` and no text. A copy that an earlier version's
`import` made counts as such a file, unless someone has edited it.
"""

import hashlib
import os
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from typing import Any

from memory.errors import Problem
from memory.harnesses import instruction_files
from memory.notes import ids, markdown
from memory.notes.credentials import find_credentials
from memory.notes.model import Placement, Record
from memory.notes.parse import broken_note
from memory.notes.schema import KEYS, PERSONAL
from memory.notes.store import Store, read_bytes
from memory.originals.draft import Draft, Options, SkipFile, why_not_read
from memory.originals.reading import read
from memory.stores.additions import joined_status
from memory.stores.ages import Ages
from memory.stores.sources import Source, why_unreadable
from memory.stores.stores import Stores
from memory.support.text import decode_saved, one_line
from memory.support.walk import walk

_FINGERPRINTED_KEYS = ("title", "owner", "tags", "aliases", "applies_to", "audience", "triggers")
"""The keys that a copy's fingerprint covers, after its text. Stored notes depend on this order."""
_BOOKKEEPING = ("type", "status", "created", "reviewed", "history", "original", "projects")
_EMPTY = Record("", "", "", "", "")


def path_from_top(source: Source, path: str) -> str:
    return Path(os.path.relpath(source.store.root / path, source.top)).as_posix()


def drafts_of(source: Source, path: str, data: bytes) -> list[Draft]:
    """The notes in one of a source's files. Raises `SkipFile` if it has none."""
    store, given = source.store, source.options
    file = Path(os.path.normpath(store.root / path))
    in_vault = any((folder / ".obsidian").is_dir() for folder in file.parents)
    if path != source.path and (
        reason := why_not_read(os.path.relpath(path, source.path), in_vault)
    ):
        raise SkipFile(reason)
    options = Options(
        type=given.get("type"),
        status=given.get("status"),
        owner=given.get("owner"),
        tags=tuple(given.get("tags", ())),
        map_status=given.get("map_status", {}),
        in_vault=in_vault,
        outside=""
        if (source.top / ".git").exists() or source.top == store.top
        else str(source.top),
    )
    drafts = read(path_from_top(source, path), data, options)
    if not given.get("allow_secrets"):
        _refuse_credentials(drafts)
    # Globs start at the store's folder, for the files below it.
    below = f"{path_from_top(source, '.')}/"
    for draft in drafts:
        if globs := draft.fields.get("applies_to"):
            draft.fields["applies_to"] = tuple(glob.removeprefix(below) for glob in globs)
    return drafts


def _refuse_credentials(drafts: list[Draft]) -> None:
    for draft in drafts:
        text = "\n".join([draft.body, *map(str, draft.fields.values()), draft.properties])
        for start, kind in find_credentials(text):
            line = draft.line + draft.body.count("\n", 0, start) if start < len(draft.body) else 1
            advice = "remove it, or import the file with --allow-secrets"
            raise SkipFile(f"line {line} seems to hold {kind}; {advice}", is_fault=True)


def read_originals(
    stores: Stores, additions: Mapping[str, Sequence[Record]], *, asks_git: bool
) -> Iterator[tuple[str, list[Record]]]:
    """Each original's path and notes. `additions` has, by that path, the files that name it."""
    sources = {
        path: stores.source_of(path, stores.by_name[added[0].store] if added else None)
        for path, added in additions.items()
    }
    for top in {source.top for source in sources.values()}:
        below = {path: source for path, source in sources.items() if source.top == top}
        relative = [path_from_top(source, path) for path, source in below.items()]
        ages = Ages(top, [path for path in relative if asks_git and not path.startswith("../")])
        for path, source in below.items():
            yield path, _notes_of(source, path, additions[path], ages)


def _notes_of(source: Source, path: str, additions: Sequence[Record], ages: Ages) -> list[Record]:
    records = {
        record.placement.section: record for record in _as_written(source, path, additions, ages)
    }
    by_id = {record.id: record for record in records.values()}
    notes, claimed = [], set()
    for addition in additions:
        section = addition.origin.removeprefix(addition.origin_file).lstrip("#")
        original = (None if section else by_id.get(addition.id)) or records.get(section)
        if original and not original.broken:
            claimed.add(original.placement.section)
            notes.append(_joined(source.store, original, addition))
        else:
            notes += _without_original(addition)
    for section, record in records.items():
        if section not in claimed and (record.broken or source.is_read_whole):
            notes.append(record)
    return notes


def _as_written(
    source: Source, path: str, additions: Sequence[Record], ages: Ages
) -> Iterator[Record]:
    """The original's own notes. If it cannot be read, a broken one says why."""
    store, relative = source.store, path_from_top(source, path)
    is_ignored = relative in ages.ignored and path != source.path and not source.harness
    if is_ignored or why_unreadable(store, source.top, path):
        return
    if not source.is_read_whole and additions and additions[0].type != "skill":
        source = source._replace(options={"type": additions[0].type, "allow_secrets": True})
    name = PERSONAL if source.harness else store.name
    try:
        drafts = drafts_of(source, path, read_bytes(store.root / path))
    except (SkipFile, OSError) as error:
        if getattr(error, "is_fault", True):
            problem = Problem(path, None, "warning", f"skipped: {error}.")
            yield replace(broken_note(path, path, problem), store=name, original=path)
        return
    lines = [range(draft.line, draft.line + draft.body.count("\n") + 1) for draft in drafts]
    for draft, written_at in zip(drafts, ages.of_parts(relative, lines), strict=True):
        day = datetime.fromtimestamp(written_at, UTC).date()
        origin = f"{path}#{draft.section}" if draft.section else path
        fields: dict[str, Any] = {"source": origin, "created": day} | draft.fields
        fields |= {"reviewed": day, "projects": (source.project,) if source.project else ()}
        unclear = [reason for key, reason in draft.unmapped.items() if key == "status"]
        yield Record(
            id=draft.id,
            path=path,
            **fields,
            original=path,
            store=name,
            placement=Placement(
                draft.section,
                list(draft.names),
                draft.fields["status"],
                states_status=not draft.states_no_status and not unclear,
                written_at=written_at,
                harness=source.harness,
                is_left_to_harness=bool(source.options.get("leave_to_harness")),
                nearby=_nearby(source, relative, draft.body),
            ),
            description=draft.description,
            body=draft.body,
            body_line=draft.line,
            links=markdown.links(draft.body, draft.line),
            problems=tuple(Problem(path, None, "warning", f"status: {one}.") for one in unclear),
        )


def _nearby(source: Source, relative: str, text: str) -> dict[str, str]:
    """For each name in `text` that the original's own folder has, its path in the checkout."""
    file = PurePosixPath(relative)
    is_rules = instruction_files.is_instruction_file(file)
    folder = instruction_files.governed_folder(file) if is_rules else posixpath.dirname(relative)
    if not folder or source.harness or not (is_rules or file.name == ids.SKILL_FILE):
        return {}
    return {name: f"{folder}/{name}" for name in os.listdir(source.top / folder) if name in text}


def _joined(store: Store, original: Record, addition: Record) -> Record:
    """One note of an original's, with the file that names it."""
    if addition.original:
        added = {name: getattr(addition, name) for name in KEYS}
    elif _is_unedited(store, addition):
        added = _added_to_copy(original, addition, _FINGERPRINTED_KEYS[3:])
    elif _says_the_same(original, addition):
        added = _added_to_copy(original, addition, ()) | {
            name: getattr(addition, name) for name in _FINGERPRINTED_KEYS[1:]
        }
    else:
        detail = f"it was edited, so it no longer follows its original {addition.origin}"
        version = _digest(original.title, original.body)
        return _apart(addition, detail, version, original.placement.names)
    keys = {}
    for name, value in added.items():
        own = getattr(original, name)
        if value in (own, getattr(_EMPTY, name)) or name in ("type", "original", "created"):
            continue
        if KEYS[name].parts:
            keys[name] = own | {part: _union(own.get(part, ()), value[part]) for part in value}
        elif name == "reviewed":
            keys[name] = max(own, value)
        else:
            keys[name] = _union(own, value) if isinstance(value, tuple) else value
    keys["status"] = joined_status(original.type, original.status, added["status"])
    # Once the team has given it a status, one that is not understood is no longer a problem.
    problems = (*(original.problems if keys["status"] == "proposed" else ()), *addition.problems)
    return replace(
        original,
        **keys,
        id=addition.id,
        placement=original.placement._replace(keys_file=addition.path, added=list(keys)),
        problems=problems,
        unread=addition.unread,
        unread_keys=addition.unread_keys,
    )


def _union(first: Sequence[Any], second: Sequence[Any]) -> tuple[Any, ...]:
    return tuple(dict.fromkeys([*first, *second]))


def _without_original(addition: Record) -> list[Record]:
    if not addition.original:
        return [_apart(addition, f"its original {addition.origin} is gone", "gone")]
    keys = [name for name in KEYS if name not in _BOOKKEEPING]
    if addition.status == "archived" or all(
        getattr(addition, name) == getattr(_EMPTY, name) for name in keys
    ):
        return []
    message = (
        f"its original {addition.original} is gone, so its keys do nothing. "
        "Correct `original`, or delete this file."
    )
    problem = Problem(addition.path, 1, "warning", message)
    return [replace(broken_note(addition.id, addition.path, problem), store=addition.store)]


# Copies that an earlier version made


def _apart(copy: Record, detail: str, version: str, names: Sequence[str] = ()) -> Record:
    """A copy as the team's own note. It is stale until it is confirmed against `version`."""
    confirmed = [event.version for event in copy.history if event.action == "confirmed"]
    drift = "" if version in confirmed else detail
    return replace(copy, placement=Placement(names=names, drift=drift, version=version))


def _is_unedited(store: Store, copy: Record) -> bool:
    text = copy.body
    if ids.keys_path(copy.path):
        files = skill_files((store.root / copy.path).parent)
        text = _digest(
            *(part for name in sorted(files) for part in (name, decode_saved(files[name])))
        )
    fingerprint = _digest(text, *(getattr(copy, name) or "" for name in _FINGERPRINTED_KEYS))
    return copy.last_import is not None and fingerprint == copy.last_import.fingerprint


def _says_the_same(original: Record, copy: Record) -> bool:
    return original.title == copy.title and one_line(original.body) == one_line(copy.body)


def _added_to_copy(original: Record, copy: Record, imported: Sequence[str]) -> dict[str, Any]:
    """The keys of a copy that its original does not state, apart from the `imported` ones."""
    kept = ["reviewed", "history", "tags", "supersedes", "superseded_by"]
    kept += ["source"] if copy.source != copy.origin else []
    added = {
        name: getattr(copy, name)
        for name in KEYS
        if name in kept
        or (getattr(original, name) == getattr(_EMPTY, name) and name not in imported)
    }
    statuses = [event.to_status for event in copy.history if event.origin and event.to_status]
    is_the_teams = copy.status not in statuses[-1:] or not original.placement.states_status
    return added | {"status": copy.status if is_the_teams else ""}


def skill_files(folder: Path) -> Mapping[str, bytes]:
    """A skill's visible files, by their paths in its folder, without its file of keys."""
    entries = walk(folder, instruction_files.holds_no_rules, obey_gitignore=False)
    return {
        path.relative_to(folder).as_posix(): read_bytes(path)
        for path, skipped in entries
        if not skipped and not path.name.startswith(".") and path != folder / ids.SKILL_KEYS_FILE
    }


def _digest(*parts: object) -> str:
    text = "\0".join(str(part).strip() for part in parts)
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:10]
