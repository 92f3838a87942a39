"""What an import does to each note. Only a copy is written, which the store owns from then on."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from memory.errors import Unreadable
from memory.lifecycle.supersession import require_person
from memory.notes import ids
from memory.notes.credentials import find_credentials
from memory.notes.frontmatter import Document
from memory.notes.model import Note
from memory.notes.schema import KEYS
from memory.notes.store import Store
from memory.originals.draft import Draft, SkipFile, as_text
from memory.stores.additions import reduce_to_keys
from memory.stores.in_place import skill_files
from memory.stores.sources import Source
from memory.support.files import path_from, write_atomic
from memory.support.text import decode_saved, fold, one_line
from memory.workspace import Workspace

Outcome = tuple[str, str, str | None]
"""The note's id, the result, and the reason for that if it needs one."""
_TEXT_KEYS = {"type", "title", "status", "source", "created"}


class Found(NamedTuple):
    source: Source
    path: str
    draft: Draft


def shown_path(store: Store, path: str) -> str:
    """A file's path from the store if it is near, or else from `~`, which names no user."""
    file, home = store.absolute(path), Path.home().resolve()
    is_near = file.is_relative_to(store.root.parent) and not home.is_relative_to(store.root.parent)
    if is_near or file.is_relative_to(store.top):
        shown = path_from(store.root, file)
    else:
        shown = f"~/{file.relative_to(home).as_posix()}" if file.is_relative_to(home) else str(file)
    return one_line(as_text(shown))


class Writer:
    """Takes in the drafts of one import. What the store has already is not written twice."""

    def __init__(
        self, workspace: Workspace, to_copy: Sequence[Found], *, overwrite: bool, dry_run: bool
    ) -> None:
        self._workspace = workspace
        self._store = workspace.store
        self._overwrite = overwrite
        self._dry_run = dry_run
        notes = workspace.view_as_indexed(quiet=True).notes()
        own = [note for note in notes if note.store == self._store.name]
        self._by_name = {note.id: note for note in own} | {note.origin: note for note in own}
        self._by_wording = {_wording(vars(note), note.body): note.id for note in own}
        self._ids_by_name = defaultdict(list)
        for source, _, draft in to_copy:
            if source.projects and draft.fields["type"] != "skill":
                # Two projects may well have a file and a section of one name.
                project = ids.slug(source.projects[0].rpartition("/")[2])
                draft.id = draft.id.replace("/", f"/{project}/", 1)
            for name in draft.names:
                self._ids_by_name[name].append(draft.id)

    def follow(self, found: Found, is_source_new: bool) -> Outcome:
        """For a draft that is read in place from now on."""
        note = self._by_name.get(found.draft.origin(found.path))
        if note is None:
            return found.draft.id, "created", None
        if note.original:
            is_changed = is_source_new and note.status != found.draft.fields["status"]
            return note.id, "updated" if is_changed else "unchanged", None
        if not self._overwrite:
            return note.id, "conflict", "the store has its own copy; --overwrite drops that text"
        require_person(self._workspace, "change", note)
        if not self._dry_run:
            with self._store.editing(note.path) as document:
                reduce_to_keys(self._store, note, document, KEYS.keys() - _TEXT_KEYS)
        return note.id, "updated", None

    def copy(self, found: Found) -> Outcome:
        source, path, draft = found
        origin = draft.origin(shown_path(self._store, path))
        body = "\n\n".join(filter(None, (draft.body.strip("\n"), draft.properties)))
        fields: dict[str, Any] = {"source": origin, "projects": source.projects} | draft.fields
        for key in ("supersedes", "superseded_by"):
            named = ((name, self._ids_by_name.get(name, ())) for name in fields.get(key, ()))
            fields[key] = tuple(meant[0] if len(meant) == 1 else name for name, meant in named)
        wording = _wording(fields, body)
        if wording in self._by_wording:
            return self._by_wording[wording], "unchanged", None
        if note := self._by_name.get(origin) or self._by_name.get(draft.id):
            return self._replace(note, fields["title"], body)
        try:
            self._create(found, fields, body, origin)
        except (Unreadable, SkipFile) as error:
            return draft.id, "conflict", f"it was not copied: {getattr(error, 'message', error)}"
        self._by_wording[wording] = draft.id
        return draft.id, "created", None

    def _replace(self, note: Note, title: str, body: str) -> Outcome:
        if note.original:
            return note.id, "unchanged", f"it is read in place from {note.original}"
        if not self._overwrite:
            return note.id, "conflict", "the store's copy differs; --overwrite takes this text"
        require_person(self._workspace, "change", note)
        if not self._dry_run:
            reason = "copied again from its original"
            self._workspace.change_note(note, "edited", reason, fields={"title": title}, body=body)
        return note.id, "updated", None

    def _create(self, found: Found, fields: dict[str, Any], body: str, origin: str) -> None:
        workspace, today = self._workspace, self._workspace.today
        if fields["type"] == "decision":
            fields.setdefault("owner", workspace.actor)
        event = workspace.event("", "created", "copied", to_status=fields["status"], origin=origin)
        history = [one.as_written() for one in (*fields.get("history", ()), event)]
        fields = {"created": today} | fields | {"reviewed": today, "history": history}
        path = f"{self._store.prefix}/{found.draft.id}"
        if fields["type"] == "skill":
            files = _skill_copy(found, path, Document.new(fields, "", bare=True).to_bytes())
        else:
            files = {f"{path}.md": (Document.new(fields, body).to_bytes(), None)}
        if any(self._store.file(name).exists() for name in files):
            raise SkipFile("another file has its id")
        if fields["projects"] and not self._dry_run:
            self._store.raise_format()
        for name, (data, mode) in () if self._dry_run else files.items():
            write_atomic(self._store.file(name), data, mode=mode)


def _skill_copy(found: Found, path: str, keys: bytes) -> dict[str, tuple[bytes, int | None]]:
    """The bytes and mode of each file. SKILL.md is last, so that half a copy is no skill."""
    folder = found.source.store.absolute(found.path).parent
    copies: dict[str, tuple[bytes, int | None]] = {f"{path}/{ids.SKILL_KEYS_FILE}": (keys, None)}
    for name in sorted(skill_files(folder), key=lambda name: name == ids.SKILL_FILE):
        data = (folder / name).read_bytes()
        for _, kind in find_credentials(decode_saved(data)):
            if not found.source.options.get("allow_secrets"):
                raise SkipFile(f"{name} seems to hold {kind}; remove it, or give --allow-secrets")
        copies[f"{path}/{name}"] = data, 0o755 if os.access(folder / name, os.X_OK) else None
    return copies


def _wording(fields: dict[str, Any], body: str) -> tuple[object, ...]:
    """What two notes share if one is enough."""
    scope = (tuple(fields.get(name) or ()) for name in ("applies_to", "projects"))
    return fields["type"], fold(fields["title"]), one_line(body), *scope
