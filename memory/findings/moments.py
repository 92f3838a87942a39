"""When a note was last reviewed and when a file changed, so that the two can be put in order."""

import contextlib
from datetime import UTC, datetime, time
from pathlib import Path

from memory.notes.model import Record
from memory.notes.reviews import last_review
from memory.notes.store import Store
from memory.support.git import Git

_DAY_SECONDS = 86400


def reviewed_at(store: Store, record: Record) -> float:
    """For a date without a time, that day's end. For a note without a date, its last change."""
    file = store.root / record.path
    if review := last_review(record):
        return _within(datetime.fromisoformat(review.at).timestamp(), 1, file)
    if record.clock:
        return _within(datetime.combine(record.clock, time(), UTC).timestamp(), _DAY_SECONDS, file)
    return last_changed_at(file)


def changed_at(file: Path, authored_at: int) -> float:
    """When a file changed or went: when the disk says, unless the commit that did it is older."""
    modified = _modified_at(file)
    # A commit from the future was dated by another clock than the disk's.
    is_comparable = authored_at <= datetime.now(UTC).timestamp()
    if not authored_at or (is_comparable and modified < authored_at + 1):
        return modified
    return authored_at


def last_changed_at(file: Path) -> float:
    """When a file last changed or went. A clone gives all files its own time, so git is asked."""
    git = Git(_nearest_existing(file.parent))
    if git.try_output("status", "--porcelain", "--", str(file)):
        return _modified_at(file)
    authored_at = git.try_output("log", "--max-count=1", "--format=%at", "--", str(file))
    return changed_at(file, int(authored_at or 0))


def _within(start: float, seconds: int, file: Path) -> float:
    """The time at which a file was saved, if that is in the span, or else the span's end."""
    modified = _modified_at(file)
    return modified if start <= modified < start + seconds else start + seconds - 0.001


def _modified_at(file: Path) -> float:
    """Deleting a file modifies its folder."""
    with contextlib.suppress(OSError):
        return _nearest_existing(file).stat().st_mtime
    return 0.0


def _nearest_existing(path: Path) -> Path:
    return next(candidate for candidate in (path, *path.parents) if candidate.exists())
