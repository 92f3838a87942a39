"""`memory binding`."""

import click

from memory.cli.base import Run, command
from memory.cli.rows import note_cells, provenance


@command("binding", example="memory binding --path src/jobs/mailer.py")
@click.option("--path", metavar="FILE", help="Only the rules that govern this file.")
def binding(run: Run, path: str | None) -> None:
    """List the accepted decisions and active conventions, with their owners and sources."""
    notes = run.memory.binding(path)
    rows = run.table(
        [*note_cells(note), *(f"{key}: {it}" for key, it in provenance(vars(note)))]
        for note in notes
    )
    run.emit({"notes": notes}, rows or "Nothing is binding.")
