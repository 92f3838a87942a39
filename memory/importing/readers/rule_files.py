"""Instruction files and rule files, which make a note for each section."""

from collections import Counter
from pathlib import Path

from memory.importing.drafts import Draft, SkipFile, as_text, digest
from memory.importing.readers.properties import Properties
from memory.language.sections import Section, split_sections
from memory.notes import ids
from memory.notes.frontmatter import Document
from memory.text import one_line

_GLOB_KEYS = ("globs", "applyto", "paths")
_MAX_TITLE = 80


def read_sections(file: Path, document: Document, kind: str, scope: str = "") -> list[Draft]:
    """`scope` is the folder of the repository that the file governs, if not all of it."""
    properties = Properties(document.fields)
    globs = _globs(properties, scope)
    # A harness's one file is about everything, but a rule file's name says what it is about.
    named = file.suffix.lower() == ".mdc" or file.parent.name in ("rules", "instructions")
    subject = as_text(file.name).partition(".")[0] if named else ""
    drafts: list[Draft] = []
    seen: Counter[str] = Counter()
    for section in filter(_says_something, split_sections(document.body)):
        title = _title(section, subject, as_text(file.name))
        if not section.headings and 0 < len(properties.text("description")) <= 2 * _MAX_TITLE:
            title = properties.take("title", "description") or title
        anchor = ids.slug(section.headings[-1]) if section.headings else "top"
        seen[anchor] += 1
        anchor += f"-{seen[anchor]}" * (seen[anchor] > 1)
        body = section.text if drafts else properties.appended_to(section.text)
        fields = {"type": kind, "title": title, "applies_to": globs}
        draft = Draft(file, fields, body, digest(title, body, globs), anchor)
        draft.unmapped = {} if drafts else properties.unmapped()
        drafts.append(draft)
    if not drafts:
        raise SkipFile("holds no rules of its own")
    return drafts


def _globs(properties: Properties, scope: str) -> tuple[str, ...]:
    globs: tuple[str, ...] = ()
    if properties.take("pinned", "alwaysapply"):
        properties.refuse("globs", "`alwaysApply` overrides it")
    else:
        globs = properties.take("applies_to", *_GLOB_KEYS) or ()
    if not scope:
        return globs
    return tuple(f"{scope}/{it if '/' in it else f'**/{it}'}" for it in globs) or (f"{scope}/**",)


def _says_something(section: Section) -> bool:
    return bool(section.rules) or "```" in section.text or "~~~" in section.text


def _title(section: Section, subject: str, file_name: str) -> str:
    """A heading such as "Overview" says little, so the one above it comes along."""
    headings = [it for it in section.headings if it.lower() != file_name.lower()][-2:]
    if not headings:
        headings = [rule.text.lstrip("/# ") for rule in section.rules[:1]]
    if len(headings) < 2 and subject.lower() not in "".join(headings).lower():
        headings.insert(0, subject)
    return ": ".join(one_line(it, _MAX_TITLE).rstrip(":.") for it in headings) or file_name
