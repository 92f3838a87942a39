"""`memory review`."""

import sys

import click

from memory.cli.base import Cell, Line, Run, Span, command
from memory.cli.rows import event_lines, note_cells
from memory.notes.model import Note
from memory.text import one_line, plural


@command("review", example="memory review --owner platform --interactive")
@click.option("--layer", help="Only this layer.")
@click.option("--owner", help="Only this owner's.")
@click.option("-i", "--interactive", is_flag=True, help="Walk through them, one by one.")
def review(run: Run, layer: str | None, owner: str | None, interactive: bool) -> None:
    """List the notes that are due for review, by owner and weakest first."""
    if interactive and (run.json or not sys.stdin.isatty()):
        raise click.UsageError("--interactive needs a terminal, and does not go with --json.")
    notes = run.memory.review(layer=layer, owner=owner)
    proposals = run.memory.list(status="proposed", layer=layer, owner=owner)
    waiting = sum(note.written_status == "proposed" for note in proposals)
    if waiting:
        run.warn(f"Undecided: {plural(waiting, 'proposal')}. See `memory list --status proposed`.")
    if interactive and notes:
        _review_interactively(run, notes)
        return
    notes_by_owner: dict[str, list[Note]] = {}
    for note in notes:
        notes_by_owner.setdefault(note.owner or "no owner", []).append(note)
    lines: list[Line] = []
    for name, owned_notes in notes_by_owner.items():
        lines += [Span(f"{name}:", "bold"), *run.table(map(_review_cells, owned_notes))]
    run.emit({"notes": notes}, lines or "Nothing is due.")


def _review_cells(note: Note) -> list[Cell]:
    *cells, title = note_cells(note)
    strength = "" if note.strength is None else f"strength {note.strength:.2f}"
    outlook = f"goes {note.archive_on}" if note.archive_on else "stays"
    return [*cells, strength, outlook, title]


def _review_interactively(run: Run, notes: list[Note]) -> None:
    answers = click.Choice(["c", "f", "s", "q"], case_sensitive=False)
    for note in notes:
        run.print_lines(["", *run.table([_review_cells(note)]), one_line(note.body, 400)])
        answer = click.prompt("confirm, forget, skip or quit", "s", type=answers)
        if answer == "q":
            break
        if answer == "c":
            run.print_lines(event_lines(run, run.memory.confirm(note.id)))
        elif answer == "f":
            reason = click.prompt("reason")
            run.print_lines(event_lines(run, run.memory.forget(note.id, reason)))
