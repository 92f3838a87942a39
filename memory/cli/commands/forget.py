"""`memory forget`."""

import click

from memory.cli.base import Run, command
from memory.cli.options import complete_id
from memory.cli.rows import emit_events


@command("forget", example='memory forget answer-briefly --reason "No longer wanted"')
@click.argument("note_id", metavar="ID", shell_complete=complete_id)
@click.option("--reason", required=True, help="Why, for the log.")
def forget(run: Run, note_id: str, reason: str) -> None:
    """Archive a note. Its file stays, and `memory restore` brings it back."""
    emit_events(run, run.memory.forget(note_id, reason))
