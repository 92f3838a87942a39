"""`memory goal`."""

import click

from memory.cli.base import Run, command
from memory.cli.options import conversation_option


@command("goal", example='memory goal "Move the mailer to the new queue"')
@click.argument("text", required=False)
@click.option("--clear", is_flag=True, help="End the goal, so that nothing is restated.")
@conversation_option
def goal(run: Run, text: str | None, clear: bool, conversation: str | None) -> None:
    """Set or show the goal that the hooks restate every few steps of a conversation."""
    if clear and text:
        raise click.UsageError("Give either TEXT or --clear.")
    found = run.memory.goal("" if clear else text, conversation=conversation)
    whose = f"conversation {found.conversation}" if found.conversation else "the next conversation"
    run.emit(found, f"Goal of {whose}: {found.goal}" if found.goal else "No goal is set.")
