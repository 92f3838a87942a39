"""From one file's path and bytes to its drafts. Nothing else is looked at."""

import re
import unicodedata
from collections import Counter
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from memory.errors import Unreadable
from memory.harnesses import instruction_files
from memory.language.sections import split_rules
from memory.notes import ids, markdown, schema
from memory.notes.frontmatter import Document
from memory.notes.model import TOP_SECTION
from memory.originals import grammar, records
from memory.originals.draft import TEMPLATE, Draft, Options, SkipFile, as_text, note_id
from memory.originals.properties import Properties, split_frontmatter
from memory.originals.rule_files import read_rules, read_sections, unique
from memory.support.text import decode_saved, encoding_warning, fold, one_line

_SAME_NAME_KEYS = (
    *("owner", "source", "expires", "pinned", "half_life"),
    *("applies_to", "audience", "thread", "triggers", "forbids", "history"),
)
_LIST_KEY_SPELLINGS = {"tags": ("tags", "tag"), "aliases": ("aliases", "alias", "permalink")}
_HARMLESS_KEYS = (*schema.KEYS, "tag", "alias", "permalink", "files", "paths", "globs")
"""The properties that cannot be a record's status under another name."""
_INDEX_ENTRY = r"\[[^\]]*\]\([^():]+\.md\)"
_ABOVE_TITLE = r"(?:\s*(?:<!--(?s:.*?)-->|(?:>|\[?!\[|<\w|[-* ]*\w[\w *]{0,30}:).*\n(?!=)))*+\s*"
"""Comments, a banner, badges and labelled lines."""
_TITLE = r"(?:# (.*?)(?: #+ *)?(?:\n|\Z)|([^#\n].*)\n={3,})"
_MAX_TITLE_LENGTH = 200


def read(path: str, data: bytes, options: Options) -> list[Draft]:
    """The notes in a file. Raises `SkipFile` if it has none, or cannot be read.

    `path` has forward slashes, and starts at the checkout or at `options.outside`.
    """
    try:
        drafts = _read_format(path, data, options)
    except Unreadable as error:
        raise SkipFile(f"line {error.line}: {error.message.rstrip('.')}", is_fault=True) from None
    if warning := encoding_warning(data):
        drafts[0].unmapped["encoding"] = warning.rstrip(".")
    for draft in drafts:
        fields = draft.fields
        draft.id = draft.id or note_id(path, draft.section, fields["type"])
        draft.names = tuple(dict.fromkeys((draft.origin(path), *draft.names)))
        default = options.status if draft.states_no_status else None
        fields["status"] = fields.get("status") or default or schema.default_status(fields["type"])
        fields["owner"] = fields.get("owner") or options.owner
        fields["tags"] = (*fields.get("tags", ()), *options.tags)
        fields["history"] = tuple(replace(each, id=draft.id) for each in fields.get("history", ()))
        for key in ("tags", "aliases", *grammar.SUPERSESSION):
            fields[key] = tuple(dict.fromkeys(fields.get(key, ())))
        draft.fields = {key: value for key, value in fields.items() if value}
    return drafts


def _read_format(path: str, data: bytes, options: Options) -> list[Draft]:
    file = PurePosixPath(path)
    is_rule_file = instruction_files.is_instruction_file(PurePosixPath(options.outside, path))
    if not is_rule_file and not instruction_files.is_markdown(file):
        raise SkipFile("not markdown")
    if b"\0" in data and "\0" in decode_saved(data):
        raise SkipFile("not text", is_fault=True)
    if file.name == ids.SKILL_FILE:
        return [_read_skill(file, Document(data))]
    if is_rule_file:
        return read_rules(path, decode_saved(data), options)
    document = Document(data)
    if file.name != instruction_files.AUTO_MEMORY_INDEX:
        return _Page(file, document, options).drafts()
    if all(re.match(_INDEX_ENTRY, rule.text) for rule in split_rules(document.body)):
        raise SkipFile("only an index of the other memories")
    fields = {"type": options.type or "lesson"}
    return read_sections(file, document, Properties(document.fields), fields)


