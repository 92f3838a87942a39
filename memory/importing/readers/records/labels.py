"""A record's title and its own labelled values, wherever its layout puts them.

They are read from the opening, a Metadata section and the first heading that is a label, such as
`## Status`. Those in an amendment or an option do not count, and a changelog gives no date.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memory.importing.readers.records.layout import Paragraph, Section, Table
from memory.importing.readers.records.words import meaning, opens_with, plain_words
from memory.notes.schema import RECORD_STATUSES

LABELS = ("status", "date", "owner", "superseded_by", "supersedes", "title", "id", "decision")
SECTIONS = ("context", "outcome", "consequences", "metadata", "links")
REMARK, BANNER, PROSE = "remark", "banner", "prose"
"""The labels of text that has none: in the opening or under Links, quoted there, or elsewhere."""
_OTHER = "other"
_BEFORE_LABEL = r"[|·•;,]|\s[-–—/]\s|\s\s|\s(?=\*\*|__)|\.\s"
_ANY_LABEL = r"[^\w\[`]*\w[\w ()/*-]{0,30}"
_DECORATION = r"\[?!\[.*|<.*>|\W*"
"""A line with badges, a picture or HTML."""


class Labelled(NamedTuple):
    """A label, as a key of the table of languages, and its paragraphs, items or cells."""

    label: str
    values: list[str]


def page_title(page: Section) -> str:
    """The level-1 heading that has only a banner, badges or labelled lines above it."""
    if not page.children or page.children[0].level != 1:
        return ""
    for block in page.blocks:
        if isinstance(block, Paragraph) and not block.is_quoted:
            first = block.lines[0]
            if not re.fullmatch(_DECORATION, first) and not _split_labels(first):
                return ""
    return page.children[0].heading


def title_section(page: Section) -> Section | None:
    """The first level-1 heading that is no part of a record's form, or else the first heading."""
    top_sections = [section for section in page.children if section.level == 1]
    for section in [*top_sections[:1], *page.children[:1]]:
        if not section_name(section):
            return section
    return None


def section_name(section: Section) -> str:
    """What a heading such as "Context" or "Status: accepted" stands for, or ""."""
    if name := meaning(section.heading, *LABELS, *SECTIONS):
        return "" if name == "id" or _is_numbered_decision(name, section.heading) else name
    labelled = _split_labels(section.heading)
    return labelled[0].label if labelled and labelled[0].label in ("status", "date") else ""


def _is_numbered_decision(name: str, heading: str) -> bool:
    return name == "decision" and bool(re.search(r"\d\W*$", heading))


def is_aside(section: Section) -> bool:
    """Whether a section is an amendment, an option or the like. Its labels are its own."""
    return opens_with(plain_words(section.heading), "aside")


def page_values(page: Section) -> list[Labelled]:
    """The labelled values of a page that is one record."""
    title = title_section(page)
    if title is None:
        return _own_values([page], page.children)
    openings = [page, title]
    sections = [*title.children, *page.children]
    for sibling in page.children:
        # A stray level-1 heading does not end the record, whose form goes on below it.
        goes_on = any(section_name(child) == "consequences" for child in sibling.children)
        if sibling is not title and goes_on and not is_aside(sibling):
            sections += sibling.children
    if not title.blocks and title.children and _is_subtitle(title.children[0], title):
        openings.append(title.children[0])
        sections = [*title.children[0].children, *sections]
    return _own_values(openings, sections)


def _is_subtitle(section: Section, title: Section) -> bool:
    """Whether `section` goes on with the title, so that all its siblings are the record's form."""
    if section_name(section) or is_aside(section):
        return False
    return not any(has_status(entry_values(sibling)) for sibling in title.children[1:])


def entry_values(entry: Section) -> list[Labelled]:
    """The labelled values of a section that is a record by itself."""
    return _own_values([entry], entry.children)


def has_status(values: list[Labelled]) -> bool:
    return bool(first_values(values, "status"))


def first_values(values: list[Labelled], label: str) -> list[str]:
    """The values at the first place that has any for `label`."""
    return next((each.values for each in values if each.label == label and each.values), [])


def _own_values(openings: list[Section], sections: list[Section]) -> list[Labelled]:
    found = [each for opening in openings for each in _block_values(opening)]
    seen = {""}
    for section in sections:
        name = section_name(section)
        if name == "links":
            found += _link_values(section)
        elif name == "metadata":
            found += _block_values(section)
        elif name in LABELS and name not in seen:
            found += _section_values(name, section)
        if name not in ("status", "links") and not is_aside(section) and section not in openings:
            paragraphs = (block for block in section.blocks if isinstance(block, Paragraph))
            found.append(Labelled(PROSE, [" ".join(block.lines) for block in paragraphs]))
        seen.add(name)
    return found


def _link_values(section: Section) -> Iterator[Labelled]:
    """Under Links, only supersession is about the record. A status there is another record's."""
    for each in _block_values(section):
        if each.label in ("supersedes", "superseded_by"):
            yield each
        elif each.label in (REMARK, BANNER):
            yield Labelled(REMARK, each.values)


