"""Values as YAML that every reader takes for the same strings."""

import re
from collections.abc import Mapping, Sequence
from datetime import date

from memory.notes.yaml_reader import Node

_MAX_LINE_LENGTH = 100
# Strings that need no quotes. They start with a letter or `_`, and do not end with a space. Inside
# brackets only some punctuation is safe. Elsewhere only `: ` and ` #` have a meaning to avoid.
_PLAIN_IN_BRACKETS = r"[^\W\d](?:[\w ./()+=@'\"!%&*;<>^~|$`-]|:(?=[\w/]))*(?<! )"
_PLAIN_IN_BLOCK = r"[^\W\d](?:[^:#]|:(?=\S)|(?<=\S)#)*(?<!\s)"
_DATE_OR_TIMESTAMP = r"\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\dZ)?"
# Without quotes, other YAML readers would take these for booleans or null.
_NOT_STRINGS = frozenset(("y", "n", "yes", "no", "on", "off", "true", "false", "null"))
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t"}


def inline(value: object, *, nested: bool = False) -> str:
    """Write `value` on one line.

    `nested` says that the value stands inside brackets, where more strings need quotes.
    """
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return f"{value:.10g}"
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, str):
        plain_pattern = _PLAIN_IN_BRACKETS if nested else _PLAIN_IN_BLOCK
        is_plain = re.fullmatch(plain_pattern, value)
        if is_plain and value.lower() not in _NOT_STRINGS and value.isprintable():
            return value
        return '"' + "".join(_escaped(character) for character in value) + '"'
    if isinstance(value, Mapping):
        pairs = (
            f"{inline(key, nested=True)}: {_mapping_value(key, item)}"
            for key, item in value.items()
        )
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, Sequence):
        return "[" + ", ".join(inline(item, nested=True) for item in value) + "]"
    raise TypeError(f"{type(value).__name__} has no YAML form")


def _mapping_value(key: str, value: object) -> str:
    """Write one value of an inline mapping. An event's dates are left without quotes."""
    if key in ("at", "seen") and re.fullmatch(_DATE_OR_TIMESTAMP, str(value)):
        return str(value)
    return inline(value, nested=True)


def block(head: str, value: object) -> list[str]:
    """The lines for one key and its value. `head` is the key's indentation, name and colon.

    Events get a line each, so that a diff shows each as one added line.
    """
    head_indent = len(head) - len(head.lstrip())
    indent = " " * (head_indent + 2)
    if isinstance(value, Mapping) and value:
        lines = [head]
        for key, item in value.items():
            lines += block(f"{indent}{inline(key)}:", item)
        return lines
    line = f"{head} {inline(value)}"
    if isinstance(value, list | tuple) and value:
        holds_mappings = any(isinstance(item, Mapping) for item in value)
        is_too_long = len(line) > _MAX_LINE_LENGTH and len(value) > 1
        if holds_mappings or is_too_long:
            return [head, *(f"{indent}- {inline(item)}" for item in value)]
    return [line]


def in_block_style(mapping: Node) -> list[str]:
    """Write a mapping that was read again, with one key a line and the same values."""
    lines = []
    for key, value in mapping.pairs:
        head = f"{_as_it_was(key)}:"
        if not isinstance(value.value, list):
            lines.append(f"{head} {_as_it_was(value)}".rstrip())
            continue
        # A list goes below its key, because `source: [a]` would be taken for text.
        items = [f"  - {_as_it_was(item)}" for item in value.children]
        lines += [head, *(items or ["  []"])]
    return lines


def _as_it_was(node: Node) -> str:
    """A node on one line. A number, a flag or a date that had no quotes gets none."""
    if isinstance(node.value, list):
        return "[" + ", ".join(_as_it_was(item) for item in node.children) + "]"
    if isinstance(node.value, dict):
        pairs = (f"{_as_it_was(key)}: {_as_it_was(value)}" for key, value in node.pairs)
        return "{" + ", ".join(pairs) + "}"
    if node.plain and re.fullmatch(r"(?:-?[\w.+~](?:[\w.+:-]*\w)?)?", node.value):
        return str(node.value)
    return inline(node.value, nested=True)


def _escaped(character: str) -> str:
    if character in _ESCAPES:
        return _ESCAPES[character]
    if character.isprintable():
        return character
    code = ord(character)
    if 0xD800 <= code <= 0xDFFF:
        # A lone surrogate is not valid YAML, so it becomes the replacement character.
        code = 0xFFFD
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"
