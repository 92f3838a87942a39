"""Which note an original became at an earlier import, on this machine or on another."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from memory.importing.drafts import Draft, digest
from memory.importing.origins import Origins
from memory.importing.readers.skill_folders import files_digest
from memory.notes.import_marks import import_marks, without_section
from memory.notes.model import Note
from memory.text import fold, one_line

FOLLOWED_KEYS = ("title", "owner", "tags", "aliases", "applies_to", "audience", "triggers")
"""The keys that follow the original, along with the text, until someone edits the note."""
_MIN_WORD_OVERLAP = 0.5


class NoteMatch(NamedTuple):
    """`kind` is `origin` (the same file), `copy` (the same text) or `guess` (a similar text)."""

    note: Note
    kind: str


def fingerprint(fields: Mapping[str, Any], body: str, skill_files: Mapping[str, bytes]) -> str:
    """A digest of a note's text and followed keys, which shows whether someone edited it."""
    text = files_digest(skill_files) if skill_files else body
    return digest(text, *(fields.get(key) or "" for key in FOLLOWED_KEYS))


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

    def _match_copies(self, drafts: Iterable[Draft], matches: dict[Draft, NoteMatch]) -> None:
        """Match a draft to a note with the same text, unless this import changes that note."""
        changing = {
            match.note
            for draft, match in matches.items()
            if not self._is_same_version(draft, match.note)
        }
        unchanging = [note for note in self.notes if note not in changing]
        imported = (note for note in unchanging if note in self._last_marks)
        by_digest = {self._last_marks[note].version: note for note in imported}
        for note in unchanging:
            if note not in self._last_marks and note.type != "skill":
                by_digest[_content_digest(vars(note), note.body)] = note
        for draft in drafts:
            if draft in matches:
                continue
            copy = by_digest.get(draft.version)
            if copy is None:
                copy = by_digest.get(_content_digest(draft.fields, draft.body))
            if copy is not None:
                matches[draft] = self._take_match(copy, "copy")

    def _match_similar(
        self, origin_of: Mapping[Draft, str], matches: dict[Draft, NoteMatch]
    ) -> None:
        """Match a skill by its name, and any other draft by its file's name and its words."""
        by_file_name = _grouped(
            (_file_name(mark.origin), note) for note, mark in self.unmatched.items()
        )
        skills = {note.id: note for note in self.notes if note.type == "skill"}
        for draft, origin in origin_of.items():
            if draft in matches:
                continue
            if draft.skill_files:
                if skill := skills.get(self._origins.note_id(draft)):
                    matches[draft] = self._take_match(skill, "guess")
            elif similar := self._most_similar(draft, by_file_name.get(_file_name(origin), [])):
                # If the file is the same, then only the section's heading was renamed.
                same_file = self._original_file(similar) == draft.file
                kind = "origin" if same_file and self._is_original_of(draft, similar) else "guess"
                matches[draft] = self._take_match(similar, kind)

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

    def _most_similar(self, draft: Draft, notes: list[Note]) -> Note | None:
        """The unmatched note that shares the most words with `draft`, if it shares enough.

        A note is passed over if its original is another file that still exists.
        """
        scores = {}
        for note in notes:
            file = self._original_file(note)
            if note in self.unmatched and (file == draft.file or not os.path.exists(file)):
                scores[note] = _word_overlap(draft.body, note.body)
        best = max(scores, key=scores.__getitem__, default=None)
        return best if best and scores[best] >= _MIN_WORD_OVERLAP else None


def _grouped(pairs: Iterable[tuple[str, Note]]) -> dict[str, list[Note]]:
    groups = defaultdict(list)
    for key, note in pairs:
        groups[key].append(note)
    return groups


def _file_name(origin: str) -> str:
    return without_section(origin).rpartition("/")[2]


def _content_digest(fields: Mapping[str, Any], body: str) -> str:
    """A digest of what a note says, by which a draft is matched to a note that was not imported."""
    wording = (fold(fields["title"]), one_line(body), fields.get("applies_to") or "")
    return digest(fields["type"], fields.get("value"), *wording)


def _word_overlap(first: str, second: str) -> float:
    """The share of the two texts' words that is in both (their Jaccard index)."""
    first_words = set(re.findall(r"\w+", first.lower()))
    second_words = set(re.findall(r"\w+", second.lower()))
    return len(first_words & second_words) / max(1, len(first_words | second_words))
