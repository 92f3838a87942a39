"""`memory check`."""

import click

from memory.cli.base import Line, Run, Span, command, text_or_stdin
from memory.cli.rows import note_cells
from memory.notes import display


@command(
    "check", example='memory check "Queue the emails in a Redis list"\nmemory check - < plan.md'
)
@click.argument("plan", metavar="PLAN", nargs=-1, required=True)
@click.option("-k", type=click.IntRange(min=1), default=10, metavar="N", help="At most N rules.")
def check(run: Run, plan: tuple[str, ...], k: int) -> None:
    """Show the binding rules and the rejections that bear on PLAN; - reads standard input.

    It finds the rules on the same subject. Whether the plan agrees with them is yours to judge.
    """
    bearings = run.memory.check(text_or_stdin(" ".join(plan)), k)
    lines: list[Line] = []
    for bearing in bearings:
        lines += run.table([note_cells(bearing.note)])
        verb = "bears on" if bearing.match == "strong" else "may bear on"
        details = [*display.key_values(bearing.note, ("owner", "source")), (verb, bearing.passage)]
        if bearing.via:
            details.append(("it replaced", bearing.via.title))
        if bearing.rejection:
            details.append(("rejected because", bearing.rejection))
        lines += [[Span(f"  {label}: ", "dim"), str(text)] for label, text in details]
    run.emit(
        {"notes": bearings},
        lines or "No rule is close to this plan. `memory binding` lists them all.",
    )
