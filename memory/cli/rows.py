"""How notes and events look, wherever a command lists them."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from memory.cli.base import Cell, Line, Run, Span
from memory.notes import display
from memory.support.text import plural

if TYPE_CHECKING:
    from memory.results import Added, Event, Note  # This would load numpy.


def status_cell(note: Note) -> Span:
    if note.overdue or note.doubts:
        colour = "red"
    elif note.active and not note.label:
        colour = "green"
    else:
        colour = "yellow"
    return Span(display.columns(note).status, colour)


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


def detail_lines(details: Iterable[tuple[str, str]]) -> list[Line]:
    """Labelled lines to stand under a note's row. One without a text is left out."""
    return [[Span(f"  {label}: ", "dim"), text] for label, text in details if text]


def doubt_lines(note: Note) -> list[Line]:
    """What stands under a note's row wherever it is an answer: a person's words, and any doubt."""
    doubts: list[Line] = [[Span(f"  {remark}", "yellow")] for remark in display.doubts(note)]
    return [f"  {display.quotation(note, 300)}", *doubts] if note.said else doubts


def rest_line(items: Sequence[object], shown: int) -> list[Line]:
    """The line that ends a list which is cut after `shown` items, or none if all are shown."""
    return [f"… and {len(items) - shown:,} more, which --json lists."] if len(items) > shown else []


def event_lines(run: Run, events: Sequence[Event]) -> list[Line]:
    return run.table(
        [
            Span(event.at[:16].replace("T", " "), "dim"),  # The time is cut to the minute.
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
    rows += [[event.action, Span(event.id, "cyan"), event.reason or ""] for event in added.events]
    rows += [
        ["pushed out", Span(omission.id, "cyan"), omission.reason] for omission in added.displaced
    ]
    lines = run.table(rows)
    for note in added.similar:
        lines += run.table([["similar", Span(note.id, "cyan"), note.title]])
        remedies = [("if it is now wrong", remedy) for remedy in added.remedies(note)]
        lines += detail_lines([("says", display.statement(note)), *remedies])
    run.emit(added, lines)


def progress_line(noun: str = "note") -> Callable[[int, int], None] | None:
    """Return a callback that shows progress on one line, or `None` without a terminal."""

    def show(done: int, total: int) -> None:
        line = f"Embedding: {done:,} of {plural(total, noun)}"
        if done < total:
            sys.stderr.write(f"\r{line}")
        else:
            blank = " " * len(line)
            sys.stderr.write(f"\r{blank}\r")
        sys.stderr.flush()

    return show if sys.stderr.isatty() else None
