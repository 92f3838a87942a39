"""`memory accept`."""

import click

from memory.cli.base import Run, command
from memory.cli.options import complete_id
from memory.cli.rows import emit_events


@command("accept", example="memory accept jobs-run-on-postgresql")
@click.argument("note_ids", metavar="ID...", nargs=-1, required=True, shell_complete=complete_id)
@click.option("--reason", help="Why, for the log.")
def accept(run: Run, note_ids: tuple[str, ...], reason: str | None) -> None:
    """Put proposals into force. What they supersede goes out of force."""
    emit_events(run, run.memory.accept(note_ids, reason), "It is in force already.")
