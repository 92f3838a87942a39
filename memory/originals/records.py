"""Decision records and logs: which files are such, and the values that their labels give."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from urllib.parse import unquote

from memory.notes import ids, markdown
from memory.originals import grammar
from memory.originals.draft import Draft, as_text
from memory.originals.grammar import SUPERSESSION, RecordName, has_phrase, names_collection
from memory.support.text import one_line

_LABELS = ("status", "date", "owner", "title", *SUPERSESSION)
_FORM = ("context", "decision", "outcome", "consequences")
"""The sections of Nygard's form and of MADR."""
_ENDINGS = ("rejected", "superseded", "archived")
_LABELLED = r"[^\w\[`~]*([^\W\d](?:[^\W\d]|[ ()/*-]){0,40})[:：](?!//)(.*)"
_BOLD_LABELLED = r"\*\*([^*:：]+)\*\*(?:\s+(?:[-–—] )?(.*))?"
_LINK_TO_PAGE = r"\]\([^():]+\.md[)#]|\[\["


@dataclass
class Value:
    """`label` is a meaning in the grammar's table, `unknown`, or "" for a line without one."""

    label: str
    lines: list[str]
    written: str = ""
    """Its first line, with the label."""
    is_quoted: bool = False
    list_column: float = float("inf")
    """The items of a list that start to the right of this column belong to the value."""


@dataclass(eq=False)
class Section:
    """The lines from `start` up to `end`. Its values and rows are those above its `children`."""

    heading: str = ""
    level: int = 0
    start: int = 0
    end: int = 0
    values: list[Value] = field(default_factory=list)
    rows: dict[int, list[Value]] = field(default_factory=dict)
    """The cells of each row of its tables, by the row's line."""
    children: list["Section"] = field(default_factory=list)

    @property
    def label(self) -> str:
        """What a heading such as "Context" or "Status: accepted" stands for."""
        label = _label(re.split("[:：]", self.heading)[0])
        is_title = re.search(r"[:：]\s*\S|\d\W*$", self.heading) and label not in ("status", "date")
        return "unknown" if is_title or label == "id" else label

    @property
    def is_aside(self) -> bool:
        """Whether it is an amendment, an option or the like, whose labels are its own."""
        return grammar.plain_words(self.heading).partition(" ")[0] in grammar.phrases("aside")

    @property
    def title(self) -> "Section | None":
        """A page's first level-1 heading that is no label, or else its first heading."""
        candidates = [each for each in self.children if each.level == 1][:1] + self.children[:1]
        return next((each for each in candidates if each.label in ("unknown", "other")), None)

    def walk(self) -> Iterator["Section"]:
        yield self
        for child in self.children:
            yield from child.walk()


def read_layout(text: str) -> Section:
    """The section without a heading that holds all of `text`. Code and comments are left out."""
    source, outline = text.split("\n"), markdown.outline(text)
    open_sections = [Section(end=len(source))]
    blocks: list[markdown.Heading | markdown.Paragraph] = [*outline.headings, *outline.paragraphs]
    for block in sorted(blocks, key=lambda block: block.start):
        if isinstance(block, markdown.Paragraph):
            _add_paragraph(open_sections[-1], block, source[block.start])
            continue
        while open_sections[-1].level >= block.level:
            open_sections.pop().end = block.start
        heading = re.sub(r"^\*\*([^*]+)\*\*$", r"\1", block.text)
        open_sections[-1].children.append(Section(heading, block.level, block.start, len(source)))
        open_sections.append(open_sections[-1].children[-1])
    return open_sections[0]


def _add_paragraph(section: Section, paragraph: markdown.Paragraph, source_line: str) -> None:
    """Add each line as a value of its own, or to the value above it."""
    lines, column = paragraph.lines, source_line.find(paragraph.lines[0])
    for number, line in enumerate(lines[1:]):
        if "|" in line and re.fullmatch(r"[|:\s-]+", line):
            _add_paragraph(section, paragraph._replace(lines=[*lines[:number], ""]), source_line)
            _add_table(section, lines[number:], paragraph.start + number)
            return
    visible = re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", "\n".join(lines))
    for number, line in enumerate(filter(None, map(str.strip, re.split(r"\n|<br ?/?>", visible)))):
        above, values = (section.values or [Value("", [])])[-1], _split_labels(line)
        is_open = not above.lines or above.lines[-1].endswith((",", " and"))
        goes_on = (is_open or above.label == "status") if number else column > above.list_column
        if not values and above.label and (goes_on or (above.label, above.lines) == ("status", [])):
            above.lines.append(line)
            continue
        section.values += values or [Value("", [line], line)]
        section.values[-1].is_quoted = source_line.lstrip().startswith(">")
        if paragraph.is_item or not section.values[-1].lines:
            section.values[-1].list_column = column


