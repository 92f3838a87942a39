"""Files that make one note each: plain markdown, Obsidian, basic-memory and auto memory."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from memory.errors import Unreadable
from memory.importing.drafts import Draft, SkipFile, as_text, digest
from memory.importing.readers import decision_records
from memory.importing.readers.pages import Page, read_log
from memory.importing.readers.properties import Properties, split_toml
from memory.importing.readers.records import names
from memory.importing.readers.records.dates import date_in_name
from memory.importing.readers.statuses import StatusReader
from memory.notes import ids, markdown
from memory.notes.frontmatter import Document
from memory.notes.schema import FACT_KEYS, RULE_TYPES, type_named
from memory.support.text import fold, one_line

_AUTO_MEMORY_TYPES = {
    "user": "preference",
    "feedback": "lesson",
    "project": "lesson",
    "reference": "lesson",
}
"""The type of note for each type in Claude Code's auto memory."""
_SAME_NAME_KEYS = (
    *("owner", "source", "expires", "pinned", "half_life"),
    *("applies_to", "audience", "thread", "triggers", "forbids", "history"),
)
"""The keys that are taken from a property of the same name."""
_LIST_KEY_SPELLINGS = {"tags": ("tags", "tag"), "aliases": ("aliases", "alias", "permalink")}
_OBSERVATION = re.compile(r"\s*- \[[^\[\]]{2,}\] ")
"""The start of an observation in basic-memory: `- [category] text #tag`."""
_RELATION = re.compile(r'\s*- "?(supersedes|superseded[_ ]by)"? (\[\[[^\]]+\]\])')
"""A relation in basic-memory that states supersession: `- supersedes [[Other note]]`."""
_TAG = re.compile(r"(?<!\S)#([\w/-]*[^\W\d][\w/-]*)")
"""A `#tag` in the text. A number such as `#12` is not one."""
_CODE_OR_WIKI_LINK = re.compile(r"`[^`]*`|\[\[[^\]]*\]\]")
_MAX_TITLE_LENGTH = 200


def read_pages(
    file: Path,
    document: Document,
    default_type: str | None,
    in_vault: bool,
    status_words: Mapping[str, str],
) -> list[Draft]:
    """The draft for a whole file, or one for each decision of a log.

    `in_vault` says whether the file is in an Obsidian vault. `status_words` are the user's own.
    """
    frontmatter, body, unmapped = _split_frontmatter(document)
    properties = Properties(frontmatter)
    if not properties.remaining and not body.strip():
        raise SkipFile("empty")
    reader = StatusReader(status_words)
    fields = _auto_memory_fields(properties)
    stated_type = fields.get("type") or _take_stated_type(properties)
    fields["type"] = stated_type or _default_type(file, default_type)
    page = Page(file, body, properties, is_decision=fields["type"] == "decision")
    if stated_type in (None, "decision"):
        if page.is_template:
            raise SkipFile("a template for decision records")
        if page.entries:
            return read_log(page, properties, reader)
        if page.is_record:
            fields["type"] = "decision"

    stem = as_text(file.stem)
    is_decision = fields["type"] == "decision"
    heading = page.record_title if is_decision else _opening_heading(body) or page.title
    title = properties.take("title") or fields.get("title") or heading or stem
    fields["title"] = one_line(title, _MAX_TITLE_LENGTH) or "Untitled"
    fields |= _other_keys(fields, properties, body, in_vault)
    draft = Draft(file, fields, body, _version(file, document), unmapped=unmapped)
    if is_decision:
        decision_records.read_record(draft, page.values, reader)
        decision_records.take_properties(draft, properties)
    else:
        _read_status(draft, properties, page, reader)
        if "created" not in fields and (day := date_in_name(stem)):
            fields["created"] = day
    if fold(stem) not in (fold(fields["title"]), ids.slug(stem)):
        fields["aliases"] = (*fields.get("aliases", ()), stem)
    draft.body = properties.appended_to(draft.body)
    draft.unmapped = properties.unmapped() | draft.unmapped
    return [draft]


def holds_decisions(file: Path, text: str) -> bool:
    """Whether a file is a decision record or a log of decisions."""
    if not decision_records.may_be_record(file, text):
        return False
    try:
        frontmatter, body, _ = _split_frontmatter(Document(text.encode(errors="replace")))
    except Unreadable:
        # The import then says what is wrong with a record, instead of passing over it.
        frontmatter, body = {}, text
    properties = Properties(frontmatter)
    stated_type = _take_stated_type(properties)
    page = Page(file, body, properties, is_decision=stated_type == "decision")
    if page.is_template or (names.is_index(file) and not names.name_of(file)):
        return False
    if stated_type:
        return stated_type == "decision"
    return page.is_record or bool(page.entries)


def _split_frontmatter(document: Document) -> tuple[dict[str, Any], str, dict[str, str]]:
    """The frontmatter in YAML or TOML, the text below it, and what could not be read."""
    frontmatter, body, unmapped = document.fields, document.body, {}
    if not frontmatter:
        try:
            frontmatter, body = split_toml(body)
        except ValueError as error:
            unmapped["frontmatter"] = f"not valid TOML: {error}; kept in the text"
    _flatten_metadata(frontmatter)
    return frontmatter, body, unmapped


