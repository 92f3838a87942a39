"""Checking the values that a caller gives for a note's keys."""

from collections.abc import Iterable, Mapping
from typing import Any

from memory.errors import HalflifeError
from memory.notes.schema import REQUIRED
from memory.notes.values import read_value

_COMMA_SEPARATED = ("tags", "applies_to", "audience")
"""One item with commas is several, as in a file. A title, and so an alias, may hold a comma."""


def checked_fields(given: Mapping[str, object]) -> dict[str, Any]:
    """A caller's values, read as they would be from a file. Empty ones are dropped."""
    fields = {}
    for name, value in given.items():
        if value is not None:
            written = (
                [*map(str, value)]
                if isinstance(value, Iterable) and not isinstance(value, str)
                else str(value)
            )
            try:
                if name in _COMMA_SEPARATED and isinstance(written, list):
                    written = ",".join(written)
                if (read := read_value(name, written)) is not None:
                    fields[name] = read
            except ValueError as error:
                raise HalflifeError("usage", f"{name}: {error}") from None
    return fields


def require_keys(kind: str, fields: Mapping[str, object], command: str = "") -> None:
    if missing := [f"--{key}" for key in REQUIRED.get(kind, ()) if not fields.get(key)]:
        raise HalflifeError(
            "incomplete",
            f"A {kind} needs {' and '.join(REQUIRED[kind])}, so nothing was written. "
            f"Give {' and '.join(missing)}{command}.",
        )
