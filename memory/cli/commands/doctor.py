"""`memory doctor`."""

import click

from memory.cli.base import FOUND_SOMETHING, Line, Run, Span, command
from memory.doctor import diagnose


@command("doctor", example="memory doctor")
@click.option("--strict", is_flag=True, help="Exit 3 on warnings too.")
def doctor(run: Run, strict: bool) -> int:
    """Check the store, git, the model, the index, the service, the schedules and the harnesses.

    Prints the fix for each problem, and exits 3 on an error.
    """
    diagnosis = diagnose(run.store, today=run.today)
    lines: list[Line] = []
    for name, problems in diagnosis.checks.items():
        lines.append([Span(f"{name}:", "bold"), Span("" if problems else " ok", "green")])
        lines += [f"  {problem}" for problem in problems]
    run.emit(diagnosis, lines)
    failing = [problem for problem in diagnosis.problems if strict or problem.severity == "error"]
    return FOUND_SOMETHING if failing else 0
