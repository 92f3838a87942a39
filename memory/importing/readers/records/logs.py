"""A file with many decisions: a section for each, or a table with a row for each."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from memory.importing.readers.records import labels, names
from memory.importing.readers.records.labels import Labelled
from memory.importing.readers.records.layout import Section, Table

_LINK_TO_PAGE = r"\]\([^():]+\.md[)#]|\[\["


class Entry(NamedTuple):
    """One decision of a log. `lines` are those of the file that it takes up."""

    heading: str
    text: str
    values: list[Labelled]
    lines: range


def log_entries(file: Path, body: str, page: Section) -> list[Entry]:
    """The decisions of a log, or nothing for any other page.

    A roadmap also gives each section a status, so something must say that these are decisions.
    """
    name, subject = names.split_name(names.naming_part(file))
    has_name_of_log = names.names_collection(subject)
    title = labels.title_section(page)
    is_called_log = has_name_of_log or bool(title and names.names_collection(title.heading))
    parts = {labels.section_name(section) for section in (title or page).children}
    is_one_record = parts & {"decision", "outcome"} or ("status" in parts and not is_called_log)
    if is_one_record or (name and not has_name_of_log):
        return []
    lines = body.split("\n")
    sections = list(_entry_sections(page, is_called_log))
    entries = [
        Entry(section.heading, _text(lines, section), values, range(section.start, section.end))
        for section, values in sections
    ]
    if not names.is_index(file):
        entries += _rows(page, {section for section, _ in sections}, is_called_log)
    if not any(labels.has_status(entry.values) for entry in entries):
        return []
    if len(entries) == 1 and (name or not has_name_of_log):
        return []
    return sorted(entries, key=lambda entry: entry.lines.start)


def _text(lines: list[str], section: Section) -> str:
    return re.sub(r"\n\s*-{3,}\Z", "", "\n".join(lines[section.start : section.end]).strip())


def _entry_sections(parent: Section, in_log: bool) -> Iterator[tuple[Section, list[Labelled]]]:
    for section in parent.children:
        is_named = names.split_title(section.heading)[0] is not None
        if labels.section_name(section) or re.search(_LINK_TO_PAGE, section.heading):
            continue
        values = labels.entry_values(section)
        has_status = labels.has_status(values)
        if _is_aside(section, has_status, in_log):
            continue
        says_decision = names.is_named_as_record(section.heading) or any(
            each.label == "decision" for each in values
        )
        is_heading_of_log = names.names_collection(section.heading) and not is_named
        inner = list(_entry_sections(section, in_log or is_heading_of_log))
        is_entry = (has_status and (in_log or says_decision)) or (in_log and says_decision)
        is_whole_page = parent.level == 0 and len(parent.children) == 1
        if is_entry and not is_heading_of_log and not (inner and is_whole_page and in_log):
            yield section, values
        elif not has_status or is_heading_of_log or in_log:
            yield from inner


def _is_aside(section: Section, has_status: bool, in_log: bool) -> bool:
    """In a log, "Update the schema nightly" is a decision, while "Template" is none."""
    is_sentence = len(section.heading.split()) > 2
    return labels.is_aside(section) and not (in_log and has_status and is_sentence)


def _rows(section: Section, taken: set[Section], in_log: bool) -> Iterator[Entry]:
    if section in taken or labels.is_aside(section):
        return
    for block in section.blocks:
        if isinstance(block, Table) and (in_log or not taken) and not _is_summary(block, taken):
            yield from _table_entries(block, in_log)
    for child in section.children:
        yield from _rows(child, taken, in_log or names.names_collection(child.heading))


def _is_summary(table: Table, entries: set[Section]) -> bool:
    """Whether a table only lists decisions that have their own files or sections."""
    columns = labels.column_labels(table.rows[0])
    naming_cells = (
        cell
        for row in table.rows[1:]
        for position, (label, cell) in enumerate(zip(columns, row, strict=False))
        if position == 0 or label in ("id", "title", "decision")
    )
    linked = sum(1 for cell in naming_cells if re.search(_LINK_TO_PAGE, cell))
    return bool(entries) or linked * 2 >= len(table.rows) - 1


def _table_entries(table: Table, in_log: bool) -> Iterator[Entry]:
    header, *rows = table.rows
    columns = labels.column_labels(header)
    if not in_log or "status" not in columns or "decision" not in columns:
        return
    for line, row in enumerate(rows, table.start + 2):
        values = labels.row_values(columns, row)
        wording = labels.first_values(values, "title") or labels.first_values(values, "decision")
        if wording:
            heading = ": ".join([*labels.first_values(values, "id"), wording[0]])
            items = (f"- {name}: {cell}" for name, cell in zip(header, row, strict=False) if cell)
            yield Entry(heading, "\n".join(items), values, range(line, line + 1))
