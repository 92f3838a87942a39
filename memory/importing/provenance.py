"""Which note an original became at an earlier import, on this machine or on another."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from memory.importing.drafts import Draft, digest
from memory.importing.origins import Origins
from memory.importing.readers.skill_folders import files_digest
from memory.importing.similar_notes import SimilarNotes
from memory.index.view import View
from memory.notes import ids
from memory.notes.import_marks import (
    import_marks,
    imported_status,
    is_section,
    without_section,
)
from memory.notes.model import Note
from memory.notes.schema import MARK_OPENING
from memory.support.text import fold, one_line

FOLLOWED_KEYS = ("title", "owner", "tags", "aliases", "applies_to", "audience", "triggers")
"""The keys that follow the original, along with the text, until someone edits the note."""


class NoteMatch(NamedTuple):
    """`kind` is `origin` (the same file), `copy` (the same text) or `guess` (a similar text)."""

    note: Note
    kind: str


def fingerprint(fields: Mapping[str, Any], body: str, skill_files: Mapping[str, bytes]) -> str:
    """A digest of a note's text and followed keys, which shows whether someone edited it."""
    text = files_digest(skill_files) if skill_files else body
    return digest(text, *(fields.get(key) or "" for key in FOLLOWED_KEYS))


def sameness(draft: Draft) -> tuple[object, ...]:
    """What two drafts share if one note can stand for both.

    The same rules in two files are not the same if the files differ in scope or mode.
    """
    keys = ("type", "status", "applies_to") if draft.section else ()
    return (draft.version, *(draft.fields.get(key) for key in keys))


def notes_that_matter(view: View, drafts: Iterable[Draft]) -> list[Note]:
    """The notes that an import has to know. A large store's other notes are not even read.

    Those are the imported ones, the skills, those that take part in supersession, and those that
    are called as a draft is.
    """
    where = (
        "instr(record, ?) or type = 'skill'"
        " or number in (select number from refs where kind in ('supersedes', 'superseded_by'))"
        " or number in (select number from names where name in (select value from json_each(?)))"
    )
    titles = json.dumps([ids.reference(draft.fields["title"]) for draft in drafts])
    return view.as_notes(view.catalog.select(where, (MARK_OPENING, titles)))


