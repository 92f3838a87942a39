"""`memory import`."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import click

from memory.cli.base import Cell, Line, Run, Span, command
from memory.cli.rows import rest_line
from memory.errors import HalflifeError
from memory.results import Imported, ImportedNote
from memory.support.text import plural

_RESULT_STYLES = {"created": "green", "updated": "green", "conflict": "red"}
_MAX_ROUTINE_SHOWN = 40


@command(
    "import",
    example="memory import --dry-run\nmemory import docs/adr CLAUDE.md --owner platform-team",
)
@click.argument("path", nargs=-1, type=click.Path(readable=False))
@click.option("--owner", help="Who answers for the notes that name nobody.")
@click.option("--type", metavar="TYPE", help="What plain markdown becomes. Default: lesson.")
@click.option("--status", help="accepted or proposed, for decisions that state no status.")
@click.option(
    "--map-status",
    metavar="WORD=STATUS",
    multiple=True,
    help="The status that a word in the records stands for. May be repeated.",
)
@click.option("--tag", "tags", multiple=True, help="A label for each note. May be repeated.")
@click.option("--copy", is_flag=True, help="Make copies that the store owns from then on.")
@click.option("--overwrite", is_flag=True, help="Replace a copy that differs from its original.")
@click.option("--allow-secrets", is_flag=True, help="Import what looks like a credential.")
@click.option("--dry-run", is_flag=True, help="Say what would happen, and write nothing.")
def import_notes(
    run: Run, path: tuple[str, ...], map_status: tuple[str, ...], **options: Any
) -> None:
    """Bring in notes, decision records and rule files.

    Each PATH is a file or a folder: plain markdown, an Obsidian vault, MADR or Nygard records,
    agents' instruction and rule files, Claude Code's auto memory, basic-memory notes or skills.
    Without a PATH, it takes the repository's instruction files, rules, skills and decision
    records. Files of the repository are listed under [sources] and read where they lie, so their
    notes always have their present text. Files elsewhere are copied, and none twice.
    """
    imported = run.memory.import_notes(path, map_status=_status_words(map_status), **options)
    lines = [
        *_note_lines(run, imported),
        *_skipped_lines(imported),
        *_unmapped_lines(imported),
        *_harness_lines(imported),
        _summary(imported),
    ]
    run.emit(imported, lines)


def _status_words(mappings: tuple[str, ...]) -> dict[str, str]:
    words = {}
    for mapping in mappings:
        word, equals, status = mapping.rpartition("=")
        if not equals:
            message = f"--map-status needs WORD=STATUS, such as `{mapping}=accepted`."
            raise HalflifeError("usage", message)
        words[word] = status
    return words


def _note_lines(run: Run, imported: Imported) -> list[Line]:
    """List every note that needs attention, and then the first few of the routine ones."""
    notable = [note for note in imported.notes if note.reason]
    routine = [note for note in imported.notes if note.result in _RESULT_STYLES and not note.reason]
    lines = run.table(_note_row(note) for note in (*notable, *routine[:_MAX_ROUTINE_SHOWN]))
    return lines + rest_line(routine, _MAX_ROUTINE_SHOWN)


def _note_row(note: ImportedNote) -> list[Cell]:
    style = _RESULT_STYLES.get(note.result, "dim")
    description = f"{note.origin}: {note.reason}" if note.reason else note.title
    return [Span(note.result, style), Span(note.id, "cyan"), note.status, description]


def _skipped_lines(imported: Imported) -> Iterator[Line]:
    paths_by_reason: dict[str, list[str]] = defaultdict(list)
    for file in imported.skipped:
        paths_by_reason[file.reason].append(file.path)
    for reason, paths in paths_by_reason.items():
        yield [Span("skipped", "yellow"), f"  {reason}:"]
        yield from (f"  {path}" for path in paths)


def _unmapped_lines(imported: Imported) -> Iterator[Line]:
    paths_by_field: dict[tuple[str, str], list[str]] = defaultdict(list)
    for unmapped in imported.unmapped:
        paths_by_field[unmapped.field, unmapped.reason].append(unmapped.path)
    for (field, reason), paths in sorted(paths_by_field.items()):
        where = paths[0] if len(paths) == 1 else plural(len(paths), "file")
        yield [Span("unmapped", "yellow"), f"  `{field}` in {where}: {reason}"]


def _harness_lines(imported: Imported) -> Iterator[Line]:
    if imported.left_to_harness:
        yield (
            "Left to the harnesses that load them, so searched and reviewed, but not given by "
            "hooks. To make one bind every harness, import it by name:"
        )
        yield from (f"  {path}" for path in imported.left_to_harness)


def _summary(imported: Imported) -> str:
    counts = Counter(note.result for note in imported.notes)
    parts = [f"{counts[result]:,} {result}" for result in ("created", "updated", "unchanged")]
    if counts["conflict"]:
        parts.append(f"{counts['conflict']:,} in conflict")
    parts.append(f"{len(imported.skipped):,} skipped")
    summary = f"{', '.join(parts)}. Binding: {imported.binding:,}."
    if imported.dry_run:
        summary += " This was a dry run: nothing was written."
    return summary
