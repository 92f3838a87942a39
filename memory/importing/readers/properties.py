"""Someone else's frontmatter: each value is either taken for a key, or kept and reported."""

from collections.abc import Mapping
from typing import Any

from memory.notes.values import is_blank, read_value
from memory.text import one_line


class Properties:
    def __init__(self, written: Mapping[str, Any]) -> None:
        self.left = {name: it for name, it in written.items() if not is_blank(name, it)}
        self._reasons: dict[str, str] = {}
        self._quoted: dict[str, Any] = {}

    def text(self, name: str) -> str:
        """A value on one line, without taking it."""
        return _flat(self.left.get(name, ""))

    def take(self, key: str, *names: str) -> Any:
        """The first of `names` that reads as a value of the schema's `key`."""
        for name in names or (key,):
            if name in self.left:
                try:
                    value = read_value(key, self.left[name])
                except ValueError as error:
                    self.refuse(name, str(error).partition(". ")[0])
                else:
                    del self.left[name]
                    return value
        return None

    def refuse(self, name: str, reason: str) -> None:
        self._reasons[name] = reason

    def quote(self, name: str) -> None:
        """Take a value whose wording should still be kept in the text."""
        if name in self.left:
            self._quoted[name] = self.left.pop(name)

    def unmapped(self) -> dict[str, str]:
        reasons = {name: self._reasons.get(name, "no key takes it") for name in self.left}
        return {name: f"{reason}; kept in the text" for name, reason in reasons.items()}

    def appended_to(self, body: str) -> str:
        """`body`, followed by what no key took. There it can be searched, and its links count."""
        kept = [f"- {name}: {_flat(it)}" for name, it in (self._quoted | self.left).items()]
        parts = [body.strip("\n").rstrip(), "\n".join(["Original properties:", *kept])]
        return "\n\n".join(filter(None, parts if kept else parts[:1]))


def _flat(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_flat(item)}" for key, item in value.items()) + "}"
    return ", ".join(map(_flat, value)) if isinstance(value, list) else one_line(value)
