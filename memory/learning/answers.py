"""Checking the notes that a model answers with, and writing those that pass."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from memory.arrival.anchors import mentions
from memory.arrival.checkout import Checkout
from memory.errors import HalflifeError
from memory.harnesses.instruction_files import find_instruction_files
from memory.index.view import View
from memory.language.restating import NEGATION, missing
from memory.language.sentences import split_sentences
from memory.learning.condensing import Excerpt
from memory.learning.quotations import find_said
from memory.learning.request import FIELDS, REQUIRED, TYPES
from memory.lifecycle.add import add
from memory.notes.credentials import masked
from memory.notes.model import Note, Record
from memory.notes.schema import LEARNED, PERSONAL
from memory.notes.store import read_bytes
from memory.support.files import path_from
from memory.support.text import decode_saved, fold, one_line, printable, well_formed
from memory.workspace import Workspace

_KINDS: dict[str, type] = {"string": str, "null": type(None), "array": list, "boolean": bool}
_MAX_BODY_LENGTH = 4000
_MAX_TITLE_LENGTH = 200
_MAX_PHRASES = 4
_NEIGHBOURS = 6


@dataclass(frozen=True)
class Dropped:
    """A note of the model's that was not written."""

    title: str
    reason: str


class _Refused(Exception):
    """Raised with the reason why a note is dropped."""


def form_mistake(answer: Any) -> str | None:
    """How one of an answer's notes departs from the schema, if it does."""
    if not isinstance(answer, dict):
        return "it is not an object"
    for name, schema in FIELDS.items():
        value = answer.get(name)
        if value is None and name not in REQUIRED:
            continue
        kinds = tuple(kind for word, kind in _KINDS.items() if word in schema["type"])
        items = value if isinstance(value, list) else []
        if not isinstance(value, kinds) or not all(isinstance(item, str) for item in items):
            return f"its `{name}` is missing, or is not of the type that was asked for"
    return None