def _add_table(section: Section, lines: list[str], start: int) -> None:
    """The labels are either in the header, or in every other column."""
    cells = (re.sub(r"^\s*\||\|\s*$", "", line) for line in lines)
    header, _, *body = (re.split(r"(?<!\\)\|", line) for line in cells)
    rows = [list(map(labelled, header, row)) for row in body]
    section.rows |= dict(enumerate(rows, start + 2))
    if all(_label(cell) == "unknown" for cell in header[1::2]):
        pairs = (pair for row in (header, *body) for pair in zip(row[::2], row[1::2], strict=False))
        section.values += [labelled(name, value) for name, value in pairs if name.strip()]
    elif len(rows) == 1:
        section.values += rows[0]
    else:
        label = "status" if section.label == "status" else "unknown"
        section.values.append(Value(label, lines[2:], lines[0]))


def _label(written: str) -> str:
    """What a label or a heading stands for, even if it is given twice: "Kontext / Context"."""
    table = grammar.phrases("other", "id", "metadata", "links", *_FORM, *_LABELS)
    parts = re.split(r"/|\((?!s\))", written[:200].replace("#", "id").replace("/innen", ""))
    meanings = {table.get(grammar.plain_words(part), "unknown") for part in parts}
    return meanings.pop() if len(meanings) == 1 else "unknown"


def labelled(name: str, value: str, written: str = "") -> Value:
    value = value.strip(" \t*_")
    return Value(_label(name), [value] if value else [], written or f"{name.strip()}: {value}")


def _split_labels(line: str) -> list[Value]:
    """The values of a line that begins with a label, as in `Status: x | Date: y`."""
    found: list[Value] = []
    for part in re.split(r"\s[|·•]\s|(?<=\S)\s+(?=\*\*[^*:]{1,40}(?::\*\*|\*\*:))", line):
        bold = re.fullmatch(_BOLD_LABELLED, part)
        if match := bold if bold and _label(bold[1]) in _LABELS else re.fullmatch(_LABELLED, part):
            found.append(labelled(match[1], match[2] or "", part))
        elif found:
            found[-1].lines = [" | ".join([*found[-1].lines, part])]
        elif re.search(r"\w", part):
            return []
    return found


def own_values(record: Section) -> list[Value]:
    """The values in a record's opening and metadata, and under the first heading of each label."""
    title = None if record.level else record.title
    found = [*record.values, *(title.values if title else ())]
    # A stray level-1 heading does not end the record.
    parents = [each for each in record.children if each.level == 1 and not each.is_aside]
    sections = {child for each in (record, title, *parents) if each for child in each.children}
    seen: set[str] = set()
    for section in sorted(sections, key=lambda each: each.start):
        label = section.label
        if label == "metadata":
            found += section.values
        elif label == "links":
            # A status here is another record's. Only what is said of supersession counts.
            found += [each for each in section.values if each.label in SUPERSESSION]
            found += [Value(label, [], each.written) for each in section.values if not each.label]
        elif label in _LABELS and label not in seen:
            found += _under_heading(section)
        elif label == "unknown" and section is not title and seen.isdisjoint(_FORM):
            found.append(Value(label, [each.written for each in section.values], section.heading))
        seen.add(label)
    return found


def _under_heading(section: Section) -> list[Value]:
    """All that stands under a heading that is a label, and the other labels' values there."""
    own = Value(section.label, re.split("[:：]", section.heading, maxsplit=1)[1:], section.heading)
    for each in section.values:
        if each.label == own.label:
            own.lines += each.lines
        elif each.label not in _LABELS:
            own.lines += [each.written, *each.lines[1:]]
    own.lines += [each.heading for each in section.children if each.label == "unknown"]
    return [own, *(each for each in section.values if own.label != each.label in _LABELS)]


def lines_of(values: list[Value], label: str) -> list[str]:
    """The lines of the first value that has any for `label`."""
    return next((each.lines for each in values if each.label == label and each.lines), [])


def is_index(file: PurePosixPath) -> bool:
    return file.stem.lower() in ("readme", "index", "_index")


def naming_part(file: PurePosixPath) -> str:
    """The file's stem or, for a record such as `0007-use-x/README.md`, its folder's name."""
    is_in_own_folder = is_index(file) and grammar.split_name(file.parent.name)[0]
    return as_text(file.parent.name if is_in_own_folder else file.stem)


