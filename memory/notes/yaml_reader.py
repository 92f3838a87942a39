"""YAML in which every scalar is a string, read within limits and with the place of each value."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import yaml

from memory.notes.schema import MAX_DEPTH

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
# YAML refuses these or counts them as line ends. A stand-in of equal length keeps the columns.
_UNREADABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_ENTRY = re.compile(r"(?P<head> *- +|[\w -]+?:(?!//) *)(?P<value>\S.*?) *")
_LEAD = re.compile(r"^[ \t\xa0]*(?:-[ \xa0]+)?(?:[\w -]{1,64}:\xa0+)?")
_FREE_TEXT = re.compile(
    r"(?i)(?:title|source|value|tags) *: +(?:[^\"'\[#][^#]* )?#\w"
    r"|(?:title|source|value) *: +(?:\[.*\] *$|\*\S+ +[^#\s])"
)
"""Valid YAML that would lose part of what a person meant as text."""


class Unreadable(Exception):
    """What is wrong and how to mend it, at a line counted from 1."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line
        self.message = message


@dataclass
class Node:
    """A value, from (line, column) `start` to `end`, counted from 0."""

    value: Any
    start: tuple[int, int]
    end: tuple[int, int]
    flow: bool = False
    children: list["Node"] = field(default_factory=list)
    """A list's items, or a mapping's keys and values in turn."""


def read_yaml(lines: Sequence[str]) -> tuple[Node | None, list[int]]:
    """Read lines that have no line ends.

    Also returns the lines whose value had to be taken as text because it lacked its quotes.
    """
    # Editing goes by the columns of the top-level keys, which a wider tab must not shift.
    tab = " " if next(filter(str.strip, lines), "")[:1].isspace() else "  "
    clean = [_spaced(_UNREADABLE.sub(" ", line), tab) for line in lines]
    guessed = [number for number, line in enumerate(clean) if _FREE_TEXT.match(line)]
    for number in guessed:
        clean[number] = _quoted(clean[number]) or clean[number]
    for _ in range(50):
        try:
            return _compose("\n".join(clean) + "\n"), guessed
        except yaml.MarkedYAMLError as error:
            marks = [mark.line for mark in (error.context_mark, error.problem_mark) if mark]
            near = [n for n in (*marks, marks[-1] - 1) if 0 <= n < len(clean) and n not in guessed]
            mended = next(((n, line) for n in near if (line := _mended(clean[n]))), None)
            if mended is None:
                number = marks[0] if "end of" in str(error.problem) else marks[-1]
                raise Unreadable(
                    min(number + 1, len(clean)),
                    f"broken YAML ({error.problem}). Check the indentation and the brackets, "
                    "and put a value that has special characters in quotes.",
                ) from None
            guessed.append(mended[0])
            clean[mended[0]] = mended[1]
        except (yaml.YAMLError, ValueError, OverflowError):
            break
    raise Unreadable(1, "broken YAML. Put the values that have special characters in quotes.")


def _spaced(line: str, tab: str) -> str:
    """Plain spaces in the indentation and after the key, where YAML takes no others."""
    return _LEAD.sub(lambda it: it[0].replace("\t", tab).replace("\xa0", " "), line)


def _quoted(line: str) -> str | None:
    found = _ENTRY.fullmatch(line)
    if not found:
        return None
    return f"{found['head'].rstrip()} {json.dumps(found['value'], ensure_ascii=False)}"


def _mended(line: str) -> str | None:
    """The line as its author meant it, if it is wrong by itself and can only mean one thing."""
    found = _ENTRY.fullmatch(line)
    if not found:
        return None
    head, value = found["head"], found["value"]
    if not head.endswith(" "):
        return f"{head} {value}"
    if re.fullmatch(r"\[[^\[\]\"']*\]", value):
        items = [item.strip() for item in value[1:-1].split(",")]
        wrong = any(item.startswith(("*", "@", "`", "#", "%")) for item in items)
        return head + json.dumps(items, ensure_ascii=False) if wrong else None
    if re.fullmatch(r"\{\{.*\}\}.*|\[[^\[\]]*\]+[^\]]+.*|\".*\".+|'.*'.+|[^\"'\[{&!].*", value):
        try:
            _compose(line.lstrip())
        except yaml.YAMLError:
            return _quoted(line)
    return None


def _compose(text: str) -> Node | None:
    events: Iterator[Any] = yaml.parse(text, _LOADER)
    roots = [_node(event, events, 0) for event in events if isinstance(event, yaml.NodeEvent)]
    if len(roots) > 1:
        raise Unreadable(roots[1].start[0] + 1, "a second YAML document. Remove it.")
    return roots[0] if roots else None


def _place(mark: Any) -> tuple[int, int]:
    return mark.line, mark.column


def _node(event: Any, events: Iterator[Any], depth: int) -> Node:
    start = _place(event.start_mark)
    if event.anchor or getattr(event, "tag", None):
        raise Unreadable(
            start[0] + 1,
            "YAML anchors, aliases and tags are not allowed. "
            "Put a value that starts with `&`, `*` or `!` in quotes.",
        )
    if isinstance(event, yaml.ScalarEvent):
        return Node(event.value, start, _place(event.end_mark))
    if depth >= MAX_DEPTH:
        raise Unreadable(start[0] + 1, f"nested more than {MAX_DEPTH} deep. Flatten it.")
    children = []
    while not isinstance(inner := next(events), yaml.CollectionEndEvent):
        children.append(_node(inner, events, depth + 1))
    end = _place(inner.end_mark) if event.flow_style else children[-1].end
    listed = isinstance(event, yaml.SequenceStartEvent)
    value = [child.value for child in children] if listed else _mapping(children)
    return Node(value, start, end, bool(event.flow_style), children)


def _mapping(children: list[Node]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in zip(children[::2], children[1::2], strict=True):
        if not isinstance(key.value, str):
            raise yaml.MarkedYAMLError(
                problem="a key that is not text",
                problem_mark=yaml.Mark("", 0, *key.start, None, 0),
            )
        if key.value in mapping:
            raise repeated(key)
        mapping[key.value] = value.value
    return mapping


def repeated(key: Node) -> Unreadable:
    return Unreadable(key.start[0] + 1, f"the key `{key.value}` is repeated. Keep one.")


def key_name(written: str) -> str:
    """`Valid From` and `valid-from` are `valid_from`."""
    return re.sub(r"[- ]", "_", written.strip().lower())
