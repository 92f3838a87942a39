"""Finding the notes whose quoted path or symbol, or whole scope, went after their last review.

A commit counts by its author's date, which a rebase keeps, and a merge from the day on which it
came in. A removal that is older than the review counts only if the note's branch lacked it.
"""

import contextlib
import functools
import re
from collections.abc import Iterator
from datetime import UTC, datetime, time
from pathlib import Path
from typing import Any

from memory.arrival import anchor_table
from memory.errors import HalflifeError
from memory.findings.gone import Gone, Removal, keys_of
from memory.index.stale_findings import StaleReason
from memory.index.view import View
from memory.notes import ids
from memory.notes.model import Note
from memory.notes.standing import confirm_command, last_review, review_as_written, review_stamp
from memory.notes.store import Store
from memory.support.git import Git
from memory.support.project import notes_folder_in, repository_of
from memory.support.text import id_word, plural, shell_word
from memory.workspace import Workspace

_DAY_SECONDS = 86400
_BRANCH_SECONDS = 30 * _DAY_SECONDS
"""A note may have been written on a branch that was this far behind."""


def anchors_to_check(view: View) -> list[anchor_table.Row]:
    """The paths and symbols of the active notes, and the scopes of the binding rules."""
    store = view.catalog.store
    folder = store.root.relative_to(store.top).as_posix()
    rows = anchor_table.paths_and_symbols(view.catalog)
    for rule in view.with_conditions():
        # Another store's rule serves many checkouts, and may have its files in any of them.
        if rule.binding and rule.applies_to and rule.store == store.name:
            number, *_ = view.catalog.column("select number from notes where id = ?", [rule.id])
            scope = "\n".join([folder, *rule.applies_to])
            rows.append(anchor_table.Row(int(number), "scope", "", scope, 0, False))
    return rows


def finding_for(note: Note, anchor: str, key: str, removal: Removal, when: str) -> StaleReason:
    """The finding for a note whose `anchor` went. `when` ends its message."""
    kind, _, text = key.partition(":")
    choices = []
    if kind == "name":
        what = f"`{text}` was removed from {removal.path}"
    elif kind == "scope":
        anchor = note.applies_to[0]
        went = f"moved to {removal.moved_to}" if removal.moved_to else "was deleted"
        what = f"its paths `{', '.join(note.applies_to)}` match no file: {removal.path} {went}"
    elif removal.moved_to:
        what = f"`{anchor}` moved to {removal.moved_to}"
        if not note.original and anchor in f"{note.title}\n{note.body}":
            paths = f"{shell_word(anchor)} {shell_word(removal.moved_to)}"
            choices.append((f"memory edit {id_word(note.id)} --replace {paths}",))
    else:
        what = f"`{anchor}` was deleted"
    return StaleReason(
        message=f"{what} {when}",
        command=confirm_command(note),
        choices=tuple(choices),
        review_stamp=review_stamp(note),
        quoted=note.as_quoted(anchor),
        file=removal.path,
        name=text if kind == "name" else "",
    )


def is_expected_to_go(note: Note, anchor: str) -> bool:
    """Whether the note forbids this code, so that its removal is what the note asked for."""
    whole_name = rf"(?<!\w){re.escape(anchor)}(?!\w)"
    return any(re.search(whole_name, glob) for glob in note.forbids.get("code", ()))


