"""An original's frontmatter. Each value becomes a key of the note, or is kept in its text."""

import re
import tomllib
from collections.abc import Mapping
from typing import Any

from memory.notes.import_marks import PROPERTIES_LABEL
from memory.notes.schema import key_name
from memory.notes.values import is_blank, read_value
from memory.support.text import one_line


class Properties:
    """The values of a frontmatter, which a reader takes one by one. `remaining` has the others."""

    def __init__(self, frontmatter: Mapping[str, Any]) -> None:
        self.remaining = {
            name: value for name, value in frontmatter.items() if not is_blank(name, value)
        }
        self._reasons: dict[str, str] = {}
        self._quoted: dict[str, Any] = {}

    def text(self, name: str) -> str:
        """A value on one line, without taking it."""
        return _as_line(self.remaining.get(name, ""))

    def items(self, name: str) -> list[str]:
        """The items of a list, or any other value as one item, without taking it."""
        value = self.remaining[name]
        return [_as_line(item) for item in (value if isinstance(value, list) else [value])]

    def take(self, key: str, *names: str) -> Any:
        """Remove and return the first of `names` that is a valid value for the schema's `key`.

        Without `names`, the property that is called `key` is tried.
        """
        for name in names or (key,):
            if name in self.remaining:
                try:
                    value = read_value(key, self.remaining[name])
                except ValueError as error:
                    self.refuse(name, str(error).partition(". ")[0])
                else:
                    del self.remaining[name]
                    return value
        return None

    def refuse(self, name: str, reason: str) -> None:
        """Record the reason that `unmapped` gives if the property is never taken."""
        self._reasons[name] = reason

    def quote(self, name: str) -> None:
        """Take a value whose wording should still be kept in the text."""
        if name in self.remaining:
            self._quoted[name] = self.remaining.pop(name)

    def unmapped(self) -> dict[str, str]:
        """The properties that became no key, each with the reason."""
        reasons = {name: self._reasons.get(name, "no key takes it") for name in self.remaining}
        return {name: f"{reason}; kept in the text" for name, reason in reasons.items()}

    def appended_to(self, body: str) -> str:
        """`body`, followed by a list of the quoted and the remaining properties.

        In the text they can be searched, and their links count.
        """
        text = body.strip("\n").rstrip()
        properties = self._quoted | self.remaining
        if not properties:
            return text
        items = [f"- {name}: {_as_line(value)}" for name, value in properties.items()]
        listing = "\n".join([PROPERTIES_LABEL, *items])
        return f"{text}\n\n{listing}" if text else listing


def split_toml(body: str) -> tuple[dict[str, Any], str]:
    """The TOML frontmatter between `+++` lines, in the form that YAML's has, and the text after.

    Raises ValueError if it is not valid TOML.
    """
    match = re.match(r"(?s)\s*\+\+\+ *\n(.*?\n)??\+\+\+ *(?:\n|\Z)", body)
    if match is None:
        return {}, body
    try:
        table = _as_texts(tomllib.loads(match[1] or ""))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    # Hugo and Zola keep a page's own keys in these tables.
    for name in ("params", "extra", "taxonomies"):
        if isinstance(table.get(name), dict) and not table[name].keys() & table.keys():
            table |= table.pop(name)
    return table, body[match.end() :]


def _as_texts(value: Any) -> Any:
    if isinstance(value, dict):
        return {key_name(key): _as_texts(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_texts(item) for item in value]
    return str(value).lower() if isinstance(value, bool) else str(value)


def _as_line(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_as_line(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return ", ".join(map(_as_line, value))
    return one_line(value)
