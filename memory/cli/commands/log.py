"""`memory log`."""

import click

from memory.cli.base import Run, command
from memory.cli.rows import emit_events


@command("log", example="memory log --since 2026-05-01")
@click.option("--since", metavar="DATE", help="Only from this day on.")
@click.option("--conversation", metavar="ID", help="What entered and left one agent's context.")
def log(run: Run, since: str | None, conversation: str | None) -> None:
    """Tell what came and what left, when, by whom and why, oldest first.

    A conversation is named by its id, the start of that, or `last`. In its ledger, a note is
    loaded or withheld, a call is refused or spilled, and the goal is set, cleared or restated.
    When the context is compacted, the summary has kept or lost each note, the goal and each
    statement of yours (said:LINE). An agent that was asked for a lesson was nudged.
    """
    events = run.memory.ledger(conversation, since) if conversation else run.memory.log(since)
    emit_events(run, events, "Nothing happened.")
