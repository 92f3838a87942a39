"""What a note's history says of its reviews and its disputes."""

from memory.errors import Reason
from memory.notes.model import Event, Record
from memory.support.text import id_word

_SETTLING_ACTIONS = ("confirmed", "accepted", "archived", "restored")


def open_disputes(record: Record) -> list[Event]:
    """The disputes that nobody has answered, oldest first."""
    disputes: list[Event] = []
    for event in record.history:
        if event.action == "disputed":
            disputes.append(event)
        elif event.action in _SETTLING_ACTIONS:
            disputes.clear()
    return disputes


def dispute_reasons(record: Record) -> tuple[Reason, ...]:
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
    """The events that set the note's clock to the day on which it stands."""
    return [
        event
        for event in record.history
        if event.day == str(record.clock) and _restarts_clock(event)
    ]


def _restarts_clock(event: Event) -> bool:
    if event.action == "edited":
        return bool(event.origin)  # An import restarts it, and no other edit does.
    return event.action in ("created", "confirmed", "accepted", "restored")
