"""A conversation's talk, cut into the exchanges and passages that `recall` searches."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from memory.harnesses.event import Event
from memory.harnesses.transcripts import Transcript
from memory.index.passages import IndexedPassage, content_key
from memory.language import chunks
from memory.language.chunks import WithoutData
from memory.notes.credentials import masked
from memory.support.text import both_ends, one_line

_MAX_TURN_LENGTH = 32_000
"""A longer turn loses its middle."""
_MAX_TURNS = 200
"""An agent that talks for longer goes on in another exchange."""
_EMBEDDED_CHUNKS = {"person": 2, "agent": 2}
"""How many chunks of a turn get a vector of their own, besides its last one."""
_MIN_REMARK_LENGTH = 200
"""Less than this, said between two steps of the work, only announces the next one."""
_MAX_PASSAGE_LENGTH = 1200
_GIST_LENGTH = 400
_SUBJECT_LENGTH = 120
_SEPARATOR = "\n\n"


class Span(NamedTuple):
    """A turn, as a part of its exchange's text."""

    role: str
    start: int
    end: int


class Exchange:
    """A person's turn and the agent's turns that follow it."""

    def __init__(self, turns: list[Event], *, is_open: bool = False) -> None:
        self.turns = turns
        self.is_open = is_open
        """Whether the transcript ends with it, so that it may still be going on."""
        said = [(turn.id, turn.text) for turn in turns]
        self.identity = content_key(json.dumps(said))
        """The same in every file that holds just these turns."""
        self.opening = content_key(json.dumps(said[0]))
        """The same in every file that holds its first turn, however the talk went on there."""

    @cached_property
    def stored(self) -> tuple[str, list[Span]]:
        """The text that may be kept, and where each turn lies in it."""
        texts, spans = [], []
        start = 0
        for turn in self.turns:
            # Masking comes first, as a credential that was cut in two would not be recognised.
            text = both_ends(safe_text(turn), _MAX_TURN_LENGTH)
            texts.append(text)
            spans.append(Span(turn.kind, start, start + len(text)))
            start += len(text) + len(_SEPARATOR)
        return _SEPARATOR.join(texts), spans


def safe_text(turn: Event) -> str:
    """What was said, without credentials and embedded data."""
    return WithoutData(masked(turn.text)).text.replace("\0", " ").strip() or "[data]"


def exchanges_of(transcript: Transcript) -> Iterator[Exchange]:
    """A transcript's talk. A new exchange starts at each prompt or answer, and at a compaction.

    A program's prompts are left out. If nobody typed anything, so are the replies.
    """
    turns = list(transcript.turns(commands=False))
    if {turn.by_program for turn in turns if turn.kind == "person"} == {True}:
        return
    current: list[Event] = []
    for turn in turns:
        if current and (turn.kind != "agent" or len(current) == _MAX_TURNS):
            yield Exchange(current)
            current = []
        if turn.by_program or turn.kind == "compaction" or not turn.text.strip():
            continue
        if turn.kind == "choice":
            text = f'(picked "{turn.text}" when asked "{turn.question}")'
            turn = turn._replace(kind="person", text=text)
        current.append(turn)
    if current:
        yield Exchange(current, is_open=True)


def passages_of(text: str, spans: list[Span]) -> list[IndexedPassage]:
    """An exchange's head, which is how the person began, and the passages of both sides.

    Every word can be found as a keyword. A passage with nothing worth embedding shares the vector
    of the one before it.
    """
    first = spans[0]
    subject = one_line(text[: first.end], _SUBJECT_LENGTH) if first.role == "person" else ""
    passages = [IndexedPassage("", subject)]
    for side, meaning in _packed(_pieces(text, spans)):
        words = text[side.start : side.end]
        meaning = _gist(meaning) or passages[-1].meaning or one_line(words, _GIST_LENGTH)
        passages.append(IndexedPassage(meaning, words, side.start, side.end))
    return passages


def _gist(text: str) -> str:
    """The start of a text without markdown's marks, which is quicker to embed than all of it."""
    return one_line(re.sub(r"[`*#|]+|[-=─]{3,}", " ", text), _GIST_LENGTH)


def _pieces(text: str, spans: list[Span]) -> Iterator[tuple[Span, str]]:
    """The chunks of each turn, each with what is embedded for it, which may be nothing."""
    for span in spans:
        said = text[span.start : span.end]
        if span.role == "agent" and span is not spans[-1] and len(said) < _MIN_REMARK_LENGTH:
            yield span, ""
            continue
        parts = chunks.split(said)
        for position, (start, end, headings) in enumerate(parts):
            is_embedded = position < _EMBEDDED_CHUNKS[span.role] or position == len(parts) - 1
            meaning = "\n".join([*headings, said[start:end].strip()]) if is_embedded else ""
            yield Span(span.role, span.start + start, span.start + end), meaning


def _packed(pieces: Iterable[tuple[Span, str]]) -> list[tuple[Span, str]]:
    """Join short pieces of one speaker. More pieces at the end leave the earlier passages alone."""
    packed: list[tuple[Span, str]] = []
    for span, meaning in pieces:
        if packed:
            last, last_meaning = packed[-1]
            if last.role == span.role and span.end - last.start <= _MAX_PASSAGE_LENGTH:
                packed[-1] = last._replace(end=span.end), f"{last_meaning}\n{meaning}".strip()
                continue
        packed.append((span, meaning))
    return packed
