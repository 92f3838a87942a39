"""Deciding whether one original is written to the store, and writing it."""

from typing import Any

from memory.errors import Unreadable
from memory.importing.drafts import Draft
from memory.importing.provenance import NoteMatch, fingerprint
from memory.importing.skill_files import write_skill_files
from memory.importing.updates import Plan, Update
from memory.notes import ids
from memory.notes.frontmatter import Document
from memory.notes.import_marks import format_mark
from memory.notes.schema import KEYS, default_status
from memory.notes.values import read_value
from memory.support.files import write_atomic
from memory.workspace import Workspace

NAMED = "named though ignored"
"""The `cause` of an import from a path that git ignores."""


class ImportStep:
    """The import of one draft.

    `decide` sets `result` to `created`, `updated`, `unchanged`, `conflict` or `skipped`, and
    writes nothing. `create`, or `write_update`, then carries that out. A note in conflict
    may have an `update` too, for those of its parts that are not.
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
        self.type_is_unclear = False
        """Whether `type` would replace a type that someone may have chosen."""
        self.title: str = draft.fields["title"]
        self.status = match.note.status if match else ""
        self.is_ignored_by_git = False
        self.result = ""
        self.reason: str | None = None
        self.fields: dict[str, Any] = {}
        self.update: Update | None = None
        self._twin: ImportStep | None = None
        self._new_data = b""

    @property
    def path(self) -> str:
        if self.match:
            return self.match.note.path
        ending = f"/{ids.SKILL_FILE}" if self.draft.skill_files else ".md"
        return f"{self._workspace.store.prefix}/{self.id}{ending}"

    @property
    def becomes_decision(self) -> bool:
        """Whether this step makes a decision, either as a new note or of another type of note."""
        is_retyped = self.update is not None and "type" in self.update.changes
        return self.type == "decision" and (self.result == "created" or is_retyped)

    def skip(self, reason: str) -> None:
        self.result = "skipped"
        self.reason = reason

    def mark_as_duplicate(self, twin: "ImportStep") -> None:
        """Share the note of `twin`, another step of this import with the same content."""
        self._twin = twin
        self.id = twin.id
        self.result = "unchanged"
        self.reason = f"the same as {twin.origin}"

    def decide(self, plan: Plan) -> None:
        if self._twin:
            self.status = self._twin.status
            if self._twin.result == "skipped":
                self.skip(str(self._twin.reason))
        if self.result:
            return
        self.fields = self._merged_fields(plan)
        try:
            if self.match:
                self._decide_for_existing_note(self.match, plan)
            else:
                self._prepare_new_note()
        except Unreadable as error:
            self.skip(error.message.rstrip("."))

    def _merged_fields(self, plan: Plan) -> dict[str, Any]:
        """The draft's keys, completed from the matched note and from the defaults.

        The values have the form in which they will be read back from the note's file, so that
        fingerprints can be compared.
        """
        defaults = plan.defaults
        fields = {name: value for name, value in self.draft.fields.items() if name in KEYS}
        fields["type"] = self.type
        stored = vars(self.match.note) if self.match else {}
        fields["owner"] = fields.get("owner") or stored.get("owner") or defaults.get("owner")
        tags = [*fields.get("tags", ()), *stored.get("tags", ()), *defaults.get("tags", ())]
        fields["tags"] = read_value("tags", tags)
        fields["aliases"] = read_value("aliases", [*fields.get("aliases", ())])
        if self.type == "decision":
            fields["owner"] = fields["owner"] or plan.fallback_owner
            if "status" in defaults and not self.draft.status_is_unknown:
                fields.setdefault("status", defaults["status"])
        return fields

    def _prepare_new_note(self) -> None:
        workspace, draft = self._workspace, self.draft
        self.status = self.fields.get("status", default_status(self.type))
        written = fingerprint(self.fields, draft.body, draft.skill_files)
        reason = format_mark(self.origin, draft.version, written)
        mark = {"origin": self.origin, "version": draft.version, "fingerprint": written}
        cause = NAMED if self.is_ignored_by_git else None
        created = workspace.event("", "created", reason, to_status=self.status, cause=cause, **mark)
        history = [event.as_written() for event in (*self.fields.get("history", ()), created)]
        fields = {"source": self.origin, "created": workspace.today} | self.fields
        fields |= {"status": self.status, "reviewed": workspace.today, "history": history}
        self._new_data = Document.new(fields, draft.body, bare=bool(draft.skill_files)).to_bytes()
        self.result = "created"

    def _decide_for_existing_note(self, match: NoteMatch, plan: Plan) -> None:
        update = Update(self._workspace, match, self.draft, self.origin, self.fields)
        update.decide(plan, self.type_is_unclear)
        self.result, self.reason = update.result, update.reason
        self.type = update.changes.get("type", match.note.type)
        self.status = update.changes.get("status", match.note.status)
        if update.changes:
            self.update = update

    def write_update(self) -> None:
        """A note that cannot be written is reported as a conflict, and stops no other."""
        assert self.update and self.match
        outcome = self.result, self.reason, self.status
        self.result, self.reason = "conflict", "the note could not be written"
        self.status = self.match.note.status
        with self._workspace.skipping_on_failure(self.match.note):
            self.update.write()
            self.result, self.reason, self.status = outcome

    def create(self) -> None:
        store = self._workspace.store
        keys_file = ids.keys_path(self.path) if self.draft.skill_files else None
        write_atomic(store.file(keys_file or self.path), self._new_data)
        if self.draft.skill_files:
            write_skill_files(self.draft, store.file(self.path).parent, {})
