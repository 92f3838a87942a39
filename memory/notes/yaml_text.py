"""Reading and writing YAML in which every scalar is a string, within limits.

PyYAML is imported on first use, because most hooks and searches parse no note.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import TYPE_CHECKING, Any

from memory.errors import Unreadable
from memory.notes.schema import MAX_DEPTH

if TYPE_CHECKING:
    from yaml import MarkedYAMLError


_MAX_PARSE_ATTEMPTS = 50
# YAML refuses these or counts them as line ends. Each becomes one space, which keeps the columns.
_FORBIDDEN_CHARACTERS = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]"
# `- value` or `key: value`. The space after the colon may be missing, but `https://` is no key.
_ENTRY = r"(?P<head> *- +|[\w -]+?:(?!//) *)(?P<value>\S.*?) *"
# A line's indentation, with a list's dash and a key that no-break spaces follow, if it has them.
_LINE_START = r"^[ \t\xa0]*(?:-[ \xa0]+)?(?:[\w -]{1,64}:\xa0+)?"
_FREE_TEXT = (
    r"(?i)(?:title|source|value|tags) *: +(?:[^\"'\[#][^#]* )?#\w"
    r"|(?:title|source|value) *: +(?:\[.*\] *$|\*\S+ +[^#\s])"
)
"""A line in which YAML would misread what a person meant as text.

In `title: Fix #12` it would see a comment, in `title: [Draft]` a list, and in
`title: *Never* push` an alias.
"""
# Text that may lack its quotes: `{{name}}`, `[Draft] Plan`, `"Fast" mode`, `'Fast' mode`, or
# anything that does not start with a quote, a bracket, an anchor or a tag.
_MAYBE_UNQUOTED = r"\{\{.*\}\}.*|\[[^\[\]]*\]+[^\]]+.*|\".*\".+|'.*'.+|[^\"'\[{&!].*"


_MAX_LINE_LENGTH = 100
# Strings that need no quotes. They start with a letter or `_`, and do not end with a space. Inside
# brackets only some punctuation is safe. Elsewhere only `: ` and ` #` have a meaning to avoid.
_PLAIN_IN_BRACKETS = r"[^\W\d](?:[\w ./()+=@'\"!%&*;<>^~|$`-]|:(?=[\w/]))*(?<! )"
_PLAIN_IN_BLOCK = r"[^\W\d](?:[^:#]|:(?=\S)|(?<=\S)#)*(?<!\s)"
_DATE_OR_TIMESTAMP = r"\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\dZ)?"
# Without quotes, other YAML readers would take these for booleans or null.
_NOT_STRINGS = frozenset(("y", "n", "yes", "no", "on", "off", "true", "false", "null"))


@dataclass
class Node:
    """A value and its place in the text. Lines and columns are counted from 0."""

    value: Any
    start_line: int
    start_column: int
    end_line: int
    end_column: int
    flow: bool = False
    """Whether a list or a mapping is written in brackets."""
    children: list["Node"] = field(default_factory=list)
    """A list's items, or a mapping's keys and values in turn."""
    plain: bool = False
    """Whether a scalar has no quotes, so that other readers may take it for a number or a flag."""

    @property
    def last_line(self) -> int:
        """The last line that holds any of the value. YAML may put its end at the next's start."""
        if self.end_column == 0 and self.end_line > self.start_line:
            return self.end_line - 1
        return self.end_line

    @property
    def is_block_list(self) -> bool:
        return isinstance(self.value, list) and not self.flow

    @property
    def pairs(self) -> list[tuple["Node", "Node"]]:
        """A mapping's keys, each with its value."""
        return list(zip(self.children[::2], self.children[1::2], strict=True))


def read_yaml(lines: Sequence[str]) -> tuple[Node | None, list[int]]:
    """Parse lines that have no line ends, and repair the common slips of hand-written YAML.

    Returns the root node, and the numbers of the lines whose value had to be taken as text
    because it lacked its quotes.
    """
    import yaml

    cleaned = _clean_lines(lines)
    guessed = [number for number, line in enumerate(cleaned) if re.match(_FREE_TEXT, line)]
    for number in guessed:
        cleaned[number] = _quote_value(cleaned[number]) or cleaned[number]
    for _ in range(_MAX_PARSE_ATTEMPTS):
        try:
            return _compose("\n".join(cleaned) + "\n"), guessed
        except yaml.MarkedYAMLError as error:
            number, repaired = _find_repair(error, cleaned, guessed)
            guessed.append(number)
            cleaned[number] = repaired
        except (yaml.YAMLError, ValueError, OverflowError):
            break
    raise Unreadable(1, "broken YAML. Put the values that have special characters in quotes.")


def _find_repair(error: "MarkedYAMLError", lines: list[str], guessed: list[int]) -> tuple[int, str]:
    """Return the number and the repaired text of a line near the error, or raise `Unreadable`.

    The lines in `guessed` have been repaired already, and are not tried again.
    """
    error_lines = [mark.line for mark in (error.context_mark, error.problem_mark) if mark]
    for number in (*error_lines, error_lines[-1] - 1):
        if 0 <= number < len(lines) and number not in guessed:
            repaired = _repair_line(lines[number])
            if repaired:
                return number, repaired
    # If the text ended too early, the line to report is the one where the open value began.
    number = error_lines[0] if "end of" in str(error.problem) else error_lines[-1]
    raise Unreadable(
        min(number + 1, len(lines)),
        f"broken YAML ({error.problem}). Check the indentation and the brackets, "
        "and put a value that has special characters in quotes.",
    ) from None


