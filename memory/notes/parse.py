"""From a file's bytes to a `Record`. Nothing here raises: what is wrong becomes a `Problem`."""

import re
from dataclasses import replace
from typing import Any

from memory.decoding import decode_saved, encoding_warning
from memory.notes import ids, markdown
from memory.notes.frontmatter import Document
from memory.notes.model import Problem, Record
from memory.notes.schema import (
    FACT_KEYS,
    IN_FORCE,
    KEYS,
    MAX_FRONTMATTER_BYTES,
    REQUIRED,
    RULES,
    STATUSES,
    TYPES,
    UNKNOWN,
    active_word,
    type_named,
)
from memory.notes.values import read_value
from memory.notes.yaml_reader import Unreadable
from memory.text import one_line, suggestion, suggestion_or_choices


def parse_note(note_id: str, path: str, data: bytes, keys: bytes = b"") -> Record:
    """Read a note. For a skill, `data` is its SKILL.md and `keys` its memory.yaml."""
    keys_path = ids.keys_path(path) if note_id.startswith("skills/") else None
    try:
        document = Document(data)
    except Unreadable as error:
        return broken_note(note_id, path, Problem(path, error.line, "error", error.message), data)
    try:
        keyed = Document(keys, bare=True) if keys_path else document
    except Unreadable as error:
        return broken_note(
            note_id, path, Problem(str(keys_path), error.line, "error", error.message)
        )
    reader = _Reader(keyed, keys_path or path)
    for file, contents in ((path, data), (keys_path, keys)):
        if file and (warning := encoding_warning(contents)):
            reader.problems.append(Problem(file, 1, "warning", warning))
    values = reader.values()
    kind = values["type"] = "skill" if keys_path else reader.type(values.get("type"), note_id)
    values["status"] = reader.status(values.get("status"), kind)
    values["history"] = tuple(replace(it, id=note_id) for it in values.get("history", ()))
    name = ids.name_of(note_id)
    if keys_path:
        values.setdefault("title", name)
        values["description"] = one_line(str(document.fields.get("description", ""))) or None
    if kind == "fact":
        values.setdefault("valid_from", values.get("created"))
    if not values.get("title"):
        fact = [values.get(key) for key in FACT_KEYS]
        stated = fact_title(*map(str, fact)) if all(fact) else name
        values["title"] = one_line(markdown.first_heading(document.body) or stated, 500)
    reader.require(values, REQUIRED.get(kind, ()))
    if not document.fields and not document.body.strip():
        reader.report("", "warning", "the file is empty. Write the note, or delete the file.")
    return Record(
        id=note_id,
        path=path,
        body=document.body,
        body_line=document.body_line,
        links=markdown.links(document.body, document.body_line),
        problems=tuple(reader.problems),
        unread=tuple(reader.unread),
        **values,
    )


def fact_title(entity: str, attribute: str, value: str) -> str:
    return one_line(f"{entity} {attribute}: {value}", 200)


def broken_note(note_id: str, path: str, problem: Problem, data: bytes = b"") -> Record:
    """A stand-in for an unreadable file, with enough guessed to tell whom it concerns."""
    head = decode_saved(data[:MAX_FRONTMATTER_BYTES])
    guessed = dict(re.findall(r"""(?m)^(type|owner): *["']?([^\n"'#]+)""", head)[::-1])
    kind = type_named(guessed.get("type", "")) or _folder_type(note_id)
    title, owner = ids.name_of(note_id), guessed.get("owner", "").strip() or None
    return Record(
        note_id,
        path,
        kind,
        title,
        UNKNOWN,
        owner,
        problems=(problem,),
        unread=(problem,),
        broken=True,
    )


def _folder_type(note_id: str) -> str:
    folder, slash, _ = note_id.partition("/")
    return (slash and type_named(folder)) or "lesson"


class _Reader:
    """Reads the keys of one document and collects what is wrong with them."""

    def __init__(self, document: Document, path: str) -> None:
        self.document = document
        self.path = path
        self.unread: list[Problem] = []
        message = "this value was read as text, but is not valid YAML. Put it in quotes."
        self.problems = [Problem(path, n, "warning", message) for n in document.guessed_lines]

    def report(self, key: str, severity: str, message: str) -> None:
        self.problems.append(Problem(self.path, self.document.line_of(key), severity, message))

    def values(self) -> dict[str, Any]:
        values = {}
        for name, written in self.document.fields.items():
            if name not in KEYS:
                hint = suggestion(name, KEYS) or " Remove it if it is a mistake."
                self.report(name, "warning", f"unknown key `{name}` is kept but not used.{hint}")
                continue
            try:
                if (value := read_value(name, written)) is not None:
                    values[name] = value
            except ValueError as error:
                self.report(name, "error", f"`{name}`: {error}")
                self.unread.append(self.problems[-1])
        return values

    def type(self, written: str | None, note_id: str) -> str:
        kind = type_named(written or "") or _folder_type(note_id)
        if written and not type_named(written):
            hint = suggestion_or_choices(written, TYPES)
            self.report("type", "warning", f"unknown type `{written}` is read as {kind}.{hint}")
        return kind

    def status(self, written: str | None, kind: str) -> str:
        if written is None:
            return "proposed" if kind == "decision" else "active"
        if written.lower() in STATUSES:
            return active_word(kind) if written.lower() in IN_FORCE else written.lower()
        hint = suggestion_or_choices(written, STATUSES)
        if kind in RULES:
            self.report("status", "error", f"unknown status `{written}` does not bind.{hint}")
            return UNKNOWN
        self.report("status", "warning", f"unknown status `{written}` is read as active.{hint}")
        return "active"

    def require(self, values: dict[str, Any], keys: tuple[str, ...]) -> None:
        for key in keys:
            if not values.get(key):
                self.report(key, "error", f"a {values['type']} needs `{key}`. Add `{key}: …`.")
