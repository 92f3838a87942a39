"""A `Record` as a row of the catalog, and back."""

import json
from collections.abc import Callable
from dataclasses import astuple
from datetime import date
from typing import Any

import apsw

from memory.index.database import loads
from memory.notes.model import Event, Link, Problem, Record
from memory.notes.schema import GLOB_KINDS, KEYS

_DEFAULTS = vars(Record("", "", "", "", ""))
_DECODERS: dict[str, Callable[[Any], Any]] = {
    **{name: date.fromisoformat for name, key in KEYS.items() if key.kind == "date"},
    **{name: tuple for name, key in KEYS.items() if key.kind == "list"},
    **dict.fromkeys(GLOB_KINDS, lambda kinds: {kind: tuple(kinds[kind]) for kind in kinds}),
    "history": lambda events: tuple(Event(*event) for event in events),
    "links": lambda links: tuple(Link(*link) for link in links),
    "unread": lambda problems: tuple(Problem(*problem) for problem in problems),
    "problems": lambda problems: tuple(Problem(*problem) for problem in problems),
}
"""For each field whose type JSON lacks, the function that restores it from its JSON form."""


def pack(record: Record) -> str:
    """A record as JSON, without default values and without the body, which has its own column."""
    fields = {
        name: value
        for name, value in vars(record).items()
        if value != _DEFAULTS[name] and name != "body"
    }
    return json.dumps(fields, default=_encode)


def _encode(value: Any) -> object:
    """The JSON form of a date or a dataclass."""
    return str(value) if isinstance(value, date) else astuple(value)


def unpack(packed: str, body: str = "") -> Record:
    try:
        fields = loads(packed)
        for name in fields.keys() & _DECODERS.keys():
            fields[name] = _DECODERS[name](fields[name])
        return Record(body=body, **fields)
    except (ValueError, TypeError, AttributeError):
        raise apsw.CorruptError("a note's row is unreadable") from None
