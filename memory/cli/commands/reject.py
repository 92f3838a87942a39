"""`memory reject`."""

import click

from memory.cli.base import Run, command
from memory.cli.options import complete_id
from memory.cli.rows import emit_events


@command("reject", example='memory reject jobs-run-on-kafka --reason "Nobody can run it"')
@click.argument("note_id", metavar="ID", shell_complete=complete_id)
@click.option("--reason", required=True, help="Why. `memory check` shows it to later plans.")
def reject(run: Run, note_id: str, reason: str) -> None:
    """Turn a proposal down."""
    emit_events(run, run.memory.reject(note_id, reason), "It is rejected already.")
