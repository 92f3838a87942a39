"""`memory show`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from memory.cli.base import Line, Run, Span, command
from memory.cli.options import complete_id
from memory.cli.rows import event_lines, note_cells
from memory.harnesses.visible import visible
from memory.notes import display
from memory.notes.model import Note
from memory.support.text import one_line

if TYPE_CHECKING:
    from memory.results import Anchor


_MAX_ANCHORS_SHOWN = 12


@command("show", example="memory show retries-need-idempotency-keys")
@click.argument("note_id", metavar="ID", shell_complete=complete_id)
@click.option("--history", is_flag=True, help="Also list what has happened to it.")
def show(run: Run, note_id: str, history: bool) -> None:
    """Print one note. ID may be a unique tail of its id, its slug, its title or an alias."""
    note = run.memory.show(note_id)
    history_lines = ["", *event_lines(run, note.history)] if history else []
    anchors = run.memory.anchors(note)
    fields = note.as_json(whole=True) | {"anchors": anchors}
    run.emit({"note": fields}, [*_note_lines(run, note, anchors), *history_lines])


def _note_lines(run: Run, note: Note, anchors: list[Anchor]) -> Iterator[Line]:
    yield from run.table([note_cells(note)])
    for key, value in display.key_values(note, display.ALL_KEYS):
        yield [Span(f"{key}: ", "dim"), value]
    for reason in note.reasons:
        yield [Span(f"{reason.kind}: ", "yellow"), reason.detail]
    if anchors:
        texts = [one_line(anchor.text, 80) for anchor in anchors[:_MAX_ANCHORS_SHOWN]]
        if len(anchors) > _MAX_ANCHORS_SHOWN:
            texts.append(f"and {len(anchors) - _MAX_ANCHORS_SHOWN} more (--json has all)")
        yield [Span("anchors: ", "dim"), ", ".join(texts)]
    if note.body.strip():
        yield ""
        yield (visible(note.body) if run.memory.workspace.is_agent else note.body).strip("\n")
