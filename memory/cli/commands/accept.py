"""`memory accept`."""

import click

from memory.cli.base import Run, command
from memory.cli.options import complete_id
from memory.cli.rows import emit_events


@command("accept", example="memory accept jobs-run-on-postgresql")
@click.argument("note_id", metavar="ID", shell_complete=complete_id)
@click.option("--reason", help="Why, for the log.")
def accept(run: Run, note_id: str, reason: str | None) -> None:
    """Put a proposal into force. What it supersedes goes out of force."""
    emit_events(run, run.memory.accept(note_id, reason), "It is in force already.")
