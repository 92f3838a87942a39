"""What the reader of a harness's transcript yields, whichever harness wrote it."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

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


class Header(NamedTuple):
    """What the start of a transcript says about it."""

    conversation: str = ""
    folder: str = ""
    is_subagent: bool = False


def parse_timestamp(value: object) -> float | None:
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
    seconds = parse_timestamp(value)
    if seconds is None or not 0 < seconds < 1e11:
        return ""
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
