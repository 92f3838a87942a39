"""The schedules on APScheduler, with the meaning that cron gives them."""

from collections.abc import Callable
from datetime import UTC, datetime, tzinfo
from typing import Any

from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.combining import OrTrigger
from apscheduler.triggers.cron import CronTrigger

from memory.notes.store import Store
from memory.schedules import jobs
from memory.schedules.schedule import Schedule


def trigger(schedule: Schedule, zone: tzinfo | None = None) -> Any:
    """APScheduler starts its week on Monday and wants both day fields to match. Cron does not."""
    minutes, hours, days, months = (",".join(map(str, it)) for it in schedule[:4])
    weekdays = ",".join(str((it - 1) % 7) for it in schedule.weekdays)
    shared = {"minute": minutes, "hour": hours, "month": months, "timezone": zone}
    if not schedule.either_day:
        return CronTrigger(day=days, day_of_week=weekdays, **shared)
    return OrTrigger([CronTrigger(day=days, **shared), CronTrigger(day_of_week=weekdays, **shared)])


def next_due(store: Store, job: str, schedule: Schedule) -> datetime | None:
    """The first run that the job has not had. It lies in the past if one was missed."""
    now = datetime.now(UTC)
    since = min(jobs.waiting_since(store, job) or now, now)
    after = datetime.fromtimestamp(since.timestamp() + 1, UTC)
    due: datetime | None = trigger(schedule).get_next_fire_time(None, after)
    return due


class Timetable:
    """Calls `run` with a job's name when it is due, and once for any number of missed runs."""

    def __init__(self, run: Callable[[str], None], *, prune: bool) -> None:
        self._run, self._prune = run, prune
        late_is_fine = {"misfire_grace_time": None, "coalesce": True}
        self._scheduler = BackgroundScheduler(job_defaults=late_is_fine)
        self._scheduler.start()

    def follow(self, store: Store) -> None:
        """Take the schedules from the store's settings. Faulty ones leave the old in place."""
        wanted = jobs.scheduled(store.settings, prune=self._prune)
        jobs.mark_scheduled(store)
        self._scheduler.remove_all_jobs()
        for job, schedule in wanted.items():
            due = next_due(store, job, schedule)
            # Walking through every missed minute of a long absence would take a while.
            first = due and max(due, datetime.now(UTC))
            self._scheduler.add_job(self._run, trigger(schedule), [job], next_run_time=first)

    def look_at_clock(self) -> None:
        """The scheduler's own timer stands still while the machine sleeps."""
        self._scheduler.wakeup()

    def close(self) -> None:
        self._scheduler.shutdown(wait=False)
