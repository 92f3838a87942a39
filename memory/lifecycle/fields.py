"""Checking the values that a caller gives for a note's keys."""

from collections.abc import Iterable, Mapping
from typing import Any

from memory.errors import HalflifeError
from memory.notes.credentials import refuse_credentials
from memory.notes.schema import GLOB_KINDS, KEYS, REQUIRED
from memory.notes.values import read_value
from memory.support.text import as_list, json_list

_COMMA_SEPARATED = ("tags", "applies_to", "audience")
"""The keys whose items are split at commas, as they are in a file.

Aliases are not split, because an alias can be a title and a title may hold a comma.
"""


def checked_fields(raw_fields: Mapping[str, object]) -> dict[str, Any]:
    """A caller's values, read as they would be from a file. Empty ones are dropped.

    A list may also be given as JSON, so `--tag '["db", "ops"]'` gives two tags.
    """
    fields = {}
    for name, raw in raw_fields.items():
        if raw is None:
            continue
        written = _as_written(name, raw)
        _refuse_placeholder(name, written)
        try:
            value = read_value(name, written)
        except ValueError as error:
            raise HalflifeError("usage", f"{name}: {error}") from None
        if value is not None:
            fields[name] = value
    return fields


def placeholder(key: str) -> str:
    """What stands in a suggested command for a value that a person must give."""
    return f"<{key}>"


def _refuse_placeholder(name: str, written: object) -> None:
    """Only a key's name makes a placeholder, so `<none>` and `<div>` are ordinary values."""
    if isinstance(written, str) and written.strip().lower() in map(placeholder, KEYS):
        message = f"`{written}` is a placeholder, so nothing was written. Give the real {name}."
        raise HalflifeError("usage", message)


def _as_written(name: str, raw: object) -> str | list[str] | dict[str, list[str]]:
    """A caller's value as the text, the list of texts or the triggers that a file would hold."""
    if name in GLOB_KINDS and isinstance(raw, Mapping):
        return _globs_as_written(name, raw)
    if isinstance(raw, str) and name in KEYS and KEYS[name].kind == "list":
        listed = json_list(raw)
        raw = raw if listed is None else listed
    if isinstance(raw, str) or not isinstance(raw, Iterable):
        return str(raw)
    items = as_list(map(str, raw))
    return ",".join(items) if name in _COMMA_SEPARATED else items


def _globs_as_written(name: str, raw_lists: Mapping[str, Any]) -> dict[str, list[str]]:
    """The kinds that have globs. A glob is never split, because it may hold a comma."""
    lists = {}
    for kind, raw_globs in raw_lists.items():
        if globs := [str(glob) for glob in as_list(raw_globs)]:
            if not all(glob.strip() for glob in globs):
                what = f"the {kind} to trigger on" if name == "triggers" else "the globs to forbid"
                raise HalflifeError(
                    "usage", f"One of {what} is blank. Give a glob, or leave it out."
                )
            lists[kind] = globs
    return lists


def refuse_credentials_in(fields: Mapping[str, Any], *texts: str | None) -> None:
    """Raise if checked fields, or the texts that go with them, hold a credential."""
    # Each glob is checked by itself, because printing a collection would escape its quotes.
    lists = (of_kind for key in GLOB_KINDS for of_kind in fields.get(key, {}).values())
    globs = (glob for of_kind in lists for glob in of_kind)
    refuse_credentials(*texts, *fields.values(), *globs)


def require_keys(note_type: str, fields: Mapping[str, object], command: str = "") -> None:
    """Raise `incomplete` if a key that this type of note needs is missing or empty.

    `command` ends the message, and says where to give the missing options.
    """
    if missing := [f"--{key}" for key in REQUIRED.get(note_type, ()) if not fields.get(key)]:
        raise HalflifeError(
            "incomplete",
            f"A {note_type} needs {' and '.join(REQUIRED[note_type])}, so nothing was written. "
            f"Give {' and '.join(missing)}{command}.",
        )
