"""Finding a quotation in what a person typed. Only words that are found go into `said`."""

import contextlib
import os
import re
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from memory.arrival import ledger
from memory.conversations.sources import transcripts
from memory.errors import HalflifeError
from memory.harnesses import conversations_in_environment
from memory.harnesses.event import Event
from memory.harnesses.transcripts import Transcript, read_transcript
from memory.notes.credentials import masked
from memory.notes.markdown import without_code
from memory.notes.schema import RULE_TYPES, type_named
from memory.support.text import one_line, printable
from memory.workspace import Workspace

_MIN_BYTES = 8
"""Less, such as "yes" or "do it", stands in any conversation and shows nothing."""
_MAX_LENGTH = 600
_MAX_CLAUSE_LENGTH = 160
_LIVE_SECONDS = 600
_NOT_THEIR_OWN = (
    r"(?m)^[ \t]*>.*"
    # What our own hooks gave the agent, if it has got into the person's turn.
    r"|^.*(?:From the team's memory:|# Team memory|The user said this earlier in the conv)"
    r".*(?:\n+(?:[-# ].*))*"
)
_CLAUSE = r"(?:[^\n.,;:!?。，；！？]|[.,:](?=\w))"


def own_words(turn: Event) -> str:
    """What a person typed or picked in this turn, masked, without what they only quote."""
    if turn.kind not in ("person", "choice") or turn.by_program:
        return ""
    return re.sub(_NOT_THEIR_OWN, "", masked(turn.text))


def find_said(quote: str, turns: Iterable[Event], person: str) -> dict[str, str] | None:
    """The value of `said`, if one of the turns has these words. The latest such turn counts."""
    # Quotation marks, markdown and letter case are easily copied wrongly, and change nothing.
    words = re.findall(r"[^\W_]+", quote)
    if not words or len(quote) > _MAX_LENGTH:
        return None
    pattern = re.compile(r"[\W_]*".join(map(re.escape, words)), re.IGNORECASE)
    said = None
    for turn in turns:
        text = without_code(own_words(turn))
        if not (match := pattern.search(text)):
            continue
        found = _whole_clauses(text, match, quote)
        if turn.kind == "choice":
            found = f"{one_line(masked(turn.question), _MAX_CLAUSE_LENGTH)} – {found}"
        if len(found.encode()) >= _MIN_BYTES:
            said = {"quote": printable(one_line(found)), "by": person}
            said |= {"date": turn.at[:10]} if turn.at else {}
    return said


def _whole_clauses(text: str, match: re.Match[str], quote: str) -> str:
    """The match with the rest of its first and last clause. "use Redis" may follow a "never"."""
    start, end = match.span()
    before = re.search(rf"{_CLAUSE}*\Z", text[max(0, start - _MAX_CLAUSE_LENGTH) : start + 1])
    closing = "[.!?。！？]?" if quote.rstrip("\"'” ")[-1] in ".!?。！？" else "[?？]?"
    after = re.match(f"{_CLAUSE}*{closing}", text[end : end + _MAX_CLAUSE_LENGTH])
    assert before and after  # Both patterns match an empty text.
    return text[start + 1 - len(before[0]) : end + after.end()].strip()


def with_quotation(workspace: Workspace, fields: dict[str, Any], quote: str) -> dict[str, Any]:
    """A new note's fields, with `said` if the person in the calling conversation said `quote`."""
    if type_named(str(fields["type"])) in RULE_TYPES and not fields.get("status"):
        fields = fields | {"status": "proposed"}
    callers = _calling_transcripts(workspace) if workspace.settings["conversations.enabled"] else []
    for transcript in callers:
        if said := find_said(quote, transcript.turns(commands=False), workspace.person):
            source = fields.get("source") or f"conversation {transcript.conversation}"
            return fields | {"said": said, "source": source}
    cause = "No transcript of this conversation could be read"
    if callers:
        cause = "The user did not type those words here. Copy a sentence exactly, and run it again"
    workspace.warn(f"The note has no quotation. {cause}.")
    return fields


def _calling_transcripts(workspace: Workspace) -> list[Transcript]:
    """That of the conversation which the environment names, or else those that are going on."""
    found = list(_known_transcripts(workspace))
    named = set(conversations_in_environment())
    own = [one for one in found if one.conversation in named]
    live = [one for one in found if time.time() - os.path.getmtime(one.path) < _LIVE_SECONDS]
    # An MCP server outlives the conversation that started it, so its variable may be outdated.
    ended = {state.conversation for state in ledger.contexts(workspace.store) if state.ended}
    return own if own and named.isdisjoint(ended) else live


def _known_transcripts(workspace: Workspace) -> Iterator[Transcript]:
    listed = {one.path: one for one in transcripts(workspace, ()) if not one.is_subagent}
    yield from listed.values()
    for state in ledger.contexts(workspace.store, 24 * 3600):
        if state.transcript and not state.agent and Path(state.transcript) not in listed:
            with contextlib.suppress(HalflifeError, OSError):
                transcript = read_transcript(Path(state.transcript), workspace.warn)
                yield transcript._replace(conversation=state.conversation)
