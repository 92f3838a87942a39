"""The checks that `doctor` runs on the schedules. They change nothing."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from memory.errors import HalflifeError, Problem
from memory.notes.store import Store
from memory.schedules import cron, jobs
from memory.schedules.schedule import Schedule
from memory.settings import FILE_NAME
from memory.support.text import one_line

_MAX_DELAY = timedelta(days=1)


def schedule_problems(root: Path, *, serving: bool = False) -> list[Problem]:
    """What is wrong with the schedules. `serving` says that `memory serve` is running them."""
    store = Store(root)
    try:
        schedules = jobs.scheduled(store.settings)
    except HalflifeError as error:
        return [Problem(FILE_NAME, None, "error", error.message)]
    return [*_crontab_problems(store, schedules, serving), *_failed_jobs(store, schedules)]


def _failed_jobs(store: Store, schedules: dict[str, Schedule]) -> Iterator[Problem]:
    for job in schedules:
        last_run = jobs.last_run(store, job)
        if last_run and last_run.outcome == "failed":
            message = f"{job} failed at {last_run.at}: {one_line(last_run.message, 400)}"
            retry = f"Then run `memory cron --run {job}`."
            yield Problem(f".memory/jobs/{job}.json", None, "warning", f"{message} {retry}")


def _crontab_problems(
    store: Store, schedules: dict[str, Schedule], serving: bool
) -> Iterator[Problem]:
    try:
        lines = [line for line in cron.installed(store.root) if not line.lstrip().startswith("#")]
    except HalflifeError:
        lines = []
    if not lines:
        if schedules and not serving:
            message = "nothing runs this store's schedules here. Run `memory cron --install`"
            yield Problem("crontab", None, "warning", f"{message}, or keep `memory serve` running.")
        return
    prune = any(" --run prune-" in line for line in lines)
    # The variables came from the shell in which the lines were installed, so they are not compared.
    expected = cron.lines(store.settings, prune=prune, variables={})
    if len(lines) != len(expected) or not all(_is_expected(line, expected) for line in lines):
        command = "memory cron --install" + ("" if prune else " --no-prune")
        message = f"its lines are for other settings or another installation. Run `{command}`."
        yield Problem("crontab", None, "warning", message)
        return
    yield from _overdue_jobs(store, prune)


def _is_expected(line: str, expected: list[str]) -> bool:
    """Whether a crontab line has the five time fields and the command of an expected line."""
    for expected_line in expected:
        *time_fields, command = expected_line.split(" ", 5)
        if line.split()[:5] == time_fields and line.endswith(command):
            return True
    return False


def _overdue_jobs(store: Store, prune: bool) -> Iterator[Problem]:
    from memory.schedules.timetable import next_due

    for job, schedule in jobs.scheduled(store.settings, prune=prune).items():
        due = next_due(store, job, schedule)
        if due and due + _MAX_DELAY < datetime.now(UTC):
            yield Problem(
                "crontab",
                None,
                "warning",
                f"{job} has not run since it was due on {due:%Y-%m-%d}. Check that cron is "
                "running. On a machine that sleeps, `memory serve` catches up.",
            )
