"""What the reader of a harness's transcript yields, whichever harness wrote it."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple

from memory.harnesses.api_shapes import Block, ReportedUsage
from memory.support.json_records import Json, Skim, Warn, records

Detail = Literal["talk", "commands", "window"]
"""How much a caller needs. A reader may leave out the rest: for `window`, the turns."""
TurnKind = Literal["person", "agent", "call", "result", "compaction"]


class Turn(NamedTuple):
    """Something that was said or done. Credentials in it are not masked.

    The text of a `person` is only what was typed, and that of a `compaction` is all that the agent
    kept of the talk, or empty if that is unknown. A resumed or forked copy keeps each `id`.
    """

    kind: TurnKind
    id: str
    line: int
    at: str
    """A UTC timestamp such as `2026-03-01T09:30:00Z`, or empty."""
    text: str = ""
    tool: str = ""
    arguments: Mapping[str, Any] = {}
    command: str = ""
    """The shell line, if the call runs one."""
    call_id: str = ""
    status: int | None = None
    """A command's exit status, if it is known."""
    failed: bool = False
    """A call that was declined or interrupted has not failed, and has no status."""
    folder: str = ""
    """Where the agent was at the time."""


class Shown(NamedTuple):
    """A block that entered the window. `origin` is how a compaction can say that it kept it."""

    block: Block
    line: int
    origin: str = ""


class Prefix(NamedTuple):
    """The system prompt and the loaded tools from here on. None leaves one as it was."""

    system: str | None = None
    tools: list[tuple[str, str]] | None = None


class Requested(NamedTuple):
    """The window was sent to the model. A copy of the conversation repeats the `id`, if any."""

    line: int
    model: str
    timestamp: object
    id: str = ""
    rewound: bool = False
    cache_seconds: int | None = None


class Counted(NamedTuple):
    """The provider's figures for the latest request."""

    usage: ReportedUsage


class Touched(NamedTuple):
    """Files that a script read or edited, and that its call does not name."""

    read: Sequence[str] = ()
    edited: Sequence[str] = ()


class Compacted(NamedTuple):
    """The history was replaced by `blocks`, and by those earlier ones whose origin is in `kept`."""

    line: int
    blocks: Sequence[Block]
    kept: frozenset[str] = frozenset()
    trigger: str | None = None
    reported_before: int | None = None
    is_readable: bool = True
    """False if the summary is encrypted or missing."""


class Cleared(NamedTuple):
    """The harness took the results of these calls out of the window."""

    call_ids: frozenset[str]


class Gap(NamedTuple):
    """Part of the history is in no file that could be read."""


Event = Turn | Shown | Prefix | Requested | Counted | Touched | Compacted | Cleared | Gap


class Header(NamedTuple):
    """What the start of a transcript says about it. A subagent has its parent's `conversation`."""

    conversation: str = ""
    folder: str = ""
    is_subagent: bool = False


class Log(NamedTuple):
    """A file of records that can be read more than once. `copy` holds what came through a pipe."""

    path: Path
    warn: Warn
    copy: IO[bytes] | None = None

    def size(self) -> int:
        return self.copy.seek(0, os.SEEK_END) if self.copy else self.path.stat().st_size

    def read(self, skim: Skim | None = None) -> Iterator[tuple[int, Json]]:
        return records(self.path, self.warn, skim, self.copy)

    def preview(self, skim: Skim | None = None) -> Iterator[tuple[int, Json]]:
        """Read without warnings, which the final reading gives."""
        return records(self.path, lambda _: None, skim, self.copy)


def derived_id(*parts: object) -> str:
    """An id for a turn whose record has none, from what a copy of it would share."""
    return hashlib.blake2b(ascii(parts).encode(), digest_size=12).hexdigest()


def result_of(
    call: Turn, line: int, at: str, text: str, status: int | None = None, failed: bool = False
) -> Turn:
    """The result of a call. Any status but 0 is a failure."""
    return call._replace(
        kind="result",
        id=f"{call.id}:result",
        line=line,
        at=at,
        text=text,
        status=status,
        failed=failed or bool(status),
    )


def epoch_seconds(value: object) -> float | None:
    """Seconds since 1970, from an ISO timestamp or from a count of seconds or milliseconds."""
    if isinstance(value, int | float):
        if not 0 < value < 1e14:
            return None
        is_milliseconds = value > 1e11  # As seconds, that would be after the year 5000.
        return value / 1000 if is_milliseconds else value
    try:
        stamp = datetime.fromisoformat(str(value))
        return stamp.replace(tzinfo=stamp.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None


def utc(value: object) -> str:
    """A record's time as a UTC timestamp, or empty if it has none."""
    seconds = epoch_seconds(value)
    if seconds is None or not 0 < seconds < 1e11:
        return ""
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
