"""Instruction files and rule files: a note for each section, with the scope its harness gives."""

from collections import Counter
from pathlib import PurePath, PurePosixPath
from typing import Any

from memory.harnesses import instruction_files
from memory.harnesses.instruction_files import COMMON_GLOB_KEYS, GLOB_MODES, RuleHeader
from memory.language.sections import Section, split_sections
from memory.notes import ids, markdown
from memory.notes.frontmatter import Document
from memory.notes.model import TOP_SECTION
from memory.originals.draft import Draft, Options, SkipFile, as_text
from memory.originals.properties import Properties
from memory.support.text import one_line

_MAX_HEADING_LENGTH = 80


def read_rules(path: str, text: str, options: Options) -> list[Draft]:
    """A convention for each section, unless the harness loads the file only on request."""
    file = PurePosixPath(options.outside, path)
    text, globs_by_key = instruction_files.take_globs(text)
    document = Document(text.encode(errors="replace"))
    properties = Properties(document.fields | globs_by_key)
    header = instruction_files.rule_header(file, bool(document.fields))
    globs, on_request_key = _take_header(header, properties)
    # A folder that is imported from elsewhere stands for a checkout.
    in_checkout = PurePosixPath(path.partition("/")[2] if options.outside else path)
    fields = {"type": "convention", "applies_to": instruction_files.scope(in_checkout, globs)}
    if on_request_key and properties.text("description"):
        # An agent picks such a file by its description, much as it finds a lesson by its meaning.
        fields["type"], outcome = "lesson", "lessons, which bind nobody"
    elif on_request_key:
        fields["status"], outcome = "proposed", "proposals until someone accepts them"
    drafts = read_sections(file, document, properties, fields)
    if on_request_key:
        remark = f"the file is loaded only on request, so its rules are {outcome}"
        drafts[0].unmapped[on_request_key] = remark
    return drafts


def _take_header(header: RuleHeader, properties: Properties) -> tuple[tuple[str, ...], str]:
    """A file's globs and, if it is loaded only on request, the key that would change that."""
    always = properties.take("pinned", instruction_files.ALWAYS_KEY)
    mode = properties.text(header.mode_key).lower()
    if mode in header.manual_modes:
        return (), header.mode_key
    if mode in (header.always_mode, *GLOB_MODES):
        properties.remaining.pop(header.mode_key, None)
    # Cursor's key for "always" does not override the globs of another harness.
    has_own_globs = header.glob_key != "globs" and header.glob_key in properties.remaining
    if (mode and mode == header.always_mode) or (always and not has_own_globs):
        properties.reasons[header.glob_key] = "not used, since the file is always loaded"
        return (), ""
    if globs := properties.take("applies_to", header.glob_key, *COMMON_GLOB_KEYS):
        return globs, ""
    return (), header.glob_key if header.needs_globs or mode in GLOB_MODES else ""


def read_sections(
    file: PurePath, document: Document, properties: Properties, fields: dict[str, Any]
) -> list[Draft]:
    """A draft for each section that has rules or code. What `memory setup` wrote is left out."""
    drafts = []
    counts: Counter[str] = Counter()
    for section in split_sections(document.body, document.body_line):
        if not section.rules and "```" not in section.text and "~~~" not in section.text:
            continue
        name = unique(ids.slug(section.headings[-1]) if section.headings else TOP_SECTION, counts)
        title = _title(section, file)
        if not section.headings and len(properties.text("description")) <= 2 * _MAX_HEADING_LENGTH:
            title = properties.take("title", "description") or title
        # A fence may stand inside a comment. Such a section only takes up its name.
        if section.rules or markdown.outline(section.text).code:
            keys = fields | {"title": title}
            drafts.append(Draft(section=name, fields=keys, body=section.text, line=section.line))
    if not drafts:
        raise SkipFile("holds no rules of its own")
    properties.leave_rest(drafts[0])
    return drafts


def unique(name: str, counts: Counter[str]) -> str:
    """A section's name, with a number if `counts` shows that the file has used it before."""
    counts[name] += 1
    return name if counts[name] == 1 else f"{name}-{counts[name]}"


def _title(section: Section, file: PurePath) -> str:
    """The section's last two headings, as "Overview" says little alone, or else its first rule."""
    name = as_text(file.name)
    subject = name.partition(".")[0] if instruction_files.is_named_for_subject(file) else ""
    parts = [heading for heading in section.headings if heading.lower() != name.lower()][-2:]
    if not parts and section.rules:
        parts = [section.rules[0].text.lstrip("/# ")]
    if len(parts) < 2 and subject.lower() not in "".join(parts).lower():
        parts.insert(0, subject)
    return ": ".join(one_line(part, _MAX_HEADING_LENGTH).rstrip(":.") for part in parts) or name
