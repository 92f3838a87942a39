"""`memory binding`."""

import click

from memory.cli.base import Run, command
from memory.cli.rows import note_cells
from memory.notes import display


@command("binding", example="memory binding --path src/jobs/mailer.py")
@click.option("--path", metavar="FILE", help="Only the rules that govern this file.")
def binding(run: Run, path: str | None) -> None:
    """List the accepted decisions and active conventions, with their owners and sources."""
    notes = run.memory.binding(path)
    rows = []
    for note in notes:
        keys = display.key_values(note, ("owner", "source"))
        rows.append([*note_cells(note), *(f"{key}: {value}" for key, value in keys)])
    run.emit({"notes": notes}, run.table(rows) or "Nothing is binding.")