def holds_decisions(path: str, data: bytes) -> bool:
    """Whether a file is surely a decision record or a log of decisions."""
    file = PurePosixPath(path)
    try:
        page = _Page(file, Document(data), Options())
    except (Unreadable, SkipFile):
        # Reading it will say what is wrong, which is better than passing over a record.
        return records.is_record(file, records.read_layout(decode_saved(data)), has_status=False)
    return bool(page.entries or page.is_record or page.stated_type == "decision")


def _read_skill(file: PurePosixPath, document: Document) -> Draft:
    properties = Properties(document.fields)
    description, written = properties.text("description"), properties.text("name")
    name = _skill_name(written) or _skill_name(file.parent.name)
    if not description:
        raise SkipFile("a skill needs a `description`", is_fault=True)
    if not name:
        raise SkipFile("a skill needs a `name` of lowercase letters, digits and hyphens")
    draft = Draft(f"skills/{name}", body=document.body, line=document.body_line)
    draft.fields, draft.description = {"type": "skill", "title": name}, description
    if name != written:
        draft.unmapped["name"] = f"not a valid name of a skill; read as `{name}`"
    if len(description) > schema.MAX_SKILL_DESCRIPTION:
        limit = f"a harness may refuse or cut one of more than {schema.MAX_SKILL_DESCRIPTION:,}"
        draft.unmapped["description"] = f"it has {len(description):,} characters; {limit}"
    return draft