def _version(file: Path, document: Document) -> str:
    """The digest of a whole file.

    Stored notes hold it, so it must stay the same for the same bytes. That is why it knows no
    TOML, and takes a heading for the title only where it opens the text.
    """
    frontmatter = document.fields
    _flatten_metadata(frontmatter)
    properties = Properties(frontmatter)
    memory_title = _auto_memory_fields(properties).get("title")
    title = properties.take("title") or memory_title or _opening_heading(document.body)
    return digest(title or as_text(file.stem), frontmatter, document.body)


def _flatten_metadata(frontmatter: dict[str, Any]) -> None:
    """Move the entries of `metadata` to the top level. A name in use becomes `metadata.NAME`."""
    if not isinstance(frontmatter.get("metadata"), dict):
        return
    flattened = {}
    for name, value in frontmatter.pop("metadata").items():
        free_name = f"metadata.{name}" if name in frontmatter else name
        flattened[free_name] = value
    frontmatter.update(flattened)


def _auto_memory_fields(properties: Properties) -> dict[str, Any]:
    """The type, title and tags of an auto memory file, or nothing for any other file.

    A memory's `name` is often only a slug, and then its description makes the better title.
    """
    memory_type = properties.text("type").lower()
    name = properties.text("name")
    if memory_type not in _AUTO_MEMORY_TYPES or not name:
        return {}
    del properties.remaining["type"], properties.remaining["name"]
    fields = {"type": _AUTO_MEMORY_TYPES[memory_type], "title": name, "tags": (memory_type,)}
    if " " not in name and 0 < len(properties.text("description")) <= _MAX_TITLE_LENGTH:
        fields |= {"title": properties.take("title", "description"), "aliases": (name,)}
    properties.quote("description")
    return fields


def _default_type(file: Path, default: str | None) -> str:
    # A README only introduces its folder, and so does the index of a folder of decisions.
    if default and not (names.is_index(file) and (default == "decision" or _is_readme(file))):
        return default
    if names.is_index(file):
        return "lesson"
    folder_type = type_named(file.parent.name)
    return folder_type if folder_type in RULE_TYPES else "lesson"


def _is_readme(file: Path) -> bool:
    return file.stem.lower() == "readme"


def _take_stated_type(properties: Properties) -> str | None:
    """The type that the `type` property names, if the file can be a note of that type."""
    written = properties.text("type").lower()
    note_type = "decision" if written == "adr" else type_named(written)
    is_incomplete_fact = note_type == "fact" and not all(map(properties.text, FACT_KEYS))
    if note_type == "skill" or is_incomplete_fact:
        properties.refuse("type", f"the file lacks what a {note_type} needs")
        return None
    if note_type or written == "note":
        del properties.remaining["type"]
    else:
        properties.refuse("type", "not a type of note")
    return note_type


def _opening_heading(body: str) -> str | None:
    """The top-level heading that opens the text. Any other heading names only a part of it."""
    text = re.sub(r"(?s)^(?:\s*<!--.*?-->)*", "", body).lstrip()
    return markdown.first_heading(text) if re.match(r"# |.+\n={3,}", text) else None


def _other_keys(
    fields: dict[str, Any], properties: Properties, body: str, in_vault: bool
) -> dict[str, Any]:
    """The keys besides type, title and status, from the properties and from the text."""
    own_keys = list(_SAME_NAME_KEYS)
    if fields["type"] != "decision":
        own_keys += ["supersedes", "superseded_by"]
    if fields["type"] == "fact":
        own_keys += [*FACT_KEYS, "valid_from", "valid_until"]
    keys = {name: properties.take(name) for name in own_keys}
    if fields["type"] == "decision" and not keys["applies_to"]:
        keys["applies_to"] = properties.take("applies_to", "files", "paths", "globs")
    keys["created"] = properties.take("created", "created", "date", "modified")
    properties.refuse("reviewed", "the review clock starts at the import")
    for key, spellings in _LIST_KEY_SPELLINGS.items():
        keys[key] = fields.get(key, ())
        for spelling in spellings:
            keys[key] += properties.take(key, spelling) or ()
    # Most files have neither tags nor relations in their text, and need no parsing.
    if in_vault or "- [" in body or "supersede" in body:
        _add_keys_from_text(keys, body, in_vault)
    return {name: value for name, value in keys.items() if value}


def _add_keys_from_text(keys: dict[str, Any], body: str, in_vault: bool) -> None:
    for _, line in markdown.prose_lines(body):
        if in_vault or _OBSERVATION.match(line):
            keys["tags"] += tuple(_TAG.findall(_CODE_OR_WIKI_LINK.sub("", line)))
        if relation := _RELATION.match(line):
            key = relation[1].replace(" ", "_")
            keys[key] = (*(keys.get(key) or ()), relation[2])


def _read_status(draft: Draft, properties: Properties, page: Page, reader: StatusReader) -> None:
    """Set the status of a note that is not a decision.

    Here a word such as `draft` only describes the writing, and should not hide the note. So a note
    is `proposed` or `rejected` only if the file uses exactly that word.
    """
    fields = draft.fields
    word = properties.text("status").lower().strip("[]")
    if not word and (stated := page.status):
        draft.unmapped["status"] = (
            f"`{one_line(stated, 60)}` was not applied, since the file does not look like a "
            "decision record; `type: decision` in its frontmatter makes it one"
        )
    status = reader.status_for(word)
    only_describes_writing = status in ("proposed", "rejected") and word != status
    if status and not only_describes_writing:
        fields["status"] = "active" if status == "accepted" else status
        if word == fields["status"]:
            properties.take("status")
        properties.quote("status")
    properties.refuse("status", "not a status of a note")
