"""One reader for each kind of frontmatter value. Each raises a ValueError that gives the fix."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from memory.notes.dates import parse_date, parse_timestamp
from memory.notes.model import Event
from memory.notes.schema import EVENT_KEYS, FORBID_KEYS, KEYS, TRIGGER_KEYS, key_name
from memory.settings import positive_number
from memory.support.globs import split_globs
from memory.support.text import flag_in, json_list, one_line, suggestion

# Under these keys, a word such as `null` is ordinary text.
_VERBATIM_KEYS = ("title", "entity", "attribute", "value")
_NULL_WORDS = ("~", "null", "Null", "NULL")


def is_blank(name: str, written: Any) -> bool:
    """Whether what is written under the key `name` counts as no value."""
    stripped = written.strip() if isinstance(written, str) else written
    return not stripped or (stripped in _NULL_WORDS and name not in _VERBATIM_KEYS)


def read_value(name: str, written: Any) -> Any:
    """The value of the schema's key `name`, or `None` if it is empty."""
    if is_blank(name, written):
        return None
    if name == "value" and isinstance(written, str):
        return written
    if name == "tags":
        # `#ops #deploy` is two tags.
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
        written = json_list(written) or split_globs(written)
    return tuple(dict.fromkeys(_strings(written)))


def _flag(written: Any) -> bool:
    word = _text(written).lower()
    flag = flag_in(word)
    if flag is None:
        raise ValueError(f"`{word}` is neither true nor false. Write one of those.")
    return flag


def _days(written: Any) -> float:
    days = positive_number(_text(written))
    if days is None:
        raise ValueError(f"`{_text(written)}` is not a number of days. Write one, such as 90.")
    return days


def _lists_by_kind(written: Any, kinds: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    if not isinstance(written, dict):
        raise ValueError(f"expected indented keys. Use any of: {', '.join(kinds)}.")
    lists: dict[str, tuple[str, ...]] = {}
    for key, value in written.items():
        kind = _kind_named(key, kinds)
        # A kind may be there twice, as `command` and as `commands`.
        lists[kind] = (*lists.get(kind, ()), *_strings(value))
    return lists


def _kind_named(key: str, kinds: tuple[str, ...]) -> str:
    """The kind that a key names. Its last letter may be missing, as in `command`."""
    for kind in kinds:
        if key_name(key) in (kind, kind[:-1]):
            return kind
    hint = suggestion(key, kinds) or f" Use any of: {', '.join(kinds)}."
    what = "a kind of trigger" if kinds == TRIGGER_KEYS else "something that can be forbidden"
    raise ValueError(f"`{key}` is not {what}.{hint}")


def _history(written: Any) -> tuple[Event, ...]:
    entries = written if isinstance(written, list) else [written]
    return tuple(_event(entry) for entry in entries)


def _event(entry: Any) -> Event:
    """Read one entry of `history`. Its `id` is left empty, for the note's parser to fill in."""
    if not isinstance(entry, dict):
        raise ValueError("an entry is not an event. Write `- {at: DATE, action: edited}`.")
    written = {key_name(key): value for key, value in entry.items()}
    texts = {key: _text(written.get(key, "")) for key in EVENT_KEYS}
    if not texts["at"] or not texts["action"]:
        raise ValueError("an event lacks `at` or `action`. Give it both.")
    seen = str(parse_date(texts["seen"])) if texts["seen"] else None
    return Event(
        at=parse_timestamp(texts["at"]),
        id="",
        action=texts["action"].lower(),
        by=texts["by"] or None,
        reason=texts["reason"] or None,
        from_status=texts["from"].lower() or None,
        to_status=texts["to"].lower() or None,
        cause=texts["cause"] or None,
        seen=seen,
        against=texts["against"] or None,
    )


_READERS: dict[str, Callable[[Any], Any]] = {
    "date": lambda written: parse_date(_text(written)),
    "flag": _flag,
    "days": _days,
    "list": _list,
    "triggers": lambda written: _lists_by_kind(written, TRIGGER_KEYS),
    "forbids": lambda written: _lists_by_kind(written, FORBID_KEYS),
    "history": _history,
}
