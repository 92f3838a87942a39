"""What holds on a date. It is a pure function of the files, so every clone agrees."""

import math
from collections.abc import Sequence
from datetime import date
from typing import Any

from memory.notes.dates import days_after
from memory.notes.model import Event, Note, Record
from memory.notes.schema import IN_FORCE, LAYER_OF, PERISHABLE, RULES, active_word
from memory.settings import Settings

SCHEDULED = ("age", "expiry", "cap")
"""The causes for which a schedule archives."""


def half_life(record: Record, settings: Settings) -> float:
    return record.half_life or type_half_life(record.type, settings)


def type_half_life(note_type: str, settings: Settings) -> float:
    key = "handoff_half_life" if note_type == "handoff" else "half_life"
    return float(settings[f"layers.{LAYER_OF[note_type]}.{key}"])


def note_on_date(
    record: Record,
    successors: Sequence[Record],
    day: date,
    settings: Settings,
    *,
    rewind: bool = False,
) -> Note:
    """The standing of `record` on `day`, given the notes that claim to replace it.

    With `rewind`, `day` is a date of the past or future being asked about: what was recorded
    after it is left out of account.
    """
    status = _status_then(record, day) if rewind else own_status(record)
    valid_until = record.valid_until
    if record.type == "fact":
        unseating = [it for it in successors if _closes(it, record)]
        ends = [it.valid_from or it.created or date.min for it in unseating]
        valid_until = min([*ends, *filter(None, [valid_until])], default=None)
        status = _fact_status(record, status, valid_until, day)
    else:
        unseating = [it for it in successors if _unseats(it, record, day if rewind else None)]
        if unseating and status != "rejected":
            status = "superseded"

    life, clock, active = half_life(record, settings), record.clock, status in IN_FORCE
    age = max(0, (day - clock).days) if clock else None
    ends = [days_after(clock, math.ceil(2 * life))] if clock else []
    ends += [days_after(record.expires, 1)] if record.expires else []
    overdue = active and bool(ends) and min(ends) <= day
    perishable = active and record.type in PERISHABLE and may_be_archived(record)
    derived: dict[str, Any] = {
        "status": status,
        "valid_until": valid_until,
        "superseded_by": tuple(sorted(it.id for it in unseating)) or record.superseded_by,
        "written_status": record.status,
        "strength": None if age is None else round(0.5 ** (age / life), 4),
        "binding": active and record.type in RULES,
        "due": overdue or (active and (age is None or age >= life)),
        "overdue": overdue,
        "expired": record.expires is not None and record.expires < day,
        "archive_on": min(ends, default=None) if perishable else None,
    }
    return Note(**(vars(record) | derived))


def may_be_archived(record: Record) -> bool:
    """By a schedule. A value that could not be read may be the one that protects the note."""
    return not record.pinned and not record.unread


def last_archive(record: Record) -> Event | None:
    """The event that archived a note, unless it was restored since (and archived again by hand)."""
    events = (it for it in reversed(record.history) if it.action in ("archived", "restored"))
    event = next(events, None)
    return event if event and event.action == "archived" else None


def status_before_archive(record: Record) -> str:
    """The status to which an archived note returns."""
    event = last_archive(record)
    changes = (it.to_status for it in reversed(record.history) if it.to_status != "archived")
    # No command makes a decision binding on a guess.
    unknown = "proposed" if record.type == "decision" else "active"
    status = (event and event.from_status) or next(filter(None, changes), unknown)
    return status if status in ("proposed", "rejected", "superseded") else active_word(record.type)


def ever_holds(fact: Note) -> bool:
    """Whether a fact is true by its dates. One that aged out was; one forgotten as wrong never."""
    if fact.written_status == "archived":
        return _was_true(fact)
    return fact.written_status in ("active", "superseded")


def _was_true(archived: Record) -> bool:
    archive = last_archive(archived)
    return archive is not None and archive.cause is not None


def own_status(record: Record) -> str:
    """The status that the note's own file gives it, whatever the date and the other notes."""
    archive = last_archive(record) if record.status == "archived" else None
    if archive and archive.cause in SCHEDULED and _reviewed_since(record, archive):
        return status_before_archive(record)
    return record.status


def _status_then(record: Record, day: date) -> str:
    if record.type == "fact":
        return "active" if record.status == "archived" and _was_true(record) else record.status
    if record.created and record.created > day:
        return "proposed"
    later = (it.from_status for it in record.history if it.day > day.isoformat())
    return next(filter(None, later), own_status(record))


def _reviewed_since(record: Record, archive: Event) -> bool:
    if record.reviewed and record.reviewed.isoformat() > (archive.seen or archive.day):
        return True
    return any(it.action == "confirmed" and it.at > archive.at for it in record.history)


def _came_into_force(record: Record) -> bool:
    """Whether the note is in force, or was when it left. With no history to say, it was."""
    left = ("archived", "superseded")
    if record.status == "superseded" and all(it.to_status != "superseded" for it in record.history):
        return True
    earlier = (old for it in reversed(record.history) for old in (it.to_status, it.from_status))
    statuses = (it for it in (record.status, *earlier) if it and it not in left)
    return next(statuses, "active") in IN_FORCE


def _unseats(successor: Record, record: Record, by: date | None) -> bool:
    if record.type == "decision" and successor.type != "decision":
        return False
    accepted = (it.day for it in successor.history if it.action == "accepted")
    since = next(accepted, str(successor.created or ""))
    return _came_into_force(successor) and (by is None or since <= by.isoformat())


def _closes(successor: Record, fact: Record) -> bool:
    """A backdated value does not close a newer one, nor does one withdrawn before its first day."""
    start = successor.valid_from or successor.created
    if start and fact.valid_from and start < fact.valid_from:
        return False
    archive = last_archive(successor) if successor.status == "archived" else None
    if start and archive and archive.cause not in SCHEDULED and archive.day < start.isoformat():
        return False
    return _came_into_force(successor)


def _fact_status(record: Record, status: str, valid_until: date | None, day: date) -> str:
    """A value that has not begun to hold shows as proposed, and one that has ended, superseded."""
    archive = last_archive(record) if status == "archived" else None
    aged_out = archive is not None and archive.cause in SCHEDULED
    if valid_until and valid_until <= day and (aged_out or status in ("active", "superseded")):
        return "superseded"
    if status != "active" and not (status == "superseded" and valid_until):
        return status
    return "proposed" if record.valid_from and record.valid_from > day else "active"
