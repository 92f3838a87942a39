"""What the names of files, folders and headings say: a record's number, prefix and kind."""

import re
from pathlib import Path
from typing import NamedTuple

from memory.importing.drafts import as_text
from memory.importing.readers.records.words import find_phrase, opens_with, phrases, plain_words

_NAME = (
    r"(?P<prefix>(?:[A-Za-z][A-Za-z\d]{0,19}[-_]){0,4}?[A-Za-z]{1,20}?)??[-_ #]{0,2}"
    r"(?P<number>\d{1,5})(?![\dA-Za-z]|[-_.]\d\d[-_.]\d\d|\.\d)"
)
"""`7`, `0007`, `ADR 7` or `ACME-ADR-0007`. The year of a date is no number."""


class RecordName(NamedTuple):
    """`prefix` is in capitals, and is empty for a bare number."""

    prefix: str
    number: int
    digits: str

    @property
    def alias(self) -> str:
        if self.prefix in ("", "ADR"):
            return f"ADR-{self.number:04}"
        return f"{self.prefix}-{self.digits}"


def split_name(text: str) -> tuple[RecordName | None, str]:
    """The record's name with which `text` begins, if any, and the rest of it."""
    match = re.match(_NAME, text)
    if match is None:
        return None, text
    prefix = match["prefix"] or ""
    is_code = prefix.isupper() and text[len(prefix)] in "-_"
    if prefix and not is_code and not find_phrase(plain_words(prefix), "record"):
        return None, text
    prefix = prefix.upper().replace("_", "-").replace("ADRS", "ADR")
    name = RecordName(prefix, int(match["number"]), match["number"])
    return name, text[match.end() :]


def split_title(heading: str) -> tuple[RecordName | None, str]:
    """The name in a title such as "ADR-7: Use X" or "7. Use X", and the title without it."""
    name, rest = split_name(heading.removeprefix("["))
    if name is None:
        return None, heading
    separator = re.match(r"\]? ?[.:：–—-] +|：|\] +", rest)
    if not separator and is_record_prefix(name.prefix):
        separator = re.match(r" +|$", rest)
    if separator is None:
        return None, heading
    return name, rest[separator.end() :] or heading


def is_record_prefix(prefix: str) -> bool:
    return find_phrase(plain_words(prefix), "record") is not None


def is_index(file: Path) -> bool:
    return file.stem.lower() in ("readme", "index", "_index")


def naming_part(file: Path) -> str:
    """The file's stem or, for a record such as `0007-use-x/README.md`, its folder's name."""
    if is_index(file) and split_name(file.parent.name)[0]:
        return as_text(file.parent.name)
    return as_text(file.stem)


def name_of(file: Path) -> RecordName | None:
    return split_name(naming_part(file))[0]


def is_named_as_record(text: str) -> bool:
    """Whether a file's name or a title begins like `ADR-7`, `ACME-ADR-7` or `rfc-caching`."""
    name, _ = split_name(text)
    if name:
        return is_record_prefix(name.prefix)
    first, _, rest = plain_words(text).partition(" ")
    return bool(rest) and first in ("adr", "rfc")


def names_collection(text: str) -> bool:
    """Whether a name or a title ends in words such as "decisions" or "decision log"."""
    words = f" {plain_words(split_name(text)[1])}"
    return any(words.endswith(f" {phrase}") for phrase in phrases("collection"))


def collection_of(file: Path) -> Path | None:
    """The folder of records that holds `file`, directly or in a subfolder."""
    return next((folder for folder in file.parents[:2] if names_collection(folder.name)), None)


def is_named_as_template(text: str) -> bool:
    """Whether a name says "template" and has no subject, unlike `0007-use-a-template-engine`."""
    found = find_phrase(plain_words(split_name(text)[1]), "template")
    if found is None:
        return False
    before, _, after = found
    other_words = [word for word in f"{before} {after}".split() if not opens_with(word, "record")]
    # What may be left is a language's code, or a placeholder for the number.
    return all(len(word) <= 2 or len(set(word)) == 1 for word in other_words)
