"""One original on its way into the store: whether to write it, and writing it."""

import os
from collections.abc import Mapping
from typing import Any

from memory.files import write_atomic
from memory.importing.drafts import Draft
from memory.importing.provenance import FOLLOWED, NoteMatch, fingerprint, mark, marks
from memory.instruction_files import holds_no_rules
from memory.notes import ids
from memory.notes.frontmatter import Document
from memory.notes.model import Note
from memory.notes.scan import read_bytes
from memory.notes.schema import KEYS
from memory.notes.values import read_value
from memory.notes.yaml_reader import Unreadable
from memory.text import one_line, shell_word
from memory.walk import walk
from memory.workspace import Workspace

_OVERWRITE = "--overwrite takes this version"


class ImportStep:
    def __init__(
        self, workspace: Workspace, draft: Draft, origin: str, new_id: str, match: NoteMatch | None
    ) -> None:
        self._workspace, self.draft, self.origin, self.match = workspace, draft, origin, match
        self.id = match.note.id if match else new_id
        self.type: str = match.note.type if match else draft.fields["type"]
        self.title: str = draft.fields["title"]
        self.status = match.note.status if match else ""
        self.lacks_status = False
        self.result = ""
        self.reason: str | None = None
        self.fields: dict[str, Any] = {}
        self._twin: ImportStep | None = None
        self._files: dict[str, bytes] = {}
        self._text_changes = True
        self._mark = ""

    @property
    def path(self) -> str:
        if self.match:
            return self.match.note.path
        end = f"/{ids.SKILL_FILE}" if self.draft.copies else ".md"
        return f"{self._workspace.store.prefix}/{self.id}{end}"

    def skip(self, reason: str) -> None:
        self.result, self.reason = "skipped", reason

    def repeat(self, twin: "ImportStep") -> None:
        """This original says just what another of the same import does."""
        self._twin, self.id = twin, twin.id
        self.result, self.reason = "unchanged", f"the same as {twin.origin}"

    def decide(self, defaults: Mapping[str, Any], overwrite: bool) -> None:
        if self._twin:
            self.status = self._twin.status
            if self._twin.result == "skipped":
                self.skip(str(self._twin.reason))
        if self.result:
            return
        self.fields = self._fields(defaults)
        try:
            if self.match:
                self._compare(self.match, overwrite)
            else:
                self._prepare()
        except Unreadable as error:
            self.skip(error.message.rstrip("."))

    def _fields(self, defaults: Mapping[str, Any]) -> dict[str, Any]:
        """The keys as they will read back from the file, so that fingerprints compare."""
        fields = {name: value for name, value in self.draft.fields.items() if name in KEYS}
        kept = vars(self.match.note) if self.match else {}
        fields["owner"] = fields.get("owner") or kept.get("owner") or defaults.get("owner")
        tags = [*fields.get("tags", ()), *kept.get("tags", ()), *defaults.get("tags", ())]
        fields["tags"] = read_value("tags", tags)
        fields["aliases"] = read_value("aliases", [*fields.get("aliases", ())])
        if self.type == "decision" and "status" in defaults:
            fields.setdefault("status", defaults["status"])
        return fields

    def _prepare(self) -> None:
        workspace, draft = self._workspace, self.draft
        self.lacks_status = self.type == "decision" and "status" not in self.fields
        self.status = self.fields.get("status", "proposed" if self.lacks_status else "active")
        reason = mark(self.origin, draft.version, self._fingerprint())
        created = workspace.event("", "created", reason, to_status=self.status)
        history = [it.as_written() for it in (*self.fields.get("history", ()), created)]
        fields = {"source": self.origin, "created": workspace.today} | self.fields
        fields |= {"status": self.status, "reviewed": workspace.today, "history": history}
        keys = ids.keys_path(self.path) if draft.copies else None
        data = Document.new(fields, draft.body, bare=bool(keys)).to_bytes()
        self._files = {keys or self.path: data} | self._copies()
        self.result = "created"

    def _compare(self, match: NoteMatch, overwrite: bool) -> None:
        note, earlier = match.note, marks(match.note)
        last = earlier[-1] if earlier else None
        written = fingerprint(vars(note), note.body, self._present(note))
        same = last is not None and last.version == self.draft.version
        self._text_changes = not same and match.how != "copy"
        if self.draft.copies and not earlier:
            self._text_changes = self.draft.copies != self._present(note)
        statuses = [it.event.to_status for it in earlier if it.event.to_status]
        status = self.fields.pop("status", note.written_status)
        if status != note.written_status and statuses[-1:] == [note.written_status]:
            self.fields["status"] = status
        archived_here = note.status == "archived" and statuses[-1:] != ["archived"]
        self.result = "conflict"
        if not self._text_changes and (not same or "status" not in self.fields):
            self.result = "unchanged"
            self.reason = "the note is archived" if archived_here else None
        elif archived_here:
            command = f"memory restore {shell_word(note.id)}"
            self.reason = f"the note was archived; `{command}` and import again to update it"
        elif not overwrite and self._text_changes and (why := self._doubt(match, written)):
            self.reason = f"{why}; {_OVERWRITE}"
        else:
            self.result, self.status = "updated", self.fields.get("status", note.status)
            if status not in (self.status, *statuses[-1:]):
                self.reason = f"the original is {status}, but the status was changed here"
            kept = last.written if last and not self._text_changes else self._fingerprint()
            self._mark = mark(self.origin, self.draft.version, kept)
            Document.new({}, self.draft.body)  # Refuses now what could not be written later.

    def _doubt(self, match: NoteMatch, written: str) -> str | None:
        """Why taking the original's text might lose something."""
        earlier = marks(match.note)
        if not earlier:
            return "the store has a skill of this name"
        if any(it.version == self.draft.version for it in earlier):
            return "the note was made from a later version"
        if match.how == "guess":
            return f"it looks like another version of {earlier[-1].origin}"
        if written not in (earlier[-1].written, self._fingerprint()):
            return "both the original and the note have changed"
        # A rule is often taken out of its original just because the store now has it.
        old, new = (
            list(filter(str.strip, it.split("\n"))) for it in (match.note.body, self.draft.body)
        )
        lost = [line for line in old if line not in new]
        if lost and len(new) < len(old) and not self.draft.copies:
            return f'the original no longer has "{one_line(lost[0], 60)}"'
        return None

    def _fingerprint(self) -> str:
        return fingerprint(self.fields, self.draft.body, self.draft.copies)

    def _copies(self) -> dict[str, bytes]:
        """SKILL.md comes last: without it, a half-copied folder is no skill."""
        folder, copies = self.path.rpartition("/")[0], self.draft.copies
        names = sorted(copies, key=lambda name: name == ids.SKILL_FILE)
        return {f"{folder}/{name}": copies[name] for name in names}

    def _present(self, note: Note) -> dict[str, bytes]:
        """The files that a skill has in the store, but for its keys and hidden ones."""
        if not self.draft.copies:
            return {}
        folder = self._workspace.store.file(note.path).parent
        entries = walk(folder, holds_no_rules, obey_gitignore=False)
        files = (it.path for it in entries if not it.skipped and it.path.name[0] != ".")
        present = {file.relative_to(folder).as_posix(): read_bytes(file) for file in files}
        present.pop(ids.SKILL_KEYS_FILE, None)
        return present

    def create(self) -> None:
        self._put(self._files)

    def update(self) -> None:
        assert self.match is not None
        note, changes = self.match.note, {}
        if self._text_changes:
            self._put(self._copies())
            for name in self._present(note).keys() - self.draft.copies.keys():
                self._workspace.store.file(f"{self.path.rpartition('/')[0]}/{name}").unlink()
            stated = self.fields.keys() - {"type", "status", "history"}
            changes = {
                key: self.fields.get(key) or None for key in KEYS if key in {*stated, *FOLLOWED}
            }
            for key in stated & {"supersedes", "superseded_by"}:
                changes[key] = (
                    tuple(dict.fromkeys((*getattr(note, key), *self.fields[key]))) or None
                )
            changes["reviewed"] = self._workspace.today
            if any(it.origin == note.source for it in marks(note)):
                changes.setdefault("source", self.origin)
        body = self.draft.body if self._text_changes and not self.draft.copies else None
        status = self.fields.get("status")
        self._workspace.change_note(
            note, "edited", self._mark, status=status, fields=changes, body=body, screen=False
        )

    def _put(self, files: Mapping[str, bytes]) -> None:
        """A skill's scripts stay executable."""
        folder = self.path.rpartition("/")[0]
        for path, data in files.items():
            original = self.draft.file.parent / path.removeprefix(f"{folder}/")
            runs = bool(self.draft.copies) and os.access(original, os.X_OK)
            write_atomic(self._workspace.store.file(path), data, mode=0o755 if runs else None)
