"""`memory show`."""

from collections.abc import Iterator

import click

from memory.cli.base import Line, Run, Span, command
from memory.cli.options import complete_id
from memory.cli.rows import event_lines, note_cells
from memory.notes import display
from memory.notes.model import Note


@command("show", example="memory show retries-need-idempotency-keys")
@click.argument("note_id", metavar="ID", shell_complete=complete_id)
@click.option("--history", is_flag=True, help="Also list what has happened to it.")
def show(run: Run, note_id: str, history: bool) -> None:
    """Print one note. ID may be a unique tail of its id, its slug, its title or an alias."""
    note = run.memory.show(note_id)
    history_lines = ["", *event_lines(run, note.history)] if history else []
    run.emit({"note": note.as_json(whole=True)}, [*_note_lines(run, note), *history_lines])


def _note_lines(run: Run, note: Note) -> Iterator[Line]:
    yield from run.table([note_cells(note)])
    for key, value in display.key_values(note, display.ALL_KEYS):
        yield [Span(f"{key}: ", "dim"), value]
    if note.body.strip():
        yield ""
        yield note.body.strip("\n")
