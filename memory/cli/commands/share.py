"""`memory share`."""

from collections.abc import Iterator

import click

from memory.cli.base import Line, Run, command
from memory.cli.options import complete_id
from memory.cli.rows import detail_lines, note_cells
from memory.notes import display
from memory.notes.model import Note
from memory.support.text import plural


@command("share", example="memory share half-cents-round-down\nmemory share --all --dry-run")
@click.argument("note_ids", metavar="[ID]...", nargs=-1, shell_complete=complete_id)
@click.option("--all", is_flag=True, help="This project's, except your own tastes and machine.")
@click.option("--dry-run", is_flag=True, help="Show what would become public, and move nothing.")
def share(run: Run, note_ids: tuple[str, ...], all: bool, dry_run: bool) -> None:
    """Move personal notes into the team's store, and show all that they make public.

    Nobody else sees them until you commit them or run `memory sync`.
    """
    notes = run.memory.share(*note_ids, all=all, dry_run=dry_run)
    count = plural(len(notes), "note")
    summary = f"{count} would be shared." if dry_run else f"Shared {count}. Commit them, or sync."
    lines = [line for note in notes for line in _public_lines(run, note)]
    wholes = [note.as_json(whole=True) for note in notes]
    run.emit({"notes": wholes}, [*lines, summary] if notes else "There is nothing to share.")


def _public_lines(run: Run, note: Note) -> Iterator[Line]:
    yield from run.table([note_cells(note)])
    keys = [key for key in display.ALL_KEYS if key not in ("strength", "archive_on")]
    yield from detail_lines(display.key_values(note, keys))
    yield from detail_lines((event.action, event.reason or "") for event in note.history)
    yield from (f"  {line}" for line in note.body.strip().splitlines())