def collection_of(file: PurePosixPath) -> PurePosixPath | None:
    """The folder of records that holds `file`, directly or in a subfolder."""
    return next((folder for folder in file.parents[:2] if names_collection(folder.name)), None)


def is_record(file: PurePosixPath, page: Section, has_status: bool) -> bool:
    """Whether a file is surely a decision record. A status alone is not enough: tasks have one."""
    name, _ = grammar.split_name(naming_part(file))
    is_numbered = name is not None and (not name.prefix or has_phrase(name.prefix, "record"))
    if name and is_numbered and ("ADR" in name.prefix or names_collection(file.parent.name)):
        return True
    if is_index(file) and not name:
        return False
    form = {section.label for section in page.walk()}.intersection(_FORM)
    namings = (naming_part(file), page.title.heading if page.title else "")
    if collection_of(file) or any(map(grammar.is_named_as_record, namings)):
        return has_status or bool(form - {"context"})
    if len(form) > 1 or "outcome" in form:
        return has_status or is_numbered
    return has_status and is_numbered and "decision" in form


def log_entries(file: PurePosixPath, page: Section) -> list[tuple[Section, list[Value]]]:
    """The decisions of a log with their values, or nothing for any other page.

    A roadmap also gives each section a status, so something must say that these are decisions.
    """
    name, subject = grammar.split_name(naming_part(file))
    top = page.title if page.title and page.title.level == 1 else page
    is_log = names_collection(subject) or names_collection(top.heading)
    parts = {section.label for section in top.children}
    if parts & {"decision", "outcome"} or (name and not names_collection(subject)):
        return []
    entries = list(_section_entries(top if len(page.children) == 1 else page, is_log))
    # Beside sections, or in an index, a table only sums up what is written elsewhere.
    if is_log and not entries and not is_index(file):
        entries = [row for each in page.walk() if not each.is_aside for row in _row_entries(each)]
    is_enough = len(entries) > 1 or (names_collection(subject) and not name)
    return entries if is_enough and any(lines_of(each, "status") for _, each in entries) else []


def _section_entries(parent: Section, is_log: bool) -> Iterator[tuple[Section, list[Value]]]:
    for section in parent.children:
        # "Update the schema nightly" may be a decision, while "Template" is none.
        is_aside = section.is_aside and len(section.heading.split()) <= 2
        if section.label != "unknown" or is_aside or re.search(_LINK_TO_PAGE, section.heading):
            continue
        values, is_named = own_values(section), grammar.is_named_as_record(section.heading)
        if (is_log or is_named) if lines_of(values, "status") else (is_log and is_named):
            yield section, values
        else:
            yield from _section_entries(section, is_log)


def _row_entries(section: Section) -> Iterator[tuple[Section, list[Value]]]:
    for line, values in section.rows.items():
        wording = lines_of(values, "title") or lines_of(values, "decision")
        heading = ": ".join([*lines_of(values, "id"), *wording])
        has_columns = {"status", "decision"} <= {each.label for each in values}
        if wording and has_columns and not re.search(_LINK_TO_PAGE, heading):
            yield Section(heading, start=line, end=line + 1), values


def read_record(
    draft: Draft, file: PurePosixPath, values: list[Value], mapped: Mapping[str, str]
) -> None:
    """Add a record's names, status, date, owner and supersession to `draft`."""
    fields = draft.fields
    name_in_title, fields["title"] = grammar.split_title(fields["title"])
    file_name = None if draft.section else grammar.split_name(naming_part(file))[0]
    names = [file_name] if file_name else []
    # Where the file has only a number, the title may add its prefix.
    if name_in_title and (not file_name or file_name.number == name_in_title.number):
        names.append(name_in_title)
    place = file if draft.section else collection_of(file) or file.parent
    for name in names:
        fields["aliases"] = (*fields.get("aliases", ()), name.alias)
        draft.names += (_name_in(place, name), _name_from(place, name, prefix=""))

    deciders = fields.pop("owner", "") or ", ".join(lines_of(values, "owner"))
    owner = one_line(re.sub(r"\[\[[^\[\]|]*\||\]\([^()]*\)|[\[\]]", "", deciders))
    if not grammar.says_nothing(owner) and not owner.lower().startswith("list everyone"):
        fields["owner"] = owner

    status = _read_status(draft, values, mapped)
    for key in SUPERSESSION:
        written, prefix = status.references.get(key, []), names[-1].prefix if names else ""
        fields[key] = tuple(reference(each, file, place, prefix) for each in written)

    if "created" not in fields and (dates := lines_of(values, "date")):
        try:
            fields["created"] = grammar.first_date(one_line(dates[0], 100))
        except ValueError as error:
            draft.unmapped["date"] = str(error).rstrip(".")
    day = grammar.date_in_name(fields["title"] if draft.section else file.stem)
    fields.setdefault("created", day or (None if status.word in _ENDINGS else status.day))


