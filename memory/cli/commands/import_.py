"""`memory import`."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from memory.cli.base import Line, Run, Span, command
from memory.text import plural

if TYPE_CHECKING:
    from memory.results import Imported

_LOOKS = {"created": "green", "updated": "green", "conflict": "red", "orphaned": "yellow"}
_LISTED = 40


@command(
    "import",
    example="memory import docs/adr --owner platform-team\nmemory import CLAUDE.md --dry-run",
)
@click.argument("path", type=click.Path(readable=False))
@click.option("--owner", help="Who answers for the notes that name nobody.")
@click.option("--type", metavar="TYPE", help="What plain markdown becomes. Default: lesson.")
@click.option("--status", help="accepted or proposed, for decisions that state no status.")
@click.option("--tag", "tags", multiple=True, help="A label for each note. May be repeated.")
@click.option("--overwrite", is_flag=True, help="In a conflict, take the original's text.")
@click.option("--allow-secrets", is_flag=True, help="Import what looks like a credential.")
@click.option("--dry-run", is_flag=True, help="Say what would happen, and write nothing.")
def import_notes(run: Run, path: str, **options: Any) -> None:
    """Bring in notes, decision records and rule files.

    PATH is a file or a folder: plain markdown, an Obsidian vault, MADR or Nygard records,
    agents' instruction and rule files, Claude Code's auto memory, basic-memory notes or skills.
    The originals stay as they are, and a second import makes no second note.
    """
    imported = run.memory.import_notes(path, **options)
    run.emit(imported, [*_notes(run, imported), *_losses(imported), _summary(imported)])


def _notes(run: Run, imported: Imported) -> list[Line]:
    """Whatever needs attention is listed in full; of the routine, only the first few."""
    routine = [it for it in imported.notes if it.result in _LOOKS and not it.reason]
    notable = [it for it in imported.notes if it.reason]
    lines = run.table(
        [Span(it.result, _LOOKS.get(it.result, "dim")), Span(it.id, "cyan"), it.status, what]
        for it in (*notable, *routine[:_LISTED])
        for what in [f"{it.origin}: {it.reason}" if it.reason else it.title]
    )
    more = len(routine) - _LISTED
    return [*lines, f"… and {more:,} more, which --json lists."] if more > 0 else lines


def _losses(imported: Imported) -> Iterator[Line]:
    skipped: dict[str, list[str]] = defaultdict(list)
    for file in imported.skipped:
        skipped[file.reason].append(file.path)
    for reason, paths in skipped.items():
        yield [Span("skipped", "yellow"), f"  {reason}:"]
        yield from (f"  {path}" for path in paths)
    unmapped: dict[tuple[str, str], list[str]] = defaultdict(list)
    for it in imported.unmapped:
        unmapped[it.field, it.reason].append(it.path)
    for (name, reason), paths in sorted(unmapped.items()):
        where = paths[0] if len(paths) == 1 else plural(len(paths), "file")
        yield [Span("unmapped", "yellow"), f"  `{name}` in {where}: {reason}"]


def _summary(imported: Imported) -> str:
    counts = Counter(note.result for note in imported.notes)
    parts = [f"{counts[it]:,} {it}" for it in ("created", "updated", "unchanged")]
    parts += [f"{counts['conflict']:,} in conflict"] * bool(counts["conflict"])
    parts += [f"{counts['orphaned']:,} orphaned"] * bool(counts["orphaned"])
    summary = ", ".join([*parts, f"{len(imported.skipped):,} skipped"])
    return (
        f"{summary}. This was a dry run: nothing was written."
        if imported.dry_run
        else f"{summary}."
    )
