"""`check --diff`: what a change breaks, which notes bear on it, and which it makes stale."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from memory.arrival import anchor_table, forbids
from memory.arrival.checkout import Checkout
from memory.arrival.engine import Engine
from memory.arrival.offer import Offer
from memory.errors import HalflifeError
from memory.findings import stale_code
from memory.findings.gone import (
    GIT_SECONDS,
    Wanted,
    contents,
    is_binary,
    is_code,
    keys_of,
    missing_after,
)
from memory.index.stale_findings import StaleReason
from memory.notes.credentials import masked
from memory.notes.model import Note
from memory.notes.standing import review_as_written
from memory.support.git import Git, GitFailed
from memory.support.patches import DIFF_OPTIONS, FileChange, Line, read_patch
from memory.support.project import notes_folder_in, repository_of
from memory.support.text import one_line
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
    """`notes` bear on the change, violated rules first. `stale` name something that it removes."""

    violations: tuple[Violation, ...]
    notes: tuple[Concerned, ...]
    stale: tuple[Concerned, ...]


def check_changes(workspace: Workspace, changes: list[FileChange]) -> CheckedChange:
    check = _Check(workspace.without_personal() if os.environ.get("CI") else workspace, changes)
    if missing := workspace.catalog.stores.missing:
        raise HalflifeError("no_store", f"The change was not checked. {missing[0]}")
    check.warn_of_unreadable_rules()
    violations = tuple(check.violations())
    bearing: dict[str, Concerned] = {}
    for violation in violations:
        if violation.id not in bearing and (rule := check.view.get(violation.id)):
            bearing[rule.id] = Concerned(rule, f"it forbids `{violation.glob}`")
    for offer in sorted(check.offers(), key=lambda offer: not offer.note.binding):
        bearing.setdefault(offer.note.id, Concerned(offer.note, offer.why))
    made_stale = tuple(Concerned(note, finding.detail) for note, finding in check.made_stale())
    return CheckedChange(violations, tuple(bearing.values()), made_stale)


class _Check:
    def __init__(self, workspace: Workspace, changes: list[FileChange]) -> None:
        self._workspace = workspace
        self._store = workspace.store
        self._changes = changes
        self._checkout = Checkout(workspace.settings.repository(), git_seconds=GIT_SECONDS)
        self._folder = self._checkout.folder
        self._notes_folder = notes_folder_in(self._folder, self._store.root, self._store.knowledge)
        self._engine = Engine(workspace, self._checkout)
        self.view = self._engine.view

    def warn_of_unreadable_rules(self) -> None:
        """The view has named the files that cannot be read. These are mistakes in one key."""
        for record in self.view.as_notes(self.view.catalog.select("instr(record, '`forbids`')")):
            for problem in record.problems:
                if "`forbids`" in problem.message:
                    self._workspace.warn(f"{problem} Until then it forbids nothing.")

    def violations(self) -> Iterator[Violation]:
        rules = forbids.enforced(self._workspace, self.view.with_conditions())
        for change in self._changes:
            found = (one for rule in rules for one in self._violations_of(rule, change))
            yield from sorted(found, key=lambda violation: violation.line)

    def _violations_of(self, rule: Note, change: FileChange) -> Iterator[Violation]:
        file, old_file = (
            forbids.GovernedFile(self._store, self._folder, path)
            for path in (change.path, change.old_path)
        )
        added, removed = change.added, change.removed
        is_moved = change.path and change.old_path not in ("", change.path)
        if is_moved and not old_file.is_governed_by(rule):
            # For a rule that did not reach the file before, all of it is new.
            data = contents(self._folder, change.path)
            if data and not is_binary(data):
                lines = enumerate(os.fsdecode(data).split("\n"), 1)
                added, removed = [Line(*numbered) for numbered in lines], []
        for _, glob, position in file.breaches([rule], [line.text for line in added], removed):
            number, text = added[position]
            quoted = one_line(masked(text), _MAX_LINE_LENGTH)
            yield Violation(rule.id, change.path, number, quoted, glob)

    def offers(self) -> list[Offer]:
        """The notes that bear on the changed files and on the changed lines of code."""
        paths = (path for change in self._changes for path in (change.path, change.old_path))
        outside_notes = [
            path
            for path in dict.fromkeys(paths)
            if path and not path.startswith(self._notes_folder)
        ]
        lines = (
            text
            for change in self._changes
            if is_code(change.path or change.old_path, self._notes_folder)
            for text in (*change.removed, *(line.text for line in change.added))
        )
        return self._engine.for_change(outside_notes, lines)

    def made_stale(self) -> Iterator[tuple[Note, StaleReason]]:
        for note, finding in self._naming_removed_code():
            if not self._is_reviewed_in_change(note):
                yield note, finding

    def _naming_removed_code(self) -> Iterator[tuple[Note, StaleReason]]:
        rows = anchor_table.paths_and_symbols(self.view.catalog)
        keys = {key for row in rows for key in keys_of(row.kind, row.text)}
        removals = Wanted(keys, self._notes_folder).removed_by(self._changes)
        gone = missing_after(self._checkout, self._notes_folder, removals.keys(), self._changes)
        seen = set()
        for row in rows:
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
        return any(mark in line.text for change in own_changes for line in change.added)


def asked_for(checkout: Path, revision: str | None, patch: str | None) -> list[FileChange]:
    """The working tree against `revision`, or `patch`, or else what is staged."""
    if patch is not None and revision is not None:
        raise HalflifeError("usage", "Give a revision or a patch, and not both.")
    if patch is not None:
        return read_patch(patch)
    return _staged(checkout) if revision is None else _since(checkout, revision)


def _since(checkout: Path, revision: str) -> list[FileChange]:
    """How the working tree, new files included, differs from a revision. A range is just that."""
    git = _git_in(checkout)
    if not revision.strip():
        raise HalflifeError("usage", "The revision is empty. Name one, such as origin/main.")
    with tempfile.TemporaryDirectory() as scratch:
        index = None if ".." in revision else _index_with_new_files(git, Path(scratch, "index"))
        try:
            patch = git.output(
                "diff", *DIFF_OPTIONS, "--end-of-options", revision, "--", index=index
            )
        except GitFailed as error:
            raise HalflifeError(
                "not_found",
                f"Git cannot compare with `{revision}` in {checkout}. Check the name, and in a "
                f"shallow clone fetch it first.\n{error.output}",
            ) from None
    return read_patch(patch)


def _staged(checkout: Path) -> list[FileChange]:
    # In a git hook, this names the index of the commit that is being made, as by `commit -a`.
    commit_index = os.environ.get("GIT_INDEX_FILE")
    index = checkout / commit_index if commit_index else None
    return read_patch(_git_in(checkout).output("diff", *DIFF_OPTIONS, "--cached", index=index))


def _git_in(checkout: Path) -> Git:
    if repository_of(checkout) is None:
        message = f"{checkout} is not in a git repository. Pipe a patch into `check --diff -`."
        raise HalflifeError("no_repository", message)
    return Git(checkout)


def _index_with_new_files(git: Git, copy: Path) -> Path | None:
    """A copy of the index that has the untracked files too, so that git sees a plain `mv`."""
    untracked = git.paths("ls-files", "-z", "--others", "--exclude-standard")
    # A path that ends in a slash is a repository of its own.
    files = "".join(f"{path}\0" for path in untracked if not path.endswith("/"))
    if not files:
        return None
    with contextlib.suppress(FileNotFoundError):
        shutil.copy2(git.git_folder / "index", copy)
    options = ("--intent-to-add", "--pathspec-from-file=-", "--pathspec-file-nul")
    git.output("-c", "core.splitIndex=false", "add", *options, stdin=os.fsencode(files), index=copy)
    return copy
