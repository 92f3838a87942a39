"""A conversation, cut down to what a model needs in order to tell what was decided and learned.

That is the person's words, the agent's prose around them, and each failure's error line with what
followed. No other output of a tool is kept. Credentials are masked.
"""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from memory.conversations.proposals import shareable
from memory.conversations.sightings import key_of
from memory.conversations.signatures import failures_in
from memory.harnesses.event import Event
from memory.harnesses.transcripts import Transcript
from memory.language.chunks import WithoutData
from memory.learning.quotations import own_words
from memory.notes.credentials import masked
from memory.support.text import one_line, well_formed
from memory.tokens import estimate_tokens

_MAX_PERSON_LENGTH = 2400
_MAX_AGENT_LENGTH = 1400
_MAX_REMARK_LENGTH = 320
_MAX_COMMAND_LENGTH = 140
_MAX_FAILURES = 6
_MAX_FILES = 6


@dataclass
class Excerpt:
    """Unread talk of one conversation, as it is sent. A long conversation makes several."""

    conversation: str
    at: str
    """When its last turn was spoken."""
    lines: list[str] = field(default_factory=list)
    turns: list[Event] = field(default_factory=list)
    """The person's turns, in which a quotation has to stand."""
    keys: list[str] = field(default_factory=list)
    """A hash for each turn that counts as read once this is answered."""
    tokens: int = 0

    @property
    def text(self) -> str:
        heading = (
            f"## Conversation {one_line(self.conversation, 200)} ({self.at[:10] or 'undated'})"
        )
        return "\n".join([heading, *self.lines])


def condense(transcript: Transcript, read: Collection[str], max_tokens: int) -> list[Excerpt]:
    """The talk whose turns are not among `read`, in parts of about `max_tokens` at most."""
    excerpts: list[Excerpt] = []
    before: list[str] = []
    for step in _steps(transcript.turns(), transcript.folder):
        is_new = step.key not in read
        tokens = estimate_tokens(step.line)
        if is_new and (not excerpts or excerpts[-1].tokens + tokens > max_tokens):
            # What came just before shows what a "no" or an "instead" refers to.
            earlier = [f"(read before) {line}" for line in before]
            excerpts.append(
                Excerpt(
                    transcript.conversation, "", earlier, tokens=estimate_tokens("".join(earlier))
                )
            )
        if is_new:
            excerpt = excerpts[-1]
            excerpt.at = step.turn.at or excerpt.at
            excerpt.lines.append(step.line)
            excerpt.keys.append(step.key)
            excerpt.tokens += tokens
            if own_words(step.turn):
                excerpt.turns.append(step.turn)
        before = [*before[-1:], one_line(step.line, _MAX_AGENT_LENGTH)]
    return excerpts


class _Step:
    """One line of an excerpt. Text that is indented under it cannot pass for another speaker's."""

    def __init__(self, turn: Event, label: str, text: str) -> None:
        self.turn = turn
        self.key = key_of("turn", f"{turn.id} {label}")
        self.line = f"{label}: " + re.sub(r"\s*\n\s*", "\n  ", well_formed(text).strip())


def _steps(turns: Iterable[Event], folder: str) -> Iterator[_Step]:
    """Of all that an agent says between two prompts, only the last and what follows a failure."""
    last_prose: Event | None = None
    edited: dict[str, Event] = {}
    failed: set[str] = set()
    wants_sequel = False
    for turn in _then_end(turns):
        if turn.kind in ("person", "choice", "end"):
            if edited:
                yield _Step(
                    [*edited.values()][-1], "FILES EDITED", ", ".join([*edited][:_MAX_FILES])
                )
            if last_prose:
                yield _Step(last_prose, "AGENT", _cut(masked(last_prose.text), _MAX_AGENT_LENGTH))
            if text := _prompt(turn):
                yield _Step(turn, "PROGRAM" if turn.by_program else "PERSON", text)
            last_prose, edited, wants_sequel = None, {}, False
        elif turn.kind == "agent" and wants_sequel and len(turn.text) <= _MAX_REMARK_LENGTH:
            yield _Step(turn, "AGENT", masked(turn.text))
            last_prose = None
        elif turn.kind == "agent":
            last_prose = turn
        elif turn.kind == "result":
            for edit in () if turn.failed else turn.edits:
                if not (
                    path := os.path.relpath(os.path.join(folder, edit.path), folder or None)
                ).startswith(".."):
                    edited[path] = turn
            new = [one for one in failures_in(turn) if one.key not in failed]
            call = one_line(shareable(turn.command[:2000]), _MAX_COMMAND_LENGTH) or turn.tool
            if new and len(failed) < _MAX_FAILURES:
                failed.add(new[0].key)
                error = one_line(shareable(new[0].message), _MAX_REMARK_LENGTH)
                yield _Step(turn, "FAILED", f"{call}\n{error}")
                wants_sequel = True
            elif wants_sequel and not turn.failed and (turn.command or turn.edits):
                yield _Step(turn, "THEN", call if turn.command else "an edit")
                wants_sequel = False


def _then_end(turns: Iterable[Event]) -> Iterator[Event]:
    yield from turns
    yield Event("end")


def _prompt(turn: Event) -> str:
    text = _cut(masked(turn.text) if turn.by_program else own_words(turn), _MAX_PERSON_LENGTH)
    if turn.kind == "choice":
        return f'(asked "{one_line(masked(turn.question), _MAX_REMARK_LENGTH)}", picked) {text}'
    return text


def _cut(text: str, limit: int) -> str:
    """A text without encoded data, and without its middle if it is longer than `limit`."""
    text = WithoutData(text).text.strip()
    if len(text) <= limit:
        return text
    return f"{text[: limit // 2]} […] {text[-limit // 2 :]}"