class CodeCheck:
    """Checks the notes against one checkout. `blind_spots` then says what could not be checked.

    `cache` is a JSON object that keeps the verdicts and the searched history from run to run.
    """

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

    def findings(self) -> Iterator[tuple[Note, StaleReason]]:
        rows = anchors_to_check(self._view)
        removals = self._removals(rows) if rows else {}
        earlier_verdicts = self._cache.get("verdicts", {})
        verdicts = self._cache["verdicts"] = {}
        numbered = functools.cache(self._view.numbered)
        for row in rows if removals else ():
            for key in keys_of(row.kind, row.text):
                if key not in removals:
                    continue
                note, removal = numbered(row.number), removals[key]
                if not note or not note.active or is_expected_to_go(note, row.text):
                    continue
                if (subject := f"{note.id} {key}") in verdicts:
                    continue
                verdict = self._judge(note, key, removal, earlier_verdicts.get(subject))
                verdicts[subject] = [review_stamp(note), removal.commit, verdict]
                if verdict == "stale":
                    yield note, finding_for(note, row.text, key, removal, _when(removal))

    def _removals(self, rows: list[anchor_table.Row]) -> dict[str, Removal]:
        clocks = self._clocks()
        since: dict[str, int] = {}
        for row in rows:
            for key in keys_of(row.kind, row.text):
                start = max(0, clocks[row.number] - _BRANCH_SECONDS)
                since[key] = min(start, since.get(key, start))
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

    def _judge(self, note: Note, key: str, removal: Removal, earlier: list[Any] | None) -> str:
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
        reviewed = reviewed_at(self._store, note)
        if removal.commit and removal.authored_at < int(reviewed):
            # It was made before the review, but a rebase may have put it after that.
            had_review, _ = self._has_review(note, removal.commit)
            is_later = last_review(note) and (had_review or self._was_there(note, key, removal))
            return "stale" if is_later else "before"
        removed_at = _changed_at(self._checkout / removal.path, removal.authored_at)
        if removed_at <= reviewed:
            return "seen"
        # In the clone that made the commit, the files' times give the order. Another must ask git.
        if removal.commit and removed_at == removal.authored_at:
            had_review, has_review = self._has_review(note, removal.commit)
            if has_review and not had_review:
                return "before"  # They came together, as a lesson and its own fix do.
        return "stale"

    def _was_there(self, note: Note, key: str, removal: Removal) -> bool:
        """Whether the review was committed beside the code, also before a rebase or a merge."""
        file = str(self._store.root / (note.placement.keys_file or note.path))
        git, name = Git(self._checkout), key.removeprefix("name:") if key[:5] == "name:" else ""
        search = ("log", "--reflog", "HEAD", "--format=%H", f"-S{review_as_written(note)}")
        commits = git.try_output(*search, "--", file).split()
        texts = (self._gone.history.file_at(commit, removal.path) for commit in commits)
        return any(text and re.search(rf"\b{name}\b", text) for text in texts)

    def _has_review(self, note: Note, commit: str) -> tuple[bool, bool]:
        """Whether the note had its last review just before a commit, and just after it."""
        own = note.placement.keys_file or note.path
        file = self._store.root / (ids.keys_path(own) or own)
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


def reviewed_at(store: Store, note: Note) -> float:
    """When a note was last reviewed. For an undated note, that is when its file last changed.

    A review is recorded to the second or to the day. If the file was saved within that span, its
    own time is more exact. Otherwise the span's end counts.
    """
    file = store.root / (note.placement.keys_file or note.path)
    written_at, review = note.placement.written_at, last_review(note)
    if written_at and (
        not review or datetime.fromisoformat(review.at).timestamp() + 1 < written_at
    ):
        return written_at
    if review:
        start, seconds = datetime.fromisoformat(review.at).timestamp(), 1
    elif note.clock:
        start, seconds = datetime.combine(note.clock, time(), UTC).timestamp(), _DAY_SECONDS
    else:
        return last_changed_at(file)
    modified = _modified_at(file)
    return modified if start <= modified < start + seconds else start + seconds - 0.001


def last_changed_at(file: Path) -> float:
    """When a file last changed or went. A clone gives all files its own time, so git is asked."""
    git = Git(_nearest_existing(file.parent))
    if git.try_output("status", "--porcelain", "--", str(file)):
        return _modified_at(file)
    authored_at = git.try_output("log", "--max-count=1", "--format=%at", "--", str(file))
    return _changed_at(file, int(authored_at or 0))


def _changed_at(file: Path, authored_at: int) -> float:
    """When a file changed or went: its time on disk, unless the commit that did it is older."""
    modified = _modified_at(file)
    # A commit from the future was dated by another clock than the disk's.
    is_comparable = authored_at <= datetime.now(UTC).timestamp()
    if not authored_at or (is_comparable and modified < authored_at + 1):
        return modified
    return authored_at


def _modified_at(file: Path) -> float:
    """A file's time on disk. If it is gone, that of its folder, which the deletion modified."""
    with contextlib.suppress(OSError):
        return _nearest_existing(file).stat().st_mtime
    return 0.0


def _nearest_existing(path: Path) -> Path:
    return next(candidate for candidate in (path, *path.parents) if candidate.exists())
