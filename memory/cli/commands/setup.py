"""`memory setup`: for one harness, or all that a first day needs."""

import os
from pathlib import Path
from typing import Any

import click

from memory.api import Memory
from memory.cli.base import Line, Run, Span, command
from memory.cli.rows import progress_line
from memory.errors import HalflifeError
from memory.harnesses import HARNESSES, harnesses_in_use
from memory.locate import find_store
from memory.notes.model import file_of
from memory.results import SetUp
from memory.support.project import project_folder
from memory.support.text import first_few, plural

_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


@command(
    "setup", example="memory setup\nmemory setup claude-code --dry-run\nmemory setup gemini --spill"
)
@click.argument("harness", type=click.Choice(list(HARNESSES), case_sensitive=False), required=False)
@click.option("--dry-run", is_flag=True, help="Show the changes as a diff, and make none.")
@click.option("--remove", is_flag=True, help="Take out what setup put in.")
@click.option(
    "--spill/--no-spill",
    default=None,
    help="Give the agent a receipt in place of a large tool result.  [default: as it is, else off]",
)
@click.option(
    "--project",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False),
    help="The folder in which the harness is started.  [default: the store's repository]",
)
@click.option("--command", metavar="PATH", help="Where the harness finds `memory`.")
def setup(run: Run, harness: str | None, **options: Any) -> None:
    """Install hooks, the MCP server, skills and instructions in a project's harness files.

    With no harness named, it also makes the store, lists the repository's instruction files and
    decision records, and builds the index. It sets up each harness that the repository or you have.
    It merges with what is there, calls no language model, and is safe to run again.
    """
    if harness:
        result = run.memory.setup(harness, **options)
        lines = [*_change_lines(run, result), *([] if result.dry_run else result.advice)]
        run.emit(result, lines or "There was nothing to remove.")
    elif options["remove"] or options["dry_run"]:
        raise click.UsageError(f"Name a harness for that: {', '.join(HARNESSES)}.")
    else:
        _first_day(run, options)


def _change_lines(run: Run, result: SetUp) -> list[Line]:
    lines = run.table(
        [change.action, Span(change.path, "cyan"), change.reason or ""] for change in result.changes
    )
    if not result.dry_run:
        return lines
    diff = [line for change in result.changes for line in change.diff.splitlines()]
    coloured = [Span(line, _DIFF_STYLES.get(line[:1], "")) for line in diff]
    return [*coloured, *lines, "This was a dry run. Nothing changed."]


def _first_day(run: Run, options: dict[str, Any]) -> None:
    if not find_store(run.store, os.getcwd()):
        folder = run.store or os.environ.get("MEMORY_STORE") or project_folder(Path.cwd())
        Memory.init(os.path.expanduser(folder)).close()
    memory = run.memory
    names = harnesses_in_use(Path(options["project"] or project_folder(memory.root)))
    memory.import_notes(())
    try:
        memory.index(progress=progress_line())
    except HalflifeError as error:
        if error.code != "no_model":
            raise
        run.warn(error.message)
    results = [memory.setup(name, **options) for name in names]
    imported = memory.import_notes(())  # This also lists an instruction file that was just made.
    originals = list(dict.fromkeys(file_of(note.origin) for note in imported.notes))
    briefing = memory.context()
    waiting = memory.unread_conversations() if memory.settings["conversations.enabled"] else {}
    tokens = sum(waiting.values())

    lines: list[Line] = [f"The store is in {memory.root}."]
    if originals:
        lines.append(f"Read in place: {first_few(originals, 5)}.")
    if left_out := [
        one.path for one in imported.skipped if one.path not in imported.left_to_harness
    ]:
        lines.append(f"Left out: {first_few(left_out, 5)}. `memory import` says why.")
    for result in results:
        lines += ["", Span(HARNESSES[result.harness].title, "bold"), *_change_lines(run, result)]
        lines += result.advice
    if not results:
        lines.append(f"Found no harness. Name yours: memory setup {'|'.join(HARNESSES)}")
    lines += ["", Span("At the start of a conversation, an agent is now told:", "bold")]
    lines.append(briefing.text.strip() or "Nothing more than its instruction files say.")
    if waiting:
        model = next((name for name in names if HARNESSES[name].can_be_asked), "COMMAND")
        lines += [
            "",
            f"What you decided in {plural(len(waiting), 'past conversation')} can become notes. "
            f"Your own model would read about {tokens:,} tokens of talk. To see them first:",
            f"  memory learn --with {model} --dry-run",
        ]
    summary = {"store": memory.root, "originals": originals, "harnesses": results}
    summary |= {"briefing": briefing.text, "waiting": len(waiting), "tokens": tokens}
    run.emit(summary, lines)
