"""The scheduled jobs: running one, recording how it went, and knowing when it is due again."""

import contextlib
import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from memory.conversations.recall_index import forget_deleted
from memory.errors import HalflifeError
from memory.findings import incidents
from memory.findings.evidence import index_store
from memory.learning.learn import learn
from memory.lifecycle import prune
from memory.notes import ids
from memory.notes.dates import timestamp
from memory.notes.schema import LAYERS
from memory.notes.store import Store, personal_root, personal_setting
from memory.schedules.timetable import Schedule, local_zone, parse, trigger
from memory.settings import DEFAULTS, FILE_NAME, Settings
from memory.support.files import locked, write_atomic
from memory.support.git import Git
from memory.support.jsonable import dumps
from memory.support.text import one_of, plural
from memory.sync.sync import sync
from memory.workspace import Workspace

ACTOR = "schedule"
JOBS = {
    **{f"prune-{layer}": f"layers.{layer}.schedule" for layer in LAYERS},
    "index": "index.schedule",
    "incidents": "incidents.schedule",
}
"""Each job, and the setting that says when it runs."""
LEARN = "learn"
"""A job without a schedule. The service runs it, beside the learning of the nightly index job."""


@dataclass(frozen=True)
class JobRun:
    """`outcome` is `ok`, `found` (there are incidents, or learning reached its cap) or `failed`."""

    job: str
    at: str
    outcome: str
    message: str


def scheduled(settings: Settings, *, prune: bool = True) -> dict[str, Schedule]:
    """The schedule of each job that is not switched off."""
    schedules = {}
    for job, key in JOBS.items():
        try:
            if (prune or not job.startswith("prune-")) and (schedule := parse(settings[key])):
                schedules[job] = schedule
        except ValueError as error:
            raise HalflifeError(
                "bad_settings",
                f"{settings.root / FILE_NAME}: `{key}` is {settings[key]!r}, but {error}. "
                f'Write five crontab fields such as "{DEFAULTS[key]}", "@daily" or "off".',
            ) from None
    return schedules


def run(workspace: Workspace, name: str) -> JobRun:
    """Run one job now, and record how it went."""
    job = one_of(name, (*JOBS, LEARN), "job")
    previous_actor = workspace.fixed_actor
    with locked(workspace.store.state_path("jobs.lock"), timeout=3600):
        workspace.fixed_actor = previous_actor or ACTOR
        try:
            outcome, message = _perform(workspace, job)
        except (HalflifeError, OSError) as error:
            outcome, message = "failed", str(error)
        finally:
            workspace.fixed_actor = previous_actor
        job_run = JobRun(job, timestamp(datetime.now(UTC)), outcome, message)
        write_atomic(_record_path(workspace.store, job), dumps(job_run).encode())
    return job_run


def last_run(store: Store, job: str) -> JobRun | None:
    """The job's last run, or `None` if its record is missing or damaged."""
    with contextlib.suppress(OSError, ValueError, TypeError):
        job_run = JobRun(**json.loads(_record_path(store, job).read_bytes()))
        return job_run if datetime.fromisoformat(job_run.at).tzinfo else None
    return None


def is_learning_due(store: Store) -> bool:
    """Whether the user has opted in, and the last run is long enough ago.

    After a run that failed or reached its cap, that is a day, so that no fault is paid for often.
    """
    if not personal_setting("learn.with"):
        return False
    last = last_run(store, LEARN)
    pause = timedelta(days=1) if last and last.outcome != "ok" else timedelta(minutes=30)
    return not last or datetime.fromisoformat(last.at) + pause < datetime.now(UTC)


def next_due(store: Store, job: str, schedule: Schedule) -> datetime | None:
    """When the job is next due after its last run, or else after `mark_scheduled`.

    The time lies in the past if a run was missed.
    """
    since = now = time.time()
    if job_run := last_run(store, job):
        since = datetime.fromisoformat(job_run.at).timestamp()
    elif (marker := _record_path(store, "since")).exists():
        since = marker.stat().st_mtime
    after = datetime.fromtimestamp(min(since, now) + 1, UTC)
    due: datetime | None = trigger(schedule).get_next_fire_time(None, after)
    return due


