"""`memory show`."""

from collections.abc import Iterator

import click

from memory.cli.base import Line, Run, Span, command
from memory.cli.options import complete_id
from memory.cli.rows import event_lines, note_cells
from memory.notes.model import Note

_SHOWN_KEYS = (
    *("path", "owner", "source", "entity", "attribute", "value", "valid_from", "valid_until"),
    *("strength", "pinned", "expires", "archive_on", "tags", "aliases", "applies_to", "audience"),
    *("supersedes", "superseded_by", "description"),
)


@command("show", example="memory show retries-need-idempotency-keys")
@click.argument("note_id", metavar="ID", shell_complete=complete_id)
@click.option("--history", is_flag=True, help="Also list what has happened to it.")
def show(run: Run, note_id: str, history: bool) -> None:
    """Print one note. ID may be a unique tail of its id, its slug, its title or an alias."""
    note = run.memory.show(note_id)
    events = ["", *event_lines(run, note.history)] if history else []
    run.emit({"note": note.as_json(whole=True)}, [*_page(run, note), *events])


def _page(run: Run, note: Note) -> Iterator[Line]:
    yield from run.table([note_cells(note)])
    keys = {key: getattr(note, key) for key in _SHOWN_KEYS}
    keys |= {f"triggers.{name}": items for name, items in note.triggers.items()}
    if not note.active and (reasons := [it.reason for it in note.history if it.to_status]):
        keys["reason"] = reasons[-1]
    for key, value in keys.items():
        if value:
            yield [
                Span(f"{key}: ", "dim"),
                ", ".join(value) if type(value) is tuple else str(value),
            ]
    if note.body.strip():
        yield from ("", note.body.strip("\n"))
