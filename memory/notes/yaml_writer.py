"""Values as YAML that every reader takes for the same strings."""

import re
from collections.abc import Mapping, Sequence
from datetime import date

_PLAIN = re.compile(r"[^\W\d](?:[\w ./()+=@'\"!%&*;<>^~|$`-]|:(?=[\w/]))*(?<! )")
_PLAIN_IN_BLOCK = re.compile(r"[^\W\d](?:[^:#]|:(?=\S)|(?<=\S)#)*(?<!\s)")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\dZ)?")
_NOT_STRINGS = frozenset(("y", "n", "yes", "no", "on", "off", "true", "false", "null"))
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t"}


def inline(value: object, encoding: str = "utf-8", *, nested: bool = False) -> str:
    """`value` on one line. What `encoding` cannot hold is escaped."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return f"{value:.10g}"
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, str):
        plain = (_PLAIN if nested else _PLAIN_IN_BLOCK).fullmatch(value)
        if plain and value.lower() not in _NOT_STRINGS and _fits(value, encoding):
            return value
        return '"' + "".join(_escaped(character, encoding) for character in value) + '"'
    if isinstance(value, Mapping):
        pairs = (f"{inline(key)}: {_entry(key, item, encoding)}" for key, item in value.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, Sequence):
        return "[" + ", ".join(inline(item, encoding, nested=True) for item in value) + "]"
    raise TypeError(f"{type(value).__name__} has no YAML form")


def _entry(key: str, value: object, encoding: str) -> str:
    if key in ("at", "seen") and _MOMENT.fullmatch(str(value)):
        return str(value)
    return inline(value, encoding, nested=True)


def block(head: str, value: object, encoding: str = "utf-8") -> list[str]:
    """The lines of one key, `head` being its text up to the colon.

    Events get a line each, so that a diff shows each as one added line.
    """
    indent = " " * (len(head) - len(head.lstrip()) + 2)
    if isinstance(value, Mapping) and value:
        parts = (block(f"{indent}{inline(key)}:", item, encoding) for key, item in value.items())
        return [head, *(line for part in parts for line in part)]
    line = f"{head} {inline(value, encoding)}"
    if isinstance(value, list | tuple) and value:  # noqa: SIM102
        if isinstance(value[0], Mapping) or (len(line) > 100 and len(value) > 1):
            return [head, *(f"{indent}- {inline(item, encoding)}" for item in value)]
    return [line]


def _fits(text: str, encoding: str) -> bool:
    try:
        text.encode(encoding)
    except UnicodeError:
        return False
    return text.isprintable()


def _escaped(character: str, encoding: str) -> str:
    if character in _ESCAPES:
        return _ESCAPES[character]
    if _fits(character, encoding):
        return character
    code = 0xFFFD if 0xD800 <= ord(character) <= 0xDFFF else ord(character)
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"
