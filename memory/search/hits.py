"""What a search returns, and the few lines of a note that it shows."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from memory.index import passages
from memory.language import terms
from memory.language.sentences import sentence_spans
from memory.notes import display
from memory.notes.markdown import without_comments
from memory.notes.model import Note, Omission
from memory.support.text import one_line
from memory.tokens import estimate_tokens

SNIPPET_LENGTH = 160
# A sentence that is too long to show is taken in parts, which end at a space where there is one.
_PART = re.compile(r"\S.{0,110}[!-~]{0,30}")
# For `str.translate`: it lowers ASCII letters, keeps digits, and turns the rest into spaces.
_ASCII_WORDS = "".join(char.lower() if char.isalnum() else " " for char in map(chr, range(128)))
# The `](https://...)` that ends a markdown link.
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
    """The closest passage's cosine, or `None` if the note was found by keywords alone."""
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
        """An estimate of the tokens that the hit takes when it is printed."""
        remarks = [self.match, f"replaces {self.via}"] if self.via else [self.match]
        row = "  ".join([*display.columns(self.note), *remarks])
        lines = [row, f"{self.line}: {self.snippet}", *display.doubts(self.note)]
        return estimate_tokens("\n  ".join(lines) + "\n")

    def as_json(self) -> dict[str, Any]:
        fields = {
            name: getattr(self, name) for name in ("score", "match", "snippet", "line", "via")
        }
        explained = {"explanation": self.explanation} if self.explanation else {}
        return self.note.as_json() | fields | explained


@dataclass(frozen=True)
class SearchResult:
    hits: tuple[Hit, ...]
    omitted: tuple[Omission, ...] = ()
    """Notes that matched well but are not active, or did not fit the budget."""
    warnings: tuple[str, ...] = ()


def snippet(
    note: Note, start: int, end: int, weights: Mapping[str, float], names: list[str]
) -> tuple[str, int]:
    """The part of `note.body[start:end]` with most of the query in it, and its line number.

    `weights` gives the weight of each term of the query. `names` are the query's identifiers, in
    lower case. An empty range stands for the frontmatter, or else for the start of the body.
    """
    if start == end:
        summary = passages.summary(note)
        if summary or not note.body.strip():
            return one_line(summary or note.title, SNIPPET_LENGTH), 1
        end = 4 * SNIPPET_LENGTH
    body = without_comments(note.body, keep_places=True)
    text, begin = excerpt_of(body, start, end, weights, names)
    return text, note.body_line + note.body.count("\n", 0, begin)


def excerpt_of(
    body: str, start: int, end: int, weights: Mapping[str, float], names: list[str]
) -> tuple[str, int]:
    """The part of `body[start:end]` with most of the query in it, and its offset in `body`."""
    begin = _best_start(body, start, end, weights, names)
    excerpt = body[begin : min(end, begin + 3 * SNIPPET_LENGTH)]
    # A link's URL is dropped, unless it holds a name from the query.
    excerpt = _LINK_TARGET.sub(
        lambda link: link[0] if _contains_name(link[0], names) else "]", excerpt
    )
    without_fences = re.sub(r"(?m)^[ \t]*(```|~~~).*", "", excerpt)
    return _shorten(one_line(without_fences or excerpt)), begin


def _shorten(text: str) -> str:
    """Cut `text` to the length of a snippet, after a whole word if one ends near the limit."""
    if len(text) <= SNIPPET_LENGTH:
        return text
    whole_words = text[:SNIPPET_LENGTH].rpartition(" ")[0]
    if len(whole_words) > SNIPPET_LENGTH - 30:
        return whole_words + "…"
    return text[: SNIPPET_LENGTH - 1] + "…"


def _best_start(
    body: str, start: int, end: int, weights: Mapping[str, float], names: list[str]
) -> int:
    """The offset in `body` from which a snippet shows the most of the query."""
    # Stemming may have changed a stem's last letter, so words are matched by the letters before it.
    stems = {f" {stem[: max(len(stem) - 1, 4)]}": weight for stem, weight in weights.items()}
    parts = [
        part
        for span in sentence_spans(body, start, end)
        for part in _PART.finditer(body, *span)
        if not part[0].startswith(("```", "~~~"))
    ]
    best_start = parts[0].start() if parts else start
    best_score = 0.0
    normalized = [_normalize(part[0]) for part in parts]
    for index, part in enumerate(parts):
        stop = index + 1
        while stop < len(parts) and parts[stop].end() <= part.start() + SNIPPET_LENGTH:
            stop += 1
        window = "".join(normalized[index:stop])
        score = sum([weight for stem, weight in stems.items() if stem in window])
        # Starting where a sentence or a paragraph does reads better, and is worth a word or so.
        if index == 0 or _is_break(parts[index - 1], part):
            score *= 1.5
        # A near tie goes to the window whose first part has a word of the query.
        if score * 1.01 > best_score and any(stem in normalized[index] for stem in stems):
            score *= 1.01
        # An exact name outweighs any number of words.
        if names and _contains_name(part[0], names):
            score += 1000
        if score > best_score:
            best_start = part.start()
            best_score = score
    return best_start


def _is_break(previous: re.Match[str], part: re.Match[str]) -> bool:
    """Whether a sentence or a paragraph ends between two neighbouring parts."""
    return previous[0][-1] in ".!?:。！？" or part.start() > previous.end() + 1


def _normalize(text: str) -> str:
    """The words of `text` in lower case, each after a space."""
    if "](" in text:
        text = _LINK_TARGET.sub("", text)
    if text.isascii():
        return " " + text.translate(_ASCII_WORDS)
    return " " + " ".join(terms.words(text))


def _contains_name(text: str, names: list[str]) -> bool:
    return any(name in text.lower() for name in names)
