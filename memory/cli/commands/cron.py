"""`memory cron`."""

import os
from pathlib import Path

import click

from memory.cli.base import FOUND_SOMETHING, Run, command
from memory.cli.options import no_prune_option
from memory.errors import HalflifeError
from memory.notes.store import find_root
from memory.schedules.cron import remove as remove_lines
from memory.support.text import plural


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
        lines = remove_lines(_root_even_if_gone(run))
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


def _root_even_if_gone(run: Run) -> Path:
    chosen = run.store or os.environ.get("MEMORY_STORE")
    return Path(chosen).expanduser().resolve() if chosen else find_root()
