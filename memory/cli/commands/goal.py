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
    current = run.memory.goal("" if clear else text, conversation=conversation)
    if not current.goal:
        line = "No goal is set."
    elif current.conversation:
        line = f"Goal of conversation {current.conversation}: {current.goal}"
    else:
        line = f"Goal of the next conversation: {current.goal}"
    run.emit(current, line)
