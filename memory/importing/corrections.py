"""Correcting a note whose original is unchanged, but is now read otherwise than it once was.

Where the note and today's reading differ, either an import misread the original or someone edited
the note. The fingerprint in the note's mark tells which: it is tried with the values that the
import may have written, until it fits.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from memory.importing.comments import without_comments
from memory.importing.drafts import Draft, as_text
from memory.importing.provenance import FOLLOWED_KEYS, fingerprint
from memory.notes.import_marks import import_marks
from memory.notes.markdown import first_heading
from memory.notes.model import Note, Record

TEXT = "text"
_MAX_ADDITIONS = 3
"""How many paragraphs, or items of a list, are tried as later additions."""
_SUPERSESSION_WORD = r"(?i)super[sc]ed|replace"


@dataclass
class Correction:
    """The parts of a note that differ from its original. A part is a key, or `TEXT`."""

    fingerprint: str
    """The one to record along with `changes`."""
    changes: dict[str, Any] = field(default_factory=dict)
    """Today's value of each part that an import misread."""
    unclear: dict[str, Any] = field(default_factory=dict)
    """Today's value of each part that may have been misread or edited."""
    kept: list[str] = field(default_factory=list)
    """The parts that were misread, and then edited."""


def correct_followed_parts(
    note: Note, fields: Mapping[str, Any], draft: Draft, owners: Iterable[str], overwrite: bool
) -> Correction:
    """Compare the text and the followed keys. `owners` are those that an import may have given."""
    correction = Correction(import_marks(note)[-1].fingerprint)
    stored = {key: getattr(note, key) or None for key in FOLLOWED_KEYS} | {TEXT: note.body}
    wanted = {key: fields.get(key) or None for key in FOLLOWED_KEYS} | {TEXT: draft.body}
    differing = {part: value for part, value in wanted.items() if _differs(part, stored, value)}
    if not differing:
        return correction
    titles = [first_heading(draft.body), as_text(draft.file.stem)]
    guesses: dict[str, list[Any]] = {"owner": [*owners], "title": titles}
    written = _as_written(correction.fingerprint, stored, wanted, guesses)
    if written is None:
        # The note was surely edited. If only its text differs, then that is the edit.
        if list(differing) != [TEXT]:
            correction.unclear = differing
            if overwrite:
                correction.fingerprint = _fingerprint(stored | differing)
        return correction
    for part, value in differing.items():
        if not _differs(part, written, stored[part]):
            correction.changes[part] = value
        elif _differs(part, written, value):
            correction.kept.append(part)
    correction.fingerprint = _fingerprint(written | differing)
    return correction


def _differs(part: str, parts: Mapping[str, Any], value: Any) -> bool:
    other = parts[part]
    if other == value:
        return False
    if part == TEXT:
        return other.strip() != value.strip() and _wording(other) != _wording(value)
    if isinstance(other, tuple) and isinstance(value, tuple):
        return set(other) != set(value)
    return True


def _wording(text: str) -> list[str]:
    """The lines of a text, without comments and without what depends on the other notes.

    Where a link leads, and whether a claim of supersession leads anywhere, changes with what else
    has been imported, and is no reason to touch a note.
    """
    text = re.sub(r"\[\[(?:[^\[\]|]*\|)?([^\[\]|#]*)[^\[\]]*\]\]", r"\1", without_comments(text))
    text = re.sub(r"(?m)\]\([^()\n]*\)|^\[[^\[\]\n]+\]: .*|^supersede(s|d_by): .*", "", text)
    return [line.rstrip() for line in text.split("\n") if line.strip()]


def _as_written(
    recorded: str,
    stored: Mapping[str, Any],
    wanted: Mapping[str, Any],
    guesses: Mapping[str, list[Any]],
) -> dict[str, Any] | None:
    """The parts as the last import wrote them, if any of the likely values fit its fingerprint."""
    candidates = {
        part: [value, wanted[part], *_earlier(part, value)] for part, value in stored.items()
    }
    for part, values_to_try in guesses.items():
        candidates[part] += values_to_try
    distinct = [{str(value): value for value in values}.values() for values in candidates.values()]
    for values in product(*distinct):
        parts = dict(zip(candidates, values, strict=True))
        if _fingerprint(parts) == recorded:
            return parts
    return None


def _earlier(part: str, value: Any) -> list[Any]:
    """What a part may have been before someone added to it."""
    counts = range(1, _MAX_ADDITIONS + 1)
    if part == TEXT:
        return [value.rsplit("\n\n", count)[0] for count in counts]
    if isinstance(value, tuple):
        return [*(value[:-count] or None for count in counts), None]
    return [] if part == "title" else [None]


def _fingerprint(parts: Mapping[str, Any]) -> str:
    return fingerprint(parts, parts[TEXT], {})


def correct_date(correction: Correction, note: Note, draft: Draft) -> None:
    """Compare `created`. An import that finds no date writes the day on which it runs."""
    stated = draft.fields.get("created")
    if stated and stated != note.created:
        is_imports_day = str(note.created) == import_marks(note)[0].event.day
        (correction.changes if is_imports_day else correction.unclear)["created"] = stated


def correct_supersession(
    correction: Correction, record: Record, draft: Draft, imported: Mapping[str, Note]
) -> None:
    """Add the claims that the note lacks, and question those that the original does not make.

    `imported` has the imported notes by id, since an import points at no others.
    """
    for key in ("supersedes", "superseded_by"):
        stored: tuple[str, ...] = getattr(record, key)
        stated: tuple[str, ...] = draft.fields.get(key, ())
        merged = tuple(dict.fromkeys((*stored, *stated)))
        if merged != stored:
            correction.changes[key] = merged
        if key in draft.unmapped or not re.search(_SUPERSESSION_WORD, draft.body):
            continue
        doubted = [
            other
            for other in stored
            if other in imported
            and other not in stated
            and not _was_superseded_here(imported[other if key == "supersedes" else record.id])
        ]
        if doubted:
            # A successor goes together with the status that the same misreading gave.
            is_misread = key == "superseded_by" and "status" in correction.changes
            remaining = tuple(other for other in merged if other not in doubted)
            (correction.changes if is_misread else correction.unclear)[key] = remaining or None


def _was_superseded_here(note: Note) -> bool:
    return any(event.action == "superseded" for event in note.history)
