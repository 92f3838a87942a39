"""What a record says about superseding another, or being superseded."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memory.importing.readers.records.names import split_name
from memory.importing.readers.records.words import (
    LINK,
    clauses,
    find_phrase,
    is_unspaced,
    opens_with,
    phrases,
    plain_words,
    says_nothing,
    without_opening,
)

_REFERENCE = (
    rf"(?a){LINK}|(?<![\w./-])(?:[\w./-]+\.md\b|(?:\d{{8}}|\d{{4}}-\d\d-\d\d)-[a-z][\w-]*"
    r"|(?P<name>(?:[A-Za-z]+(?:[-_][A-Za-z]+){0,4}[-_]?|(?i:adrs?|rfc|decision) #?)\d{1,5}\b))"
)
"""A link, a file's name, or a record's name with a prefix."""
_BARE_NUMBER = r"#?(\d{1,5}|\d{8})\b(?![-./]\d)"
_SENTENCE_END = r"(?<=\w\w[.!]|.\)\.)\s+(?=[A-Z*])(?![^\[\]]{0,200}\])|\n(?=[A-Z*⚠])(?![A-Z-]+ ?\d)"
"""A full stop outside a link's label, or a new line that is not a wrapped "ADR-7"."""
_PHRASES = ("superseded_by", "supersedes", "superseded")
_STATUSES = ("accepted", "proposed", "rejected", "archived")


class Claim(NamedTuple):
    """`key` is `supersedes` or `superseded_by`. The references are as the record spells them."""

    key: str
    references: list[str]
    is_partial: bool = False


def labelled_claim(key: str, value: str) -> Claim | None:
    """The claim in the value of a label such as "Superseded by". "N/A" makes none."""
    if says_nothing(value):
        return None
    if " " not in value and not re.search(r"[,\[\n]", value):
        return Claim(key, [value.strip("`*.")])
    parts = clauses(value)
    references = _references(["", *parts], 0, bare_from=1) or [value]
    return Claim(key, references, _limits_claim(value))


def claims_in(text: str, is_status: bool) -> Iterator[Claim]:
    """The claims in a status, or in other text about the record.

    Other text also tells what happened to other things, so there a claim must open its sentence
    and name a record.
    """
    for sentence in re.split(_SENTENCE_END, text):
        parts = clauses(sentence.replace("\n", " "))
        is_about_record = True
        for position, clause in enumerate(parts):
            claim = _claim_at(parts, position, is_status) if is_about_record else None
            if claim:
                yield claim
            elif reversed_claim := _reversed_claim(parts, position):
                yield reversed_claim
            elif _is_other_subject(clause, is_status):
                is_about_record = False


def _is_other_subject(clause: str, is_status: bool) -> bool:
    """Whether the rest of a sentence is about something that `clause` brought up."""
    words = plain_words(clause)
    if _named_in(clause) and not opens_with(words, *_STATUSES, *_PHRASES):
        return True
    return not is_status and bool(_subject(words))


def claims_in_prose(text: str) -> Iterator[Claim]:
    """The claims in a record's running text, which must begin like "This decision supersedes"."""
    if not any(phrase in text.lower() for phrase in phrases("supersedes", "superseded")):
        return
    for sentence in re.split(_SENTENCE_END, text):
        words = plain_words(sentence)
        if opens_with(words, "itself") and opens_with(without_opening(words, "itself"), "record"):
            yield from (claim for claim in claims_in(sentence, False) if claim.references)


def _subject(words: str) -> str:
    """What `words` speak of, or "" if that is the record itself."""
    if is_unspaced(words):
        return ""
    return without_opening(words, "filler", "partly", *_STATUSES, "superseded", "joiner")


