"""`memory report`."""

import click

from memory.cli.base import Run, command
from memory.report import write_report
from memory.support.text import plural


@command("report", example="memory report --out public/memory.html")
@click.option(
    "--out",
    metavar="FILE",
    type=click.Path(readable=False),
    default="memory-report.html",
    show_default=True,
    help="Where to write the page.",
)
@click.option("--personal", is_flag=True, help="Also show your personal notes.")
def report(run: Run, out: str, personal: bool) -> None:
    """Write the store as one HTML page, which works offline.

    It shows incidents, reviews due, the layers, what was forgotten, decisions and every note's
    text, so publish it only to those who may read the store.
    """
    overview = run.memory.overview(personal=personal)
    path = write_report(overview, out)
    notes, incidents, due = map(len, (overview.notes, overview.incidents, overview.due))
    counts = f"{plural(notes, 'note')}, {plural(incidents, 'incident')}, {due:,} due"
    result = {"path": path, "notes": notes, "incidents": incidents, "due": due}
    run.emit(result, f"Wrote {out}: {counts}.")
