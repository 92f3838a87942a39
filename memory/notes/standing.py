"""A note's status and strength on a date. They depend only on the files, so all clones agree."""

import math
import zlib
from collections.abc import Sequence
from datetime import date

from memory.errors import Reason
from memory.notes.dates import days_after
from memory.notes.model import Event, Note, Record, extend
from memory.notes.schema import (
    IN_FORCE,
    LAYER_OF,
    PERISHABLE_TYPES,
    PERSONAL,
    RULE_TYPES,
    TEAM,
    active_status,
    default_status,
)
from memory.settings import Settings
from memory.support.text import id_word

_REVIEWING_ACTIONS = ("created", "confirmed", "accepted", "restored")
SETTLING_ACTIONS = ("confirmed", "accepted", "archived", "restored")
"""The actions that answer disputes."""
SCHEDULED_CAUSES = ("age", "expiry", "cap")
"""The causes for which a schedule archives."""


def open_disputes(record: Record) -> list[Event]:
    """The disputes that nobody has answered, oldest first."""
    disputes: list[Event] = []
    for event in record.history:
        if event.action == "disputed":
            disputes.append(event)
        elif event.action in SETTLING_ACTIONS:
            # An event of version 0.1, or one written by hand, does not say which it saw.
            seen = event.settles
            disputes = [one for one in disputes if seen and _digest(one) not in seen]
    return disputes


def disputes_seen(record: Record) -> str:
    """The value of `settles` for an event that answers the disputes which are open now."""
    return " ".join(map(_digest, open_disputes(record))) or "none"


def _digest(dispute: Event) -> str:
    return f"{zlib.crc32(ascii((dispute.at, dispute.by, dispute.reason)).encode()):08x}"


def _dispute_reasons(record: Record) -> tuple[Reason, ...]:
    """The open disputes as reasons for a review, newest first."""
    reasons = []
    for event in reversed(open_disputes(record)):
        source = f"{event.by or 'someone'} on {event.day}"
        if event.against:
            source += f", for {event.against}"
        detail = f"{event.reason or 'no reason was given'} ({source})"
        reasons.append(Reason("disputed", detail, confirm_command(record)))
    return tuple(reasons)


def confirm_command(*records: Record) -> str:
    return " ".join(["memory confirm", *(id_word(record.id) for record in records)])


def unexpire_command(record: Record) -> str:
    return f"memory edit {id_word(record.id)} --unset expires"


def last_review(record: Record) -> Event | None:
    """The event that started the note's clock, or `None` if that date was written by hand."""
    reviews = _reviews(record)
    return reviews[-1] if reviews else None


def review_as_written(record: Record) -> str:
    """A text to search git's history for, to find the commit of the note's last review."""
    review = last_review(record)
    return review.at if review else str(record.clock or record.title)


def review_stamp(record: Record) -> str:
    """A text that changes whenever the note is reviewed, even twice within a second."""
    reviews = _reviews(record)
    return f"{reviews[-1].at} {len(reviews)}" if reviews else str(record.clock or "")


