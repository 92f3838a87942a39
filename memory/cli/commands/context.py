"""`memory context`."""

import click

from memory.cli.base import Run, Span, command, text_or_stdin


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
        rows = run.table(
            [Span(omission.id, "cyan"), omission.reason] for omission in briefing.omitted
        )
        run.emit(briefing, rows or "Nothing is left out.")
    else:
        run.emit(briefing, briefing.text.splitlines())