def _section_values(name: str, section: Section) -> list[Labelled]:
    """The text below a heading that is a label, and the labelled lines in a Status section."""
    in_heading = _split_labels(section.heading)
    own = Labelled(name, in_heading[0].values if in_heading else [])
    others = in_heading[1:]
    below = _block_values(section, has_history=name == "status")
    # A quotation beside the value is a comment on it, or what is left of a template.
    has_value = bool(own.values) or any(each.label in (name, REMARK) for each in below)
    for each in below:
        if each.label in (name, REMARK) or (each.label == BANNER and not has_value):
            own.values.extend(each.values)
        elif name == "status":
            others.append(each)
    if not own.values and section.children and name == "status":
        own.values.append(section.children[0].heading)
    return [own, *others]


def _block_values(section: Section, has_history: bool = False) -> list[Labelled]:
    found: list[Labelled] = []
    waiting: Labelled | None = None  # A label without a value takes the list below it.
    waiting_depth = 0
    for block in section.blocks:
        if isinstance(block, Table):
            found += _table_values(block.rows, has_history)
            waiting = None
            continue
        values = _paragraph_values(block)
        is_text = values[0].label in (REMARK, BANNER)
        if waiting and is_text and block.depth > waiting_depth:
            waiting.values.append("\n".join(block.lines))
        elif waiting and is_text and waiting.label == "status" and not waiting.values:
            waiting.values.append("\n".join(block.lines))
            waiting = None
        else:
            found += values
            waiting = None if values[-1].values else values[-1]
            waiting_depth = block.depth
    return found


def _paragraph_values(paragraph: Paragraph) -> list[Labelled]:
    """A line without a label goes on with the line above it."""
    found: list[Labelled] = []
    for line in paragraph.lines:
        if labelled := _split_labels(line):
            found += labelled
        elif found and not found[-1].values:
            found[-1].values.append(line.removeprefix(": "))
        elif found and _goes_on(found[-1], line):
            found[-1].values[-1] += f"\n{line}"
        else:
            found.append(Labelled(BANNER if paragraph.is_quoted else REMARK, [line]))
    return found


def _goes_on(above: Labelled, line: str) -> bool:
    if re.match(r"[*_]*\w[\w ()/-]{0,30}[*_]*[:：](?!//)", line):
        return False
    if above.label in ("status", REMARK, BANNER):
        return True
    return above.values[-1].endswith((",", " and"))


def _split_labels(line: str) -> list[Labelled]:
    """The labelled values of a line that begins with a label, as in `Status: x | Date: y`."""
    if bold := re.fullmatch(r"(\*\*|__)([^*_:：]+)\1(?:\s+(?![:：\s])(?:[-–—] )?(.*))?", line):
        label = _label(bold[2])
        if label in ("status", "date", "owner"):
            return [Labelled(label, [bold[3]] if bold[3] else [])]
    places: list[tuple[int, int, str]] = []
    start = 0
    for colon in re.finditer(r"[:：](?!//)", line):
        written = line[start : colon.start()]
        opens_field = not places or re.search(r"[|·•][^|·•,;]*$|\s\*\*[^*]+(\*\*)?$", written)
        if places:
            written = re.split(_BEFORE_LABEL, written)[-1]
        label = _label(written)
        if not label and opens_field and re.fullmatch(_ANY_LABEL, written):
            label = _OTHER
        if label:
            places.append((colon.start() - len(written), colon.end(), label))
            start = colon.end()
        elif not places:
            return []
    if all(label == _OTHER for _, _, label in places):
        return []
    ends = [label_start for label_start, _, _ in places[1:]] + [len(line)]
    return [
        _labelled(label, line[value_start:end])
        for (_, value_start, label), end in zip(places, ends, strict=True)
    ]


def _label(written: str) -> str:
    """In "Superseded by 2: Use X", in struck-out text and in code, the words are no label."""
    if len(written) > 60 or re.search(r"[\d{]|~~|\]\(", written) or written.count("`") == 1:
        return ""
    return meaning(written, *LABELS)


def _labelled(label: str, value: str) -> Labelled:
    value = value.strip(" \t*_|·•;,").removesuffix(" -")
    return Labelled(label, [value] if value else [])


def column_labels(header: list[str]) -> list[str]:
    return ["id" if cell == "#" else _label(cell) for cell in header]


def row_values(labels: list[str], row: list[str]) -> list[Labelled]:
    return [_labelled(label, cell) for label, cell in zip(labels, row, strict=False) if label]


def _table_values(rows: list[list[str]], has_history: bool) -> list[Labelled]:
    """The labels are either in the header or in the first column."""
    header, *body = rows
    labels = column_labels(header)
    first_column = [_label(row[0]) for row in body]
    has_labels_below = any(label not in ("", "id", "decision") for label in first_column)
    is_one_pair = len(header) == 2 and not labels[1] and not body
    if has_labels_below or is_one_pair or not any(labels) or _is_status_pair(labels, header):
        pairs = (row[at : at + 2] for row in rows for at in range(0, len(row) - 1, 2))
        return [_labelled(_label(name), value) for name, value in pairs if _label(name)]
    if len(body) == 1 or has_history:
        return [each for row in body for each in row_values(labels, row)]
    return []


def _is_status_pair(labels: list[str], header: list[str]) -> bool:
    """Whether the header is itself a label and its value, as in `| Status | Accepted |`."""
    if len(header) != 2 or labels != ["status", ""]:
        return False
    return opens_with(plain_words(header[1]), *RECORD_STATUSES)
