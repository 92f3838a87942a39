"""`memory list`."""

from typing import Any

import click

from memory.cli.base import Line, Run, Span, command
from memory.cli.options import entity_option, layer_option, tag_option, type_option
from memory.cli.rows import note_cells
from memory.notes.model import Note


@command(
    "list", example="memory list --type decision --status proposed\nmemory list --path src/app.py"
)
@type_option
@layer_option
@click.option("--status", help="Only this status, instead of active.")
@tag_option
@click.option("--owner", help="Only this owner's.")
@entity_option
@click.option("--path", metavar="FILE", help="Only those that name this file or cover it.")
@click.option("--all", is_flag=True, help="Every status.")
@click.option("--usage", is_flag=True, help="How often each arrived or refused, and its cost.")
def list_notes(run: Run, usage: bool, **filters: Any) -> None:
    """List the active notes."""
    hint = "" if filters["all"] or filters["status"] else " --all includes those not active."
    notes = run.memory.list(**filters)
    if not usage:
        lines = [line for note in notes for line in _note_lines(run, note)]
        run.emit({"notes": notes}, lines or f"No notes.{hint}")
        return
    used = run.memory.usage()
    # A proposal with a person's words arrives too.
    if hint:
        filters["status"] = "proposed"
        notes += [one for one in run.memory.list(**filters) if one.arrives]
    notes.sort(key=lambda note: -used.of(note.id).tokens)
    rows = run.table([Span(note.id, "cyan"), str(used.of(note.id)), note.title] for note in notes)
    listed = [note.as_json() | {"usage": used.of(note.id)} for note in notes]
    run.emit(vars(used) | {"notes": listed}, [*rows, str(used)])


def _note_lines(run: Run, note: Note) -> list[Line]:
    """A note's row. On a terminal the title has a line of its own, since a row seldom fits."""
    *labels, title = note_cells(note)
    return (
        [[title], *run.table([[" ", *labels]])] if run.terminal else run.table([[*labels, title]])
    )
