"""The notes of an original: its present text, joined with what the team has added.

The team's keys lie in a small file with `original:` and no text. A copy that an earlier version's
`import` made counts as such a file, unless someone has edited it.
"""

import functools
import hashlib
import os
import posixpath
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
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
from memory.support.walk import ignored_under, walk

_SCOPE_KEYS = ("aliases", "applies_to", "audience", "triggers")
_FINGERPRINTED_KEYS = ("title", "owner", "tags", *_SCOPE_KEYS)
"""The keys that a copy's fingerprint covers, after its text. Stored notes depend on this order."""
_BOOKKEEPING = ("type", "status", "created", "reviewed", "history", "original", "projects")
_EMPTY = Record("", "", "", "", "")


def path_from_top(source: Source, path: str) -> str:
    return Path(os.path.relpath(source.store.root / path, source.top)).as_posix()


def drafts_of(source: Source, path: str, data: bytes | None = None) -> list[Draft]:
    """The notes in one of a source's files, or in `data`. Raises `SkipFile` if it has none."""
    file, given = source.store.absolute(path), source.options
    in_vault = any(os.path.isdir(folder / ".obsidian") for folder in file.parents)
    is_named = path == source.path
    if not is_named and (reason := why_not_read(os.path.relpath(path, source.path), in_vault)):
        raise SkipFile(reason)
    is_checkout = source.top == source.store.top or (source.top / ".git").exists()
    defaults = {name: given[name] for name in Options._fields if name in given}
    options = Options(**defaults, in_vault=in_vault, outside="" if is_checkout else str(source.top))
    try:
        drafts = read(path_from_top(source, path), data or read_bytes(file), options)
    except OSError as error:
        raise SkipFile(f"cannot be read: {error.strerror}", is_fault=True) from None
    # Globs start at the store's folder, for the files below it.
    below = f"{path_from_top(source, '.')}/"
    for draft in drafts:
        if not given.get("allow_secrets"):
            _refuse_credentials(draft)
        if globs := draft.fields.get("applies_to"):
            draft.fields["applies_to"] = tuple(glob.removeprefix(below) for glob in globs)
    return drafts


def _refuse_credentials(draft: Draft) -> None:
    text = "\n".join([draft.body, *map(str, draft.fields.values()), draft.properties])
    for start, kind in find_credentials(text):
        line = draft.line + draft.body.count("\n", 0, start) if start < len(draft.body) else 1
        advice = "remove it, or import the file with --allow-secrets"
        raise SkipFile(f"line {line} seems to hold {kind}; {advice}", is_fault=True)


def read_originals(
    stores: Stores, additions: Mapping[str, Sequence[Record]], *, asks_git: bool
) -> Iterator[tuple[str, list[Record]]]:
    """Each original's path and notes. `additions` has, by that path, the files that name it."""
    ignored_in = functools.cache(ignored_under)
    readable: dict[Path, dict[str, Source]] = defaultdict(dict)
    for path, added in additions.items():
        source = stores.source_of(path, stores.by_name[added[0].store] if added else None)
        file, place = map(source.store.absolute, (path, source.path))
        may_be_ignored = asks_git and file != place and not source.harness
        if why_unreadable(source, path) or (
            may_be_ignored and not ignored_in(place).isdisjoint((file, *file.parents))
        ):
            yield path, _notes_of(source, [], added)
        elif source.is_read_whole or not added:
            readable[source.top][path] = source
        else:
            # The options with which it was once imported are known only from its notes.
            options = {"type": added[0].type, "allow_secrets": True}
            readable[source.top][path] = source._replace(options=options)
    for top, sources in readable.items():
        ages = Ages(top, [path_from_top(sources[path], path) for path in sources if asks_git])
        for path, source in sources.items():
            yield path, _notes_of(source, _as_written(source, path, ages), additions[path])


def notes_as_they_were(
    source: Source, path: str, read_earlier: Callable[[str], bytes | None]
) -> list[Record]:
    """An original's notes with their keys, from earlier versions of the files, dated today."""
    store, data = source.store, read_earlier(path)
    try:
        drafts = drafts_of(source, path, data) if data else []
        written = [_record(source, store.name, path, draft, time.time()) for draft in drafts]
    except (SkipFile, OSError):
        return []
    places = (f"{store.prefix}/{record.id}.md" for record in written)
    added = [store.parse(place, (keys, b"")) for place in places if (keys := read_earlier(place))]
    return _notes_of(source, written, [record for record in added if record.original])


def _notes_of(source: Source, written: list[Record], additions: Sequence[Record]) -> list[Record]:
    """Join an original's own notes with the files that name it."""
    by_section = {record.placement.section: record for record in written if not record.broken}
    notes, claimed = [], set()
    for addition in additions:
        original = by_section.get(addition.origin.removeprefix(addition.origin_file).lstrip("#"))
        claimed.add(original.id if original else "")
        if not addition.original and not _fingerprint_of(addition):
            notes.append(addition)  # A plain copy stands in for its original.
        elif original:
            notes.append(_joined(source.store, original, addition))
        else:
            notes += _without_original(addition)
    unclaimed = (record for record in written if record.id not in claimed)
    return notes + [record for record in unclaimed if source.is_read_whole or record.broken]