def _read_status(draft: Draft, values: list[Value], mapped: Mapping[str, str]) -> grammar.Status:
    """Set the status, or report why it cannot be told. The first value that gives one counts."""
    doubts = [each for each in values if _may_be_status(each)]
    settled = (each.lines for each in doubts if grammar.map_key(" ".join(each.lines)) in mapped)
    own = lines_of(values, "status") or next(settled, [])
    lines = [*own, *(line for line in _remarks(draft, values, mapped) if line not in own)]
    status = grammar.read_status(lines, mapped)
    if not status.word and (own or doubts or any(has_phrase(each, *_ENDINGS) for each in lines)):
        about = (doubts[0].lines, doubts[0].written) if doubts and not own else (lines, "")
        draft.unmapped["status"] = grammar.not_understood(*about)
        draft.fields["status"] = "proposed"
        return grammar.Status()
    draft.fields["status"], draft.states_no_status = status.word, not status.word
    for other in (each.lines for each in values if each.label == "status" and each.lines != own):
        if other and status.word not in ("superseded", grammar.read_status(other, mapped).word):
            wording = one_line(" ".join(other), 60)
            draft.unmapped["status"] = f"read as {status.word}, though it also says `{wording}`"
    return status


def _may_be_status(value: Value) -> bool:
    if value.label:
        return value.label in ("unknown", "status")
    return has_phrase(value.written, "status") or bool(grammar.read_status(value.lines, {}).word)


def _remarks(draft: Draft, values: list[Value], mapped: Mapping[str, str]) -> Iterator[str]:
    """The other lines that count as part of the status: supersession, and what may end a record."""
    for each in values:
        for line in each.lines if each.label in ("status", *SUPERSESSION) else [each.written]:
            if each.label in SUPERSESSION:
                if grammar.says_nothing(line):
                    continue
                line = f"{each.label.replace('_', ' ')}: {line}"
            read = grammar.read_line(line, mapped)
            is_relevant = read and (read.word in _ENDINGS or "supersedes" in read.references)
            is_warning = each.is_quoted and has_phrase(line, *_ENDINGS)
            is_unclear = not read and each.label in ("status", "superseded_by")
            if is_relevant or is_warning or is_unclear:
                yield line
            elif not read and each.label == "supersedes":
                problem = f"`{one_line(line, 100)}` is not understood, so it ends nothing"
                draft.unmapped["supersedes"] = f"{problem}. Name only the records that it replaces"


def _name_in(place: PurePosixPath, name: RecordName) -> str:
    """A record's name within its folder or log, as in `docs/adr#7`."""
    kind = name.prefix.rpartition("-")[2]
    is_implied = kind in ("ADR", "DECISION") or place.name.upper().startswith(kind)
    return f"{place}#{name.number}" if is_implied else f"{place}#{kind}-{name.number}"


def _name_from(place: PurePosixPath, name: RecordName, prefix: str) -> str:
    """What a record with `prefix` means by a name. One such as `RFC-7` may lie in any folder."""
    if name.prefix in ("", "ADR", "DECISION", prefix):
        return _name_in(place, name._replace(prefix=name.prefix or prefix))
    return f"{name.prefix}-{name.number}"


def reference(written: str, file: PurePosixPath, place: PurePosixPath, prefix: str = "") -> str:
    """A link, a file name or a number as one of its target's names. Anything else stays as it is.

    It stands in `file`, whose records have `prefix` and are numbered within `place`.
    """
    link = re.fullmatch(r"\[([^\[\]]*)\]\(\s*<?(.*?)>?(?:\s+\".*\")?\s*\)", written)
    address = unquote(link[2]) if link else re.sub(r"^\[\[|\|.*|\]\]$", "", written)
    name, rest = grammar.split_name(address)
    if name and not rest:
        return _name_from(place, name, prefix)
    path, _, fragment = address.partition("#")
    path += ".md" if re.fullmatch(r"\d{3}[\w-]+", path) else ""
    if ":" in path or not (path.endswith(".md") or (link and not path)):
        return written
    target = posixpath.normpath(file.parent / (path or file.name)).lstrip("/")
    if not fragment or (path and not names_collection(PurePosixPath(path).stem)):
        return target
    name = grammar.split_name(fragment.upper())[0]
    return _name_in(PurePosixPath(target), name) if name else f"{target}#{ids.slug(fragment)}"
