"""`memory related`."""

from typing import Any

import click

from memory.cli.base import Run, Span, command
from memory.cli.options import POSITIVE, complete_id
from memory.cli.rows import note_cells


@command("related", example="memory related retries-need-idempotency-keys --depth 2")
@click.argument("id", shell_complete=complete_id)
@click.option(
    "--depth", type=POSITIVE, default=1, metavar="N", help="Follow N edges; 1 by default."
)
@click.option(
    "-k",
    type=click.IntRange(min=0),
    default=8,
    metavar="N",
    help="Nearest meanings for each note; 8 by default. 0 needs no model.",
)
@click.option("--all", is_flag=True, help="Include inactive notes that nothing links to.")
def related(run: Run, id: str, **options: Any) -> None:
    """Show a note's neighbours: links, backlinks, supersession, entities and nearest meanings."""
    neighbours = run.memory.related(id, **options)
    rows = (
        [
            Span(", ".join(neighbour.edges), "magenta"),
            *note_cells(neighbour.note),
            Span(f"(via {neighbour.via})" if neighbour.depth > 1 else "", "dim"),
        ]
        for neighbour in neighbours
    )
    run.emit({"notes": neighbours}, run.table(rows) or "No related notes.")