def mark_scheduled(store: Store) -> None:
    """Record when this machine first scheduled the jobs, as the modification time of a file."""
    if not store.state_path("jobs", "since.json").exists():
        write_atomic(_record_path(store, "since"), b"{}")


def _record_path(store: Store, job: str) -> Path:
    return store.state_path("jobs", f"{job}.json", create=False)


def _perform(workspace: Workspace, job: str) -> tuple[str, str]:
    """Do a job's work, and return its outcome and message."""
    if job == LEARN:
        return _learn(workspace)
    if job == "index":
        forget_deleted(workspace.store)
        outcome, learned = _learn(workspace)
        indexed = index_store(workspace, rebuild=True, quiet=True).notes
        return outcome, f"Indexed {plural(indexed, 'note')}. {learned}".strip()
    if job == "incidents":
        lines = [
            f"{incident.kind} {incident.id}, for {incident.owner}: {incident.message}"
            for incident in incidents.find(workspace, workspace.view())
        ]
        return ("found", "\n".join(lines)) if lines else ("ok", "No incidents.")
    return "ok", _prune(workspace, job.removeprefix("prune-"))


def _learn(workspace: Workspace) -> tuple[str, str]:
    """Learn from the day's conversations, if this user has asked for that."""
    model = personal_setting("learn.with")
    if not model or not workspace.settings["conversations.enabled"]:
        return "ok", ""
    try:
        share = personal_setting("learn.share")
        # A relative path in the command must not lead into a repository.
        learned = learn(workspace, model, share=share, folder=personal_root())
        return "found" if learned.is_capped else "ok", learned.summary()
    except HalflifeError as error:
        return "failed", error.message


def _prune(workspace: Workspace, layer: str) -> str:
    """Prune one layer, and say what was done.

    With `prune.sync`, the clone syncs first, and nothing is pruned if that fails.
    """
    if workspace.settings["prune.sync"]:
        sync(workspace, None)
    with workspace.store.lock():
        events = prune.prune(workspace, layer, dry_run=False, force=False)
        notes = workspace.for_upkeep().view().notes() if events else []
    summary = f"Archived {plural(len(events), 'note')}."
    # What was archived from the personal store is no matter for git.
    own = {note.id: note.path for note in notes if note.store == workspace.store.name}
    events = [event for event in events if event.id in own]
    paths = [own[event.id] for event in events]
    reasons = "\n".join(f"{event.id}: {event.reason}" for event in events)
    message = f"Archive {plural(len(events), 'note')} of the {layer} layer\n\n{reasons}"
    if events and workspace.settings["prune.sync"]:
        sync(workspace, message)
    elif events and workspace.settings["prune.commit"]:
        git = Git(workspace.store.root)
        if unfinished := git.unfinished_work():
            summary += f" The changes were left uncommitted. {unfinished}"
            workspace.warn(summary)
        else:
            git.commit_files([ids.keys_path(path) or path for path in paths], message)
    return summary


class Scheduler:
    """Calls `run` with a job's name when it is due, and once for any number of missed runs."""

    def __init__(self, run: Callable[[str], None], *, prune: bool) -> None:
        from apscheduler.schedulers.background import BackgroundScheduler

        self._run = run
        self._prune = prune
        job_defaults = {"misfire_grace_time": None, "coalesce": True}
        self._scheduler = BackgroundScheduler(job_defaults=job_defaults, timezone=local_zone())
        self._scheduler.start()

    def load_schedules(self, store: Store) -> None:
        """Load the schedules from the store's settings. If one is invalid, the old ones stay."""
        schedules = scheduled(store.settings, prune=self._prune)
        mark_scheduled(store)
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
