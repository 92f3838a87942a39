"""The values that describe notes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import date
from typing import Any, NamedTuple, TypeVar

from memory.errors import Problem, Reason
from memory.notes.schema import IN_FORCE, KEYS, LAYER_OF, LEARNED, TEAM, Frontmatter
from memory.support.text import fold


@dataclass(frozen=True)
class Event:
    """One thing that happened to a note.

    The actions are created, edited, confirmed, disputed, accepted, rejected, superseded, archived
    and restored. Any other is kept. `at` is in UTC.

    An `archived` event has a `cause` (`age`, `expiry`, `cap` or `unset`) unless a person chose to
    forget the note. If a schedule archived it, `seen` is the review date that the note had then.
    A `disputed` event may name the note that says otherwise, as `against`. An event that answers
    disputes has a digest of each one that its author could see in `settles`, or else `none`.

    An `edited` event lists the keys that it `changed`, and `body`. An import's event has the
    `origin` and `version` of the original, and a `fingerprint` of the note that it wrote.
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
    changed: tuple[str, ...] = ()
    origin: str | None = None
    version: str | None = None
    fingerprint: str | None = None
    settles: str | None = None

    def __post_init__(self) -> None:
        # The index keeps events as JSON, which gives a list back.
        object.__setattr__(self, "changed", tuple(self.changed))

    @property
    def day(self) -> str:
        return self.at[:10]

    @property
    def may_have_reworded(self) -> bool:
        """Whether it wrote the note's title or text. An edit that does not say may have."""
        if self.action == "edited":
            return not self.changed or "title" in self.changed or "body" in self.changed
        return self.action == "created"

    def as_json(self) -> dict[str, Any]:
        always = {name: getattr(self, name) for name in ("at", "id", "action", "by", "reason")}
        return always | self.as_written()

    def as_written(self) -> dict[str, Any]:
        """The event as an entry of `history`."""
        return {key: value for key, name in EVENT_KEYS.items() if (value := getattr(self, name))}


PROPERTIES_LABEL = "Original properties:"
"""In a copy, the line above the original's properties that became no key."""
TOP_SECTION = "top"
"""The name in an origin for the text above a file's first heading."""
EVENT_KEYS = {
    one.name.removesuffix("_status"): one.name for one in fields(Event) if one.name != "id"
}
"""Each key of an entry of `history`, and the attribute of `Event` that holds it."""


class Link(NamedTuple):
    target: str
    line: int


class Placement(NamedTuple):
    """How a note stands to its original. An ordinary note has the defaults."""

    section: str = ""
    names: Sequence[str] = ()
    """The names by which other originals may supersede it."""
    status: str = ""
    """The status that the original gives it."""
    states_status: bool = False
    written_at: float = 0
    """When its text was last written, in seconds since 1970."""
    keys_file: str = ""
    """The path of the file that holds what the team has added, if there is one."""
    added: Sequence[str] = ()
    """The keys that come from that file."""
    harness: str = ""
    """If the original is part of a harness's own memory, that harness."""
    is_left_to_harness: bool = False
    nearby: Mapping[str, str] = {}
    """For each entry of its own folder that it names, the path in the checkout."""
    drift: str = ""
    """Why a copy no longer follows its original, unless someone has confirmed it since."""
    version: str = ""
    """For such a copy, a digest of the original's present text."""


@dataclass(frozen=True, repr=False, eq=False)
class Record(Frontmatter):
    """A note as its file states it. `path` is relative to the store, with forward slashes."""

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
    unread_keys: Mapping[str, str] = field(default_factory=dict)
    """Each key whose value could not be read, and that problem as it is printed."""
    broken: bool = False
    """The file could not be read. `problems` says why; the other fields are guesses."""
    store: str = TEAM
    """The name of its store. The `path` of another store than the opened one is absolute."""
    placement: Placement = Placement()  # noqa: RUF009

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
    def last_import(self) -> Event | None:
        return next((event for event in reversed(self.history) if event.origin), None)

    @property
    def origin(self) -> str:
        """The file and `#section` from which it is read or was copied, or ""."""
        if self.original:
            return "#".join(filter(None, (self.original, self.placement.section)))
        return str(self.last_import.origin) if self.last_import else ""

    @property
    def origin_file(self) -> str:
        return file_of(self.origin)

    def as_quoted(self, path: str) -> str:
        """A path in the checkout as the note writes it, which may be from its own folder."""
        for name, start in self.placement.nearby.items():
            if f"{path}/".startswith(f"{start}/"):
                return name + path.removeprefix(start)
        return path

    @property
    def is_unreviewed(self) -> bool:
        """Whether a model wrote it, and nobody has accepted or confirmed it."""
        actions = {event.action for event in self.history}
        is_learned = any(event.cause == LEARNED for event in self.history)
        return is_learned and actions.isdisjoint(("accepted", "confirmed"))

    @property
    def answerable(self) -> str | None:
        """Who answers for the note: its owner, or else its author."""
        return self.owner or next((event.by for event in self.history if event.by), None)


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
    def arrives(self) -> bool:
        """Whether hooks may give it unasked. Of proposals, only one with a person's words may."""
        return self.active or (self.status == "proposed" and bool(self.said))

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
        forms = ("always", self.type, "whole" if whole else None)
        names = ["id", "path", "layer", "store"]
        names += [name for name, key in KEYS.items() if key.in_json in forms]
        names += ["strength", "binding", "due", "overdue", "archive_on", "reasons"]
        if self.type == "skill":
            names.append("description")
        if whole:
            names.append("body")
        return {name: getattr(self, name) for name in names}


_Extended = TypeVar("_Extended", bound=Record)


def extend(record: Record, subclass: type[_Extended], **added: object) -> _Extended:
    """`record` as a `subclass`. `added` must have every field that it lacks, and may change others.

    Like `copy`, this skips `__init__`, which takes over 0.1 s for a listing of 10,000 notes.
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


def file_of(origin: str) -> str:
    """An origin without its section."""
    return re.sub(r"#[^/.]*$", "", origin)