def _reviews(record: Record) -> list[Event]:
    """The events that set the note's clock to its present day. Of edits, only an import does."""
    return [
        event
        for event in record.history
        if event.day == str(record.clock)
        and (event.action in _REVIEWING_ACTIONS or (event.action == "edited" and event.origin))
    ]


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
    stale: tuple[Reason, ...] = (),
) -> Note:
    """The standing of `record` on `day`, given the notes that claim to replace it.

    Pass `rewind` to ask about a day in the past or the future. Whatever was recorded after that
    day is then ignored. `stale` gives the reasons why it is out of date, which the index finds.
    """
    status = _status_on(record, day) if rewind else own_status(record)
    challengers = [other for other in successors if _only_challenges(other, record)]
    successors = [other for other in successors if record.store in (other.store, PERSONAL)]
    valid_until = record.valid_until
    if record.type == "fact":
        replacements = [successor for successor in successors if _ends_fact(successor, record)]
        valid_until = _fact_end(record, replacements)
        status = _fact_status(record, status, valid_until, day)
    else:
        as_of = day if rewind else None
        replacements = [
            successor for successor in successors if _supersedes(successor, record, as_of)
        ]
        if replacements and status != "rejected":
            status = "superseded"
    replacement_ids = tuple(sorted(replacement.id for replacement in replacements))

    active = status in IN_FORCE
    half_life_days = half_life(record, settings)
    clock = record.clock
    age = max(0, (day - clock).days) if clock else None
    overdue_on = _first_overdue_day(record, half_life_days)
    overdue = active and overdue_on is not None and overdue_on <= day
    undated_or_decayed = age is None or age >= half_life_days
    perishable = active and record.type in PERISHABLE_TYPES and may_be_archived(record)
    reasons: tuple[Reason, ...] = ()
    if drift := record.placement.drift:
        stale = (Reason("stale", drift, confirm_command(record)), *stale)
    if (stale or record.history or challengers) and (active or status == "proposed") and not rewind:
        reasons = (*_dispute_reasons(record), *map(_challenge, challengers), *stale)
    return extend(
        record,
        Note,
        status=status,
        valid_until=valid_until,
        superseded_by=replacement_ids or record.superseded_by,
        written_status=record.status,
        strength=None if age is None else round(0.5 ** (age / half_life_days), 4),
        binding=active and record.type in RULE_TYPES,
        due=overdue or (active and undated_or_decayed),
        overdue=overdue,
        expired=record.expires is not None and record.expires < day,
        archive_on=overdue_on if perishable else None,
        reasons=reasons,
    )


def _only_challenges(other: Record, record: Record) -> bool:
    """Whether `other` claims to replace a note that it cannot end.

    A store has no say over another's notes, and a person's words none over a rule until accepted.
    """
    is_said = other.status == "proposed" and bool(other.said)
    if other.store != record.store != PERSONAL:
        return is_said or other.status in IN_FORCE
    return is_said and _is_rule_in_force(record)


def _is_rule_in_force(record: Record) -> bool:
    return record.type in RULE_TYPES and record.status in IN_FORCE


def _challenge(other: Record) -> Reason:
    words = other.said["quote"] if other.said else other.title
    detail = f'the {other.store} note {other.id} says otherwise: "{words}"'
    name = id_word(other.id)
    verdicts = (f"memory reject {name} --reason 'The rule holds'",), (f"memory accept {name}",)
    choices = verdicts if other.status == "proposed" and other.store == TEAM else ()
    return Reason("disputed", detail, f"memory show {name}", choices=choices)


def _fact_end(fact: Record, replacements: list[Record]) -> date | None:
    """The first day on which a fact no longer holds: its own end, or a replacement's start."""
    ends = [newer.valid_from or newer.created or date.min for newer in replacements]
    if fact.valid_until:
        ends.append(fact.valid_until)
    return min(ends, default=None)


def _first_overdue_day(record: Record, half_life_days: float) -> date | None:
    """The day on which two half-lives have passed or the note has expired, whichever is first."""
    days = []
    if clock := record.clock:
        days.append(days_after(clock, math.ceil(2 * half_life_days)))
    if record.expires:
        days.append(days_after(record.expires, 1))
    return min(days, default=None)


def may_be_archived(record: Record) -> bool:
    """Whether a schedule may archive the note.

    A note with an unreadable value is spared, since that value may be the one that protects it.
    An original ends in its own file.
    """
    is_writable = record.store in (TEAM, PERSONAL) and not record.original
    return is_writable and not record.pinned and not record.unread


def last_archive(record: Record) -> Event | None:
    """The latest event that archived a note, or `None` if the note was restored after it.

    A note that was restored and then archived by editing its file therefore has no such event.
    """
    for event in reversed(record.history):
        if event.action == "archived":
            return event
        if event.action == "restored":
            return None
    return None


def status_before_archive(record: Record) -> str:
    """The status to which an archived note returns."""
    archive = last_archive(record)
    given = (event.to_status for event in reversed(record.history))
    last_given = next((status for status in given if status and status != "archived"), None)
    # No command makes a decision binding on a guess.
    status = (archive and archive.from_status) or last_given or default_status(record.type)
    if status in ("proposed", "rejected", "superseded"):
        return status
    return active_status(record.type)


