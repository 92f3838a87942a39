"""`memory index`."""

import click

from memory.cli.base import Run, command
from memory.cli.options import transcripts_option
from memory.cli.rows import progress_line
from memory.errors import HalflifeError
from memory.support.text import plural


@command("index", example="memory index --rebuild\nmemory index --conversations")
@click.option("--rebuild", is_flag=True, help="Recreate it from the markdown. Searches go on.")
@click.option("--conversations", is_flag=True, help="Index past conversations for `recall`.")
@transcripts_option
def index(run: Run, rebuild: bool, conversations: bool, sources: tuple[str, ...]) -> None:
    """Bring the index up to date, and embed every note that is new or changed."""
    if sources and not conversations:
        raise HalflifeError("usage", "--from names transcripts, so it needs --conversations.")
    if rebuild and conversations:
        raise HalflifeError(
            "usage", "--rebuild is for notes. To index conversations afresh, delete .memory/recall."
        )
    if conversations:
        _index_conversations(run, sources)
    else:
        _index_notes(run, rebuild)


def _index_notes(run: Run, rebuild: bool) -> None:
    result = run.memory.index(rebuild=rebuild, progress=progress_line())
    run.emit(
        result,
        f"{plural(result.notes, 'note')}: {result.added:,} added, {result.changed:,} changed, "
        f"{result.removed:,} removed, {result.embedded:,} embedded.",
    )


def _index_conversations(run: Run, sources: tuple[str, ...]) -> None:
    result = run.memory.index_conversations(sources=sources, progress=progress_line("exchange"))
    lines = [
        f"{plural(result.exchanges, 'exchange')} in {plural(result.conversations, 'conversation')}:"
        f" {result.added:,} added, {result.embedded:,} embedded."
    ]
    if result.removed:
        lines.append(f"Deleted what was kept of {plural(result.removed, 'missing transcript')}.")
    run.emit(result, lines)
