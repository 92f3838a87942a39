"""The commands that tell agents where the work stands."""

import sys
from collections.abc import Callable
from typing import Any

import click

from memory.cli.base import Run, Span, command, command_group, text_or_stdin
from memory.cli.client import hook_reply
from memory.cli.options import complete_id, conversation_option, secrets_option
from memory.cli.rows import emit_added

_SAVE_EXAMPLE = 'memory handoff save --goal "Move jobs to PostgreSQL" --next "Port the mailer"'

handoff = command_group(
    "handoff",
    help="Save or show the state of a piece of work, for whoever takes it up next.",
    example=f"{_SAVE_EXAMPLE}\nmemory handoff show",
)


@command("context", example='memory context "add retries to the mailer" --budget 1000')
@click.argument("task", metavar="[TASK]", nargs=-1)
@click.option("--budget", type=int, metavar="N", help="At most this many tokens.  [default: 2000]")
@click.option("--omitted", is_flag=True, help="List what this briefing leaves out, and why.")
def context(run: Run, task: tuple[str, ...], budget: int | None, omitted: bool) -> None:
    """Print the briefing that an agent loads: incidents, preferences and what is binding.

    With a TASK, it adds the facts and lessons that bear on it.
    """
    briefing = run.memory.context(text_or_stdin(" ".join(task)), budget=budget)
    if omitted:
        rows = run.table([Span(cut.id, "cyan"), cut.reason] for cut in briefing.omitted)
        run.emit(briefing, rows or "Nothing is left out.")
    else:
        run.emit(briefing, briefing.text.splitlines())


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


@command("goal", example='memory goal "Move the mailer to the new queue"')
@click.argument("text", required=False)
@click.option("--clear", is_flag=True, help="End the goal, so that nothing is restated.")
@conversation_option
def goal(run: Run, text: str | None, clear: bool, conversation: str | None) -> None:
    """Set or show the goal that the hooks restate every few steps of a conversation."""
    if clear and text:
        raise click.UsageError("Give either TEXT or --clear.")
    current = run.memory.goal("" if clear else text, conversation=conversation)
    if not current.goal:
        line = "No goal is set."
    elif current.conversation:
        line = f"Goal of conversation {current.conversation}: {current.goal}"
    else:
        line = f"Goal of the next conversation: {current.goal}"
    run.emit(current, line)


@command(
    "hook",
    example="memory hook --harness claude-code < event.json",
    context_settings={"ignore_unknown_options": True, "allow_extra_args": True},
)
@click.option("--harness", metavar="NAME", help="Who sent the event.  [default: told from it]")
@click.option("--spill", is_flag=True, help="Answer a large tool result with a receipt.")
def hook(run: Run, harness: str | None, spill: bool) -> None:
    """Answer one harness event from standard input. `memory setup` has harnesses call this.

    It always exits 0. `memory doctor` shows what went wrong.
    """
    given = {"--store": run.store, "--today": run.today, "--harness": harness}
    flags = [*click.get_current_context().args, *(["--spill"] if spill else [])]
    options = {name: value for name, value in given.items() if value} | dict.fromkeys(flags, "")
    sys.stdout.write(hook_reply(options))
