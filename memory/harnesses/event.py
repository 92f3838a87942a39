"""What happens in a conversation, whether a hook reports it or a transcript holds it."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

Kind = Literal[
    "start",
    "person",
    "choice",
    "agent",
    "call",
    "result",
    "summarising",
    "compaction",
    "end",
    "other",
]
"""`summarising` comes before a compaction's summary is written."""


class Edit(NamedTuple):
    """A change that a tool call makes to a file."""

    path: str
    old: str
    new: str
    replaces: Literal["file", "first", "all", "lines"]
    """`new` replaces the whole file, the first or every `old`, or the lines of a patch."""


class Event(NamedTuple):
    """One thing that was said or done. Credentials in it are not masked."""

    kind: Kind
    text: str = ""
    """What the person typed, the agent said or a tool returned, or a compaction's summary."""
    folder: str = ""
    """Where the agent was at the time."""

    by_program: bool = False
    """On a person's event: a program that runs the harness sent it, and nobody typed it."""
    question: str = ""
    """For a choice, what the agent asked. `text` is then the offered answer that was picked."""

    # A call, and its result.
    tool: str = ""
    call_id: str = ""
    """On a person's event, this marks an answer to a call, which no hook sees as a prompt."""
    command: str = ""
    paths: tuple[str, ...] = ()
    is_search: bool = False
    """The call searches its paths, and does not open them."""
    edits: tuple[Edit, ...] = ()
    goal: str = ""
    """The goal, if the call is to Halflife's own `handoff` tool."""
    status: int | None = None
    """A command's exit status, if it is known."""
    failed: bool = False
    """A call that was declined or interrupted has not failed, and has no status."""

    # From a transcript.
    id: str = ""
    """A resumed or forked copy of the conversation has the same."""
    line: int = 0
    at: str = ""
    """A UTC timestamp such as `2026-03-01T09:30:00Z`, or empty."""

    # From a hook.
    conversation: str = ""
    subagent: str = ""
    transcript: str = ""
    cause: str = ""
    """For a start: startup, resume, clear or compact. For a compaction: manual or auto."""
    payload: Mapping[str, Any] = {}
    """Only the harness's own module reads this, to shape its reply."""

    @property
    def output(self) -> str:
        """What a command printed, or why another call failed."""
        return self.text if self.kind == "result" and (self.command or self.failed) else ""

    def with_result(self, text: str, status: int | None = None, failed: bool = False) -> "Event":
        """The result of this call. Any status but 0 is a failure."""
        return self._replace(
            kind="result",
            id=f"{self.id}:result",
            text=text,
            status=status,
            failed=failed or bool(status),
        )
