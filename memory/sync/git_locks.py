"""Git's lock files. Git never removes a stale one, and refuses to work while it is there."""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path

from memory.sync.repository import Repository

_MARKER_FILE = "sync.busy"
_LOCK_SECONDS = 3.0
"""A local git command takes its lock within this time, and holds it for no longer than this."""


@contextlib.contextmanager
def recording_locks(repository: Repository, *names: str) -> Iterator[None]:
    """Write to a marker file what git is about to lock, for `clear_stale_locks` to read.

    The marker stays behind only if this process or git is killed.
    """
    marker = repository.store.state_path(_MARKER_FILE)
    marker.write_bytes(os.fsencode(" ".join(names)))
    try:
        yield
    finally:
        if not repository.was_killed:
            marker.unlink(missing_ok=True)


def clear_stale_locks(repository: Repository, tracking_ref: str) -> None:
    """Remove the lock files that a killed sync left behind.

    A lock is removed only if the marker names it and it was created just after the marker.
    """
    marker = repository.store.state_path(_MARKER_FILE)
    if not marker.exists():
        return
    marked_at = marker.stat().st_mtime
    names = os.fsdecode(marker.read_bytes()).split()
    for name in {"index", "HEAD", repository.branch, tracking_ref}.intersection(names):
        lock = repository.folder / (repository.output("rev-parse", "--git-path", name) + ".lock")
        with contextlib.suppress(FileNotFoundError):
            locked_at = lock.stat().st_mtime
            # A fetch or a push locks its ref only once the network has answered, however late.
            soon_enough = locked_at <= marked_at + _LOCK_SECONDS or name == tracking_ref
            if marked_at <= locked_at and soon_enough:
                _remove_if_abandoned(lock, locked_at)
    marker.unlink()


def _remove_if_abandoned(lock: Path, locked_at: float) -> None:
    """Wait until a running git would have released the lock, and remove it if it is unchanged."""
    age = max(0, time.time() - locked_at)
    deadline = time.monotonic() + _LOCK_SECONDS - age
    while lock.stat().st_mtime == locked_at and time.monotonic() < deadline:
        time.sleep(0.05)
    if lock.stat().st_mtime == locked_at:
        lock.unlink()
