"""Finding the notes that quote a path or a symbol that went after their last review.

A commit counts by its author's date, which a rebase keeps, and a merge from the day on which it
came in. A removal that is older than the review counts only if it was rebased onto the note.
"""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from memory.arrival import anchor_table
from memory.errors import HalflifeError
from memory.findings import moments
from memory.findings.gone import Gone
from memory.findings.removals import Removal, keys_of
from memory.index.stale_findings import Finding
from memory.index.view import View
from memory.notes import ids
from memory.notes.model import Note
from memory.notes.reviews import confirm_command, last_review, review_as_written, review_stamp
from memory.support.git import Git
from memory.support.project import notes_folder_in, repository_of
from memory.support.text import plural
from memory.workspace import Workspace


def finding_for(note: Note, anchor: str, key: str, removal: Removal, when: str) -> Finding:
    """`when` ends the sentence that says what went."""
    kind, _, text = key.partition(":")
    if kind == "name":
        what = f"`{text}` was removed from {removal.path}"
    elif removal.moved_to:
        what = f"`{anchor}` moved to {removal.moved_to}"
    else:
        what = f"`{anchor}` was deleted"
    name = text if kind == "name" else ""
    command = confirm_command(note)
    return Finding(f"{what} {when}", command, review_stamp(note), anchor, removal.path, name)


def is_expected_to_go(note: Note, anchor: str) -> bool:
    """Whether the note is a rule against this very code, which it has then merely achieved."""
    whole_name = rf"(?<!\w){re.escape(anchor)}(?!\w)"
    return any(re.search(whole_name, glob) for glob in note.forbids.get("code", ()))


class CodeCheck:
    """One look at a checkout. `blind_spots` then tells what could not be seen."""

    def __init__(
        self, workspace: Workspace, view: View, checkout: Path, cache: dict[str, Any]
    ) -> None:
        self.blind_spots: list[str] = []
        self._store = workspace.store
        self._view = view
        self._checkout = checkout
        self._cache = cache
        self._notes_folder = notes_folder_in(checkout, self._store.root, self._store.knowledge)
        self._gone = Gone(checkout, self._notes_folder, cache.setdefault("gone", {}))

    def findings(self) -> Iterator[tuple[Note, Finding]]:
        rows = anchor_table.paths_and_symbols(self._view.catalog)
        removals = self._removals(rows) if rows else {}
        earlier_verdicts = self._cache.get("verdicts", {})
        verdicts = self._cache["verdicts"] = {}
        notes: dict[int, Note | None] = {}
        for row in rows if removals else ():
            for key in removals.keys() & keys_of(row.kind, row.text):
                if row.number not in notes:
                    notes[row.number] = self._view.numbered(row.number)
                note, removal = notes[row.number], removals[key]
                if not note or not note.active or is_expected_to_go(note, row.text):
                    continue
                if (subject := f"{note.id} {key}") in verdicts:
                    continue
                verdict = self._judge(note, removal, earlier_verdicts.get(subject))
                verdicts[subject] = [review_stamp(note), removal.commit, verdict]
                if verdict == "stale":
                    yield note, finding_for(note, row.text, key, removal, _when(removal))

    def _removals(self, rows: list[anchor_table.Row]) -> dict[str, Removal]:
        clocks = self._clocks()
        since: dict[str, int] = {}
        for row in rows:
            for key in keys_of(row.kind, row.text):
                since[key] = min(clocks[row.number], since.get(key, clocks[row.number]))
        if repository_of(self._checkout) is None:
            self._report_blind(f"{self._checkout} is not in git")
            return {}
        try:
            head, is_shallow = Git(self._checkout).head()
            removals = self._gone.find(head, is_shallow, since) if head else {}
        except HalflifeError as error:
            self._cache["gone"] = {}
            self._report_blind(f"git cannot tell the history ({error.message.splitlines()[0]})")
            return {}
        limit = self._gone.blind_before
        if older := {row.number for row in rows if clocks[row.number] < limit}:
            cause = "This clone is shallow" if is_shallow else "The history is long"
            self.blind_spots.append(
                f"{cause}, so code that went before {_day(limit)} is not seen. "
                f"That may hide {plural(len(older), 'stale note')}."
            )
        return removals

    def _report_blind(self, cause: str) -> None:
        self.blind_spots.append(f"Notes whose code is gone cannot be found, because {cause}.")

    def _clocks(self) -> dict[int, int]:
        """For each note's number, the start of the day of its last review, or 0 if it has none."""
        index = self._view.catalog.index
        query = "select number, max(0, coalesce(unixepoch(clock), 0)) from notes"
        return index.run(lambda: dict(index.db.execute(query)))

    def _judge(self, note: Note, removal: Removal, earlier: list[Any] | None) -> str:
        """`stale` if the removal came after the note's last review, else `before` or `seen`.

        `seen` means that the note was reviewed while this clone already lacked the code. That
        stands, whenever and however often the removal is committed.
        """
        if earlier:
            stamp, commit, verdict = earlier
            if verdict == "seen" or stamp != review_stamp(note):
                return "seen"
            if commit == removal.commit:
                return str(verdict)
        reviewed_at = moments.reviewed_at(self._store, note)
        if removal.commit and removal.authored_at < int(reviewed_at):
            # It was made before the review, but a rebase may have put it after that.
            had_review, _ = self._has_review(note, removal.commit)
            return "stale" if had_review and last_review(note) else "before"
        removed_at = moments.changed_at(self._checkout / removal.path, removal.authored_at)
        if removed_at <= reviewed_at:
            return "seen"
        # In the clone that made the commit, the disk has told the order. Another has only git.
        if removal.commit and removed_at == removal.authored_at:
            had_review, has_review = self._has_review(note, removal.commit)
            if has_review and not had_review:
                return "before"  # They came together, as a lesson and its own fix do.
        return "stale"

    def _has_review(self, note: Note, commit: str) -> tuple[bool, bool]:
        """Whether the note had its last review just before a commit, and just after it."""
        file = self._store.root / (ids.keys_path(note.path) or note.path)
        if not file.is_relative_to(self._checkout):
            return False, False
        path, mark = file.relative_to(self._checkout).as_posix(), review_as_written(note)
        before, after = (self._gone.history.file_at(one, path) for one in (f"{commit}^", commit))
        return mark in before, mark in after


def _when(removal: Removal) -> str:
    if not removal.commit:
        return "in the working tree"
    return f"in {removal.commit[:10]} on {_day(removal.authored_at)}"


def _day(seconds: int) -> str:
    return str(datetime.fromtimestamp(seconds, UTC).date())
