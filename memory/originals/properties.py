"""An original's frontmatter, in YAML or TOML. A value becomes a key of the note, or is reported."""

import re
import tomllib
from collections.abc import Mapping
from typing import Any

from memory.notes.frontmatter import Document
from memory.notes.model import PROPERTIES_LABEL
from memory.notes.schema import key_name
from memory.notes.values import is_blank, read_value
from memory.originals.draft import Draft, SkipFile
from memory.support.text import one_line


class Properties:
    """The values of a frontmatter, which a reader takes one by one. `remaining` has the others."""

    def __init__(self, frontmatter: Mapping[str, Any]) -> None:
        self.remaining = {
            name: value for name, value in frontmatter.items() if not is_blank(name, value)
        }
        self.reasons: dict[str, str] = {}
        """What to report for a property if it is never taken."""
        self._quoted: dict[str, Any] = {}

    def text(self, name: str) -> str:
        """A value on one line, without taking it."""
        return _as_line(self.remaining.get(name, ""))

    def items(self, name: str) -> list[str]:
        """The items of a list, or any other value as one item, without taking it."""
        value = self.remaining[name]
        return [_as_line(item) for item in (value if isinstance(value, list) else [value])]

    def take(self, key: str, *names: str) -> Any:
        """Remove and return the first of `names`, or else `key`, that is valid for a note's key."""
        for name in names or (key,):
            if name in self.remaining:
                try:
                    value = read_value(key, self.remaining[name])
                except ValueError as error:
                    self.reasons[name] = str(error).rstrip(".")
                else:
                    del self.remaining[name]
                    return value
        return None

    def quote(self, name: str) -> None:
        """Take a value whose wording a copy should still keep."""
        if name in self.remaining:
            self._quoted[name] = self.remaining.pop(name)

    def leave_rest(self, draft: Draft) -> None:
        """Report and list in `draft` what became no key."""
        for name in self.remaining:
            draft.unmapped.setdefault(name, self.reasons.get(name, "no key of a note takes it"))
        if rest := self._quoted | self.remaining:
            items = (f"- {name}: {_as_line(value)}" for name, value in rest.items())
            draft.properties = "\n".join([PROPERTIES_LABEL, *items])


def split_frontmatter(document: Document) -> tuple[Properties, Draft]:
    """A page's properties, and a draft that has only the text below them."""
    frontmatter, draft = document.fields, Draft(body=document.body, line=document.body_line)
    toml = re.match(r"(?s)\s*\+\+\+ *\n(.*?\n)??\+\+\+ *(?:\n|\Z)", draft.body)
    if toml and not frontmatter:
        try:
            frontmatter = _as_texts(tomllib.loads(toml[1] or ""))
        except (ValueError, RecursionError) as error:
            raise SkipFile(f"its frontmatter is not valid TOML: {error}", is_fault=True) from None
        draft.body, draft.line = draft.body[toml.end() :], draft.line + toml[0].count("\n")
    # Auto memory nests its keys under `metadata`. Hugo and Zola have such tables too.
    for table in ("metadata", "params", "extra", "taxonomies") if toml else ("metadata",):
        if isinstance(frontmatter.get(table), dict):
            for name, value in frontmatter.pop(table).items():
                frontmatter[f"{table}.{name}" if name in frontmatter else name] = value
    return Properties(frontmatter), draft


def _as_texts(value: Any) -> Any:
    """A value of TOML in the form that YAML's have here, where every scalar is a string."""
    if isinstance(value, dict):
        return {key_name(key): _as_texts(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_texts(item) for item in value]
    return str(value).lower() if isinstance(value, bool) else str(value)


def _as_line(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_as_line(item)}" for key, item in value.items()) + "}"
    return ", ".join(map(_as_line, value)) if isinstance(value, list) else one_line(value)
