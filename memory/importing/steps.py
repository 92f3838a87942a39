"""Deciding whether one original is written to the store, and writing it."""

import os
from collections.abc import Mapping
from typing import Any

from memory.files import write_atomic
from memory.importing.drafts import Draft
from memory.importing.provenance import FOLLOWED_KEYS, NoteMatch, fingerprint
from memory.instruction_files import holds_no_rules
from memory.notes import ids
from memory.notes.frontmatter import Document
from memory.notes.import_marks import format_mark, import_marks
from memory.notes.model import Note
from memory.notes.scan import read_bytes
from memory.notes.schema import KEYS
from memory.notes.values import read_value
from memory.notes.yaml_reader import Unreadable
from memory.text import one_line, shell_word
from memory.walk import walk
from memory.workspace import Workspace


class ImportStep:
    """The import of one draft.

    `decide` sets `result` to `created`, `updated`, `unchanged`, `conflict` or `skipped`, and
    writes nothing. `create` or `update` then carries that out.
    """

    def __init__(
        self, workspace: Workspace, draft: Draft, origin: str, new_id: str, match: NoteMatch | None
    ) -> None:
        self._workspace = workspace
        self.draft = draft
        self.origin = origin
        self.match = match
        self.id = match.note.id if match else new_id
        self.type: str = match.note.type if match else draft.fields["type"]
        self.title: str = draft.fields["title"]
        self.status = match.note.status if match else ""
        self.lacks_status = False
        self.result = ""
        self.reason: str | None = None
        self.fields: dict[str, Any] = {}
        self._twin: ImportStep | None = None
        self._new_files: dict[str, bytes] = {}
        self._text_changes = True
        self._update_mark = ""

    @property
    def path(self) -> str:
        if self.match:
            return self.match.note.path
        ending = f"/{ids.SKILL_FILE}" if self.draft.skill_files else ".md"
        return f"{self._workspace.store.prefix}/{self.id}{ending}"

    @property
    def _folder(self) -> str:
        return self.path.rpartition("/")[0]

    def skip(self, reason: str) -> None:
        self.result = "skipped"
        self.reason = reason

    def mark_as_duplicate(self, twin: "ImportStep") -> None:
        """Share the note of `twin`, an earlier step of this import with the same content."""
        self._twin = twin
        self.id = twin.id
        self.result = "unchanged"
        self.reason = f"the same as {twin.origin}"

    def decide(self, defaults: Mapping[str, Any], overwrite: bool) -> None:
        if self._twin:
            self.status = self._twin.status
            if self._twin.result == "skipped":
                self.skip(str(self._twin.reason))
        if self.result:
            return
        self.fields = self._merged_fields(defaults)
        try:
            if self.match:
                self._decide_for_existing_note(self.match, overwrite)
            else:
                self._prepare_new_note()
        except Unreadable as error:
            self.skip(error.message.rstrip("."))

    def _merged_fields(self, defaults: Mapping[str, Any]) -> dict[str, Any]:
        """The draft's keys, completed from the matched note and from `defaults`.

        The values have the form in which they will be read back from the note's file, so that
        fingerprints can be compared.
        """
        fields = {name: value for name, value in self.draft.fields.items() if name in KEYS}
        stored = vars(self.match.note) if self.match else {}
        fields["owner"] = fields.get("owner") or stored.get("owner") or defaults.get("owner")
        tags = [*fields.get("tags", ()), *stored.get("tags", ()), *defaults.get("tags", ())]
        fields["tags"] = read_value("tags", tags)
        fields["aliases"] = read_value("aliases", [*fields.get("aliases", ())])
        if self.type == "decision" and "status" in defaults:
            fields.setdefault("status", defaults["status"])
        return fields

    def _prepare_new_note(self) -> None:
        workspace, draft = self._workspace, self.draft
        self.lacks_status = self.type == "decision" and "status" not in self.fields
        self.status = self.fields.get("status", "proposed" if self.lacks_status else "active")
        mark = format_mark(self.origin, draft.version, self._draft_fingerprint())
        created = workspace.event("", "created", mark, to_status=self.status)
        history = [event.as_written() for event in (*self.fields.get("history", ()), created)]
        fields = {"source": self.origin, "created": workspace.today} | self.fields
        fields |= {"status": self.status, "reviewed": workspace.today, "history": history}
        keys_file = ids.keys_path(self.path) if draft.skill_files else None
        data = Document.new(fields, draft.body, bare=bool(keys_file)).to_bytes()
        self._new_files = {keys_file or self.path: data} | self._skill_files_to_write()
        self.result = "created"

    def _decide_for_existing_note(self, match: NoteMatch, overwrite: bool) -> None:
        note = match.note
        marks = import_marks(note)
        note_fingerprint = fingerprint(vars(note), note.body, self._stored_skill_files(note))
        same_version = bool(marks) and marks[-1].version == self.draft.version
        if self.draft.skill_files and not marks:
            self._text_changes = self.draft.skill_files != self._stored_skill_files(note)
        else:
            self._text_changes = not same_version and match.kind != "copy"

        # The note takes the original's status only if nobody has changed it since an import set it.
        imported_statuses = [mark.event.to_status for mark in marks if mark.event.to_status]
        imported_status = imported_statuses[-1] if imported_statuses else None
        original_status = self.fields.pop("status", note.written_status)
        if original_status != note.written_status and imported_status == note.written_status:
            self.fields["status"] = original_status
        has_status_update = same_version and "status" in self.fields
        archived_here = note.status == "archived" and imported_status != "archived"

        if not self._text_changes and not has_status_update:
            self.result = "unchanged"
            self.reason = "the note is archived" if archived_here else None
            return
        if archived_here:
            command = f"memory restore {shell_word(note.id)}"
            self.result = "conflict"
            self.reason = f"the note was archived; `{command}` and import again to update it"
            return
        if self._text_changes and not overwrite:
            conflict = self._conflict_reason(match, note_fingerprint)
            if conflict:
                self.result = "conflict"
                self.reason = f"{conflict}; --overwrite takes this version"
                return

        self.result = "updated"
        self.status = self.fields.get("status", note.status)
        if original_status not in (self.status, imported_status):
            self.reason = f"the original is {original_status}, but the status was changed here"
        if marks and not self._text_changes:
            new_fingerprint = marks[-1].fingerprint
        else:
            new_fingerprint = self._draft_fingerprint()
        self._update_mark = format_mark(self.origin, self.draft.version, new_fingerprint)
        # If the body cannot be written, this raises Unreadable now, before any file has changed.
        Document.new({}, self.draft.body)

    def _conflict_reason(self, match: NoteMatch, note_fingerprint: str) -> str | None:
        """Why taking the original's text might lose something, or `None` if it is safe."""
        marks = import_marks(match.note)
        if not marks:
            return "the store has a skill of this name"
        if any(mark.version == self.draft.version for mark in marks):
            return "the note was made from a later version"
        if match.kind == "guess":
            return f"it looks like another version of {marks[-1].origin}"
        if note_fingerprint not in (marks[-1].fingerprint, self._draft_fingerprint()):
            return "both the original and the note have changed"
        # A rule is often taken out of its original just because the store now has it.
        old_lines = _non_blank_lines(match.note.body)
        new_lines = _non_blank_lines(self.draft.body)
        lost_lines = [line for line in old_lines if line not in new_lines]
        if lost_lines and len(new_lines) < len(old_lines) and not self.draft.skill_files:
            return f'the original no longer has "{one_line(lost_lines[0], 60)}"'
        return None

    def _draft_fingerprint(self) -> str:
        return fingerprint(self.fields, self.draft.body, self.draft.skill_files)

    def _skill_files_to_write(self) -> dict[str, bytes]:
        """The draft's skill files, by their paths in the store.

        SKILL.md comes last, so that a half-copied folder is not taken for a skill.
        """
        files = self.draft.skill_files
        names = sorted(files, key=lambda name: name == ids.SKILL_FILE)
        return {f"{self._folder}/{name}": files[name] for name in names}

    def _stored_skill_files(self, note: Note) -> dict[str, bytes]:
        """The files that a skill has in the store, except for its keys file and hidden files."""
        if not self.draft.skill_files:
            return {}
        folder = self._workspace.store.file(note.path).parent
        contents = {}
        for entry in walk(folder, holds_no_rules, obey_gitignore=False):
            if not entry.skipped and not entry.path.name.startswith("."):
                contents[entry.path.relative_to(folder).as_posix()] = read_bytes(entry.path)
        contents.pop(ids.SKILL_KEYS_FILE, None)
        return contents

    def create(self) -> None:
        self._write_files(self._new_files)

    def update(self) -> None:
        assert self.match is not None
        note = self.match.note
        changes = {}
        if self._text_changes:
            self._write_files(self._skill_files_to_write())
            for name in self._stored_skill_files(note).keys() - self.draft.skill_files.keys():
                self._workspace.store.file(f"{self._folder}/{name}").unlink()
            changes = self._key_changes(note)
        body = self.draft.body if self._text_changes and not self.draft.skill_files else None
        self._workspace.change_note(
            note,
            "edited",
            self._update_mark,
            status=self.fields.get("status"),
            fields=changes,
            body=body,
            check_credentials=False,
        )

    def _key_changes(self, note: Note) -> dict[str, Any]:
        """The keys to set along with a new text. A value of `None` removes its key."""
        stated_keys = self.fields.keys() - {"type", "status", "history"}
        keys_to_set = {*stated_keys, *FOLLOWED_KEYS}
        changes = {key: self.fields.get(key) or None for key in KEYS if key in keys_to_set}
        for key in stated_keys & {"supersedes", "superseded_by"}:
            merged_ids = tuple(dict.fromkeys((*getattr(note, key), *self.fields[key])))
            changes[key] = merged_ids or None
        changes["reviewed"] = self._workspace.today
        if any(mark.origin == note.source for mark in import_marks(note)):
            changes.setdefault("source", self.origin)
        return changes

    def _write_files(self, files: Mapping[str, bytes]) -> None:
        """Write `files` to the store. A skill's scripts stay executable."""
        for path, data in files.items():
            original = self.draft.file.parent / path.removeprefix(f"{self._folder}/")
            executable = bool(self.draft.skill_files) and os.access(original, os.X_OK)
            write_atomic(self._workspace.store.file(path), data, mode=0o755 if executable else None)


def _non_blank_lines(text: str) -> list[str]:
    return [line for line in text.split("\n") if line.strip()]
