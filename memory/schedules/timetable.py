"""The schedules on APScheduler, with the meaning that cron gives them."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime, tzinfo
from typing import Any

from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.combining import OrTrigger
from apscheduler.triggers.cron import CronTrigger

from memory.notes.store import Store
from memory.schedules import jobs
from memory.schedules.schedule import Schedule


def trigger(schedule: Schedule, zone: tzinfo | None = None) -> Any:
    """The APScheduler trigger that fires when cron would.

    Unlike cron, APScheduler starts its week on Monday and wants both day fields to match.
    """
    days = _comma_list(schedule.days)
    weekdays = _comma_list((weekday - 1) % 7 for weekday in schedule.weekdays)
    shared = {
        "minute": _comma_list(schedule.minutes),
        "hour": _comma_list(schedule.hours),
        "month": _comma_list(schedule.months),
        "timezone": zone,
    }
    if not schedule.either_day:
        return CronTrigger(day=days, day_of_week=weekdays, **shared)
    return OrTrigger([CronTrigger(day=days, **shared), CronTrigger(day_of_week=weekdays, **shared)])


def _comma_list(values: Iterable[int]) -> str:
    return ",".join(map(str, values))


def next_due(store: Store, job: str, schedule: Schedule) -> datetime | None:
    """When the job is next due. The time lies in the past if a run was missed."""
    now = datetime.now(UTC)
    since = min(jobs.waiting_since(store, job) or now, now)
    after = datetime.fromtimestamp(since.timestamp() + 1, UTC)
    due: datetime | None = trigger(schedule).get_next_fire_time(None, after)
    return due


class Timetable:
    """Calls `run` with a job's name when it is due, and once for any number of missed runs."""

    def __init__(self, run: Callable[[str], None], *, prune: bool) -> None:
        self._run = run
        self._prune = prune
        job_defaults = {"misfire_grace_time": None, "coalesce": True}
        self._scheduler = BackgroundScheduler(job_defaults=job_defaults)
        self._scheduler.start()

    def load_schedules(self, store: Store) -> None:
        """Load the schedules from the store's settings. If one is invalid, the old ones stay."""
        schedules = jobs.scheduled(store.settings, prune=self._prune)
        jobs.mark_scheduled(store)
        self._scheduler.remove_all_jobs()
        for job, schedule in schedules.items():
            due = next_due(store, job, schedule)
            if due:
                # An overdue job starts from now, or APScheduler would step through each missed run.
                due = max(due, datetime.now(UTC))
            self._scheduler.add_job(self._run, trigger(schedule), [job], next_run_time=due)

    def wake_up(self) -> None:
        """Make the scheduler look for due jobs. Its own timer stops while the machine sleeps."""
        self._scheduler.wakeup()

    def close(self) -> None:
        self._scheduler.shutdown(wait=False)
