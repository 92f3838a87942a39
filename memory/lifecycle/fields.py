"""Checking the values that a caller gives for a note's keys."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from memory.errors import HalflifeError
from memory.notes.credentials import refuse_credentials
from memory.notes.schema import KEYS, REQUIRED, arguments_of
from memory.notes.values import glob_mistake, read_value
from memory.support.globs import split_globs
from memory.support.text import as_list, json_list
from memory.workspace import Workspace


def fields_of(command: str, arguments: Mapping[str, object]) -> dict[str, Any]:
    """The keys that the keyword arguments of `Memory.add` or `Memory.edit` stand for."""
    known = arguments_of(command)
    if unknown := [argument for argument in arguments if argument not in known]:
        raise TypeError(f"Memory.{command}() got an unexpected keyword argument {unknown[0]!r}")
    fields: dict[str, Any] = {}
    for argument, (name, option) in known.items():
        if option.part:
            fields.setdefault(name, {})[option.part] = arguments.get(argument)
        else:
            fields[name] = arguments.get(argument)
    return fields


def checked_fields(raw_fields: Mapping[str, object]) -> dict[str, Any]:
    """A caller's values, read as they would be from a file. Empty ones are dropped."""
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
        if value is None:
            continue
        if mistake := glob_mistake(name, value):
            raise HalflifeError("usage", f"{name}: {mistake} Nothing was written.")
        fields[name] = value
    return fields


def placeholder(key: str) -> str:
    """What stands in a suggested command for a value that a person must give."""
    return f"<{key}>"


def _refuse_placeholder(name: str, written: object) -> None:
    """Refuse a value such as `<owner>`. Only a key's name counts, so `<div>` is ordinary."""
    text = ",".join(written) if KEYS[name].commas and isinstance(written, list) else written
    if isinstance(text, str) and text.strip().lower() in map(placeholder, KEYS):
        message = f"`{text}` is a placeholder, so nothing was written. Give the real {name}."
        raise HalflifeError("usage", message)


def _as_written(name: str, raw: object) -> str | list[str] | dict[str, list[str]]:
    """A caller's value as the text, the list of texts or the triggers that a file would hold."""
    key = KEYS[name]
    if key.parts and isinstance(raw, Mapping):
        return _parts_as_written(name, raw)
    if key.kind == "said" and isinstance(raw, Mapping):
        return {part: [str(text)] for part, text in raw.items()}
    if key.kind != "list":
        return str(raw) if isinstance(raw, str) or not isinstance(raw, Iterable) else _texts(raw)
    items = []
    for text in as_list(_texts(raw)) if key.json_list else _texts(raw):
        # A text that is given in place of a list is split as it would be in a file.
        is_split = key.commas or text == raw
        items += split_globs(text) if is_split and json_list(text) is None else [text]
    return items


def _texts(raw: object) -> list[str]:
    """One value, or each of several, as it was typed."""
    if isinstance(raw, str) or not isinstance(raw, Iterable):
        return [] if raw is None else [str(raw)]
    return [str(item) for item in raw]


def _parts_as_written(name: str, raw_lists: Mapping[str, object]) -> dict[str, list[str]]:
    """The parts that have globs. A glob is never split, because it may hold a comma."""
    lists = {part: globs for part, raw in raw_lists.items() if (globs := _texts(raw))}
    for part, globs in lists.items():
        if not all(glob.strip() for glob in globs):
            what = f"the {part} to trigger on" if name == "triggers" else "the globs to forbid"
            raise HalflifeError("usage", f"One of {what} is blank. Give a glob, or leave it out.")
    return lists


def _items(fields: Mapping[str, Any]) -> Iterator[object]:
    """Each single value among checked fields, and each item of their lists."""
    for value in fields.values():
        if isinstance(value, Mapping):
            yield from _items(value)
        else:
            yield from value if isinstance(value, tuple) else [value]


def refuse_credentials_in(fields: Mapping[str, Any], *texts: str | None) -> None:
    """Raise if checked fields, or the texts that go with them, hold a credential."""
    # Each item is checked by itself, because printing a collection would escape its quotes.
    refuse_credentials(*texts, *_items(fields))


def warn_of_json_globs(workspace: Workspace, fields: Mapping[str, Any]) -> None:
    """Warn of a glob such as `["a", "b"]`, which its author may have meant as two."""
    globs = {name: fields[name] for name in fields if KEYS[name].parts or KEYS[name].path_globs}
    for glob in filter(json_list, _items(globs)):
        workspace.warn(f"`{glob}` is kept as one glob. To give several, repeat the option.")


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