class Writer:
    """Writes a model's notes into the personal store."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._checkout = Checkout(workspace.checkout, git_seconds=60)

    def write(self, answer: Any, excerpts: Sequence[Excerpt]) -> Note | Dropped:
        title = answer.get("title") if isinstance(answer, dict) else None
        try:
            if mistake := form_mistake(answer):
                raise _Refused(mistake)
            return self._write(answer, excerpts)
        except _Refused as refusal:
            reason = str(refusal)
        except HalflifeError as error:
            if error.code not in (
                "usage",
                "credential",
                "invalid_note",
                "too_large",
                "not_allowed",
            ):
                raise
            reason = error.message
        return Dropped(
            one_line(masked(well_formed(str(title or "untitled"))), _MAX_TITLE_LENGTH), reason
        )

    def _write(self, answer: dict[str, Any], excerpts: Sequence[Excerpt]) -> Note:
        title = printable(one_line(well_formed(answer["title"])))
        body = "\n".join(map(printable, well_formed(answer["body"]).strip().splitlines()))
        if answer["type"] not in TYPES:
            raise _Refused(f"its type is none of {', '.join(TYPES)}")
        if len(title) > _MAX_TITLE_LENGTH or len(body) > _MAX_BODY_LENGTH:
            raise _Refused("it is too long for one note")
        own = [one for one in excerpts if one.conversation == answer["conversation"].strip()]
        if not own:
            raise _Refused("it names a conversation that was not sent")
        said = None
        if quote := answer.get("said"):
            turns = (turn for excerpt in own for turn in excerpt.turns)
            if not (said := find_said(quote, turns, self._workspace.person)):
                raise _Refused("its quotation is not among the person's words in that conversation")
        view = self._workspace.view(quiet=True)
        draft = Record("", "", answer["type"], title, "", said=said, body=body)
        old = view.get(answer.get("replaces") or "")
        self._check_paths(draft, excerpts, old)
        old = self._check_against_notes(view, draft, old)
        fields = {
            # Only a decision can take a decision's place.
            "type": "decision" if old and old.type == "decision" else draft.type,
            "title": title,
            "source": f"conversation {own[0].conversation}",
            "said": said,
            "tags": [PERSONAL] if answer.get("personal") else [],
            "supersedes": [latest.id for latest in view.latest(old)] if old else [],
            "triggers": {
                part: list(filter(_has_a_word, answer.get(name) or ()))[:_MAX_PHRASES]
                for part, name in (("examples", "examples"), ("commands", "on_command"))
            },
        }
        # A model's own word must not end what a person wrote or said.
        outranks = not old or (old.is_unreviewed and not old.binding and (said or not old.said))
        fields["status"] = "active" if fields["type"] == "lesson" and outranks else "proposed"
        added = add(
            self._workspace, fields, body, allow_secrets=False, personal=True, cause=LEARNED
        )
        if added.result == "duplicate":
            raise _Refused(f"{added.note.id} says so already")
        return added.note

    def _check_paths(self, draft: Record, excerpts: Sequence[Excerpt], old: Note | None) -> None:
        """Refuse a note that names a file which neither the repository nor the talk has."""
        paths = [one.anchor.text for one in mentions(draft) if one.anchor.kind == "path"]
        files = [path for path in paths if "." in path.rpartition("/")[2]]
        checkout = self._checkout
        absent = [
            one for one in files if not (checkout.has_file(one) or (checkout.folder / one).exists())
        ]
        known = [*(excerpt.text for excerpt in excerpts), old.body if old else ""]
        for path in absent:
            if not any(path in text for text in known):
                raise _Refused(
                    f"it names `{path}`, which is neither in the repository nor in the talk"
                )
        if absent == files != [] and not draft.said and checkout.paths:
            raise _Refused(f"it is about `{absent[0]}`, which the repository no longer has")

    def _check_against_notes(self, view: View, draft: Record, old: Note | None) -> Note | None:
        """Refuse what is known or was turned down. Return the note that the draft replaces."""
        query = f"{draft.title}\n{draft.body}"
        hits = self._workspace.retriever.search(view, query, _NEIGHBOURS, all=True).hits
        same_words = [note for note in view.notes(*TYPES) if _quote(note) == _quote(draft) != ""]
        for note in (*(hit.note for hit in hits), *same_words):
            text = f"{note.title}.\n{note.body}"
            if note.status in ("rejected", "archived"):
                if note in same_words or _says(text, draft, with_values=False):
                    raise _Refused(f"{note.id} said so, and was {note.status}")
            elif note.status != "superseded" and _says(text, draft):
                if note != old or one_line(note.body) == one_line(draft.body):
                    raise _Refused(f"{note.id} says so already")
            elif note.arrives and note.is_unreviewed and fold(note.title) == fold(draft.title):
                old = old or note
        for path, text in () if old else self._instructions:
            if _says(text, draft):
                raise _Refused(f"{path} says so already")
        for later in view.latest(old) if old else ():
            if (
                later.said
                and draft.said
                and later.said.get("date", "") > draft.said.get("date", "9")
            ):
                raise _Refused(f"{later.id} has later words on this")
        return old

    @cached_property
    def _instructions(self) -> list[tuple[str, str]]:
        """The path and text of each instruction file, since not every one is a source."""
        folder = self._checkout.folder
        files = find_instruction_files(folder)
        return [(path_from(folder, file), decode_saved(read_bytes(file))) for file in files]


def _has_a_word(phrase: str) -> bool:
    return bool(re.search(r"\w\w", phrase))


def _quote(note: Record) -> str:
    return fold(note.said["quote"]).rstrip(".!") if note.said else ""


def _says(text: str, draft: Record, *, with_values: bool = True) -> bool:
    """Whether `text` states the draft's title, and has every number and quoted name of its body.

    Words can show only a plain repeat. To leave out the others is the model's job.
    """
    if with_values and not all(fold(value) in fold(text) for value in _values(draft.body)):
        return False
    is_negated = bool(re.search(NEGATION, draft.title))
    return any(
        bool(re.search(NEGATION, sentence)) == is_negated
        and not missing([draft.title], sentence, strict=True)
        for sentence in split_sentences(text)
    )


def _values(text: str) -> Iterator[str]:
    return (quoted or number for quoted, number in re.findall(r"`([^`]+)`|(\d+)", text))