def _claim_at(parts: list[str], position: int, is_status: bool) -> Claim | None:
    clause = parts[position]
    found = find_phrase(_words_beside_references(clause), *_PHRASES)
    if found is None:
        return None
    before, key, after = found
    is_reversed = opens_with(after, "itself") and bool(_named_in(parts[0]))
    if is_reversed or find_phrase(before, "doubt"):
        return None
    references = _references(parts, position, bare_from=position)
    is_own_clause = not _subject(before) and not _follows_reference(clause)
    if key == "superseded" or (key == "supersedes" and _is_passive(clause, after)):
        key = "superseded_by"
    if not references:
        if says_nothing(after) and after:
            return None
        if not is_own_clause or not (is_status or opens_with(before, "itself")):
            return None
        if key == "supersedes":
            # It names no record, and is reported like any other claim that leads nowhere.
            return Claim(key, [clause]) if after else None
    if not is_own_clause and not is_status:
        return None
    following = "".join(parts[position + 1 : position + 2])
    is_limited = not is_own_clause or _limits_claim(clause)
    if not find_phrase(plain_words(following), *_PHRASES):
        is_limited = is_limited or opens_with(plain_words(following), "partly")
    if key == "supersedes" and _subject(plain_words(_before_references(clause, "supersedes"))):
        is_limited = True
    return Claim(key, references, is_limited)


def _is_passive(clause: str, after: str) -> bool:
    """German's "ersetzt" means "supersedes" before an object, and otherwise "superseded"."""
    if is_unspaced(plain_words(clause)) or not find_phrase(plain_words(clause), "superseded"):
        return False
    has_object = bool(after or _named_in(clause) or _bare_numbers(clause))
    return opens_with(after, "joiner") or not has_object


def _reversed_claim(parts: list[str], position: int) -> Claim | None:
    """A claim such as "ADR-3 (superseded by this record)"."""
    found = find_phrase(_words_beside_references(parts[position]), "superseded_by")
    references = _named_in(parts[0])
    if not found or not references or not opens_with(found[2], "itself"):
        return None
    return Claim("supersedes", references[:1], bool(found[0]) and bool(_limits_claim(found[0])))


def _limits_claim(text: str) -> bool:
    return "§" in text or find_phrase(_words_beside_references(text), "partly") is not None


def _words_beside_references(text: str) -> str:
    return plain_words(re.sub(_REFERENCE, " ", text))


def _follows_reference(clause: str) -> bool:
    """Whether another record is the subject, as in "ADR-3 supersedes ADR-2"."""
    if is_unspaced(plain_words(clause)):
        return False
    opening = re.split(_REFERENCE, clause)[0]
    return find_phrase(plain_words(opening), *_PHRASES) is None


def _before_references(clause: str, key: str) -> str:
    """The words between a claim's phrase and its first reference."""
    found = find_phrase(plain_words(re.split(_REFERENCE, clause)[0]), key)
    return found[2] if found else ""


def _references(parts: list[str], position: int, bare_from: int) -> list[str]:
    """The first run of references from the clause at `position` on, as in "1, 2 and 3"."""
    found: list[str] = []
    for offset, clause in enumerate(parts[position:]):
        is_list = not without_opening(_words_beside_references(clause), "and", "joiner")
        if offset and find_phrase(_words_beside_references(clause), *_PHRASES):
            break
        if found and not is_list and not re.match(_REFERENCE, clause):
            break
        named = _named_in(clause)
        if not named and (is_list or position + offset == bare_from):
            named = _bare_numbers(clause)
        if not named and (found or offset > 1):
            break
        if found and opens_with(plain_words(clause), "joiner"):
            break
        found += named
    return found


def _named_in(clause: str) -> list[str]:
    """The references in a clause, up to the first that other words set apart from the rest."""
    found: list[str] = []
    end = 0
    for match in re.finditer(_REFERENCE, clause):
        if match["name"] and not split_name(match["name"])[0]:
            continue
        if found and without_opening(plain_words(clause[end : match.start()]), "and"):
            break
        found.append(match[0])
        end = match.end()
    last = re.match(rf" (?:&|{'|'.join(phrases('and'))}) {_BARE_NUMBER}\W*$", clause[end:])
    if found and last:
        found.append(last[1])
    return found


def _bare_numbers(clause: str) -> list[str]:
    """The numbers in "superseded by 7" or "replaces #3 and #4", but not in "by 2 services"."""
    words = without_opening(plain_words(clause), "filler", "partly", *_STATUSES)
    rest = without_opening(words, *_PHRASES, "and")
    if without_opening(rest, "record") and not re.search(r"\b0\d|#\d|\d[.:]", clause):
        return []
    if opens_with(rest, "joiner"):
        return []
    return re.findall(rf"(?<![\w./:-]){_BARE_NUMBER}", clause)
