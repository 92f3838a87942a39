"""Decision records in Nygard's and MADR's forms."""

import re
from pathlib import Path

from memory.importing.drafts import Draft
from memory.importing.readers.properties import Properties
from memory.importing.readers.statuses import is_partial, plain_words, status_for
from memory.language.sections import split_rules, split_sections
from memory.notes.dates import parse_date
from memory.notes.markdown import outline, prose_lines

_FILE_NUMBER = re.compile(r"(?i)(?:adr[-_ ]?)?(\d{1,5})[-_ ](?!\d\d-\d\d)")
"""The number that opens a file name such as `0007-use-x.md`. The year of a date is not one."""
_TITLE_NUMBER = re.compile(r"(?i)^(?:adr[-_ ]?\d+ ?[.:–—-]?|\d+[.:]) +")
"""The number that opens a title such as "ADR-7: Use X" or "7. Use X"."""
_RECORD_FOLDERS = ("adr", "adrs", "decisions", "decision-records")
_LABELLED_LINE = re.compile(
    r"(?i)[\s*_|-]*(status|date|deciders|decision[- ]makers|owner)[\s*_]*[:|][\s*_]*(.*)"
)
"""A label and its value, as in `* **Status:** accepted` or the table row `| Date | ... |`."""
_DECIDER_LIST = re.compile(
    r"(?im)^([-*+] )?[*_]{0,2}(?:deciders|decision[- ]makers)[*_]{0,2}:[*_]{0,2} *\n\n?"
    r"(?P<items>(?:(?(1)[ \t]+|[ \t]*)[-*+] .*\n?)+)"
)
"""Deciders that are listed under their label. Under a bullet, only indented items count."""
_MAX_LINE_LENGTH = 1000
_DECIDER_KEYS = ("decision_makers", "deciders", "owner")
_PLACEHOLDER_OWNER = re.compile(r"(?i)\{.*\}|list everyone.*|tbd|n/a|\W*")
_REFERENCE = re.compile(r"(?i)\[\[[^\]]+\]\]|\[[^\[\]]*\]\(<?([^()<>]+)>?\)|\badr[-_ #]*\d+")
"""A wiki link, a markdown link (whose path is the group), or a number such as `ADR-7`."""
_BARE_NUMBER = re.compile(r"(?i)(?:by|des|ces) #?(\d+)\b(?!-)")
"""The number in "superseded by 7", "supersedes #7" or "replaces 7"."""


def number_of(file: Path) -> int | None:
    match = _FILE_NUMBER.match(file.name)
    return int(match[1]) if match else None


def is_record(file: Path, body: str) -> bool:
    """Whether a file is a decision record, to judge by its name, its folder and its headings."""
    headings = set()
    if re.search("status|decision|consequences", body.lower()):  # Most files need no parsing.
        headings = {plain_words(heading.text) for heading in outline(body).headings}
    nygard_headings = headings & {"status", "context", "decision", "consequences"}
    has_nygard_form = len(nygard_headings) >= 3 or nygard_headings == {"status", "decision"}
    has_madr_form = "decision outcome" in headings
    has_folder_or_status = file.parent.name.lower() in _RECORD_FOLDERS or "status" in headings
    is_numbered_record = has_folder_or_status and number_of(file) is not None
    return is_numbered_record or has_nygard_form or has_madr_form


def read_record(draft: Draft, properties: Properties) -> None:
    """Add to `draft` the record's number, status, date, deciders and supersession."""
    fields = draft.fields
    stated = _metadata_in_body(draft.body)
    fields["title"] = _TITLE_NUMBER.sub("", fields["title"])
    if (number := number_of(draft.file)) is not None:
        fields["aliases"] = (*fields.get("aliases", ()), f"ADR-{number:04}")

    deciders = ", ".join(name for key in _DECIDER_KEYS for name in stated.get(key, ()))
    owner = fields.get("owner") or properties.take("owner", *_DECIDER_KEYS) or deciders
    owner = _without_links(owner)
    if owner and not _PLACEHOLDER_OWNER.fullmatch(owner):
        fields["owner"] = owner

    if "date" in stated and "created" not in fields:
        try:
            fields["created"] = parse_date(stated["date"][0])
        except ValueError as error:
            draft.unmapped["date"] = f"{str(error).partition('. ')[0]}; kept in the text"

    status_property = properties.text("status")[:_MAX_LINE_LENGTH]
    _read_status(draft, [status_property] if status_property else stated.get("status", []))
    if status_property.lower() == fields.get("status"):
        properties.take("status")
    properties.quote("status")


def _without_links(names: str) -> str:
    """`names` as a reader sees them, without the links and brackets around them."""
    return re.sub(r"\[\[[^\[\]|]*\||\]\([^()]*\)|[\[\]]", "", names)


def _metadata_in_body(body: str) -> dict[str, list[str]]:
    """The lines under headings such as Status, and the labelled lines that open the record."""
    stated: dict[str, list[str]] = {}
    for position, section in enumerate(split_sections(body)):
        is_opening = position == 0
        heading = _as_key(section.headings[-1]) if section.headings else ""
        if is_opening and (decider_list := _DECIDER_LIST.search(section.text)):
            stated["deciders"] = [rule.text for rule in split_rules(decider_list["items"])]
        may_have_labels = is_opening or heading == "status"
        for _, raw_line in prose_lines(section.text):
            line = re.sub(r"<!--.*?-->", "", raw_line[:_MAX_LINE_LENGTH])
            labelled = _LABELLED_LINE.fullmatch(line) if may_have_labels else None
            if labelled and (value := labelled[2].strip(" *_|")):
                stated.setdefault(_as_key(labelled[1]), []).append(value)
            elif heading in ("status", "date", *_DECIDER_KEYS) and line.strip():
                stated.setdefault(heading, []).append(line.strip(" *-"))
            elif is_opening and plain_words(line).startswith("supersede"):
                stated.setdefault("status", []).append(line)
    return stated


def _as_key(label: str) -> str:
    return plain_words(label).replace(" ", "_")


def _read_status(draft: Draft, lines: list[str]) -> None:
    """Set the draft's status and supersession from the record's status lines.

    The last line that names a status counts, because a record lists its statuses oldest first.
    """
    fields = draft.fields
    for line in lines:
        is_amendment = plain_words(line).startswith("amended") and "status" in fields
        status = status_for(line)
        if status and not is_amendment:
            fields["status"] = status
        for clause in re.split(r"(?i)[,;.] +(?=super[sc]ede)", line):
            if is_partial(clause):
                draft.partly_superseded = True
            elif status_for(clause) == "superseded":
                fields["status"] = "superseded"
                fields["superseded_by"] = (*fields.get("superseded_by", ()), *_references(clause))
            elif plain_words(clause).startswith(("supersedes", "replaces")):
                fields["supersedes"] = (*fields.get("supersedes", ()), *_references(clause))
    if lines and "status" not in fields:
        fields["status"] = "proposed"
        draft.unmapped["status"] = f"`{lines[0][:60]}` is no known status; read as proposed"


def _references(clause: str) -> list[str]:
    references = [match[1] or match[0] for match in _REFERENCE.finditer(clause)]
    return references or [f"ADR-{number}" for number in _BARE_NUMBER.findall(clause)]
