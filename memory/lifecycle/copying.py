"""Copying an original into the store, which owns the note from then on."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from memory.errors import Unreadable
from memory.notes import ids
from memory.notes.frontmatter import Document
from memory.notes.model import Note
from memory.notes.store import Store
from memory.originals.draft import Draft, as_text
from memory.stores.in_place import skill_files
from memory.stores.sources import Source
from memory.support.files import path_from, write_atomic
from memory.support.text import fold, one_line
from memory.workspace import Workspace


def shown_path(store: Store, path: str) -> str:
    """A file's path from the store if it is near, or else from `~`, which names no user."""
    file, home = Path(os.path.normpath(store.root / path)), Path.home().resolve()
    is_near = file.is_relative_to(store.root.parent) and not home.is_relative_to(store.root.parent)
    if is_near or file.is_relative_to(store.top):
        shown = path_from(store.root, file)
    else:
        shown = f"~/{file.relative_to(home).as_posix()}" if file.is_relative_to(home) else str(file)
    return one_line(as_text(shown))


class Copies:
    """Writes the drafts of one import. What the store has already is not written twice."""

    def __init__(
        self,
        workspace: Workspace,
        drafts: Sequence[tuple[Source, str, Draft]],
        *,
        overwrite: bool,
        dry_run: bool,
    ) -> None:
        self._workspace = workspace
        self._overwrite = overwrite
        self._dry_run = dry_run
        notes = workspace.for_upkeep().view(quiet=True).notes() if drafts else []
        own = [note for note in notes if note.store == workspace.store.name]
        self._by_name = {note.id: note for note in own} | {note.origin: note for note in own}
        self._by_wording = {_wording(vars(note), note.body): note.id for note in own}
        self._ids_by_name = defaultdict(list)
        for source, _, draft in drafts:
            if source.project and draft.fields["type"] != "skill":
                # Two projects may well have a file and a section of one name.
                folder, _, rest = draft.id.partition("/")
                draft.id = f"{folder}/{ids.slug(source.project.rpartition('/')[2])}/{rest}"
            for name in draft.names:
                self._ids_by_name[name].append(draft.id)

    def write(self, source: Source, path: str, draft: Draft) -> tuple[str, str, str | None]:
        """The note's id, the result, and the reason for that if it needs one."""
        store = self._workspace.store
        origin = "#".join(filter(None, (shown_path(store, path), draft.section)))
        body = "\n\n".join(filter(None, (draft.body.strip("\n"), draft.properties)))
        projects = (source.project,) if source.project else ()
        fields: dict[str, Any] = {"source": origin, "projects": projects} | draft.fields
        for key in ("supersedes", "superseded_by"):
            named = ((name, self._ids_by_name.get(name, ())) for name in fields.get(key, ()))
            fields[key] = tuple(found[0] if len(found) == 1 else name for name, found in named)
        wording = _wording(fields, body)
        note = self._by_name.get(origin) or self._by_name.get(draft.id)
        if wording in self._by_wording:
            return self._by_wording[wording], "unchanged", None
        if note:
            return note.id, *self._replace(note, fields["title"], body)
        self._by_wording[wording] = draft.id
        try:
            self._create(draft, store.root / path, fields, body, origin)
        except Unreadable as error:
            return draft.id, "conflict", f"it cannot be a note: {error.message}"
        return draft.id, "created", None

    def _replace(self, note: Note, title: str, body: str) -> tuple[str, str | None]:
        if note.original:
            return "unchanged", f"it is read in place from {note.original}"
        if not self._overwrite:
            return "conflict", "the store's copy differs; --overwrite takes this text"
        if not self._dry_run:
            reason = "copied again from its original"
            self._workspace.change_note(note, "edited", reason, fields={"title": title}, body=body)
        return "updated", None

    def _create(
        self, draft: Draft, file: Path, fields: dict[str, Any], body: str, origin: str
    ) -> None:
        workspace, store = self._workspace, self._workspace.store
        if fields["type"] == "decision":
            fields.setdefault("owner", workspace.actor)
        event = workspace.event("", "created", "copied", to_status=fields["status"], origin=origin)
        history = [one.as_written() for one in (*fields.get("history", ()), event)]
        fields = (
            {"created": workspace.today}
            | fields
            | {"reviewed": workspace.today, "history": history}
        )
        is_skill = fields["type"] == "skill"
        data = Document.new(fields, "" if is_skill else body, bare=is_skill).to_bytes()
        if self._dry_run:
            return
        if fields["projects"]:
            store.raise_format()
        path = f"{store.prefix}/{draft.id}"
        write_atomic(
            store.file(f"{path}/{ids.SKILL_KEYS_FILE}" if is_skill else f"{path}.md"), data
        )
        files = skill_files(file.parent) if is_skill else {}
        # SKILL.md comes last, so that a half-copied folder is not taken for a skill.
        for name in sorted(files, key=lambda name: name == ids.SKILL_FILE):
            mode = 0o755 if os.access(file.parent / name, os.X_OK) else None
            write_atomic(store.file(f"{path}/{name}"), files[name], mode=mode)


def _wording(fields: dict[str, Any], body: str) -> tuple[object, ...]:
    """What two notes share if one is enough."""
    scope = (tuple(fields.get(name) or ()) for name in ("applies_to", "projects"))
    return fields["type"], fold(fields["title"]), one_line(body), *scope
