"""What `doctor` says of the schedules. Looking changes nothing."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from memory.errors import HalflifeError, Problem
from memory.notes.store import Store
from memory.schedules import cron, jobs
from memory.schedules.schedule import Schedule
from memory.settings import FILE_NAME
from memory.text import one_line

_LATE = timedelta(days=1)


def schedule_problems(root: Path, *, serving: bool = False) -> list[Problem]:
    """`serving` says that `memory serve` is running, and with it the schedules."""
    store = Store(root)
    try:
        wanted = jobs.scheduled(store.settings)
    except HalflifeError as error:
        return [Problem(FILE_NAME, None, "error", error.message)]
    return [*_of_crontab(store, wanted, serving), *_failures(store, wanted)]


def _failures(store: Store, wanted: dict[str, Schedule]) -> Iterator[Problem]:
    for job in wanted:
        if (done := jobs.last_run(store, job)) and done.outcome == "failed":
            message = f"{job} failed at {done.at}: {one_line(done.message, 400)}"
            retry = f"Then run `memory cron --run {job}`."
            yield Problem(f".memory/jobs/{job}.json", None, "warning", f"{message} {retry}")


def _of_crontab(store: Store, wanted: dict[str, Schedule], serving: bool) -> Iterator[Problem]:
    from memory.schedules.timetable import next_due

    try:
        lines = [it for it in cron.installed(store.root) if not it.lstrip().startswith("#")]
    except HalflifeError:
        lines = []
    if not lines:
        if wanted and not serving:
            message = "nothing runs this store's schedules here. Run `memory cron --install`"
            yield Problem("crontab", None, "warning", f"{message}, or keep `memory serve` running.")
        return
    prune = any(" --run prune-" in line for line in lines)
    # The variables are those of the shell in which the lines were installed.
    expected = cron.lines(store.settings, prune=prune, variables={})
    ends = [(it.split()[:5], it.split(" ", 5)[5]) for it in expected]
    current = [any(it.split()[:5] == a and it.endswith(b) for a, b in ends) for it in lines]
    if len(lines) != len(expected) or not all(current):
        command = "memory cron --install" + ("" if prune else " --no-prune")
        message = f"its lines are for other settings or another installation. Run `{command}`."
        yield Problem("crontab", None, "warning", message)
        return
    for job, schedule in jobs.scheduled(store.settings, prune=prune).items():
        if (due := next_due(store, job, schedule)) and due + _LATE < datetime.now(UTC):
            yield Problem(
                "crontab",
                None,
                "warning",
                f"{job} has not run since it was due on {due:%Y-%m-%d}. Check that cron is "
                "running. On a machine that sleeps, `memory serve` catches up.",
            )
