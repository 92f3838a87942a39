"""Files that make one note each: plain markdown, Obsidian, basic-memory and auto memory."""

import re
from pathlib import Path
from typing import Any

from memory.importing.drafts import Draft, SkipFile, as_text, digest
from memory.importing.readers import decision_records
from memory.importing.readers.properties import Properties
from memory.importing.readers.statuses import status_for
from memory.notes import ids, markdown
from memory.notes.frontmatter import Document
from memory.notes.schema import FACT_KEYS, RULES, type_named
from memory.text import fold, one_line

_AUTO_MEMORY = {"user": "preference"} | dict.fromkeys(
    ("feedback", "project", "reference"), "lesson"
)
_SAME_NAME = (
    *("owner", "source", "expires", "pinned", "half_life", "supersedes", "superseded_by"),
    *("applies_to", "audience", "thread", "triggers", "history"),
)
_OBSERVATION = re.compile(r"\s*- \[[^\[\]]{2,}\] ")
_RELATION = re.compile(r'\s*- "?(supersedes|superseded[_ ]by)"? (\[\[[^\]]+\]\])')
_TAG = re.compile(r"(?<!\S)#([\w/-]*[^\W\d][\w/-]*)")
_MAX_TITLE = 200


def read_page(file: Path, document: Document, default_type: str | None, in_vault: bool) -> Draft:
    written, body = document.fields, document.body
    if isinstance(written.get("metadata"), dict):
        nested = written.pop("metadata")
        written |= {(f"metadata.{it}" if it in written else it): nested[it] for it in nested}
    properties, stem = Properties(written), as_text(file.stem)
    if not properties.left and not body.strip():
        raise SkipFile("empty")
    fields = _auto_memory(properties) or {"type": _type(file, body, properties, default_type)}
    title = properties.take("title") or fields.get("title") or _heading(body) or stem
    fields["title"] = one_line(title, _MAX_TITLE) or "Untitled"
    fields |= _keys(fields, properties, body, in_vault)
    draft = Draft(file, fields, body, digest(title, written, body))
    if fields["type"] == "decision":
        decision_records.read_record(draft, properties)
    else:
        _status(fields, properties)
    if fold(stem) not in (fold(fields["title"]), ids.slug(stem)):
        fields["aliases"] = (*fields.get("aliases", ()), stem)
    draft.body = properties.appended_to(body)
    draft.unmapped |= properties.unmapped()
    return draft


def _auto_memory(properties: Properties) -> dict[str, Any]:
    """A memory's `name` is often only a slug, and then its description makes the better title."""
    kind, name = properties.text("type").lower(), properties.text("name")
    if kind not in _AUTO_MEMORY or not name:
        return {}
    del properties.left["type"], properties.left["name"]
    fields = {"type": _AUTO_MEMORY[kind], "title": name, "tags": (kind,)}
    if " " not in name and 0 < len(properties.text("description")) <= _MAX_TITLE:
        fields |= {"title": properties.take("title", "description"), "aliases": (name,)}
    properties.quote("description")
    return fields


def _type(file: Path, body: str, properties: Properties, default: str | None) -> str:
    written = properties.text("type").lower()
    kind = "decision" if written == "adr" else type_named(written)
    if kind == "skill" or (kind == "fact" and not all(map(properties.text, FACT_KEYS))):
        properties.refuse("type", f"the file lacks what a {kind} needs")
        kind = None
    elif kind or written == "note":
        del properties.left["type"]
    else:
        properties.refuse("type", "not a type of note")
    if kind or decision_records.is_record(file, body):
        return kind or "decision"
    if file.stem.lower() in ("readme", "index"):
        return "lesson"
    by_folder = type_named(file.parent.name)
    return default or (by_folder if by_folder in RULES else None) or "lesson"


def _heading(body: str) -> str | None:
    """A heading that opens the text at the top level. Any other names only a part of it."""
    text = re.sub(r"(?s)^(?:\s*<!--.*?-->)*", "", body).lstrip()
    return markdown.first_heading(text) if re.match(r"# |.+\n={3,}", text) else None


def _keys(fields: dict[str, Any], given: Properties, body: str, in_vault: bool) -> dict[str, Any]:
    names = _SAME_NAME + (*FACT_KEYS, "valid_from", "valid_until") * (fields["type"] == "fact")
    keys = {name: given.take(name) for name in names}
    keys["created"] = given.take("created", "created", "date", "modified")
    given.refuse("reviewed", "the review clock starts at the import")
    for key, spellings in (
        ("tags", ("tags", "tag")),
        ("aliases", ("aliases", "alias", "permalink")),
    ):
        keys[key] = fields.get(key, ())
        for name in spellings:
            keys[key] += given.take(key, name) or ()
    # Most files have neither tags nor relations in their text, and need no parsing.
    has_keys_in_text = in_vault or "- [" in body or "supersede" in body
    for _, line in markdown.prose_lines(body if has_keys_in_text else ""):
        if in_vault or _OBSERVATION.match(line):
            keys["tags"] += tuple(_TAG.findall(re.sub(r"`[^`]*`|\[\[[^\]]*\]\]", "", line)))
        if found := _RELATION.match(line):
            key = found[1].replace(" ", "_")
            keys[key] = (*(keys[key] or ()), found[2])
    return {name: value for name, value in keys.items() if value}


def _status(fields: dict[str, Any], properties: Properties) -> None:
    """Outside a decision, words such as `draft` tell of the writing and should hide nothing."""
    word = properties.text("status").lower().strip("[]")
    status = status_for(word)
    if status and (status not in ("proposed", "rejected") or word == status):
        fields["status"] = "active" if status == "accepted" else status
        if word == fields["status"]:
            properties.take("status")
        properties.quote("status")
    properties.refuse("status", "not a status of a note")
