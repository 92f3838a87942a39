"""Instruction files and rule files, which make a note for each section."""

from collections import Counter
from pathlib import Path

from memory.importing.drafts import Draft, SkipFile, as_text, digest
from memory.importing.readers.properties import Properties
from memory.language.sections import Section, split_sections
from memory.notes import ids
from memory.notes.frontmatter import Document
from memory.notes.import_marks import TOP_SECTION
from memory.text import one_line

_GLOB_KEYS = ("globs", "applyto", "paths")
_MAX_HEADING_LENGTH = 80
_MAX_TITLE_LENGTH = 2 * _MAX_HEADING_LENGTH


def read_sections(file: Path, document: Document, note_type: str, scope: str = "") -> list[Draft]:
    """A draft for each section that has rules or code.

    `scope` is the folder of the repository that the file governs, if not all of it.
    """
    properties = Properties(document.fields)
    globs = _globs(properties, scope)
    subject = _subject(file)
    drafts: list[Draft] = []
    anchor_counts: Counter[str] = Counter()
    for section in filter(_has_content, split_sections(document.body)):
        title = _title(section, subject, as_text(file.name))
        if not section.headings and 0 < len(properties.text("description")) <= _MAX_TITLE_LENGTH:
            title = properties.take("title", "description") or title
        anchor = ids.slug(section.headings[-1]) if section.headings else TOP_SECTION
        anchor_counts[anchor] += 1
        if anchor_counts[anchor] > 1:
            anchor = f"{anchor}-{anchor_counts[anchor]}"
        # The properties that became no key go with the file's first note.
        is_first = not drafts
        body = properties.appended_to(section.text) if is_first else section.text
        unmapped = properties.unmapped() if is_first else {}
        fields = {"type": note_type, "title": title, "applies_to": globs}
        drafts.append(Draft(file, fields, body, digest(title, body, globs), anchor, unmapped))
    if not drafts:
        raise SkipFile("holds no rules of its own")
    return drafts


def _subject(file: Path) -> str:
    """What a rule file is about, going by its name. A file such as CLAUDE.md has no one subject."""
    is_rule_file = file.suffix.lower() == ".mdc" or file.parent.name in ("rules", "instructions")
    return as_text(file.name).partition(".")[0] if is_rule_file else ""


def _globs(properties: Properties, scope: str) -> tuple[str, ...]:
    """The paths that the file's rules apply to, limited to the folder `scope`."""
    globs: tuple[str, ...] = ()
    if properties.take("pinned", "alwaysapply"):
        properties.refuse("globs", "`alwaysApply` overrides it")
    else:
        globs = properties.take("applies_to", *_GLOB_KEYS) or ()
    if not scope:
        return globs
    if not globs:
        return (f"{scope}/**",)
    return tuple(f"{scope}/{glob}" if "/" in glob else f"{scope}/**/{glob}" for glob in globs)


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
