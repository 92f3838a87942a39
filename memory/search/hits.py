"""What a search returns, and the few lines of a note that it shows."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from memory.index import passages
from memory.language import terms
from memory.language.sentences import sentence_spans
from memory.notes import display
from memory.notes.model import Note, Omission
from memory.text import one_line
from memory.tokens import estimate_tokens

SNIPPET_LENGTH = 160
# A sentence that is too long to show is taken in parts, which end at a space where there is one.
_PART = re.compile(r"\S.{0,110}[!-~]{0,30}")
_ASCII_WORDS = "".join(it.lower() if it.isalnum() else " " for it in map(chr, range(128)))
_LINK_TARGET = re.compile(r"\]\(https?:[^)\s]*\)?")


@dataclass(frozen=True)
class Explanation:
    """A score is `meaning + keywords + exact + rerank`."""

    meaning: float
    keywords: float
    exact: float
    coverage: float
    """How much of the query's wording the note has, from 0 to 1."""
    cosine: float | None
    """That of the closest passage, or `None` if the note was found by keywords alone."""
    rerank: float = 0.0


@dataclass(frozen=True)
class Hit:
    note: Note
    score: float
    match: str
    """`strong` if the note probably answers the query, else `weak`."""
    snippet: str
    line: int
    """The line of the note's file on which the snippet starts."""
    via: str | None = None
    """The superseded note that matched, if this one stands in its place."""
    explanation: Explanation | None = None

    @property
    def strong(self) -> bool:
        return self.match == "strong"

    @property
    def tokens(self) -> int:
        """About what the hit takes when it is printed."""
        remarks = [self.match, f"replaces {self.via}"] if self.via else [self.match]
        row = "  ".join([*display.columns(self.note), *remarks])
        return estimate_tokens(f"{row}\n  {self.line}: {self.snippet}\n")

    def as_json(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("score", "match", "snippet", "line", "via")}
        explained = {"explanation": self.explanation} if self.explanation else {}
        return self.note.as_json() | own | explained


@dataclass(frozen=True)
class SearchResult:
    hits: tuple[Hit, ...]
    omitted: tuple[Omission, ...] = ()
    """Notes that matched well but are not active, or did not fit the budget."""
    warnings: tuple[str, ...] = ()


def snippet(
    note: Note, start: int, end: int, weights: Mapping[str, float], names: list[str]
) -> tuple[str, int]:
    """The part of `note.body[start:end]` with most of the query in it, and its line."""
    if start == end:
        said = passages.summary(note)
        if said or not note.body.strip():
            return one_line(said or note.title, SNIPPET_LENGTH), 1
        end = 4 * SNIPPET_LENGTH
    body = note.body
    begin = _best_start(body, start, end, weights, names)
    shown = body[begin : min(end, begin + 3 * SNIPPET_LENGTH)]
    shown = _LINK_TARGET.sub(lambda it: it[0] if _has(it[0], names) else "]", shown)
    text = one_line(re.sub(r"(?m)^[ \t]*(```|~~~).*", "", shown) or shown)
    if len(text) > SNIPPET_LENGTH:
        words = text[:SNIPPET_LENGTH].rpartition(" ")[0]
        text = (words if len(words) > SNIPPET_LENGTH - 30 else text[: SNIPPET_LENGTH - 1]) + "…"
    return text, note.body_line + body.count("\n", 0, begin)


def _best_start(
    body: str, start: int, end: int, weights: Mapping[str, float], names: list[str]
) -> int:
    # A stem, less a letter that stemming may have changed, begins the words that it stands for.
    stems = {f" {it[: max(len(it) - 1, 4)]}": weight for it, weight in weights.items()}
    parts = [
        part
        for span in sentence_spans(body, start, end)
        for part in _PART.finditer(body, *span)
        if not part[0].startswith(("```", "~~~"))
    ]
    best, most = parts[0].start() if parts else start, 0.0
    spelled = [_spaced(it[0]) for it in parts]
    for at, part in enumerate(parts):
        last = at + 1
        while last < len(parts) and parts[last].end() <= part.start() + SNIPPET_LENGTH:
            last += 1
        shown = "".join(spelled[at:last])
        worth = sum([weight for stem, weight in stems.items() if stem in shown])
        # Starting where a sentence or a paragraph does reads better, and is worth a word or so.
        if not at or parts[at - 1][0][-1] in ".!?:。！？" or part.start() > parts[at - 1].end() + 1:
            worth *= 1.5
        if worth * 1.01 > most and any(stem in spelled[at] for stem in stems):
            worth *= 1.01
        if names and _has(part[0], names):
            worth += 1000
        if worth > most:
            best, most = part.start(), worth
    return best


def _spaced(text: str) -> str:
    """The words of `text` in lower case, each after a space."""
    text = _LINK_TARGET.sub("", text) if "](" in text else text
    return " " + (text.translate(_ASCII_WORDS) if text.isascii() else " ".join(terms.words(text)))


def _has(text: str, names: list[str]) -> bool:
    return any(name in text.lower() for name in names)
