"""`memory lint`."""

import click

from memory.cli.base import FOUND_SOMETHING, Run, command
from memory.support.text import plural


@command("lint", example="memory lint --fix")
@click.option("--fix", is_flag=True, help="Complete and normalise the frontmatter first.")
@click.option("--strict", is_flag=True, help="Exit 3 on warnings too.")
def lint(run: Run, fix: bool, strict: bool) -> int:
    """Check the notes, and name each problem's file, line and fix. Exits 3 on an error."""
    problems = run.memory.lint(fix=fix)
    error_count = sum(problem.severity == "error" for problem in problems)
    warning_count = len(problems) - error_count
    summary = f"{plural(error_count, 'error')}, {plural(warning_count, 'warning')}."
    run.emit({"problems": problems}, [*map(str, problems), summary])
    return FOUND_SOMETHING if error_count or (strict and problems) else 0
