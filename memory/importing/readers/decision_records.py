"""Telling a decision record from other pages, and interpreting its labelled values."""

import functools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from memory.importing.drafts import Draft
from memory.importing.readers.properties import Properties
from memory.importing.readers.records import labels, names
from memory.importing.readers.records.claims import (
    Claim,
    claims_in,
    claims_in_prose,
    labelled_claim,
)
from memory.importing.readers.records.dates import date_in, date_in_name, first_date
from memory.importing.readers.records.labels import Labelled, first_values
from memory.importing.readers.records.layout import Section
from memory.importing.readers.records.words import (
    opens_with,
    phrases,
    plain_words,
    says_nothing,
)
from memory.importing.readers.statuses import StatusReader
from memory.support.text import one_line, shell_word

_CLAIM_KEYS = ("supersedes", "superseded_by")
_QUOTED_LENGTH = 60


def may_be_record(file: Path, text: str) -> bool:
    """A quick look that spares most files the parser."""
    lowered = text.lower()
    telling_words = phrases("status", "decision", "consequences")
    if any(word in lowered for word in telling_words):
        return True
    return names.is_named_as_record(file.stem) or bool(names.collection_of(file))


def is_record(file: Path, page: Section, values: list[Labelled]) -> bool:
    """Whether a file is a decision record, to judge by its status, name, folder and sections."""
    sections = {labels.section_name(section) for section in page.descendants()}
    status = "".join(first_values(values, "status")[:1])
    is_known = bool(StatusReader({}).status_for(status))
    name = names.name_of(file)
    if names.is_index(file) and not name:
        return is_known and bool(sections & {"decision", "outcome"})
    form = sections & {"status", "context", "decision", "consequences"}
    if len(form) >= 3 or "outcome" in sections or form == {"status", "decision"}:
        return True
    is_numbered = name is not None and (not name.prefix or names.is_record_prefix(name.prefix))
    if is_numbered and names.names_collection(file.parent.name):
        return True
    if name and names.is_record_prefix(name.prefix) and (form or "ADR" in name.prefix):
        return True
    if not status or (not name and names.names_collection(file.stem)):
        return False
    title = labels.title_section(page)
    namings = (names.naming_part(file), title.heading if title else "")
    if names.collection_of(file) or any(map(names.is_named_as_record, namings)):
        return True
    if is_numbered and "status" in sections:
        return True
    has_decision = "decision" in sections or bool(first_values(values, "decision"))
    is_telling = is_known and not opens_with(plain_words(status), "everyday")
    return (is_known and has_decision) or (is_telling and (is_numbered or len(form) > 1))


def is_template(file: Path, title: str, values: list[Labelled]) -> bool:
    """Whether a record is only the form that others are copied from."""
    statuses = first_values(values, "status")
    reading = StatusReader({}).read(statuses) if statuses else None
    name = names.name_of(file)
    is_numbered = name is not None and name.number > 0
    if names.is_named_as_template(file.stem):
        return not (is_numbered and reading and reading.status)
    if is_numbered or (reading and reading.status):
        return False
    has_placeholder = re.search(r"(?i)\b(?:x{3,}|n{3,})\b|^[\[{<].*[\]}>]$", title)
    says_template = "template" in map(phrases("template").get, plain_words(file.stem).split())
    return bool(has_placeholder) or says_template


def frontmatter_values(properties: Properties) -> list[Labelled]:
    """The properties that are labels of a record, in any language."""
    return [
        Labelled(label, properties.items(name))
        for name in properties.remaining
        if (label := _label_of_property(name))
    ]


def _label_of_property(name: str) -> str:
    """A key may run its words together, as `supersededBy` does."""
    return _labels_without_spaces().get(name.replace("_", ""), "")


@functools.cache
def _labels_without_spaces() -> dict[str, str]:
    return {phrase.replace(" ", ""): key for phrase, key in phrases(*labels.LABELS).items()}


def read_record(draft: Draft, values: list[Labelled], reader: StatusReader) -> None:
    """Add to `draft` the record's name, status, date, deciders and supersession."""
    fields = draft.fields
    name_in_title, fields["title"] = names.split_title(fields["title"])
    file_name = None if draft.section else names.name_of(draft.file)
    # Where the file has only a number, the title may add its prefix.
    is_same = file_name and name_in_title and file_name.number == name_in_title.number
    for name in (file_name, name_in_title if is_same or not file_name else None):
        if name:
            fields["aliases"] = tuple(dict.fromkeys((*fields.get("aliases", ()), name.alias)))
    _read_owner(fields, values)
    _read_status(draft, values, reader)
    _read_date(draft, values)


