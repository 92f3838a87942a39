"""Each kind of frontmatter value: its reader and its JSON Schema.

A reader raises a ValueError that gives the fix.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from memory.notes.dates import parse_date, parse_timestamp
from memory.notes.model import EVENT_KEYS, Event
from memory.notes.schema import GLOB_KINDS, KEYS, REQUIRED, STATUSES, TYPES, key_name
from memory.settings import positive_number
from memory.support.globs import MAX_ALTERNATIVES, MAX_LENGTH, is_too_large, split_globs
from memory.support.text import flag_in, json_list, one_line, suggestion

_NULL_WORDS = ("~", "null", "Null", "NULL")
_IMPORT_REASON = (
    r"imported from (?P<origin>.+) \((?P<version>[0-9a-f]{10})/(?P<fingerprint>[0-9a-f]{10})\)"
)


def is_blank(name: str, written: Any) -> bool:
    """Whether what is written under the key `name` counts as no value."""
    stripped = written.strip() if isinstance(written, str) else written
    is_verbatim = name in KEYS and KEYS[name].verbatim
    return not stripped or (stripped in _NULL_WORDS and not is_verbatim)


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
    return _KINDS[KEYS[name].kind].read(written)


def glob_mistake(name: str, value: Any) -> str | None:
    """What to say if a key's value has a glob on paths that is too large to be matched."""
    if not KEYS[name].path_globs:
        return None
    for glob in value.get("paths", ()) if KEYS[name].parts else value:
        if is_too_large(glob.removeprefix("!")):
            return (
                f"`{one_line(glob, 60)}` matches nothing: it expands to over {MAX_ALTERNATIVES} "
                f"alternatives or {MAX_LENGTH:,} characters. Use `*`, or split it."
            )
    return None


def json_schema() -> dict[str, Any]:
    """The schema of frontmatter as commands write it. The reader also takes looser spellings."""
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Halflife note frontmatter",
        "type": "object",
        "properties": {
            name: {"description": key.meaning} | _KINDS[key.kind].schema
            for name, key in KEYS.items()
        },
        "allOf": [
            {
                "if": {"properties": {"type": {"const": note_type}}, "required": ["type"]},
                "then": {"required": list(keys)},
            }
            for note_type, keys in REQUIRED.items()
        ],
    }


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


def _lists_by_part(name: str, what: str) -> "_Kind":
    """The kind of a key that holds several lists. `what` describes one of them in a message."""
    parts = GLOB_KINDS[name]
    choices = f" Use any of: {', '.join(parts)}."

    def read(written: Any) -> dict[str, tuple[str, ...]]:
        if not isinstance(written, dict):
            raise ValueError(f"expected indented keys.{choices}")
        lists: dict[str, tuple[str, ...]] = {}
        for key, value in written.items():
            # A part may be there twice, as `command` and as `commands`.
            part = next((part for part in parts if key_name(key) in (part, part[:-1])), None)
            if part is None:
                raise ValueError(f"`{key}` is not {what}.{suggestion(key, parts) or choices}")
            lists[part] = (*lists.get(part, ()), *_strings(value))
        return lists

    properties = {part: {"anyOf": [_TEXT, _LIST]} for part in parts}
    return _Kind(read, {"type": "object", "properties": properties, "additionalProperties": False})


def _said(written: Any) -> dict[str, str]:
    pairs = written.items() if isinstance(written, dict) else ()
    given = {key_name(key): value for key, value in pairs}
    said = {key: text for key in _SAID["properties"] if (text := _text(given.get(key, "")))}
    if "quote" not in said:
        raise ValueError("the words are missing. Write `{quote: WORDS, by: NAME, date: DATE}`.")
    return said | ({"date": str(parse_date(said["date"]))} if "date" in said else {})


def _history(written: Any) -> tuple[Event, ...]:
    entries = written if isinstance(written, list) else [written]
    return tuple(_event(entry) for entry in entries)


def _event(entry: Any) -> Event:
    """Read one entry of `history`. Its `id` is left empty, for the note's parser to fill in."""
    if not isinstance(entry, dict):
        raise ValueError("an entry is not an event. Write `- {at: DATE, action: edited}`.")
    written = {key_name(key): value for key, value in entry.items()}
    texts = {name: _text(written.get(key, "")) for key, name in EVENT_KEYS.items()}
    if not texts["at"] or not texts["action"]:
        raise ValueError("an event lacks `at` or `action`. Give it both.")
    for name in ("action", "from_status", "to_status"):
        texts[name] = texts[name].lower()
    # Version 0.1 recorded an import only in the reason. It never wrote `changed` or `origin`.
    is_reason_alone = not texts["changed"] and not texts["origin"]
    if is_reason_alone and texts["action"] in ("created", "edited"):
        mark = re.fullmatch(_IMPORT_REASON, texts["reason"])
        texts |= mark.groupdict() if mark else {}
    values: dict[str, Any] = {name: text or None for name, text in texts.items()}
    values["at"] = parse_timestamp(texts["at"])
    values["seen"] = str(parse_date(texts["seen"])) if texts["seen"] else None
    values["changed"] = _list(written.get("changed", ""))
    return Event(id="", **values)


class _Kind(NamedTuple):
    read: Callable[[Any], Any]
    schema: dict[str, Any]


_TEXT = {"type": "string"}
_LIST = {"type": "array", "items": _TEXT}
_EVENT = {
    "type": "object",
    "properties": {key: _LIST if key == "changed" else _TEXT for key in EVENT_KEYS},
    "required": ["at", "action"],
}
_SAID: dict[str, Any] = {
    "type": "object",
    "properties": dict.fromkeys(("quote", "by", "date"), _TEXT),
    "required": ["quote"],
}
_KINDS = {
    "said": _Kind(_said, _SAID),
    "text": _Kind(_text, _TEXT),
    "type": _Kind(_text, {"enum": list(TYPES)}),
    "status": _Kind(_text, {"enum": list(STATUSES)}),
    "date": _Kind(lambda written: parse_date(_text(written)), _TEXT | {"format": "date"}),
    "flag": _Kind(_flag, {"type": "boolean"}),
    "days": _Kind(_days, {"type": "number", "exclusiveMinimum": 0}),
    "list": _Kind(_list, _LIST),
    "triggers": _lists_by_part("triggers", "a kind of trigger"),
    "forbids": _lists_by_part("forbids", "something that can be forbidden"),
    "history": _Kind(_history, {"type": "array", "items": _EVENT}),
}
