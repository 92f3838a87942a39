"""`memory edit`."""

from typing import Any

import click

from memory.cli.base import Run, command, text_or_stdin
from memory.cli.options import complete_id, key_options, secrets_option
from memory.cli.rows import note_cells


@command(
    "edit",
    example='memory edit retries-need-idempotency-keys --append "Webhooks too."\n'
    'memory edit retries-need-idempotency-keys --on-error "duplicate charge"',
)
@click.argument("note_id", metavar="ID", shell_complete=complete_id)
@click.option("--body", metavar="TEXT", help="A new text; - reads standard input.")
@click.option("--append", metavar="TEXT", help="A paragraph to add; - reads standard input.")
@click.option("--untag", multiple=True, metavar="TAG", help="A label to remove.")
@click.option("--unset", multiple=True, metavar="KEY", help="A key to remove.")
@click.option("--reason", help="Why, for the log.")
@key_options("edit")
@secrets_option
def edit(run: Run, note_id: str, body: str | None, append: str | None, **options: Any) -> None:
    """Change a note's text or keys, and no other line of its file.

    Options that may be repeated add to their list, or replace it if --unset names its key. An edit
    does not restart the note's clock; `memory confirm` does.
    """
    if body:
        body = text_or_stdin(body)
    if append:
        append = text_or_stdin(append)
    note = run.memory.edit(note_id, body=body, append=append, **options)
    run.emit({"note": note.as_json(whole=True)}, run.table([note_cells(note)]))
