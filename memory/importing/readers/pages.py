"""What a page turns out to be: a record, a template, a log of decisions, or none of them."""

import functools
from collections import Counter
from pathlib import Path

from memory.importing.drafts import Draft, as_text, digest
from memory.importing.readers import decision_records
from memory.importing.readers.properties import Properties
from memory.importing.readers.records import labels, names
from memory.importing.readers.records.layout import Section, read_layout
from memory.importing.readers.records.logs import Entry, log_entries
from memory.importing.readers.statuses import StatusReader
from memory.notes import ids
from memory.notes.import_marks import TOP_SECTION
from memory.support.text import one_line

_MAX_TITLE_LENGTH = 200


class Page:
    """A file's structure. A page that cannot be a record is not parsed for it."""

    def __init__(self, file: Path, body: str, properties: Properties, is_decision: bool) -> None:
        self.file = file
        self.body = body
        self.values = decision_records.frontmatter_values(properties)
        self.entries: list[Entry] = []
        self.is_record = self.is_template = False
        if (
            is_decision
            or labels.has_status(self.values)
            or decision_records.may_be_record(file, body)
        ):
            self._read(properties.text("title"))

    def _read(self, stated_title: str) -> None:
        self.values += labels.page_values(self.layout)
        self.entries = log_entries(self.file, self.body, self.layout)
        if not self.entries and decision_records.is_record(self.file, self.layout, self.values):
            title = stated_title or self.record_title
            self.is_template = decision_records.is_template(self.file, title, self.values)
            self.is_record = not self.is_template

    @functools.cached_property
    def layout(self) -> Section:
        return read_layout(self.body)

    @property
    def title(self) -> str:
        has_heading = "# " in self.body or "===" in self.body
        return labels.page_title(self.layout) if has_heading else ""

    @property
    def record_title(self) -> str:
        section = labels.title_section(self.layout)
        labelled = "".join(labels.first_values(self.values, "title")[:1])
        if section and (section.level == 1 or not labelled):
            return section.heading
        return labelled

    @property
    def status(self) -> str:
        """The status that the page states for itself, as it is written."""
        return "".join(labels.first_values(self.values, "status")[:1])


def read_log(page: Page, properties: Properties, reader: StatusReader) -> list[Draft]:
    """A draft for each decision, and a lesson for whatever else the file says."""
    owner = properties.take("owner")
    tags = properties.take("tags") or ()
    drafts = []
    counts = Counter([TOP_SECTION])
    for entry in page.entries:
        # A name such as ADR-7 outlasts a change of the title.
        name, _ = names.split_title(entry.heading)
        slug = ids.slug(name.alias if name and name.prefix else entry.heading)
        counts[slug] += 1
        section = slug if counts[slug] == 1 else f"{slug}-{counts[slug]}"
        title = one_line(entry.heading, _MAX_TITLE_LENGTH)
        fields = {"type": "decision", "title": title, "tags": tags}
        draft = Draft(page.file, fields, entry.text, digest(title, entry.text), section)
        decision_records.read_record(draft, entry.values, reader)
        if owner:
            fields.setdefault("owner", owner)
        drafts.append(draft)

    title = properties.take("title") or page.title or as_text(page.file.stem)
    if rest := properties.appended_to(_other_text(page)):
        fields = {"type": "lesson", "title": one_line(title, _MAX_TITLE_LENGTH), "tags": tags}
        unmapped = properties.unmapped()
        drafts.append(Draft(page.file, fields, rest, digest(title, rest), TOP_SECTION, unmapped))
    return drafts


def _other_text(page: Page) -> str:
    """The text outside the decisions, or "" if that is only headings and the heads of tables."""
    taken = {line for entry in page.entries for line in entry.lines}
    lines = [line for number, line in enumerate(page.body.split("\n")) if number not in taken]
    has_text = any(line.strip(" -=") and not line.startswith(("#", "|")) for line in lines)
    has_table = sum(1 for line in lines if line.startswith("|")) > 2
    return "\n".join(lines) if has_text or has_table else ""
