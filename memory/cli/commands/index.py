"""`memory index`."""

from __future__ import annotations

import click

from memory.cli.base import Run, command
from memory.cli.rows import progress_line
from memory.text import plural


@command("index", example="memory index --rebuild")
@click.option("--rebuild", is_flag=True, help="Recreate it from the markdown. Searches go on.")
def index(run: Run, rebuild: bool) -> None:
    """Bring the index up to date, and embed every note that is new or changed."""
    result = run.memory.index(rebuild=rebuild, progress=progress_line())
    run.emit(
        result,
        f"{plural(result.notes, 'note')}: {result.added:,} added, {result.changed:,} changed, "
        f"{result.removed:,} removed, {result.embedded:,} embedded.",
    )