def _as_written(source: Source, path: str, ages: Ages) -> list[Record]:
    """The original's own notes. If it cannot be read, a broken one says why."""
    store = PERSONAL if source.harness else source.store.name
    try:
        drafts = drafts_of(source, path)
        lines = [range(draft.line, draft.line + draft.body.count("\n") + 1) for draft in drafts]
        dated = zip(drafts, ages.of_parts(path_from_top(source, path), lines), strict=True)
        return [_record(source, store, path, draft, written_at) for draft, written_at in dated]
    except (SkipFile, OSError) as error:
        broken = broken_note(path, path, Problem(path, None, "warning", f"skipped: {error}."))
        is_fault = getattr(error, "is_fault", True)
        return [replace(broken, store=store, original=path)] if is_fault else []


def _record(source: Source, store: str, path: str, draft: Draft, written_at: float) -> Record:
    day = datetime.fromtimestamp(written_at, UTC).date()
    fields: dict[str, Any] = {"source": draft.origin(path), "created": day} | draft.fields
    fields |= {"reviewed": day, "projects": source.projects}
    unclear = draft.unmapped.get("status")
    return Record(
        id=draft.id,
        path=path,
        **fields,
        original=path,
        store=store,
        placement=Placement(
            draft.section,
            list(draft.names),
            draft.fields["status"],
            states_status=not draft.states_no_status,
            written_at=written_at,
            harness=source.harness,
            is_left_to_harness=bool(source.options.get("leave_to_harness")),
            nearby=_nearby(source, path_from_top(source, path), draft.body),
        ),
        description=draft.description,
        body=draft.body,
        body_line=draft.line,
        links=markdown.links(draft.body, draft.line),
        problems=(Problem(path, None, "warning", f"status: {unclear}."),) if unclear else (),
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
    """An original's note with the keys of `addition`, or the copy itself if that was edited."""
    if addition.original:
        added = {name: getattr(addition, name) for name in KEYS}
    elif (is_unedited := _is_unedited(store, addition)) or _says_the_same(original, addition):
        added = _added_to_copy(original, addition, is_unedited)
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
    placement = original.placement._replace(keys_file=addition.path, added=list(keys))
    keys["status"] = joined_status(original.type, original.status, added.get("status", ""))
    # Once the team has given it a status, one that is not understood is no longer a problem.
    problems = (*(original.problems if keys["status"] == "proposed" else ()), *addition.problems)
    return replace(
        original,
        **keys,
        id=addition.id,
        placement=placement,
        problems=problems,
        unread=addition.unread,
        unread_keys=addition.unread_keys,
    )


def _unset_keys(record: Record) -> set[str]:
    return {name for name in KEYS if getattr(record, name) == getattr(_EMPTY, name)}


def _union(first: Sequence[Any], second: Sequence[Any]) -> tuple[Any, ...]:
    return tuple(dict.fromkeys([*first, *second]))


def _without_original(addition: Record) -> list[Record]:
    if not addition.original:
        return [_apart(addition, f"its original {addition.origin} is gone", "gone")]
    if addition.status == "archived" or _unset_keys(addition) >= KEYS.keys() - _BOOKKEEPING:
        return []
    message = f"its original {addition.original} is gone, so its keys do nothing."
    problem = Problem(addition.path, 1, "warning", f"{message} Correct `original`, or delete it.")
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
    return fingerprint == _fingerprint_of(copy)


def _fingerprint_of(copy: Record) -> str | None:
    return copy.last_import.fingerprint if copy.last_import else None


def _says_the_same(original: Record, copy: Record) -> bool:
    return original.title == copy.title and one_line(original.body) == one_line(copy.body)


def _added_to_copy(original: Record, copy: Record, is_unedited: bool) -> dict[str, Any]:
    """The keys of a copy that are the team's, as far as that can be told."""
    names = _unset_keys(original)
    names = names - {*_SCOPE_KEYS} if is_unedited else names | {"owner", *_SCOPE_KEYS}
    names |= {"reviewed", "history", "tags", "supersedes", "superseded_by"}
    names |= {"source"} if copy.source != copy.origin else set()
    for event in copy.history:
        # Version 0.1 named the keys that an edit changed only in its reason.
        if event.action == "edited" and not event.origin:
            names |= KEYS.keys() & (event.changed or re.findall(r"\w+", event.reason or ""))
    imported = [event.to_status for event in copy.history if event.origin and event.to_status]
    # A status that is not understood keeps the reading that it got, but only until it changes.
    is_unclear = original.problems and _says_the_same(original, copy)
    if is_unclear or not original.placement.states_status or copy.status not in imported[-1:]:
        names.add("status")
    return {name: getattr(copy, name) for name in names}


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
