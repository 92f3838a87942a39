"""A `Record` as a row of the catalog, and back."""

import json
from collections.abc import Callable
from dataclasses import astuple
from datetime import date
from typing import Any

import apsw

from memory.index.database import loads
from memory.notes.model import Event, Link, Problem, Record
from memory.notes.schema import KEYS

_BLANK = vars(Record("", "", "", "", ""))
_BUILDERS: dict[str, Callable[[Any], Any]] = {
    **{name: date.fromisoformat for name, key in KEYS.items() if key.kind == "date"},
    **{name: tuple for name, key in KEYS.items() if key.kind == "list"},
    "triggers": lambda kept: {name: tuple(items) for name, items in kept.items()},
    "history": lambda kept: tuple(Event(*it) for it in kept),
    "links": lambda kept: tuple(Link(*it) for it in kept),
    "unread": lambda kept: tuple(Problem(*it) for it in kept),
    "problems": lambda kept: tuple(Problem(*it) for it in kept),
}


def pack(record: Record) -> str:
    """Everything but the body, which has a column of its own."""
    given = {name: it for name, it in vars(record).items() if it != _BLANK[name] and name != "body"}
    return json.dumps(given, default=lambda it: str(it) if isinstance(it, date) else astuple(it))


def unpack(packed: str, body: str = "") -> Record:
    try:
        given = loads(packed)
        for name in given.keys() & _BUILDERS.keys():
            given[name] = _BUILDERS[name](given[name])
        return Record(body=body, **given)
    except (ValueError, TypeError, AttributeError):
        raise apsw.CorruptError("a note's row is unreadable") from None
