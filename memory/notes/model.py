"""The values that describe notes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Any, NamedTuple, TypeVar

from memory.errors import Problem, Reason
from memory.notes.schema import FACT_KEYS, IN_FORCE, LAYER_OF
from memory.support.text import fold


@dataclass(frozen=True)
class Event:
    """One thing that happened to a note.

    The actions are created, edited, confirmed, disputed, accepted, rejected, superseded, archived
    and restored. Any other is kept. `at` is in UTC.

    An `archived` event has a `cause` (`age`, `expiry`, `cap` or `unset`) unless a person chose to
    forget the note. If a schedule archived it, `seen` is the review date that the note had then.
    A `disputed` event may name the note that says otherwise, as `against`.
    """

    at: str
    id: str
    action: str
    by: str | None = None
    reason: str | None = None
    from_status: str | None = None
    to_status: str | None = None
    cause: str | None = None
    seen: str | None = None
    against: str | None = None

    @property
    def day(self) -> str:
        return self.at[:10]

    def as_json(self) -> dict[str, str | None]:
        optional = {"from": self.from_status, "to": self.to_status}
        optional |= {"cause": self.cause, "seen": self.seen, "against": self.against}
        always = {name: getattr(self, name) for name in ("at", "id", "action", "by", "reason")}
        return always | {name: value for name, value in optional.items() if value}

    def as_written(self) -> dict[str, str]:
        """The event as an entry of `history`."""
        return {name: value for name, value in self.as_json().items() if value and name != "id"}


class Link(NamedTuple):
    target: str
    line: int


@dataclass(frozen=True, repr=False, eq=False)
class Record:
    """A note as its file states it. `path` is relative to the store, with forward slashes."""

    id: str
    path: str
    type: str
    title: str
    status: str
    owner: str | None = None
    source: str | None = None
    entity: str | None = None
    attribute: str | None = None
    value: str | None = None
    valid_from: date | None = None
    valid_until: date | None = None
    created: date | None = None
    reviewed: date | None = None
    expires: date | None = None
    pinned: bool = False
    half_life: float | None = None
    tags: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    supersedes: tuple[str, ...] = ()
    superseded_by: tuple[str, ...] = ()
    applies_to: tuple[str, ...] = ()
    audience: tuple[str, ...] = ()
    thread: str = "main"
    triggers: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    forbids: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    history: tuple[Event, ...] = ()
    description: str | None = None
    """A skill's own account of what it does and when."""
    body: str = ""
    body_line: int = 1
    """The line of the file on which `body` starts."""
    links: tuple[Link, ...] = ()
    problems: tuple[Problem, ...] = ()
    unread: tuple[Problem, ...] = ()
    """The problems that kept a value, or the whole file, from being read."""
    broken: bool = False
    """The file could not be read. `problems` says why; the other fields are guesses."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.id} {self.status}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Record) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(self.path)

    @property
    def layer(self) -> str:
        return LAYER_OF[self.type]

    @property
    def clock(self) -> date | None:
        """The day from which the note decays."""
        return self.reviewed or self.created

    @property
    def answerable(self) -> str | None:
        """Who answers for the note: its owner, or else its author."""
        return self.owner or next((event.by for event in self.history if event.by), None)


_JSON_FIELDS = (
    *("id", "type", "layer", "title", "status", "path", "tags", "owner", "source", "created"),
    *("reviewed", "strength", "binding", "due", "overdue", "pinned", "expires", "archive_on"),
    *("aliases", "supersedes", "superseded_by", "applies_to", "audience", "reasons"),
)
_JSON_FIELDS_BY_TYPE = {
    "fact": (*FACT_KEYS, "valid_from", "valid_until"),
    "handoff": ("thread",),
    "skill": ("description",),
}


@dataclass(frozen=True, repr=False, eq=False)
class Note(Record):
    """A note as it stands on a date.

    `status`, `superseded_by` and a fact's `valid_until` take the other notes into account.
    """

    written_status: str = ""
    strength: float | None = None
    """1 when just reviewed, halving with each half-life. `None` for an undated note."""
    binding: bool = False
    due: bool = False
    """It should be reviewed: its strength is 0.5 or less, or it is undated or expired."""
    overdue: bool = False
    """Its strength is 0.25 or less, or it has expired."""
    expired: bool = False
    archive_on: date | None = None
    """The first day on which a schedule would archive it."""
    reasons: tuple[Reason, ...] = ()
    """The evidence that it may be wrong: its open disputes, and what made it stale."""

    @property
    def active(self) -> bool:
        return self.status in IN_FORCE

    @property
    def label(self) -> str | None:
        """The word shown beside a decayed note's status: `due`, `overdue` or `expired`."""
        if self.overdue:
            return "expired" if self.expired else "overdue"
        return "due" if self.due and self.clock else None

    @property
    def doubts(self) -> tuple[str, ...]:
        """The words shown beside the status of a note that may be wrong: `disputed` and `stale`."""
        kinds = (reason.kind for reason in self.reasons)
        return tuple(dict.fromkeys(kind for kind in kinds if kind in ("disputed", "stale")))

    def as_json(self, *, whole: bool = False) -> dict[str, Any]:
        names = _JSON_FIELDS + _JSON_FIELDS_BY_TYPE.get(self.type, ())
        if whole:
            names += ("half_life", "triggers", "forbids", "body", "history")
        return {name: getattr(self, name) for name in names}


_Extended = TypeVar("_Extended", bound=Record)


def extend(record: Record, subclass: type[_Extended], **added: object) -> _Extended:
    """`record` as a `subclass`. `added` must have every field that it lacks, and may change others.

    Like `copy`, this skips `__init__`, which would take most of the time of listing a store.
    """
    extended = object.__new__(subclass)
    vars(extended).update(vars(record), **added)
    return extended


def is_for(note: Note, actor: str) -> bool:
    """Whether `actor` is in the note's audience. A note without an audience is for everyone."""
    return not note.audience or fold(actor) in map(fold, note.audience)


def tag_key(tag: str) -> str:
    """The form in which tags are compared: `#Ops` is `ops`."""
    return fold(tag).lstrip("#")


@dataclass(frozen=True)
class Omission:
    """A note that was left out of an answer."""

    id: str
    reason: str
