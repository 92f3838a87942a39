"""Decision records in Nygard's and MADR's forms."""

import re
from pathlib import Path

from memory.importing.drafts import Draft
from memory.importing.readers.properties import Properties
from memory.importing.readers.statuses import is_partial, plain_words, status_for
from memory.language.sections import split_rules, split_sections
from memory.notes.dates import parse_date
from memory.notes.markdown import outline, prose_lines

_NUMBERED = re.compile(r"(?i)(?:adr[-_ ]?)?(\d{1,5})[-_ ](?!\d\d-\d\d)")
_TITLE_NUMBER = re.compile(r"(?i)^(?:adr[-_ ]?\d+ ?[.:–—-]?|\d+[.:]) +")
_FOLDERS = ("adr", "adrs", "decisions", "decision-records")
_LABELLED = re.compile(
    r"(?i)[\s*_|-]*(status|date|deciders|decision[- ]makers|owner)[\s*_]*[:|][\s*_]*(.*)"
)
_LIST_BELOW = re.compile(
    r"(?im)^([-*+] )?[*_]{0,2}(?:deciders|decision[- ]makers)[*_]{0,2}:[*_]{0,2} *\n\n?"
    r"(?P<items>(?:(?(1)[ \t]+|[ \t]*)[-*+] .*\n?)+)"
)
"""Deciders that are listed under their label. Under a bullet, only indented items count."""
_MAX_LINE = 1000
_DECIDERS = ("decision_makers", "deciders", "owner")
_REFERENCE = re.compile(r"(?i)\[\[[^\]]+\]\]|\[[^\[\]]*\]\(<?([^()<>]+)>?\)|\badr[-_ #]*\d+")


def number_of(file: Path) -> int | None:
    found = _NUMBERED.match(file.name)
    return int(found[1]) if found else None


def is_record(file: Path, body: str) -> bool:
    headings = set()
    if re.search("status|decision|consequences", body.lower()):  # Most files need no parsing.
        headings = {plain_words(heading.text) for heading in outline(body).headings}
    nygard = headings & {"status", "context", "decision", "consequences"}
    filed = file.parent.name.lower() in _FOLDERS or "status" in headings
    numbered = filed and number_of(file) is not None
    outlined = len(nygard) >= 3 or nygard == {"status", "decision"}
    return numbered or outlined or "decision outcome" in headings


def read_record(draft: Draft, properties: Properties) -> None:
    """Add to `draft` the record's number, status, date, deciders and supersession."""
    fields, stated = draft.fields, _statements(draft.body)
    fields["title"] = _TITLE_NUMBER.sub("", fields["title"])
    if (number := number_of(draft.file)) is not None:
        fields["aliases"] = (*fields.get("aliases", ()), f"ADR-{number:04}")
    named = ", ".join(it for key in _DECIDERS for it in stated.get(key, ()))
    owner = _unlinked(fields.get("owner") or properties.take("owner", *_DECIDERS) or named)
    if owner and not re.fullmatch(r"(?i)\{.*\}|list everyone.*|tbd|n/a|\W*", owner):
        fields["owner"] = owner
    if "date" in stated and "created" not in fields:
        try:
            fields["created"] = parse_date(stated["date"][0])
        except ValueError as error:
            draft.unmapped["date"] = f"{str(error).partition('. ')[0]}; kept in the text"
    written = properties.text("status")[:_MAX_LINE]
    _read_status(draft, [written] if written else stated.get("status", []))
    if written.lower() == fields.get("status"):
        properties.take("status")
    properties.quote("status")


def _unlinked(names: str) -> str:
    """Names as they are read, without the links and brackets around them."""
    return re.sub(r"\[\[[^\[\]|]*\||\]\([^()]*\)|[\[\]]", "", names)


def _statements(body: str) -> dict[str, list[str]]:
    """The lines under headings such as Status, and the labelled lines that open the record."""
    stated: dict[str, list[str]] = {}
    for position, section in enumerate(split_sections(body)):
        heading = plain_words("".join(section.headings[-1:])).replace(" ", "_")
        if position == 0 and (listed := _LIST_BELOW.search(section.text)):
            stated["deciders"] = [rule.text for rule in split_rules(listed["items"])]
        for _, written in prose_lines(section.text):
            line = re.sub(r"<!--.*?-->", "", written[:_MAX_LINE])
            found = _LABELLED.fullmatch(line) if position == 0 or heading == "status" else None
            if found and (value := found[2].strip(" *_|")):
                stated.setdefault(plain_words(found[1]).replace(" ", "_"), []).append(value)
            elif heading in ("status", "date", *_DECIDERS) and line.strip():
                stated.setdefault(heading, []).append(line.strip(" *-"))
            elif position == 0 and plain_words(line).startswith("supersede"):
                stated.setdefault("status", []).append(line)
    return stated


def _read_status(draft: Draft, lines: list[str]) -> None:
    """The last line that names a status counts, as records list theirs in order."""
    fields = draft.fields
    for line in lines:
        amendment = plain_words(line).startswith("amended") and "status" in fields
        if (status := status_for(line)) and not amendment:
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
    named = [found[1] or found[0] for found in _REFERENCE.finditer(clause)]
    return named or [f"ADR-{it}" for it in re.findall(r"(?i)(?:by|des|ces) #?(\d+)\b(?!-)", clause)]
