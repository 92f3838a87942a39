"""Asking the agent for a lesson when a failure turns up in a third conversation."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from memory.arrival.engine import Engine
from memory.conversations import proposals, sightings
from memory.conversations.proposals import is_covered
from memory.conversations.sightings import MIN_CONVERSATIONS, Sighting
from memory.conversations.signatures import Failure, failures_in
from memory.errors import HalflifeError
from memory.harnesses.event import Event
from memory.harnesses.transcripts import read_transcript
from memory.hooks.context import AgentContext
from memory.workspace import Workspace

_MAX_READ_BYTES = 20 * 2**20
"""A larger transcript is not read to learn whether it is a fork, since the hook has a deadline."""


def nudge(workspace: Workspace, event: Event, context: AgentContext) -> str:
    """Count the failures of a finished call. Return the line for the agent, if one is due."""
    failures = failures_in(event)
    if not failures:
        return ""
    by_key = {failure.key: failure for failure in failures}
    transcript = os.path.abspath(event.transcript) if os.path.isfile(event.transcript) else ""
    with sightings.changing(workspace.store) as saved:
        own = sightings.add(saved, event.conversation, transcript, by_key)
    due = None if own["nudged"] else _due_failure(workspace, context.engine, by_key.values(), saved)
    if due is None:
        return ""
    # The lock was let go for the slow part, so a parallel hook may have spoken meanwhile.
    with sightings.changing(workspace.store) as saved:
        own = sightings.add(saved, event.conversation, transcript, by_key)
        if own["nudged"]:
            return ""
        own["nudged"] = True
    context.record(due.key, "nudged", "this failure recurs, and no note covers it")
    return _line(due)


def _due_failure(
    workspace: Workspace, engine: Engine, failures: Iterable[Failure], saved: dict[str, Sighting]
) -> Failure | None:
    """The most frequent of the failures that `learn` would list."""
    dismissed = sightings.dismissed(workspace.store)
    seen_in = {
        failure: {name: one for name, one in saved.items() if failure.key in one["keys"]}
        for failure in failures
        if failure.key not in dismissed
    }
    for failure in sorted(seen_in, key=lambda failure: -len(seen_in[failure])):
        conversations = seen_in[failure]
        if len(conversations) < MIN_CONVERSATIONS:
            return None
        if not is_covered(engine.view, failure) and _are_enough(workspace, conversations):
            return failure
    return None


def _are_enough(workspace: Workspace, conversations: dict[str, Sighting]) -> bool:
    """Whether enough of these conversations are not forks of each other."""
    origins = {sighting["origin"] for sighting in conversations.values()} - {""}
    for name, sighting in conversations.items():
        if not sighting["origin"] and len(origins) < MIN_CONVERSATIONS:
            sighting["origin"] = _origin(sighting["transcript"]) or name
            origins.add(sighting["origin"])
            with sightings.changing(workspace.store) as saved:
                saved.get(name, sighting)["origin"] = sighting["origin"]
    return len(origins) >= MIN_CONVERSATIONS


def _origin(path: str) -> str:
    with contextlib.suppress(HalflifeError, OSError):
        if os.path.isfile(path) and os.path.getsize(path) <= _MAX_READ_BYTES:
            for turn in read_transcript(Path(path), lambda _: None).turns(commands=False):
                return sightings.key_of("origin", turn.id)
    return ""


def _line(failure: Failure) -> str:
    glob = proposals.error_glob([failure])
    title = proposals.title_of(failure, glob)
    # One message does not show which of its words belong to the rule. A bare word needs them.
    if failure.mark and not failure.mark.isalpha():
        glob = failure.mark.lstrip("-")
    command = proposals.lesson_command(title, "WHAT SOLVED IT", glob)
    return (
        "Halflife: this failure came up in earlier conversations too, and no note covers it. "
        f"Once you have solved it, record the lesson: `{command}`"
    )
