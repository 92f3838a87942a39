"""The scheduled jobs, and the record of how each last went. Cron and the service both run these."""

import contextlib
import json
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from memory.conversations.recall_index import forget_deleted
from memory.errors import HalflifeError
from memory.findings import incidents
from memory.findings.evidence import index_store
from memory.lifecycle import prune
from memory.notes import ids
from memory.notes.dates import timestamp
from memory.notes.schema import LAYERS
from memory.notes.store import Store
from memory.schedules.schedule import Schedule, schedule_of
from memory.settings import Settings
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


@dataclass(frozen=True)
class JobRun:
    """`outcome` is `ok`, `found` (there are incidents) or `failed`."""

    job: str
    at: str
    outcome: str
    message: str


def scheduled(settings: Settings, *, prune: bool = True) -> dict[str, Schedule]:
    """The schedule of each job that is not switched off."""
    schedules = {}
    for job, key in JOBS.items():
        if job.startswith("prune-") and not prune:
            continue
        if schedule := schedule_of(settings, key):
            schedules[job] = schedule
    return schedules


def run(workspace: Workspace, name: str) -> JobRun:
    """Run one job now, and record how it went."""
    job = one_of(name, tuple(JOBS), "job")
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


def waiting_since(store: Store, job: str) -> datetime | None:
    """When the job last ran or, if it never has, when this machine first scheduled it."""
    if job_run := last_run(store, job):
        return datetime.fromisoformat(job_run.at)
    with contextlib.suppress(OSError):
        return datetime.fromtimestamp(_record_path(store, "since").stat().st_mtime, UTC)
    return None


def mark_scheduled(store: Store) -> None:
    """Record when this machine first scheduled the jobs, as the modification time of a file."""
    if not store.state_path("jobs", "since.json").exists():
        write_atomic(_record_path(store, "since"), b"{}")


def _record_path(store: Store, job: str) -> Path:
    return store.state_path("jobs", f"{job}.json", create=False)


def _perform(workspace: Workspace, job: str) -> tuple[str, str]:
    """Do a job's work, and return its outcome and message."""
    if job == "index":
        forget_deleted(workspace.store)
        indexed = index_store(workspace, rebuild=True, quiet=True).notes
        return "ok", f"Indexed {plural(indexed, 'note')}."
    if job == "incidents":
        lines = [
            f"{incident.kind} {incident.id}, for {incident.owner}: {incident.message}"
            for incident in incidents.find(workspace, workspace.view())
        ]
        return ("found", "\n".join(lines)) if lines else ("ok", "No incidents.")
    return "ok", _prune(workspace, job.removeprefix("prune-"))


def _prune(workspace: Workspace, layer: str) -> str:
    """Prune one layer, and say what was done.

    With `prune.sync`, the clone syncs first, and nothing is pruned if that fails.
    """
    if workspace.settings["prune.sync"]:
        sync(workspace, None)
    with workspace.store.lock():
        events = prune.prune(workspace, layer, dry_run=False, force=False)
        view = workspace.view()
        paths = [note.path for event in events if (note := view.get(event.id))]
    reasons = "\n".join(f"{event.id}: {event.reason}" for event in events)
    message = f"Archive {plural(len(events), 'note')} of the {layer} layer\n\n{reasons}"
    summary = f"Archived {plural(len(events), 'note')}."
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