class Matcher:
    """Pairs drafts with the notes in the store.

    After `match`, `unmatched` has the notes of earlier imports that no draft was paired with.
    """

    def __init__(self, notes: list[Note], origins: Origins, actor: str) -> None:
        self.notes = notes
        self._origins = origins
        self._actor = actor
        self._last_marks = {note: marks[-1] for note in notes if (marks := import_marks(note))}
        self.unmatched = dict(self._last_marks)

    def match(self, origin_of: Mapping[Draft, str]) -> dict[Draft, NoteMatch]:
        """The note for each draft that has one. The surer kinds of match are made first."""
        matches: dict[Draft, NoteMatch] = {}
        self._match_by_origin(origin_of, matches)
        self._match_copies(origin_of, matches)
        self._match_similar(origin_of, matches)
        return matches

    def _match_by_origin(
        self, origin_of: Mapping[Draft, str], matches: dict[Draft, NoteMatch]
    ) -> None:
        by_origin = _grouped((mark.origin, note) for note, mark in self._last_marks.items())
        for draft, origin in origin_of.items():
            for note in by_origin.get(origin, ()):
                if self._is_original_of(draft, note):
                    matches[draft] = self._take_match(note, "origin")
                    break

    def _match_copies(
        self, origin_of: Mapping[Draft, str], matches: dict[Draft, NoteMatch]
    ) -> None:
        """Match a draft to a note with the same text, unless this import changes that note."""
        new_drafts = [draft for draft in origin_of if draft not in matches]
        if not new_drafts:
            return
        by_sameness = {
            sameness(draft): match.note
            for draft, match in matches.items()
            if self._is_same_version(draft, match.note)
        }
        by_version = _grouped((mark.version, note) for note, mark in self.unmatched.items())
        titles = {fold(draft.fields["title"]) for draft in new_drafts}
        by_content = {
            _content_digest(vars(note), note.body): note
            for note in self.notes
            if fold(note.title) in titles and note not in self._last_marks and note.type != "skill"
        }
        for draft in new_drafts:
            copy = by_sameness.get(sameness(draft))
            kind = "copy"
            if copy is None:
                copy, kind = self._copy_among(
                    by_version.get(draft.version, []), draft, origin_of[draft]
                )
            if copy is None and by_content:
                copy = by_content.get(_content_digest(draft.fields, draft.body))
            if copy is not None:
                matches[draft] = self._take_match(copy, kind)
                by_sameness[sameness(draft)] = copy

    def _copy_among(self, notes: list[Note], draft: Draft, origin: str) -> tuple[Note | None, str]:
        """Of the notes with the draft's version, one that can stand for it, and how it matches."""
        for note in notes:
            mark = self.unmatched.get(note)
            if mark is None:
                continue
            if _name(mark.origin) == _name(origin) and not self._original_file(note).exists():
                return note, "origin"  # The original has moved.
            is_edited = fingerprint(vars(note), note.body, {}) != mark.fingerprint
            if not draft.section or is_edited or _has_scope_and_mode(note, draft):
                return note, "copy"
        return None, "copy"

    def _match_similar(
        self, origin_of: Mapping[Draft, str], matches: dict[Draft, NoteMatch]
    ) -> None:
        """Match a skill by its name, and any other draft by its file's name and its words.

        A note is passed over if its original is another file that still exists.
        """
        new_drafts = {draft: origin for draft, origin in origin_of.items() if draft not in matches}
        by_file, gone_by_name = self._candidates({_name(origin) for origin in new_drafts.values()})
        skills = {note.id: note for note in self.notes if note.type == "skill"}
        for draft, origin in new_drafts.items():
            if draft.skill_files:
                if skill := skills.get(self._origins.note_id(draft)):
                    matches[draft] = self._take_match(skill, "guess")
                continue
            same_file = by_file.get((draft.file, bool(draft.section)))
            groups = [group for group in (same_file, gone_by_name.get(_name(origin))) if group]
            overlaps: dict[Note, float] = {}
            for group in groups:
                overlaps |= group.overlaps(draft.body)
            if not overlaps:
                continue
            similar = max(overlaps, key=overlaps.__getitem__)
            for group in groups:
                group.remove(similar)
            # If the file is the same, then only the section's heading was renamed.
            is_renamed = self._original_file(similar) == draft.file
            kind = "origin" if is_renamed and self._is_original_of(draft, similar) else "guess"
            matches[draft] = self._take_match(similar, kind)

    def _candidates(
        self, names: set[tuple[str, bool]]
    ) -> tuple[dict[tuple[Path, bool], SimilarNotes], dict[tuple[str, bool], SimilarNotes]]:
        """The unmatched notes with one of `names`: by their file, or by name if that is gone."""
        by_file = defaultdict(list)
        gone_by_name = defaultdict(list)
        for note, mark in self.unmatched.items():
            name = _name(mark.origin)
            if name not in names:
                continue
            file = self._original_file(note)
            if os.path.exists(file):
                by_file[file, is_section(mark.origin)].append(note)
            else:
                gone_by_name[name].append(note)
        return (
            {file: SimilarNotes(notes) for file, notes in by_file.items()},
            {name: SimilarNotes(notes) for name, notes in gone_by_name.items()},
        )

    def _take_match(self, note: Note, kind: str) -> NoteMatch:
        self.unmatched.pop(note, None)
        return NoteMatch(note, kind)

    def _original_file(self, note: Note) -> Path:
        return self._origins.locate(self._last_marks[note].origin)

    def _is_same_version(self, draft: Draft, note: Note) -> bool:
        return self._last_marks[note].version == draft.version

    def is_same_file_here(self, note: Note, file: Path) -> bool:
        """Whether `file`, which has the path in the note's origin, is the file that was imported.

        Outside the repository, one path can be a different file on each person's machine. There,
        it counts only for the actor who last imported the note.
        """
        return self._origins.is_shared(file) or self._last_marks[note].event.by == self._actor

    def _is_original_of(self, draft: Draft, note: Note) -> bool:
        return self.is_same_file_here(note, draft.file) or self._is_same_version(draft, note)


def _has_scope_and_mode(note: Note, draft: Draft) -> bool:
    if draft.fields["type"] == "decision" or "status" not in draft.fields:
        return True  # Only a rule file has them.
    stated = (draft.fields["type"], draft.fields["status"], draft.fields.get("applies_to", ()))
    return stated == (note.type, imported_status(note), note.applies_to)


def _grouped(pairs: Iterable[tuple[str, Note]]) -> dict[str, list[Note]]:
    groups = defaultdict(list)
    for key, note in pairs:
        groups[key].append(note)
    return groups


def _name(origin: str) -> tuple[str, bool]:
    """A file's name, and whether a section of it is meant. No section matches a whole file."""
    return without_section(origin).rpartition("/")[2], is_section(origin)


def _content_digest(fields: Mapping[str, Any], body: str) -> str:
    """A digest of what a note says, by which a draft is matched to a note that was not imported."""
    wording = (fold(fields["title"]), one_line(body), fields.get("applies_to") or "")
    return digest(fields["type"], fields.get("value"), *wording)
