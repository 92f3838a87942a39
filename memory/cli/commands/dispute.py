"""`memory dispute`."""

import click

from memory.cli.base import Run, command
from memory.cli.options import complete_id
from memory.cli.rows import emit_events


@command("dispute", example='memory dispute jobs-run-on-redis --reason "jobs.py uses PostgreSQL."')
@click.argument("note_id", metavar="ID", shell_complete=complete_id)
@click.option("--reason", required=True, help="What shows that it is wrong.")
@click.option("--against", metavar="ID", help="A note that says otherwise.")
def dispute(run: Run, note_id: str, reason: str, against: str | None) -> None:
    """Say that a note is wrong, and why.

    It stays in force, and shows the reason until someone confirms, forgets or supersedes it.
    """
    events = run.memory.dispute(note_id, reason, against=against)
    emit_events(run, events, "It is disputed for this reason already.")