def _clean_lines(lines: Sequence[str]) -> list[str]:
    """Put plain spaces in place of the characters that YAML refuses.

    That includes tabs and no-break spaces in the indentation, and no-break spaces after a key.
    """
    # A tab becomes two spaces, unless the top-level keys are indented. Editing goes by their
    # columns, which must not shift.
    first_line = next((line for line in lines if line.strip()), "")
    tab = " " if first_line[:1].isspace() else "  "

    def with_plain_spaces(match: re.Match[str]) -> str:
        return match[0].replace("\t", tab).replace("\xa0", " ")

    allowed = (re.sub(_FORBIDDEN_CHARACTERS, " ", line) for line in lines)
    return [re.sub(_LINE_START, with_plain_spaces, line) for line in allowed]


def _quote_value(line: str) -> str | None:
    match = re.fullmatch(_ENTRY, line)
    if not match:
        return None
    return f"{match['head'].rstrip()} {json.dumps(match['value'], ensure_ascii=False)}"


def _repair_line(line: str) -> str | None:
    """The line as its author meant it, if it is wrong by itself and can only mean one thing."""
    import yaml

    match = re.fullmatch(_ENTRY, line)
    if not match:
        return None
    head, value = match["head"], match["value"]
    if not head.endswith(" "):
        return f"{head} {value}"
    # A flat list without quotes, such as `[*.py, docs]`.
    if re.fullmatch(r"\[[^\[\]\"']*\]", value):
        items = [item.strip() for item in value[1:-1].split(",")]
        needs_quotes = any(item.startswith(("*", "@", "`", "#", "%")) for item in items)
        return head + json.dumps(items, ensure_ascii=False) if needs_quotes else None
    if re.fullmatch(_MAYBE_UNQUOTED, value):
        try:
            _compose(line.lstrip())
        except yaml.YAMLError:
            return _quote_value(line)
    return None


def _compose(text: str) -> Node | None:
    import yaml

    events: Iterator[Any] = yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    roots = [_read_node(event, events, 0) for event in events if isinstance(event, yaml.NodeEvent)]
    if len(roots) > 1:
        raise Unreadable(roots[1].start_line + 1, "a second YAML document. Remove it.")
    return roots[0] if roots else None


def _read_node(event: Any, events: Iterator[Any], depth: int) -> Node:
    """Build the node that starts with `event`, taking the rest of it from `events`."""
    import yaml

    line, column = event.start_mark.line, event.start_mark.column
    if event.anchor or getattr(event, "tag", None):
        raise Unreadable(
            line + 1,
            "YAML anchors, aliases and tags are not allowed. "
            "Put a value that starts with `&`, `*` or `!` in quotes.",
        )
    if isinstance(event, yaml.ScalarEvent):
        end: Any = event.end_mark
        return Node(event.value, line, column, end.line, end.column, plain=not event.style)
    if depth >= MAX_DEPTH:
        raise Unreadable(line + 1, f"nested more than {MAX_DEPTH} deep. Flatten it.")
    children = []
    next_event = next(events)
    while not isinstance(next_event, yaml.CollectionEndEvent):
        children.append(_read_node(next_event, events, depth + 1))
        next_event = next(events)
    if event.flow_style:
        end = next_event.end_mark
        end_line, end_column = end.line, end.column
    else:
        end_line, end_column = children[-1].end_line, children[-1].end_column
    is_list = isinstance(event, yaml.SequenceStartEvent)
    value = [child.value for child in children] if is_list else _to_mapping(children)
    return Node(value, line, column, end_line, end_column, bool(event.flow_style), children)


def _to_mapping(children: list[Node]) -> dict[str, Any]:
    import yaml

    mapping: dict[str, Any] = {}
    for key, value in zip(children[::2], children[1::2], strict=True):
        if not isinstance(key.value, str):
            raise yaml.MarkedYAMLError(
                problem="a key that is not text",
                problem_mark=yaml.Mark("", 0, key.start_line, key.start_column, None, 0),
            )
        if key.value in mapping:
            raise repeated_key_error(key)
        mapping[key.value] = value.value
    return mapping


def repeated_key_error(key: Node) -> Unreadable:
    """The error to raise for a key that appears twice."""
    return Unreadable(key.start_line + 1, f"the key `{key.value}` is repeated. Keep one.")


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
        return _quoted(value)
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


def _quoted(text: str) -> str:
    """YAML has Python's escapes, but no lone surrogates. Those become the replacement character."""
    valid = re.sub("[\ud800-\udfff]", "\ufffd", text).replace("\\", "\\\\").replace('"', '\\"')
    return '"' + "".join(char if char.isprintable() else ascii(char)[1:-1] for char in valid) + '"'
