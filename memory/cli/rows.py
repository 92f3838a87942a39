"""How notes and events look, wherever a command lists them."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from memory.cli.base import Cell, Line, Run, Span
from memory.notes import display
from memory.text import plural

if TYPE_CHECKING:
    from memory.results import Added, Event, Note


def status_cell(note: Note) -> Span:
    colour = "green" if note.active and not note.label else "yellow"
    return Span(display.columns(note).status, "red" if note.overdue else colour)


def note_cells(note: Note) -> list[Cell]:
    """A note's columns, in colour."""
    columns = display.columns(note)
    return [
        Span(columns.id, "cyan"),
        columns.type,
        status_cell(note),
        Span(columns.date, "dim"),
        Span(columns.title, "bold"),
    ]


def emit_notes(run: Run, notes: Sequence[Note], empty: str) -> None:
    """On a terminal the title has a line of its own, since a whole row seldom fits."""
    rows = [note_cells(note) for note in notes]
    parts = (
        [part for row in rows for part in (row[-1:], [" ", *row[:-1]])] if run.terminal else rows
    )
    run.emit({"notes": notes}, [line for part in parts for line in run.table([part])] or empty)


def event_lines(run: Run, events: Sequence[Event]) -> list[Line]:
    return run.table(
        [
            Span(event.at[:16].replace("T", " "), "dim"),
            Span(event.action, "bold"),
            Span(event.id, "cyan"),
            f"by {event.by}" if event.by else "",
            event.reason or "",
        ]
        for event in events
    )


def emit_events(run: Run, events: Sequence[Event], empty: str = "Nothing changed.") -> None:
    run.emit({"events": events}, event_lines(run, events) or empty)


def emit_added(run: Run, added: Added) -> None:
    rows: list[list[Cell]] = [[added.result, Span(added.note.id, "cyan"), status_cell(added.note)]]
    rows += [[it.action, Span(it.id, "cyan"), it.reason or ""] for it in added.events]
    rows += [["pushed out", Span(it.id, "cyan"), it.reason] for it in added.displaced]
    rows += [["similar", Span(it.id, "cyan"), it.title] for it in added.similar]
    run.emit(added, run.table(rows))


def progress_line() -> Callable[[int, int], None] | None:
    """A counter that overwrites itself, for a terminal only."""

    def show(done: int, total: int) -> None:
        line = f"Embedding: {done:,} of {plural(total, 'note')}"
        sys.stderr.write(f"\r{line}" if done < total else f"\r{' ' * len(line)}\r")
        sys.stderr.flush()

    return show if sys.stderr.isatty() else None
