"""Git's lock files. Git never removes a stale one, and refuses to work while it is there."""

import contextlib
import os
import time
from collections.abc import Iterator

from memory.sync.repository import Repository

_MARK = "sync.busy"
_STEP_SECONDS = 3.0
"""A local step has taken its lock by then, and a living git has let go of it again."""


@contextlib.contextmanager
def taking_locks(repository: Repository, *names: str) -> Iterator[None]:
    """Note what git is about to lock for us. The note stays only if we or git are killed."""
    mark = repository.store.state_path(_MARK)
    mark.write_bytes(os.fsencode(" ".join(names)))
    try:
        yield
    finally:
        if not repository.was_killed:
            mark.unlink(missing_ok=True)


def clear_stale_locks(repository: Repository, tracking: str) -> None:
    """Remove a lock only if a killed step was about to take it, and it was made at that time."""
    mark = repository.store.state_path(_MARK)
    if not mark.exists():
        return
    began, names = mark.stat().st_mtime, os.fsdecode(mark.read_bytes()).split()
    for name in {"index", "HEAD", repository.branch, tracking}.intersection(names):
        lock = repository.folder / (repository.output("rev-parse", "--git-path", name) + ".lock")
        with contextlib.suppress(FileNotFoundError):
            made = lock.stat().st_mtime
            # A fetch or a push locks its reference only once the network has answered.
            if began <= made and (made <= began + _STEP_SECONDS or name == tracking):
                deadline = time.monotonic() + min(0, made - time.time()) + _STEP_SECONDS
                while lock.stat().st_mtime == made and time.monotonic() < deadline:
                    time.sleep(0.05)
                if lock.stat().st_mtime == made:
                    lock.unlink()
    mark.unlink()
