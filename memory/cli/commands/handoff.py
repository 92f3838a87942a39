"""`memory handoff` and its subcommands."""

from collections.abc import Callable
from typing import Any

import click

from memory.cli.base import Run, command, command_group
from memory.cli.options import complete_id, conversation_option
from memory.cli.rows import emit_added

_SAVE = 'memory handoff save --goal "Move jobs to PostgreSQL" --next "Port the mailer"'

handoff = command_group(
    "handoff",
    help="Save or show the state of a piece of work, for whoever takes it up next.",
    example=f"{_SAVE}\nmemory handoff show",
)


def _each(*names: str, help: str) -> Callable[[Any], Any]:
    return click.option(*names, metavar="TEXT", multiple=True, help=f"{help} Repeatable.")


@command("save", group=handoff, example=_SAVE)
@click.option("--goal", required=True, help="What the work is for, in one line.")
@click.option(
    "--decision",
    "decisions",
    metavar="ID",
    multiple=True,
    shell_complete=complete_id,
    help="A decision that the work rests on. Repeatable.",
)
@_each("--constraint", "constraints", help="Something that must stay true.")
@_each("--next", "next_steps", help="A next step.")
@_each("--question", "questions", help="An open question.")
@_each("--dead-end", "dead_ends", help="What was tried, and why it failed.")
@_each("--done", help="What is finished.")
@click.option("--thread", default="main", metavar="NAME", help="The line of work.  [default: main]")
@conversation_option
@click.option("--allow-secrets", is_flag=True, help="Write text that looks like a credential.")
def save(run: Run, /, **given: Any) -> None:
    """Write a handoff. It supersedes its thread's last one, and sets the current goal."""
    emit_added(run, run.memory.handoff_save(**given))


@command("show", group=handoff, example="memory handoff show --thread billing")
@click.argument("note_id", metavar="[ID]", required=False, shell_complete=complete_id)
@click.option("--thread", metavar="NAME", help="The latest of this line of work.")
def show(run: Run, note_id: str | None, thread: str | None) -> None:
    """Print the latest handoff: first what still binds, then what to do and what happened."""
    found = run.memory.handoff_show(note_id, thread=thread)
    none = "No open handoff. `memory list --type handoff --all` shows the earlier ones."
    run.emit({"handoff": found}, found.text.splitlines() if found else none)
