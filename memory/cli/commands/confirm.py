"""`memory confirm`."""

import click

from memory.cli.base import Run, command
from memory.cli.options import complete_id
from memory.cli.rows import emit_events


@command("confirm", example="memory confirm answer-briefly jobs-run-on-postgresql")
@click.argument("ids", metavar="ID...", nargs=-1, required=True, shell_complete=complete_id)
@click.option("--reason", help="Why, for the log.")
def confirm(run: Run, ids: tuple[str, ...], reason: str | None) -> None:
    """Say that notes still hold, which restarts their clocks."""
    emit_events(run, run.memory.confirm(*ids, reason=reason))
