"""From a file's bytes to a `Record`. Nothing here raises: what is wrong becomes a `Problem`."""

import re
from dataclasses import replace
from typing import Any

from memory.errors import Problem, Unreadable
from memory.notes import ids, markdown
from memory.notes.frontmatter import Document
from memory.notes.model import Record
from memory.notes.schema import (
    FACT_KEYS,
    IN_FORCE,
    KEYS,
    MAX_FRONTMATTER_BYTES,
    REQUIRED,
    RULE_TYPES,
    STATUSES,
    TYPES,
    UNKNOWN,
    active_status,
    default_status,
    type_named,
)
from memory.notes.values import glob_mistake, read_value
from memory.support.text import (
    decode_saved,
    encoding_warning,
    one_line,
    suggestion,
    suggestion_or_choices,
)


def parse_note(
    note_id: str, path: str, data: bytes, keys: bytes = b"", *, with_links: bool = True
) -> Record:
    """Read a note. For a skill, `data` is its SKILL.md and `keys` its memory.yaml."""
    keys_path = ids.keys_path(path) if note_id.startswith("skills/") else None
    try:
        document = Document(data)
    except Unreadable as error:
        return broken_note(note_id, path, Problem(path, error.line, "error", error.message), data)
    try:
        keys_document = Document(keys, bare=True) if keys_path else document
    except Unreadable as error:
        problem = Problem(str(keys_path), error.line, "error", error.message)
        return broken_note(note_id, path, problem)

    reader = _KeyReader(keys_document, keys_path or path)
    for file, contents in ((path, data), (keys_path, keys)):
        if file and (warning := encoding_warning(contents)):
            reader.problems.append(Problem(file, 1, "warning", warning))
    values = reader.read_values()
    note_type = "skill" if keys_path else reader.read_type(values.get("type"), note_id)
    values["type"] = note_type
    if values.get("status") or not values.get("original"):
        values["status"] = reader.read_status(values.get("status"), note_type)
    values["history"] = tuple(replace(event, id=note_id) for event in values.get("history", ()))
    if not values.get("original"):
        _complete(values, reader, document, ids.name_of(note_id), is_skill=bool(keys_path))
    else:
        values |= {key: values.get(key) or "" for key in ("title", "status")}
        if document.body.strip() and not keys_path:
            message = f"the text here is not used. Move it to {values['original']}."
            reader.report("original", "error", message)
    if not document.fields and not document.body.strip():
        reader.report("", "warning", "the file is empty. Write the note, or delete the file.")
    return Record(
        id=note_id,
        path=path,
        body=document.body,
        body_line=document.body_line,
        links=markdown.links(document.body, document.body_line) if with_links else (),
        problems=tuple(reader.problems),
        unread=tuple(reader.unread.values()),
        unread_keys={name: str(problem) for name, problem in reader.unread.items()},
        **values,
    )


def _complete(
    values: dict[str, Any], reader: "_KeyReader", document: Document, name: str, *, is_skill: bool
) -> None:
    """Fill in what a note's keys leave out, and report what they must not."""
    note_type = values["type"]
    if is_skill:
        values.setdefault("title", name)
        values["description"] = one_line(str(document.fields.get("description", ""))) or None
    if note_type == "fact":
        values.setdefault("valid_from", values.get("created"))
    if not values.get("title"):
        values["title"] = _default_title(values, document.body, name)
    for key in REQUIRED.get(note_type, ()):
        if not values.get(key):
            reader.report(key, "error", f"a {note_type} needs `{key}`. Add `{key}: …`.")
    if values.get("forbids") and note_type not in RULE_TYPES:
        message = f"a {note_type} forbids nothing. Make it a decision or a convention."
        reader.report("forbids", "error", message)
    written = document.fields.get("forbids")
    if written is not None and document.fields.keys() & KEYS["forbids"].parts:
        reader.report("forbids", "error", "`forbids`: indent `commands` and `code` below it.")
    for globs in written.values() if isinstance(written, dict) else ():
        if isinstance(globs, str) and ", " in re.sub(r"\([^()]*\)", "", globs):
            message = f'`forbids`: `{globs}` is one glob. Write a list: ["one", "another"].'
            reader.report("forbids", "error", message)


def _default_title(values: dict[str, Any], body: str, name: str) -> str:
    """A title for a note that has none: its first heading, the fact it states, or its name."""
    fact_parts = [values.get(key) for key in FACT_KEYS]
    fallback = one_line("{} {}: {}".format(*fact_parts), 200) if all(fact_parts) else name
    return one_line(markdown.first_heading(body) or fallback, 500)


def broken_note(note_id: str, path: str, problem: Problem, data: bytes = b"") -> Record:
    """A stand-in for an unreadable file. Its type and owner are guessed, to tell whom to ask."""
    head = decode_saved(data[:MAX_FRONTMATTER_BYTES])
    guessed: dict[str, str] = {}
    for key, value in re.findall(r"""(?m)^(type|owner): *["']?([^\n"'#]+)""", head):
        guessed.setdefault(key, value)
    return Record(
        id=note_id,
        path=path,
        type=type_named(guessed.get("type", "")) or _folder_type(note_id),
        title=ids.name_of(note_id),
        status=UNKNOWN,
        owner=guessed.get("owner", "").strip() or None,
        problems=(problem,),
        unread=(problem,),
        broken=True,
    )


def _folder_type(note_id: str) -> str:
    """The type that a note's top folder names, or else `lesson`."""
    folder, slash, _ = note_id.partition("/")
    return (type_named(folder) if slash else None) or "lesson"


class _KeyReader:
    """Reads the keys of one document and collects what is wrong with them."""

    def __init__(self, document: Document, path: str) -> None:
        self.document = document
        self.path = path
        self.unread: dict[str, Problem] = {}
        message = "this value was read as text, but is not valid YAML. Put it in quotes."
        self.problems = [Problem(path, line, "warning", message) for line in document.guessed_lines]

    def report(self, key: str, severity: str, message: str) -> None:
        self.problems.append(Problem(self.path, self.document.line_of(key), severity, message))

    def read_values(self) -> dict[str, Any]:
        values = {}
        for name, written in self.document.fields.items():
            if name not in KEYS:
                hint = suggestion(name, KEYS) or " Remove it if it is a mistake."
                self.report(name, "warning", f"unknown key `{name}` is kept but not used.{hint}")
                continue
            try:
                value = read_value(name, written)
            except ValueError as error:
                self.report(name, "error", f"`{name}`: {error}")
                self.unread[name] = self.problems[-1]
                continue
            if value is not None:
                values[name] = value
                if mistake := glob_mistake(name, value):
                    self.report(name, "error", f"`{name}`: {mistake}")
        return values

    def read_type(self, written: str | None, note_id: str) -> str:
        note_type = type_named(written or "") or _folder_type(note_id)
        if written and not type_named(written):
            hint = suggestion_or_choices(written, TYPES)
            self.report(
                "type", "warning", f"unknown type `{written}` is read as {note_type}.{hint}"
            )
        return note_type

    def read_status(self, written: str | None, note_type: str) -> str:
        if written is None:
            return default_status(note_type)
        status = written.lower()
        if status in IN_FORCE:
            return active_status(note_type)
        if status in STATUSES:
            return status
        hint = suggestion_or_choices(written, STATUSES)
        if note_type in RULE_TYPES:
            self.report("status", "error", f"unknown status `{written}` does not bind.{hint}")
            return UNKNOWN
        self.report("status", "warning", f"unknown status `{written}` is read as active.{hint}")
        return "active"