def take_properties(draft: Draft, properties: Properties) -> None:
    """Take the properties that `read_record` used. Wording that no key holds stays in the text."""
    for name in list(properties.remaining):
        label = _label_of_property(name)
        is_exact_status = properties.text(name).lower() == draft.fields.get("status")
        if label in ("owner", *_CLAIM_KEYS) or (label == "status" and is_exact_status):
            del properties.remaining[name]
        elif label == "status" or (label == "date" and date_in(properties.text(name))):
            properties.quote(name)


def _read_owner(fields: dict[str, Any], values: list[Labelled]) -> None:
    deciders = one_line(", ".join(first_values(values, "owner")))
    owner = _without_links(fields.pop("owner", "") or deciders)
    if not says_nothing(owner) and not owner.lower().startswith("list everyone"):
        fields["owner"] = owner


def _without_links(people: str) -> str:
    """`people` as a reader sees them, without the links and brackets around them."""
    return re.sub(r"\[\[[^\[\]|]*\||\]\([^()]*\)|[\[\]]", "", people)


def _read_date(draft: Draft, values: list[Labelled]) -> None:
    """The date is the labelled one, or else that in the name, or else that of the first status."""
    if "created" in draft.fields:
        return
    day = None
    if written := first_values(values, "date"):
        try:
            day = first_date(one_line(written[0]))
        except ValueError as error:
            draft.unmapped["date"] = f"{str(error).rpartition('. Write')[0]}; kept in the text"
    day = day or date_in_name(draft.fields["title"] if draft.section else draft.file.stem)
    status = "".join(first_values(values, "status")[:1])
    if not day and opens_with(plain_words(status), "accepted", "proposed"):
        day = date_in(status[:_QUOTED_LENGTH])
    if day:
        draft.fields["created"] = day


def _read_status(draft: Draft, values: list[Labelled], reader: StatusReader) -> None:
    stated = [each.values for each in values if each.label == "status" and each.values]
    # A line such as "Supersedes ADR-1" may stand above the status.
    own = [value for value in first_values(values, "status") if not _only_supersedes(value)]
    reading = reader.read(own) if own else None
    status = reading.status if reading else ""
    claims = list(_claims(values, reader))
    endings = [claim for claim in claims if claim.key == "superseded_by"]
    if any(not claim.is_partial for claim in endings):
        status = status if status == "rejected" else "superseded"
    elif endings:
        draft.partly_superseded = True
        status = "accepted" if status == "superseded" else status
    for each in values:
        if each.label == labels.BANNER and status in ("", "accepted", "proposed") and not endings:
            status = reader.ending_in(each.values[0]) or status
    _record_claims(draft, claims)

    if status:
        draft.fields["status"] = status
        _report_disagreement(draft, stated, reader)
    elif reading:
        draft.fields["status"] = "proposed"
        draft.status_is_unknown = True
        draft.unmapped["status"] = (
            f"`{one_line(' '.join(own), _QUOTED_LENGTH)}` is no known status; read as proposed. "
            f"If it holds, pass --map-status {_quoted(f'{reading.word}=accepted')}"
        )


def _quoted(argument: str) -> str:
    word = shell_word(argument)
    return word if word.startswith("'") else f"'{word}'"


def _only_supersedes(value: str) -> bool:
    first = next(claims_in(value.partition("\n")[0], is_status=True), None)
    is_claim = first is not None and first.key == "supersedes"
    return is_claim and "\n" not in value and opens_with(plain_words(value), "supersedes")


def _report_disagreement(draft: Draft, stated: list[list[str]], reader: StatusReader) -> None:
    status = draft.fields["status"]
    for other in stated:
        if status != "superseded" and reader.read(other).status not in ("", "superseded", status):
            wording = one_line(other[0], _QUOTED_LENGTH)
            draft.unmapped["status"] = f"read as {status}, though the record also says `{wording}`"


def _claims(values: list[Labelled], reader: StatusReader) -> Iterator[Claim]:
    for label, texts in values:
        if label == "status" and texts and reader.read(texts).is_choice:
            continue
        for text in texts:
            if label in _CLAIM_KEYS:
                if claim := labelled_claim(label, text):
                    yield claim
            elif label == labels.PROSE:
                yield from claims_in_prose(text)
            elif label in ("status", labels.REMARK, labels.BANNER) and not text.startswith("[ ]"):
                yield from claims_in(text, is_status=label == "status")


def _record_claims(draft: Draft, claims: list[Claim]) -> None:
    for key, references, is_partial in claims:
        if not is_partial:
            draft.fields[key] = tuple(dict.fromkeys((*draft.fields.get(key, ()), *references)))
            continue
        for written in references:
            draft.keep_in_text(key, written, "only a part is superseded, so the rest still holds")
