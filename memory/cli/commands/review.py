"""`memory review`."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from memory.cli.base import Cell, Line, Run, Span, command
from memory.cli.rows import detail_lines, event_lines, note_cells
from memory.notes.schema import PERSONAL
from memory.support.text import one_line, plural

if TYPE_CHECKING:
    from memory.results import QueuedNote  # This would load numpy.

_MAX_REASONS_SHOWN = 5


@command("review", example="memory review --owner platform --interactive")
@click.option("--layer", help="Only this layer.")
@click.option("--owner", help="Only this owner's. A note that names none is its author's.")
@click.option("-i", "--interactive", is_flag=True, help="Walk through them, one by one.")
def review(run: Run, layer: str | None, owner: str | None, interactive: bool) -> None:
    """List the notes that someone should look at, by owner.

    Those that are disputed, stale or in conflict come first, with the evidence. Then come what
    people said and what a model noted, to share, accept or reject. Those that are due for their age
    follow, weakest first.
    """
    if interactive and (run.json or not sys.stdin.isatty()):
        raise click.UsageError("--interactive needs a terminal, and does not go with --json.")
    notes = run.memory.review(layer=layer, owner=owner)
    proposals = run.memory.list(status="proposed", layer=layer, owner=owner)
    listed = {note.id for note in notes}
    waiting = sum(note.written_status == "proposed" and note.id not in listed for note in proposals)
    if waiting:
        run.warn(f"Undecided: {plural(waiting, 'proposal')}. See `memory list --status proposed`.")
    if interactive and notes:
        _review_interactively(run, notes)
        return
    run.emit({"notes": notes}, list(_queue_lines(run, notes)) or "Nothing is due.")


def _queue_lines(run: Run, notes: list[QueuedNote]) -> Iterator[Line]:
    notes_by_heading: dict[str, list[QueuedNote]] = {}
    for note in notes:
        name = note.answerable or "no owner"
        heading = f"{name}, may be wrong:" if note.has_evidence else f"{name}:"
        heading = f"{name}, to decide:" if note.is_undecided and not note.has_evidence else heading
        notes_by_heading.setdefault(heading, []).append(note)
    for heading, own_notes in notes_by_heading.items():
        yield Span(heading, "bold")
        without_heading = Counter(note.origin_file for note in own_notes if note.origin_file)
        for note, row in zip(own_notes, run.table(map(_review_cells, own_notes)), strict=True):
            if note.origin_file and note.origin_file in without_heading:
                count = plural(without_heading.pop(note.origin_file), "note")
                yield Span(f"{count} from {note.origin_file}:", "dim")
            yield row
            yield from _evidence_lines(note)
    if any(note.is_undecided for note in notes):
        yield "`memory review -i` goes through them. Or `share`, `accept` or `reject` them by id."
    if run.memory.workspace.is_agent and any(note.has_evidence and note.binding for note in notes):
        yield "Only a person changes or ends a binding rule. Tell the user of these."
    elif any(note.has_evidence for note in notes):
        yield "Mend a note with `memory edit` or in its original, or `forget` or `confirm` it."


def _review_cells(note: QueuedNote) -> list[Cell]:
    *cells, title = note_cells(note)
    strength = "" if note.strength is None else f"strength {note.strength:.2f}"
    outlook = f"goes {note.archive_on}" if note.archive_on else "stays"
    delivered = f"delivered {note.delivered:,}×" if note.delivered else ""
    return [*cells, strength, outlook, delivered, title]


def _evidence_lines(note: QueuedNote) -> list[Line]:
    evidence = [(reason.kind, reason.detail) for reason in note.reasons if reason.kind != "age"]
    lines = detail_lines(evidence[:_MAX_REASONS_SHOWN])
    if len(evidence) > _MAX_REASONS_SHOWN:
        lines.append(f"  and {len(evidence) - _MAX_REASONS_SHOWN} more, which `memory show` lists")
    return lines


def _review_interactively(run: Run, notes: list[QueuedNote]) -> None:
    for note in notes:
        row = run.table([_review_cells(note)])
        # One that may be shared is shown whole, since all of it would become public.
        text = note.body.strip() if note.is_undecided else one_line(note.body, 400)
        run.print_lines(["", *row, *_evidence_lines(note), text])
        actions = {"c": "confirm", "f": "forget"}
        if note.is_undecided:
            actions = {"a": "accept", "r": "reject"}
        if note.is_undecided and note.store == PERSONAL:
            actions = {"t": "share with the team", "b": "both share and accept"} | actions
        actions |= {"s": "skip", "q": "quit"}
        question = ", ".join(f"{action} ({key})" for key, action in actions.items())
        choices = click.Choice(list(actions), case_sensitive=False)
        answer = click.prompt(question, "s", type=choices, show_choices=False)
        if answer == "q":
            break
        _act(run, note.id, answer)


def _act(run: Run, note_id: str, answer: str) -> None:
    memory, events = run.memory, []
    if answer in "tb":
        (shared,) = memory.share(note_id)
        note_id = shared.id
        events.append(shared.history[-1])
    if answer in "ab":
        events += memory.accept(note_id)
    elif answer == "r":
        events += memory.reject(note_id, "Rejected in a review")
    elif answer == "c":
        events += memory.confirm(note_id)
    elif answer == "f":
        events += memory.forget(note_id, click.prompt("reason"))
    run.print_lines(event_lines(run, events))
