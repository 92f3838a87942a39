"""What an import does to a note that the store has already."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from memory.importing import corrections
from memory.importing.comments import without_comments
from memory.importing.corrections import TEXT, Correction
from memory.importing.drafts import Draft
from memory.importing.provenance import FOLLOWED_KEYS, NoteMatch, fingerprint
from memory.importing.skill_files import stored_skill_files, write_skill_files
from memory.notes.frontmatter import Document
from memory.notes.import_marks import format_mark, import_marks, imported_status
from memory.notes.model import Note
from memory.notes.schema import IN_FORCE, KEYS, active_status, default_status
from memory.notes.standing import SCHEDULED_CAUSES, last_archive
from memory.support.text import id_word, one_line
from memory.workspace import Workspace

RETYPED = "read as a "
"""How the `cause` starts of an import's event that changed a note's type. The type follows."""


class Plan(NamedTuple):
    """What all the steps of one import go by."""

    defaults: Mapping[str, Any]
    overwrite: bool
    fallback_owner: str | None
    """The owner of a decision that would have none."""
    imported: Mapping[str, Note]
    """The notes of earlier imports, by id."""


class Update:
    """The changes that a draft brings to its note. Nothing is written until `write`.

    `fields` are the draft's keys, completed from the note. Their `type` is the one that the note
    is to have.
    """

    def __init__(
        self,
        workspace: Workspace,
        match: NoteMatch,
        draft: Draft,
        origin: str,
        fields: Mapping[str, Any],
    ) -> None:
        self.result = "unchanged"
        self.reason: str | None = None
        self.changes: dict[str, Any] = {}
        """The new value of each key and of the text. A value of `None` removes its key."""
        self._workspace = workspace
        self._match = match
        self._note = match.note
        self._draft = draft
        self._origin = origin
        self._fields = fields
        self._marks = import_marks(match.note)
        self._fingerprint = ""
        self._stored_files = stored_skill_files(self._folder) if draft.skill_files else {}

    @property
    def _folder(self) -> Path:
        return self._workspace.store.file(self._note.path).parent

    def decide(self, plan: Plan, type_is_unclear: bool) -> None:
        note, draft = self._note, self._draft
        same_version = bool(self._marks) and self._marks[-1].version == draft.version
        if draft.skill_files and not self._marks:
            is_new_version = draft.skill_files != self._stored_files
        else:
            is_new_version = not same_version and self._match.kind != "copy"

        if note.status == "archived" and imported_status(note) != "archived":
            self._leave_archived(is_new_version)
        elif type_is_unclear and not plan.overwrite:
            self._conflict(f"the original is a {draft.fields['type']}, and the note is not")
        elif is_new_version:
            self._take_new_version(plan)
        elif same_version and self._fields["type"] == draft.fields["type"]:
            self._correct(plan)
        if TEXT in self.changes:
            # If the body cannot be written, this raises Unreadable before any file has changed.
            Document.new({}, draft.body)

    def _conflict(self, reason: str) -> None:
        self.result = "conflict"
        self.reason = f"{reason}; --overwrite takes this version"

    def _leave_archived(self, is_new_version: bool) -> None:
        archive = last_archive(self._note)
        # A schedule would not have archived the note if it had had the right type.
        aged_out = archive is not None and archive.cause in SCHEDULED_CAUSES
        if is_new_version or (aged_out and self._fields["type"] != self._note.type):
            command = f"memory restore {id_word(self._note.id)}"
            self.result = "conflict"
            self.reason = f"the note was archived; `{command}` and import again to update it"
        else:
            self.reason = "the note is archived"

    def _standing_changes(self) -> dict[str, Any]:
        """A new type and status. A status that was changed since an import set it stays."""
        note, note_type = self._note, self._fields["type"]
        status = note.written_status
        if imported_status(note) == status:
            status = self._original_status() or status
        changes = {}
        if note_type != note.type:
            changes["type"] = note_type
            status = active_status(note_type) if status in IN_FORCE else status
            if note_type == "decision" and not note.owner:
                changes["owner"] = self._fields["owner"]
        if status != note.written_status:
            changes["status"] = status
        return changes

    def _original_status(self) -> str | None:
        """The status that the original calls for, or `None` if the note's may stand.

        An earlier `--status` or `--map-status` may have said what the original leaves open.
        """
        note, note_type = self._note, self._fields["type"]
        stated: str | None = self._fields.get("status")
        if note_type != note.type:
            return stated or default_status(note_type)
        if self._draft.status_is_unknown:
            return None
        is_read_as_record = note_type == self._draft.fields["type"] == "decision"
        if not stated and is_read_as_record and note.written_status != "accepted":
            return "proposed"
        return stated

    def _correct(self, plan: Plan) -> None:
        """The original is as it was. Put right what an earlier import made of it."""
        correction = Correction(self._marks[-1].fingerprint)
        if self._match.kind == "copy":
            # The note follows another file, and takes only the status that an option gives.
            if self._draft.fields.get("status") is None and "status" in self._fields:
                correction.changes = self._standing_changes()
        elif self._draft.skill_files:
            correction.changes = self._standing_changes()
        else:
            correction = self._correction(plan)
        if plan.overwrite:
            correction.changes |= correction.unclear
            correction.unclear = {}
        self.changes = correction.changes
        self._fingerprint = correction.fingerprint
        remarks = []
        if self.changes:
            self.result = "updated"
            remarks.append(f"corrected its {', '.join(self.changes)}")
            if correction.kept:
                remarks.append(f"kept its edited {', '.join(correction.kept)}")
            self.reason = "; ".join(remarks)
        if correction.unclear:
            parts = ", ".join(correction.unclear)
            self._conflict("; ".join([*remarks, f"its {parts} may be misread or edited"]))

    def _correction(self, plan: Plan) -> Correction:
        note, draft = self._note, self._draft
        standing = self._standing_changes()
        # The defaults for tags and the owner are for notes that are written anyway.
        fields = dict(self._fields)
        fields["tags"] = tuple(
            tag for tag in fields["tags"] or () if tag not in self._unasked(plan)
        )
        fields["owner"] = draft.fields.get("owner") or note.owner or standing.get("owner")
        owners = filter(None, (plan.defaults.get("owner"), self._marks[0].event.by))
        correction = corrections.correct_followed_parts(note, fields, draft, owners, plan.overwrite)
        correction.changes = standing | correction.changes
        corrections.correct_date(correction, note, draft)
        has_claims = note.supersedes or note.superseded_by
        if has_claims or "supersedes" in draft.fields or "superseded_by" in draft.fields:
            # The note's own `superseded_by` takes other notes into account, and its file does not.
            record = self._workspace.store.read(note.path)
            corrections.correct_supersession(correction, record, draft, plan.imported)
            if imported_status(note) != note.written_status:
                correction.changes.pop("superseded_by", None)
        return correction

    def _unasked(self, plan: Plan) -> set[str]:
        """The tags that only `--tag` calls for."""
        known = (*self._note.tags, *self._draft.fields.get("tags", ()))
        return set(plan.defaults.get("tags", ())).difference(known)

    def _take_new_version(self, plan: Plan) -> None:
        note, draft = self._note, self._draft
        self._fingerprint = fingerprint(self._fields, draft.body, draft.skill_files)
        if not plan.overwrite and (reason := self._conflict_reason()):
            self._conflict(reason)
            return
        self.result = "updated"
        self.changes = self._standing_changes() | self._key_changes() | {TEXT: draft.body}
        status = self.changes.get("status", note.status)
        stated = None if draft.status_is_unknown else self._fields.get("status")
        if stated not in (None, status, imported_status(note), note.written_status):
            self.reason = f"the original is {stated}, but the status was changed here"

    def _conflict_reason(self) -> str | None:
        """Why taking the original's text might lose something, or `None` if it is safe."""
        note, marks = self._note, self._marks
        if not marks:
            return "the store has a skill of this name"
        if any(mark.version == self._draft.version for mark in marks):
            return "the note was made from a later version"
        if self._match.kind == "guess":
            return f"it looks like another version of {marks[-1].origin}"
        note_fingerprint = fingerprint(vars(note), note.body, self._stored_files)
        if note_fingerprint not in (marks[-1].fingerprint, self._fingerprint):
            return "both the original and the note have changed"
        # A rule is often taken out of its original just because the store now has it.
        old_lines, new_lines = _visible_lines(note.body), _visible_lines(self._draft.body)
        if len(new_lines) < len(old_lines) and not self._draft.skill_files:
            remaining = set(new_lines)
            if lost_line := next((line for line in old_lines if line not in remaining), None):
                return f'the original no longer has "{one_line(lost_line, 60)}"'
        return None

    def _key_changes(self) -> dict[str, Any]:
        """The keys to set along with a new text."""
        note, fields = self._note, self._fields
        stated_keys = fields.keys() - {"type", "status", "history"}
        keys_to_set = {*stated_keys, *FOLLOWED_KEYS}
        changes = {key: fields.get(key) or None for key in KEYS if key in keys_to_set}
        for key in stated_keys & {"supersedes", "superseded_by"}:
            changes[key] = tuple(dict.fromkeys((*getattr(note, key), *fields[key]))) or None
        changes["reviewed"] = self._workspace.today
        if any(mark.origin == note.source for mark in self._marks):
            changes.setdefault("source", self._origin)
        return changes

    def write(self) -> None:
        changes = dict(self.changes)
        body = changes.pop(TEXT, None)
        if body is not None and self._draft.skill_files:
            write_skill_files(self._draft, self._folder, self._stored_files)
            body = None
        status = changes.pop("status", None)
        stored = vars(self._note)
        changed = [
            key for key, value in changes.items() if (value or None) != (stored[key] or None)
        ]
        details = {
            "changed": [*changed, "body"] if TEXT in self.changes else changed,
            "origin": self._origin,
            "version": self._draft.version,
            "fingerprint": self._fingerprint,
            "cause": f"{RETYPED}{changes['type']}" if "type" in changes else None,
        }
        self._workspace.change_note(
            self._note,
            "edited",
            format_mark(self._origin, self._draft.version, self._fingerprint),
            status=status,
            fields=changes,
            details=details,
            body=body,
            check_credentials=False,
        )


def _visible_lines(text: str) -> list[str]:
    return [line for line in without_comments(text).split("\n") if line.strip()]
