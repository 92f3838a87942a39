"""The scheduled jobs, and the record of how each last went. Cron and the service both run these."""

import contextlib
import json
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from memory.errors import HalflifeError
from memory.files import locked, write_atomic
from memory.git import Git
from memory.jsonable import dumps
from memory.lifecycle import incidents, prune
from memory.notes import ids
from memory.notes.dates import timestamp
from memory.notes.schema import LAYERS
from memory.notes.store import Store
from memory.schedules.schedule import Schedule, schedule_of
from memory.settings import Settings
from memory.text import one_of, plural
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
    wanted = {job: key for job, key in JOBS.items() if prune or not job.startswith("prune-")}
    return {job: it for job, key in wanted.items() if (it := schedule_of(settings, key))}


def run(workspace: Workspace, name: str) -> JobRun:
    job = one_of(name, tuple(JOBS), "job")
    actor = workspace.fixed_actor
    with locked(workspace.store.state_path("jobs.lock"), timeout=3600):
        workspace.fixed_actor = actor or ACTOR
        try:
            outcome, message = _work(workspace, job)
        except (HalflifeError, OSError) as error:
            outcome, message = "failed", str(error)
        finally:
            workspace.fixed_actor = actor
        done = JobRun(job, timestamp(datetime.now(UTC)), outcome, message)
        write_atomic(_record(workspace.store, job), dumps(done).encode())
    return done


def last_run(store: Store, job: str) -> JobRun | None:
    with contextlib.suppress(OSError, ValueError, TypeError):
        done = JobRun(**json.loads(_record(store, job).read_bytes()))
        return done if datetime.fromisoformat(done.at).tzinfo else None
    return None


def waiting_since(store: Store, job: str) -> datetime | None:
    """When the job last ran or, if it never has, when this machine first scheduled it."""
    if done := last_run(store, job):
        return datetime.fromisoformat(done.at)
    with contextlib.suppress(OSError):
        return datetime.fromtimestamp(_record(store, "since").stat().st_mtime, UTC)
    return None


def mark_scheduled(store: Store) -> None:
    if not store.state_path("jobs", "since.json").exists():
        write_atomic(_record(store, "since"), b"{}")


def _record(store: Store, job: str) -> Path:
    return store.state_path("jobs", f"{job}.json", create=False)


def _work(workspace: Workspace, job: str) -> tuple[str, str]:
    if job == "index":
        return "ok", f"Indexed {plural(workspace.retriever.update(rebuild=True).notes, 'note')}."
    if job == "incidents":
        found = incidents.find(workspace, workspace.view())
        lines = [f"{it.kind} {it.id}, for {it.owner}: {it.message}" for it in found]
        return ("found", "\n".join(lines)) if found else ("ok", "No incidents.")
    return "ok", f"Archived {plural(_prune(workspace, job.removeprefix('prune-')), 'note')}."


def _prune(workspace: Workspace, layer: str) -> int:
    """With `prune.sync`, a clone that cannot catch up first prunes nothing."""
    from memory.sync.sync import sync

    if workspace.settings["prune.sync"]:
        sync(workspace, None)
    with workspace.store.lock():
        events = prune.prune(workspace, layer, dry_run=False, force=False)
        view = workspace.view()
        paths = [note.path for event in events if (note := view.get(event.id))]
    reasons = "\n".join(f"{event.id}: {event.reason}" for event in events)
    message = f"Archive {plural(len(events), 'note')} of the {layer} layer\n\n{reasons}"
    if events and workspace.settings["prune.sync"]:
        sync(workspace, message)
    elif events and workspace.settings["prune.commit"]:
        Git(workspace.store.root).commit_files([ids.keys_path(it) or it for it in paths], message)
    return len(events)
