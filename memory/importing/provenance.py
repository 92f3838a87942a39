"""Which note an original became at an earlier import, on this machine or on another.

An import leaves its mark in the reason of the note's event. History travels with the file through
edits, moves and merges, so nothing else has to be kept.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from memory.importing.drafts import Draft, digest
from memory.importing.origins import Origins, file_of
from memory.importing.readers.skill_folders import files_digest
from memory.notes.model import Event, Note
from memory.text import fold, one_line

FOLLOWED = ("title", "owner", "tags", "aliases", "applies_to", "audience", "triggers")
"""The keys that follow the original, along with the text, until someone edits the note."""
_MARK = re.compile(r"imported from (.+) \(([0-9a-f]{10})/([0-9a-f]{10})\)")
_ALIKE = 0.5


class ImportMark(NamedTuple):
    """One import: the original's name and version, and the fingerprint of what was written."""

    origin: str
    version: str
    written: str
    event: Event


class NoteMatch(NamedTuple):
    """`how` is `origin` (the same file), `copy` (the same text) or `guess` (a like text)."""

    note: Note
    how: str


def mark(origin: str, version: str, written: str) -> str:
    return f"imported from {origin} ({version}/{written})"


def marks(note: Note) -> list[ImportMark]:
    found = ((_MARK.fullmatch(event.reason or ""), event) for event in note.history)
    return [ImportMark(it[1], it[2], it[3], event) for it, event in found if it]


def fingerprint(fields: Mapping[str, Any], body: str, copies: Mapping[str, bytes]) -> str:
    text = files_digest(copies) if copies else body
    return digest(text, *(fields.get(key) or "" for key in FOLLOWED))


class Matcher:
    """Pairs drafts with notes. Whatever is left in `unclaimed` had no original in this import."""

    def __init__(self, notes: list[Note], origins: Origins, actor: str) -> None:
        self.notes, self._origins, self._actor = notes, origins, actor
        self.last = {note: found[-1] for note in notes if (found := marks(note))}
        self.unclaimed = dict(self.last)

    def match(self, names: Mapping[Draft, str]) -> dict[Draft, NoteMatch]:
        """`names` has each draft's origin. The surer kinds of match are made first."""
        matches: dict[Draft, NoteMatch] = {}
        by_origin = _grouped((it.origin, note) for note, it in self.last.items())
        for draft, name in names.items():
            for note in by_origin.get(name, ()):
                if self._is_own(draft, note) and draft not in matches:
                    matches[draft] = self._claim(note, "origin")
        changing = {
            it.note for draft, it in matches.items() if not self._is_current(draft, it.note)
        }
        steady = [note for note in self.notes if note not in changing]
        copies = {self.last[it].version: it for it in steady if it in self.last}
        by_hand = (it for it in steady if it not in self.last and it.type != "skill")
        copies |= {_wording(vars(it), it.body): it for it in by_hand}
        for draft in [it for it in names if it not in matches]:
            if copy := copies.get(draft.version) or copies.get(_wording(draft.fields, draft.body)):
                matches[draft] = self._claim(copy, "copy")
        namesakes = _grouped((_file_name(it.origin), note) for note, it in self.unclaimed.items())
        skills = {note.id: note for note in self.notes if note.type == "skill"}
        for draft in [it for it in names if it not in matches]:
            if draft.copies:
                if skill := skills.get(self._origins.note_id(draft)):
                    matches[draft] = self._claim(skill, "guess")
            elif like := self._likeliest(draft, namesakes.get(_file_name(names[draft]), [])):
                renamed = self._origins.locate(self.last[like].origin) == draft.file
                how = "origin" if renamed and self._is_own(draft, like) else "guess"
                matches[draft] = self._claim(like, how)
        return matches

    def _claim(self, note: Note, how: str) -> NoteMatch:
        self.unclaimed.pop(note, None)
        return NoteMatch(note, how)

    def _is_current(self, draft: Draft, note: Note) -> bool:
        return self.last[note].version == draft.version

    def is_mine(self, note: Note, file: Path) -> bool:
        """Outside the repository, one path can be a different file on each person's machine."""
        return self._origins.is_shared(file) or self.last[note].event.by == self._actor

    def _is_own(self, draft: Draft, note: Note) -> bool:
        return self.is_mine(note, draft.file) or self._is_current(draft, note)

    def _likeliest(self, draft: Draft, notes: list[Note]) -> Note | None:
        """A note with much the same words, whose own original is not another file that is here."""
        files = ((it, self._origins.locate(self.last[it].origin)) for it in notes)
        scores = {
            note: _likeness(draft.body, note.body)
            for note, file in files
            if note in self.unclaimed and (file == draft.file or not os.path.exists(file))
        }
        best = max(scores, key=scores.__getitem__, default=None)
        return best if best and scores[best] >= _ALIKE else None


def _grouped(pairs: Iterable[tuple[str, Note]]) -> dict[str, list[Note]]:
    groups = defaultdict(list)
    for key, note in pairs:
        groups[key].append(note)
    return groups


def _file_name(origin: str) -> str:
    return file_of(origin).rpartition("/")[2]


def _wording(fields: Mapping[str, Any], body: str) -> str:
    said = (fold(fields["title"]), one_line(body), fields.get("applies_to") or "")
    return digest(fields["type"], fields.get("value"), *said)


def _likeness(text: str, other: str) -> float:
    words, others = (set(re.findall(r"\w+", it.lower())) for it in (text, other))
    return len(words & others) / max(1, len(words | others))