def _skill_name(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    return "-".join(re.findall(r"[a-z0-9]+", plain))[: schema.MAX_SKILL_NAME].rstrip("-")


class _Page:
    """Plain markdown, a note of Obsidian, basic-memory or auto memory, a record, or a log."""

    def __init__(self, file: PurePosixPath, document: Document, options: Options) -> None:
        self.file, self.options = file, options
        self.mapped = {grammar.map_key(word): to for word, to in options.map_status.items()}
        self.properties, self.draft = split_frontmatter(document)
        if not self.properties.remaining and not self.draft.body.strip():
            raise SkipFile("empty")
        self.draft.fields = _auto_memory_fields(self.properties)
        self.stated_type = self.draft.fields.get("type") or _take_stated_type(self.properties)
        self.type = self.stated_type or _default_type(file, options.type)
        # A quick look spares most pages the parser.
        text = f"{self.type} {[*self.properties.remaining]} {self.draft.body}".lower()
        has_sign = any(word in text for word in grammar.phrases("status", "decision"))
        has_sign = has_sign or grammar.has_phrase(str(file), "record", "collection")
        self.layout = records.read_layout(self.draft.body) if has_sign else records.Section()
        self.values = [*self._stated_values().values(), *records.own_values(self.layout)]
        has_status = bool(records.lines_of(self.values, "status"))
        may_decide = has_sign and self.stated_type in (None, "decision")
        self.entries = records.log_entries(file, self.layout) if may_decide else []
        self.is_record = may_decide and records.is_record(file, self.layout, has_status)

    def _stated_values(self) -> dict[str, records.Value]:
        """Each property as a record's value. A key may run words together, as `supersededBy`."""
        found = {}
        for name in self.properties.remaining:
            value = records.labelled(re.sub("(?<=ed)by$", " by", name), self.properties.text(name))
            label = "other" if value.label == "unknown" and name in _HARMLESS_KEYS else value.label
            found[name] = replace(value, label=label, lines=self.properties.items(name))
        return found

    def _heading(self, is_decision: bool) -> str | None:
        """The title that the text gives. In a plain page, a later heading names only a part."""
        if is_decision:
            section, labelled = self.layout.title, "".join(records.lines_of(self.values, "title"))
            return section.heading if section and (section.level == 1 or not labelled) else labelled
        title = re.match(_ABOVE_TITLE + _TITLE, self.draft.body)
        return title and (title[1] or title[2])

    def drafts(self) -> list[Draft]:
        file, fields, stem = self.file, self.draft.fields, as_text(self.file.stem)
        if self.entries:
            return self._log_drafts()
        fields["type"] = "decision" if self.is_record else self.type
        if fields["type"] == "decision" and re.fullmatch(TEMPLATE, stem):
            raise SkipFile("a template for decision records")
        is_index = records.is_index(file) and not self.is_record and not self.stated_type
        if is_index and grammar.names_collection(file.parent.name):
            raise SkipFile("only an index of the decision records")
        heading = self._heading(fields["type"] == "decision")
        title = self.properties.take("title") or fields.get("title") or heading or stem
        fields["title"] = one_line(title, _MAX_TITLE_LENGTH) or "Untitled"
        self._take_other_keys()
        if fields["type"] == "decision":
            self._read_record()
        else:
            self._read_status()
            fields.setdefault("created", grammar.date_in_name(stem))
        if fold(stem) not in (fold(fields["title"]), ids.slug(stem)):
            fields["aliases"] = (*fields.get("aliases", ()), stem)
        self.properties.leave_rest(self.draft)
        return [self.draft]

    def _take_other_keys(self) -> None:
        """Take the keys besides type, title and status, from the properties and from the text."""
        fields, properties, body = self.draft.fields, self.properties, self.draft.body
        is_decision = fields["type"] == "decision"
        names = [*_SAME_NAME_KEYS, *(() if is_decision else grammar.SUPERSESSION)]
        if fields["type"] == "fact":
            names += [*schema.FACT_KEYS, "valid_from", "valid_until"]
        keys = {name: properties.take(name) for name in names if name in properties.remaining}
        if is_decision and not keys.get("applies_to"):
            keys["applies_to"] = properties.take("applies_to", "files", "paths", "globs")
        keys["created"] = properties.take("created", "created", "date", "modified")
        properties.reasons["reviewed"] = "not used; `memory confirm` records a review"
        for key, spellings in _LIST_KEY_SPELLINGS.items():
            keys[key] = fields.get(key, ())
            for spelling in spellings:
                keys[key] += properties.take(key, spelling) or ()
        if self.options.in_vault or "- [" in body or "supersede" in body:
            _add_keys_from_text(keys, body, self.options.in_vault)
        for key in grammar.SUPERSESSION:
            file, written = self.file, keys.get(key) or ()
            keys[key] = tuple(records.reference(each, file, file.parent) for each in written)
        fields |= {name: value for name, value in keys.items() if value}

    def _read_record(self) -> None:
        records.read_record(self.draft, self.file, self.values, self.mapped)
        for name, value in self._stated_values().items():
            is_exact = self.properties.text(name).lower() == self.draft.fields["status"]
            if value.label in ("owner", *grammar.SUPERSESSION) or (name == "status" and is_exact):
                del self.properties.remaining[name]
            elif value.label in ("status", "date"):
                self.properties.quote(name)

    def _read_status(self) -> None:
        """Set the status of a note that is not a decision.

        Here a word such as `draft` only describes the writing, and should not hide the note. So a
        note is `proposed` or `rejected` only if the file uses exactly that word.
        """
        draft, word = self.draft, self.properties.text("status").lower().strip("[]")
        status = word and grammar.read_status([word], self.mapped).word
        if not word and (stated := records.lines_of(self.values, "status")):
            draft.unmapped["status"] = (
                f"`{one_line(stated[0], 60)}` was not applied, since the file does not look like a "
                "decision record; `type: decision` in its frontmatter makes it one"
            )
        elif word and not status and draft.fields["type"] in schema.RULE_TYPES:
            draft.fields["status"] = "proposed"
            draft.unmapped["status"] = grammar.not_understood([word])
        elif status and (word == status or status not in ("proposed", "rejected")):
            draft.fields["status"] = "active" if status == "accepted" else status
            if word == draft.fields["status"]:
                self.properties.take("status")
            self.properties.quote("status")
        self.properties.reasons["status"] = "not a status of a note"

    def _log_drafts(self) -> list[Draft]:
        """A draft for each decision of a log, and a lesson for whatever else the file says."""
        rest, properties = self.draft, self.properties
        owner, tags = properties.take("owner"), properties.take("tags") or ()
        lines, counts, drafts = rest.body.split("\n"), Counter([TOP_SECTION]), []
        for entry, values in self.entries:
            # A name such as ADR-7 outlasts a change of the title.
            name, _ = grammar.split_title(entry.heading)
            slug = ids.slug(name.alias if name and name.prefix else entry.heading)
            text = re.sub(r"\n\s*-{3,}\Z", "", "\n".join(lines[entry.start : entry.end]).rstrip())
            title = one_line(entry.heading, _MAX_TITLE_LENGTH)
            fields = {"type": "decision", "title": title, "tags": tags}
            drafts.append(Draft("", unique(slug, counts), fields, text, rest.line + entry.start))
            records.read_record(drafts[-1], self.file, values, self.mapped)
            fields.setdefault("owner", owner)
            # Blank lines take the decision's place, so that the rest keeps its line numbers.
            lines[entry.start : entry.end] = [""] * (entry.end - entry.start)
        title = properties.take("title") or self._heading(False) or as_text(self.file.stem)
        rest.section, rest.body = TOP_SECTION, "\n".join(lines).rstrip()
        rest.fields = {"type": "lesson", "title": one_line(title, _MAX_TITLE_LENGTH), "tags": tags}
        properties.leave_rest(rest)
        has_text = any(line.strip(" -=") and not line.startswith(("#", "|")) for line in lines)
        has_table = sum(line.startswith("|") for line in lines) > 2
        return [*drafts, rest] if has_text or has_table or rest.properties else drafts


def _auto_memory_fields(properties: Properties) -> dict[str, Any]:
    """The type, title and tags of an auto memory file, or nothing for any other file."""
    memory_type, name = properties.text("type").lower(), properties.text("name")
    note_type = instruction_files.AUTO_MEMORY_TYPES.get(memory_type)
    if not note_type or not name:
        return {}
    del properties.remaining["type"], properties.remaining["name"]
    fields = {"type": note_type, "title": name, "tags": (memory_type,)}
    # The name is often only a slug, and then the description makes the better title.
    if " " not in name and 0 < len(properties.text("description")) <= _MAX_TITLE_LENGTH:
        fields |= {"title": properties.take("title", "description"), "aliases": (name,)}
    properties.quote("description")
    return fields


def _take_stated_type(properties: Properties) -> str | None:
    """The type that the `type` property names, if the file can be a note of that type."""
    written = properties.text("type").lower()
    note_type = "decision" if written == "adr" else schema.type_named(written)
    is_incomplete_fact = note_type == "fact" and not all(map(properties.text, schema.FACT_KEYS))
    if note_type == "skill" or is_incomplete_fact:
        properties.reasons["type"] = f"the file lacks what a {note_type} needs"
        return None
    if note_type or written == "note":
        del properties.remaining["type"]
    properties.reasons["type"] = "not a type of note"
    return note_type


def _default_type(file: PurePosixPath, default: str | None) -> str:
    # A README only introduces its folder, and so does the index of a folder of decisions.
    if file.stem.lower() == "readme" or (records.is_index(file) and default in (None, "decision")):
        return "lesson"
    folder_type = schema.type_named(file.parent.name)
    return default or (folder_type if folder_type in schema.RULE_TYPES else "lesson")


def _add_keys_from_text(keys: dict[str, Any], body: str, in_vault: bool) -> None:
    """Add Obsidian's tags, and basic-memory's `- [category] text #tag` and `- supersedes [[X]]`."""
    for _, line in markdown.prose_lines(body):
        if in_vault or re.match(r"\s*- \[[^\[\]]{2,}\] ", line):
            # A number such as `#12` is no tag.
            visible = re.sub(r"`[^`]*`|\[\[[^\]]*\]\]", "", line)
            keys["tags"] += tuple(re.findall(r"(?<!\S)#([\w/-]*[^\W\d][\w/-]*)", visible))
        if relation := re.match(r'\s*- "?(supersedes|superseded[_ ]by)"? (\[\[[^\]]+\]\])', line):
            key = relation[1].replace(" ", "_")
            keys[key] = (*(keys.get(key) or ()), relation[2])
