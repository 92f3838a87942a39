"""One reader for each kind of frontmatter value. Each raises a ValueError that gives the fix."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from memory.notes.dates import parse_date, parse_timestamp
from memory.notes.model import Event
from memory.notes.schema import EVENT_KEYS, KEYS, TRIGGER_KEYS
from memory.notes.yaml_reader import key_name
from memory.settings import positive_number
from memory.text import one_line, suggestion

_VERBATIM = ("title", "entity", "attribute", "value")


def is_blank(name: str, written: Any) -> bool:
    bare = written.strip() if isinstance(written, str) else written
    return not bare or (bare in ("~", "null", "Null", "NULL") and name not in _VERBATIM)


def read_value(name: str, written: Any) -> Any:
    """The value of the schema's key `name`, or `None` if it is empty."""
    if is_blank(name, written):
        return None
    if name == "value" and isinstance(written, str):
        return written
    if name == "tags":
        tags = (part for tag in _list(written) for part in re.split(r"(?:^|\s+)#", tag))
        return tuple(dict.fromkeys(tag for tag in tags if tag))
    reader: Callable[[Any], Any] = _READERS.get(KEYS[name].kind, _text)
    return reader(written)


def _strings(written: Any) -> Iterator[str]:
    if isinstance(written, dict):
        raise ValueError("expected text, not `key: value`. Put it in quotes.")
    if isinstance(written, list):
        for item in written:
            yield from _strings(item)
    elif text := one_line(written):
        yield text


def _text(written: Any) -> str:
    return ", ".join(_strings(written))


def _list(written: Any) -> tuple[str, ...]:
    if isinstance(written, str):
        # A comma inside a glob's braces does not end the item.
        written = re.findall(r"(?:\{[^{}]*\}|[^,])+", written)
    return tuple(dict.fromkeys(_strings(written)))


def _flag(written: Any) -> bool:
    word = _text(written).lower()
    if word not in ("true", "yes", "y", "on", "1", "false", "no", "n", "off", "0"):
        raise ValueError(f"`{word}` is neither true nor false. Write one of those.")
    return word in ("true", "yes", "y", "on", "1")


def _days(written: Any) -> float:
    if (days := positive_number(_text(written))) is None:
        raise ValueError(f"`{_text(written)}` is not a number of days. Write one, such as 90.")
    return days


def _triggers(written: Any) -> dict[str, tuple[str, ...]]:
    if not isinstance(written, dict):
        raise ValueError(f"expected indented keys. Use any of: {', '.join(TRIGGER_KEYS)}.")
    triggers = {}
    for key, value in written.items():
        name = next((it for it in TRIGGER_KEYS if key_name(key) in (it, it[:-1])), None)
        if name is None:
            hint = suggestion(key, TRIGGER_KEYS) or f" Use any of: {', '.join(TRIGGER_KEYS)}."
            raise ValueError(f"`{key}` is not a kind of trigger.{hint}")
        triggers[name] = tuple(_strings(value))
    return triggers


def _history(written: Any) -> tuple[Event, ...]:
    events = []
    for entry in written if isinstance(written, list) else [written]:
        if not isinstance(entry, dict):
            raise ValueError("an entry is not an event. Write `- {at: DATE, action: edited}`.")
        given = {key_name(key): value for key, value in entry.items()}
        at, action, by, reason, old, new, cause, seen = (
            _text(given.get(key, "")) for key in EVENT_KEYS
        )
        if not at or not action:
            raise ValueError("an event lacks `at` or `action`. Give it both.")
        details = (by, reason, old.lower(), new.lower(), cause, seen and str(parse_date(seen)))
        events.append(
            Event(parse_timestamp(at), "", action.lower(), *(it or None for it in details))
        )
    return tuple(events)


_READERS: dict[str, Callable[[Any], Any]] = {
    "date": lambda written: parse_date(_text(written)),
    "flag": _flag,
    "days": _days,
    "list": _list,
    "triggers": _triggers,
    "history": _history,
}
