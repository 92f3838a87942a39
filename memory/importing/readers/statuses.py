"""Translating the words that originals use for a status into the statuses of notes."""

import re
from collections.abc import Iterator, Mapping
from datetime import date
from typing import NamedTuple

from memory.importing.readers.records.dates import date_in
from memory.importing.readers.records.words import (
    clauses,
    find_phrase,
    meaning,
    opening_phrase,
    opens_with,
    phrases,
    plain_words,
    without_opening,
)
from memory.notes.schema import RECORD_STATUSES
from memory.support.text import one_line

_MAX_WORDS_TO_MAP = 4


class Reading(NamedTuple):
    """`status` is "" if it is unknown. Then mapping `word` would settle it."""

    status: str
    word: str = ""
    is_choice: bool = False
    """The wording is a template's list of the statuses to choose from."""


class _Step(NamedTuple):
    status: str
    day: date | None


class StatusReader:
    """Reads statuses with the table of languages and the user's own `status_words`."""

    def __init__(self, status_words: Mapping[str, str]) -> None:
        self._mapped = {_key(word): status for word, status in status_words.items()}
        self._table = phrases(*RECORD_STATUSES) | self._mapped

    def status_for(self, wording: str) -> str:
        """The status that the first words of `wording` name, or ""."""
        return self._split(wording)[0]

    def read(self, values: list[str]) -> Reading:
        """The present status, from the paragraphs, items or cells under a record's label.

        In a history of statuses the latest date counts, or else the last line.
        """
        lines = [line for value in values for line in _lines(value)]
        if not lines:
            return self._unknown(" ".join(values), is_choice=len(values) > 1)
        first = lines[0]
        status = self.status_for(first)
        if self._is_choice(first):
            return self._unknown(first, is_choice=True)
        if not status:
            return Reading(self._mapped.get(_key(first), ""), _word_to_map(first))
        if status == "accepted" and self._is_in_doubt(first):
            return self._unknown(first)
        steps = [_Step(status, date_in(first)), *self._later_steps(lines)]
        if all(step.day for step in steps):
            return Reading(max(reversed(steps), key=lambda step: step.day or date.min).status)
        named = {step.status for step in steps}
        is_choice = {"accepted", "rejected"} < named
        # A record lists its statuses oldest first, so a proposal at the end is a riddle.
        if is_choice or (steps[-1].status == "proposed" and len(named) > 1):
            return self._unknown(" ".join(lines), is_choice)
        return Reading(steps[-1].status)

    def _unknown(self, wording: str, is_choice: bool = False) -> Reading:
        """Known words that settle nothing. The user can map only the whole of such a wording."""
        return Reading(self._mapped.get(_key(wording), ""), _key(wording), is_choice)

    def ending_in(self, banner: str) -> str:
        """The status in a banner such as "Deprecated: see the wiki", if it ends a record."""
        parts = clauses(banner.replace(":", ","))
        telling = (part for part in parts if without_opening(plain_words(part), "filler"))
        status, rest = self._split(next(telling, ""))
        is_ending = status in ("rejected", "superseded", "archived")
        return status if is_ending and (not rest or opens_with(rest, "joiner", "and")) else ""

    def _split(self, wording: str) -> tuple[str, str]:
        """The status that opens `wording`, and the plain words after it."""
        words = plain_words(wording)
        for candidate in (words, without_opening(words, "filler")):
            if phrase := opening_phrase(candidate, self._table):
                return self._table[phrase], candidate[len(phrase) :].strip()
        # What is superseded only in part still holds.
        if opens_with(words, "partly") and opens_with(
            without_opening(words, "partly"), "superseded"
        ):
            return "superseded", words
        return "", words

    def _is_choice(self, line: str) -> bool:
        either = "|".join(phrases("or"))
        options = re.split(rf"[|/／]|\b(?:{either})\b", re.sub(r"\]\([^()]*\)", "", line))
        return len({self.status_for(option) for option in options} - {""}) > 1

    def _is_in_doubt(self, line: str) -> bool:
        """Whether a question mark, a negation or a condition goes with the line's status."""
        first, *others = clauses(line.replace(": ", ", "))
        rest = self._split(first)[1]
        is_negated = opens_with(rest, "doubt") or find_phrase(rest, "condition") is not None
        # An everyday word may only describe the next one, as in "Active discussion".
        is_adjective = opens_with(plain_words(first), "everyday") and not opens_with(
            rest, "joiner", "and"
        )
        following = plain_words("".join(others[:1]))
        is_denied = opens_with(following, "condition") or bool(meaning(following, "denial"))
        return "?" in first or is_negated or is_denied or (is_adjective and bool(rest))

    def _later_steps(self, lines: list[str]) -> Iterator[_Step]:
        """The statuses after the first. Supersession is left to the record's claims."""
        for number, line in enumerate(lines):
            for position, clause in enumerate(clauses(line.replace(": ", ", "))):
                status, rest = self._split(clause)
                if (number, position) == (0, 0) or status in ("", "superseded"):
                    continue
                is_bare = not without_opening(rest, "joiner")
                is_event = opens_with(rest, "joiner") and status != "proposed"
                may_begin = position == 0 or status != "accepted"
                is_amendment = plain_words(clause).startswith("amended")
                if (is_bare or (is_event and may_begin)) and not is_amendment:
                    yield _Step(status, date_in(clause if position else line))


def _lines(value: str) -> list[str]:
    """A value's lines. A wrapped sentence is one, and an unticked box or a struck one is none."""
    unwrapped = re.sub(r"(?<=[\w,])\n(?=[a-z]+ )", " ", value)
    lines = (re.sub(r"^\[[xX]\]|~~.*?~~", "", line) for line in unwrapped.split("\n"))
    return [line for line in lines if line.strip() and not line.startswith("[ ]")]


def _key(wording: str) -> str:
    """The form in which a user's word is compared with a status."""
    words = plain_words(wording) or one_line(wording)
    return f"{words}?" if "?" in wording and "?" not in words else words


def _word_to_map(line: str) -> str:
    words = next(filter(None, map(plain_words, clauses(line.replace(": ", ", ")))), "")
    return " ".join(words.split()[:_MAX_WORDS_TO_MAP]) or _key(line)
