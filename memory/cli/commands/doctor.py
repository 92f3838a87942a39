"""The commands that check this machine, and schedule the jobs on it."""

import os
from pathlib import Path

import click

from memory.cli.base import FOUND_SOMETHING, Line, Run, Span, command
from memory.cli.options import no_prune_option
from memory.doctor import diagnose
from memory.errors import HalflifeError
from memory.notes.store import find_root
from memory.schedules.cron import remove as remove_lines
from memory.support.text import plural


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


@command("cron", example="memory cron --install --no-prune")
@click.option("--install", is_flag=True, help="Put the lines in your crontab, or update them.")
@click.option("--remove", is_flag=True, help="Take this store's lines out of your crontab.")
@no_prune_option
@click.option("--run", "job", metavar="JOB", help="Run one job now, as its line does.")
def cron(run: Run, install: bool, remove: bool, no_prune: bool, job: str | None) -> int:
    """Print the crontab lines for this store's schedules. Your other lines are never touched.

    The jobs are index, incidents, prune-preferences, prune-facts and prune-conventions.
    A job exits 1 if it failed, and 3 if there are incidents.
    """
    if [install, remove, job is not None].count(True) > 1:
        raise click.UsageError("Give only one of --install, --remove and --run.")
    if job is not None:
        return _run_job(run, job)

    if remove:
        # No store is opened, because its lines must also go once the store itself is gone.
        chosen = run.store or os.environ.get("MEMORY_STORE")
        lines = remove_lines(Path(chosen).expanduser().resolve() if chosen else find_root())
        run.emit({"lines": lines}, f"Removed {plural(len(lines), 'line')} from your crontab.")
    elif install:
        lines = run.memory.cron(install=True, prune=not no_prune)
        run.emit({"lines": lines}, f"Your crontab has {plural(len(lines), 'line')} for this store.")
    else:
        lines = run.memory.cron(prune=not no_prune)
        run.emit({"lines": lines}, lines)
    return 0


def _run_job(run: Run, job: str) -> int:
    """Run one job. It prints nothing if all is well, because cron mails whatever a job prints."""
    run.recover_settings = True
    result = run.memory.run_job(job)
    if result.outcome == "failed":
        message = f"{result.job} failed in {run.memory.root}: {result.message}"
        raise HalflifeError("job_failed", message)
    if result.outcome == "found":
        run.emit(result, [f"Incidents in {run.memory.root}:", result.message])
        return FOUND_SOMETHING
    run.emit(result, [])
    return 0