def was_ever_true(fact: Note) -> bool:
    """Whether a fact is true between its dates.

    A fact that was archived for a cause, such as its age, was still true then. One that a person
    forgot as wrong never was.
    """
    if fact.written_status == "archived":
        return _archive_cause(fact) is not None
    return fact.written_status in ("active", "superseded")


def _archive_cause(record: Record) -> str | None:
    archive = last_archive(record)
    return archive.cause if archive else None


def own_status(record: Record) -> str:
    """The status that the note's own file gives it, whatever the date and the other notes."""
    archive = last_archive(record) if record.status == "archived" else None
    if archive and archive.cause in SCHEDULED_CAUSES and _reviewed_since(record, archive):
        return status_before_archive(record)
    return record.status


def _status_on(record: Record, day: date) -> str:
    """The note's own status as it was on `day`. For a fact, `_fact_status` applies its dates."""
    if record.type == "fact":
        return "active" if record.status == "archived" and _archive_cause(record) else record.status
    if record.created and record.created > day:
        return "proposed"
    # The first change of status after that day says which status the note had until then.
    for event in record.history:
        if event.from_status and event.day > day.isoformat():
            return event.from_status
    return own_status(record)


def _reviewed_since(record: Record, archive: Event) -> bool:
    if record.reviewed and record.reviewed.isoformat() > (archive.seen or archive.day):
        return True
    return any(event.action == "confirmed" and event.at > archive.at for event in record.history)


def _came_into_force(record: Record) -> bool:
    """Whether the note is in force, or was until it was archived or superseded.

    If its history does not say, it is assumed to have been in force.
    """
    retired = ("archived", "superseded")
    has_event = any(event.to_status == "superseded" for event in record.history)
    if record.status == "superseded" and not has_event:
        return True
    if record.status and record.status not in retired:
        return record.status in IN_FORCE
    for event in reversed(record.history):
        for status in (event.to_status, event.from_status):
            if status and status not in retired:
                return status in IN_FORCE
    return True


def _supersedes(successor: Record, record: Record, as_of: date | None) -> bool:
    """Whether `successor` really replaces `record`. With `as_of`, it must have by that day."""
    if record.type == "decision" and successor.type != "decision":
        return False
    # What a person said later takes the place of anything but a rule, even before it is accepted.
    is_later_word = bool(successor.said) and successor.status in ("proposed", "superseded")
    if is_later_word and not any(event.to_status in IN_FORCE for event in successor.history):
        return not _is_rule_in_force(record)
    if not _came_into_force(successor):
        return False
    acceptances = (event.day for event in successor.history if event.action == "accepted")
    return as_of is None or next(acceptances, str(successor.created or "")) <= as_of.isoformat()


def _ends_fact(successor: Record, fact: Record) -> bool:
    """Whether `successor` ends the time during which `fact` holds.

    It does not if it is backdated to before the fact's start, or was withdrawn before its own.
    """
    start = successor.valid_from or successor.created
    if start and fact.valid_from and start < fact.valid_from:
        return False
    archive = last_archive(successor) if successor.status == "archived" else None
    withdrawn_on = archive.day if archive and archive.cause not in SCHEDULED_CAUSES else None
    if start and withdrawn_on and withdrawn_on < start.isoformat():
        return False
    return _came_into_force(successor)


def _fact_status(record: Record, status: str, valid_until: date | None, day: date) -> str:
    """Adjust a fact's status for its dates.

    A value that has not begun to hold shows as proposed. One that has ended shows as superseded.
    """
    aged_out = status == "archived" and _archive_cause(record) in SCHEDULED_CAUSES
    has_ended = valid_until is not None and valid_until <= day
    if has_ended and (aged_out or status in ("active", "superseded")):
        return "superseded"
    ends_later = status == "superseded" and valid_until is not None
    if status == "active" or ends_later:
        return "proposed" if record.valid_from and record.valid_from > day else "active"
    return status
