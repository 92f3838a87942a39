"""`memory restore`."""

import click

from memory.cli.base import Run, command
from memory.cli.options import complete_id
from memory.cli.rows import emit_events


@command("restore", example="memory restore answer-briefly")
@click.argument("note_id", metavar="ID", shell_complete=complete_id)
@click.option("--reason", help="Why, for the log.")
@click.option("--as-new", is_flag=True, help="Copy a superseded or rejected note into a new one.")
def restore(run: Run, note_id: str, reason: str | None, as_new: bool) -> None:
    """Return an archived note to the status that it had, or a deleted one from git.

    This restarts its clock.
    """
    emit_events(run, run.memory.restore(note_id, reason, as_new=as_new))
