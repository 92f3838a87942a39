"""`check --diff`: what a change breaks, which notes bear on it, and which it makes stale."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from memory.arrival import forbids
from memory.arrival.checkout import Checkout
from memory.arrival.engine import Engine
from memory.arrival.offer import Offer
from memory.errors import HalflifeError
from memory.findings import stale_code
from memory.findings.changes import NewFile
from memory.findings.earlier_rules import note_path, notes_before
from memory.findings.gone import GIT_SECONDS, Wanted, is_code, keys_of, missing_after, words_in
from memory.index.stale_findings import StaleReason
from memory.lifecycle.supersession import lost_refusals
from memory.notes.credentials import masked
from memory.notes.model import Note, Record
from memory.notes.schema import IN_FORCE, UNKNOWN
from memory.notes.standing import last_archive, note_on_date, review_as_written
from memory.support.git import MAX_DIFFED_BYTES, Git
from memory.support.patches import FileChange, Sides
from memory.support.project import notes_folder_in
from memory.support.text import decode_saved, one_line
from memory.workspace import Workspace

_MAX_LINE_LENGTH = 300


@dataclass(frozen=True)
class Violation:
    """An added line that the rule `id` forbids by `glob`. `path` is relative to the repository."""

    id: str
    path: str
    line: int
    text: str
    glob: str


@dataclass(frozen=True)
class Concerned:
    """A note that a change concerns, and in what way."""

    note: Note
    why: str

    def as_json(self) -> dict[str, Any]:
        return self.note.as_json() | {"why": self.why}


@dataclass(frozen=True)
class CheckedChange:
    """`notes` bear on the change, violated rules first. `stale` name something that it removes.

    `weakened` are the rules whose refusals it ends, as they were before it.
    """

    violations: tuple[Violation, ...]
    notes: tuple[Concerned, ...]
    stale: tuple[Concerned, ...]
    weakened: tuple[Concerned, ...] = ()


def check_changes(
    workspace: Workspace, changes: list[FileChange], *against_other_parents: list[FileChange]
) -> CheckedChange:
    check = _Check(workspace.without_personal() if os.environ.get("CI") else workspace, changes)
    if missing := workspace.catalog.stores.missing:
        raise HalflifeError("no_store", f"The change was not checked. {missing[0]}")
    rules, weakened = check.rules()
    violations = set(check.violations(rules, changes))
    for others in against_other_parents:
        violations &= set(check.violations(rules, others))
    in_order = sorted(violations, key=lambda one: (one.path, one.line, one.id, one.glob))
    by_id = {rule.id: rule for rule in rules}
    bearing = {one.id: Concerned(by_id[one.id], f"it forbids `{one.glob}`") for one in in_order}
    for offer in sorted(check.offers(), key=lambda offer: not offer.note.binding):
        bearing.setdefault(offer.note.id, Concerned(offer.note, offer.why))
    stale = (Concerned(note, finding.detail) for note, finding in check.made_stale())
    made_stale = tuple(sorted(stale, key=lambda one: (one.note.id, one.why)))
    return CheckedChange(tuple(in_order), tuple(bearing.values()), made_stale, tuple(weakened))


class _Check:
    def __init__(self, workspace: Workspace, changes: list[FileChange]) -> None:
        self._workspace = workspace
        self._store = workspace.store
        self._changes = changes
        self._checkout = Checkout(workspace.settings.repository(), git_seconds=GIT_SECONDS)
        self._folder = self._checkout.folder
        self._git = Git(self._folder)
        self._notes_folder = notes_folder_in(self._folder, self._store.root, self._store.knowledge)
        self._engine = Engine(workspace, self._checkout)
        self.view = self._engine.view
        self._rows = stale_code.anchors_to_check(self.view)
        self._earlier: dict[str, Note] = {}
        """The rules whose files the change touches as they were before it, by their present ids."""

    def rules(self) -> tuple[list[Note], list[Concerned]]:
        """The rules that the change is held against, and those that it ends or weakens."""
        unseen = self._rules_outside_cone()
        self._require_readable(unseen)
        present = [*self.view.with_conditions(), *unseen]
        held = []
        weakened: list[Concerned] = []
        earlier = notes_before(self._workspace, self.view, self._folder, self._changes)
        for record, moved_to in earlier:
            old = self._as_note(record)
            # A file that only adds keys to an original has the status that this gives it.
            if not (old.forbids and (old.binding or (old.original and not old.status))):
                continue
            now = self.view.get(moved_to or old.id)
            # Git sees no move in an untracked file, so the title counts too.
            now = now or next((one for one in present if one.title == old.title), None)
            if old.id in {one.note.id for one in weakened}:
                continue  # Both its original and its keys have changed.
            self._earlier[now.id if now else old.id] = old
            why, is_proper = self._weakening(old, now)
            # To edit or delete an original is its authors' usual way of ending it.
            if why and not is_proper and old.path != old.original:
                held.append(replace(old, binding=True))
                why += ", and the change is still held against it"
            weakened += [Concerned(old, why)] if why else []
        return forbids.enforced(self._workspace, [*held, *present]), weakened

    def _note_path(self, path: str) -> str:
        return note_path(self._store, self._notes_folder, path)

    def _as_note(self, record: Record) -> Note:
        return note_on_date(record, (), self._workspace.today, self._workspace.settings)

    def _rules_outside_cone(self) -> list[Note]:
        """The notes that may forbid something, of those that a sparse checkout leaves out."""
        left_out = set(filter(self._note_path, self._git.sparse_paths))
        if not left_out:
            return []
        found = self._git.run("grep", "--cached", "-zli", "forbid", "--", self._notes_folder)
        if found.stderr:
            advice = f"Run `git sparse-checkout add {self._notes_folder}`."
            raise HalflifeError("no_store", f"This clone lacks the rules. {advice}")
        paths = sorted(left_out.intersection(os.fsdecode(found.stdout).split("\0")))
        blobs = {
            self._note_path(one): self._git.try_bytes("cat-file", "blob", f":{one}")
            for one in paths
        }
        return [self._as_note(self._store.parse(path, (data, b""))) for path, data in blobs.items()]

    def _weakening(self, old: Note, now: Note | None) -> tuple[str, bool]:
        """How a rule now refuses less, if it does, and whether a successor or `forget` did that."""
        naming = (one for one in self.view.with_supersession() if old.id in one.supersedes)
        for heir in self.view.latest(now) if now else self.view.as_notes(naming):
            if heir.active and heir != now:
                lost = lost_refusals(old, heir)
                return lost and f"its successor {heir.id} {lost}", True
        if now is None:
            return "it is deleted", False
        if not now.active:
            return f"it is {now.status}", now.status == "archived" and bool(last_archive(now))
        is_keys_alone = old.original and old.path != old.original
        lost = lost_refusals(replace(now, forbids=old.forbids) if is_keys_alone else old, now)
        return lost and f"it {lost}", False

    def _require_readable(self, unseen: list[Note]) -> None:
        """Raise if a mistake in a note may keep it from forbidding what it was meant to."""
        hinted = self.view.catalog.select("troubled or instr(record, '`forbid')")
        for record in (*self.view.broken(), *self.view.as_notes(hinted), *unseen):
            data = self._store.try_read_bytes(record.path) if record.broken else b""
            may_forbid = record.forbids or data is None or "forbid" in decode_saved(data).lower()
            for problem in record.problems if record.status in (*IN_FORCE, UNKNOWN) else ():
                is_in_key = re.search(r"`forbid|forbids nothing", problem.message)
                is_grave = record.status == UNKNOWN or "`applies_to`" in problem.message
                if is_in_key or (may_forbid and is_grave and problem.severity == "error"):
                    message = "The change was not checked, because a rule cannot be read."
                    raise HalflifeError("invalid_note", f"{message} {problem}")

    def violations(self, rules: list[Note], changes: list[FileChange]) -> Iterator[Violation]:
        for rule in rules:
            for glob in rule.forbids.get("code", ()):
                before, after = [], []
                for change in changes:
                    old_lines, new_lines = self._governed_lines(rule, glob, change)
                    before += forbids.uses(glob, change.path, old_lines)
                    after += forbids.uses(glob, change.path, new_lines)
                for path, line, _ in forbids.new_uses(before, after):
                    text = one_line(masked(line.text), _MAX_LINE_LENGTH)
                    yield Violation(rule.id, path, line.number, text, glob)

    def _governed_lines(self, rule: Note, glob: str, change: FileChange) -> Sides:
        """A file's lines before and after the change, if the rule governs them and may match."""
        text, literal = change.text, forbids.longest_literal(glob)
        is_moved = change.path and change.old_path not in ("", change.path)
        if text and literal not in text and not is_moved:
            return [], []
        is_inside = self._governs(rule, change.path)
        versions = (rule, self._earlier.get(rule.id, rule))
        was_inside = any(self._governs(version, change.old_path) for version in versions)
        file = self._folder / change.path
        if is_inside and not text and file.is_file() and file.stat().st_size > MAX_DIFFED_BYTES:
            self._workspace.warn(f"{change.path} is too large, so it was not checked.")
        if is_inside and is_moved and not was_inside:
            return NewFile(self._folder, change.path).sides()
        before, after = change.sides() if is_inside or was_inside else ([], [])
        return before, after if is_inside else []

    def _governs(self, rule: Note, path: str) -> bool:
        file = forbids.GovernedFile(self._store, self._folder, path)
        return bool(path) and file.is_governed_by(rule)

    def offers(self) -> list[Offer]:
        """The notes that bear on the changed files and on the changed lines of code."""
        paths = (path for change in self._changes for path in (change.path, change.old_path))
        outside_notes = [
            path
            for path in dict.fromkeys(paths)
            if path and not path.startswith(self._notes_folder)
        ]
        symbols = {row.key.encode() for row in self._rows if row.kind == "symbol"}
        lines = (
            text
            for change in self._changes
            if symbols and is_code(change.path or change.old_path, self._notes_folder)
            for found in [words_in(os.fsencode(change.text), symbols)]
            for text in ((*change.removed, *change.added) if found else ())
            if words_in(os.fsencode(text), found)
        )
        return self._engine.for_change(outside_notes, lines)

    def made_stale(self) -> Iterator[tuple[Note, StaleReason]]:
        for note, finding in self._naming_removed_code():
            if not self._is_reviewed_in_change(note):
                yield note, finding

    def _naming_removed_code(self) -> Iterator[tuple[Note, StaleReason]]:
        keys = {key for row in self._rows for key in keys_of(row.kind, row.text)}
        removals = Wanted(keys, self._notes_folder).removed_by(self._changes)
        gone = missing_after(self._checkout, self._notes_folder, removals.keys(), self._changes)
        seen = set()
        for row in self._rows:
            for key in gone.intersection(keys_of(row.kind, row.text)):
                note = self.view.numbered(row.number)
                if note and note.active and (note.id, key) not in seen:
                    seen.add((note.id, key))
                    if not stale_code.is_expected_to_go(note, row.text):
                        yield (
                            note,
                            stale_code.finding_for(
                                note, row.text, key, removals[key], "by this change"
                            ),
                        )

    def _is_reviewed_in_change(self, note: Note) -> bool:
        """Whether the change itself adds or confirms the note, as with a lesson and its own fix."""
        mark = review_as_written(note)
        paths = tuple(f"/{path}" for path in (note.path, note.placement.keys_file) if path)
        own_changes = (change for change in self._changes if f"/{change.path}".endswith(paths))
        return any(mark in line for change in own_changes for line in change.added)
