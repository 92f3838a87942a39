"""`memory handoff` and its subcommands."""

from collections.abc import Callable
from typing import Any

import click

from memory.cli.base import Run, command, command_group
from memory.cli.options import complete_id, conversation_option, secrets_option
from memory.cli.rows import emit_added

_SAVE_EXAMPLE = 'memory handoff save --goal "Move jobs to PostgreSQL" --next "Port the mailer"'

handoff = command_group(
    "handoff",
    help="Save or show the state of a piece of work, for whoever takes it up next.",
    example=f"{_SAVE_EXAMPLE}\nmemory handoff show",
)


def _repeatable_option(*names: str, help: str) -> Callable[[Any], Any]:
    return click.option(*names, metavar="TEXT", multiple=True, help=f"{help} Repeatable.")


@command("save", group=handoff, example=_SAVE_EXAMPLE)
@click.option("--goal", required=True, help="What the work is for, in one line.")
@click.option(
    "--decision",
    "decisions",
    metavar="ID",
    multiple=True,
    shell_complete=complete_id,
    help="A decision that the work rests on. Repeatable.",
)
@_repeatable_option("--constraint", "constraints", help="Something that must stay true.")
@_repeatable_option("--next", "next_steps", help="A next step.")
@_repeatable_option("--question", "questions", help="An open question.")
@_repeatable_option("--dead-end", "dead_ends", help="What was tried, and why it failed.")
@_repeatable_option("--done", help="What is finished.")
@click.option(
    "--thread",
    metavar="NAME",
    help="The line of work.  [default: the conversation's own; outside of one, main]",
)
@conversation_option
@secrets_option
def save(run: Run, /, **options: Any) -> None:
    """Write a handoff. It supersedes its thread's last one, and sets the current goal."""
    emit_added(run, run.memory.handoff_save(**options))


@command("show", group=handoff, example="memory handoff show --thread billing")
@click.argument("note_id", metavar="[ID]", required=False, shell_complete=complete_id)
@click.option("--thread", metavar="NAME", help="A line of work, which a conversation takes over.")
def show(run: Run, note_id: str | None, thread: str | None) -> None:
    """Print the latest handoff: first what still binds, then what to do and what happened.

    Inside a conversation that has a handoff of its own, it prints that one.
    """
    result = run.memory.handoff_show(note_id, thread=thread)
    no_handoff = "No open handoff. `memory list --type handoff --all` shows the earlier ones."
    run.emit({"handoff": result}, result.text.splitlines() if result else no_handoff)
