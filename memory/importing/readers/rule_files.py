"""Instruction files and rule files, which make a note for each section.

The block that `memory setup` wrote is left out, and so are HTML comments on lines of their own.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from memory.importing.comments import without_comments
from memory.importing.drafts import Draft, SkipFile, as_text, digest
from memory.importing.readers.properties import Properties
from memory.importing.readers.rule_headers import RuleFile, take_header
from memory.importing.scopes import globs_in_version, governed_folder, limited_to
from memory.language.sections import Section, split_sections
from memory.notes import ids
from memory.notes.import_marks import TOP_SECTION
from memory.support.text import one_line

_MAX_HEADING_LENGTH = 80
_MAX_TITLE_LENGTH = 2 * _MAX_HEADING_LENGTH


def read_rules(
    file: Path, rule_file: RuleFile, folder: str = "", scopes: Sequence[str] = ()
) -> list[Draft]:
    """The drafts of an instruction file that lies in the project's `folder`.

    For a file that others include, `scopes` has the folders that those govern.
    """
    properties = Properties(rule_file.document.fields)
    header = take_header(file, rule_file, properties)
    globs = limited_to(scopes or [governed_folder(file, folder)], header.globs)
    fields = {"type": "convention", "status": "active", "applies_to": globs}
    remarks = {}
    if header.on_request_key:
        changes, outcome = _on_request(bool(properties.text("description")))
        fields |= changes
        remarks = {header.on_request_key: f"the file is loaded only on request, so {outcome}"}
    drafts = _drafts(file, rule_file, properties, fields, folder)
    drafts[0].unmapped |= remarks
    return drafts


def read_sections(file: Path, rule_file: RuleFile, note_type: str) -> list[Draft]:
    """The drafts of a file that has sections, but gives no agent its instructions."""
    properties = Properties(rule_file.document.fields)
    header = take_header(file, rule_file, properties)
    return _drafts(file, rule_file, properties, {"type": note_type, "applies_to": header.globs}, "")


def _on_request(has_description: bool) -> tuple[dict[str, str], str]:
    """What becomes of rules that must not bind: their keys, and the same in words.

    An agent picks such a file by its description, much as it finds a lesson by its meaning.
    """
    if has_description:
        return {"type": "lesson"}, "its rules are lessons, which bind nobody"
    return {"status": "proposed"}, "its rules are proposals until someone accepts them"


def _drafts(
    file: Path, rule_file: RuleFile, properties: Properties, fields: dict[str, Any], folder: str
) -> list[Draft]:
    """A draft for each section that has rules or code."""
    as_yaml = Properties(rule_file.document.fields)
    version_globs = globs_in_version(file, folder, _globs_as_yaml(as_yaml))
    subject = _subject(file)
    drafts: list[Draft] = []
    is_first = True
    for anchor, section in _anchored_sections(rule_file.document.body):
        title = _title(section, subject, as_text(file.name))
        if not section.headings and 0 < len(properties.text("description")) <= _MAX_TITLE_LENGTH:
            title = properties.take("title", "description") or title
            as_yaml.take("title", "description")
        written = as_yaml.appended_to(section.text) if is_first else section.text
        is_first = False
        body = without_comments(section.text)
        if not body:
            continue
        version = digest(title, written, version_globs)
        draft = Draft(file, fields | {"title": title}, body, version, anchor)
        # The properties that became no key go with the file's first note.
        if not drafts:
            draft.body = properties.appended_to(body)
            draft.unmapped = properties.unmapped()
        drafts.append(draft)
    if not drafts:
        raise SkipFile("holds no rules of its own")
    return drafts


def _anchored_sections(text: str) -> Iterator[tuple[str, Section]]:
    """The sections that have content, each with the name that it has in an origin."""
    counts: Counter[str] = Counter()
    for section in filter(_has_content, split_sections(text)):
        anchor = ids.slug(section.headings[-1]) if section.headings else TOP_SECTION
        counts[anchor] += 1
        yield (anchor if counts[anchor] == 1 else f"{anchor}-{counts[anchor]}"), section


def _subject(file: Path) -> str:
    """What a rule file is about, going by its name. A file such as CLAUDE.md has no one subject."""
    is_rule_file = file.suffix.lower() == ".mdc" or file.parent.name in ("rules", "instructions")
    return as_text(file.name).partition(".")[0] if is_rule_file else ""


def _globs_as_yaml(properties: Properties) -> tuple[str, ...]:
    """The globs as plain YAML gives them. They serve only for the version, which must stay."""
    if properties.take("pinned", "alwaysapply"):
        return ()
    return properties.take("applies_to", "globs", "applyto", "paths") or ()


def _has_content(section: Section) -> bool:
    return bool(section.rules) or "```" in section.text or "~~~" in section.text


def _title(section: Section, subject: str, file_name: str) -> str:
    """A title made of the section's heading and the one above it, or else of its first rule.

    Two headings are used because one such as "Overview" says little by itself.
    """
    headings = [heading for heading in section.headings if heading.lower() != file_name.lower()]
    parts = headings[-2:]
    if not parts and section.rules:
        parts = [section.rules[0].text.lstrip("/# ")]
    if len(parts) < 2 and subject.lower() not in "".join(parts).lower():
        parts.insert(0, subject)
    title = ": ".join(one_line(part, _MAX_HEADING_LENGTH).rstrip(":.") for part in parts)
    return title or file_name
