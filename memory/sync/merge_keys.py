"""Joining two changes to the same frontmatter key, where the key's meaning allows it."""

import contextlib
import heapq
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

from memory.notes.frontmatter import Document
from memory.notes.schema import IN_FORCE, KEYS
from memory.notes.standing import SCHEDULED
from memory.notes.values import read_value
from memory.notes.yaml_reader import key_name, read_yaml

T = TypeVar("T")
LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)")
_WINNER = {"reviewed": max, "created": min, "valid_until": min}
"""Dates that commands stamp, and which of two is the truth."""


class Conflict(Exception):
    """Both sides changed something, and only a person can say which change holds."""


def pick(base: T, ours: T, theirs: T) -> T:
    """The side that changed, if only one did or both agree."""
    if theirs in (base, ours):
        return ours
    if ours == base:
        return theirs
    raise Conflict


def join_key(name: str, base: str, ours: str, theirs: str) -> str:
    """The lines of a key that both sides changed. Empty text stands for an absent key."""
    texts = (base, ours, theirs)
    try:
        if name == "history" or (name in KEYS and KEYS[name].kind == "list"):
            with contextlib.suppress(Conflict):
                return _join_entries(name, *(_entries(it) for it in texts))
        values = [_value(name, text) for text in texts]
        value = _join_values(name, *values)
    except ValueError:
        raise Conflict from None
    if value is None:
        return ""
    # The side whose comments changed is the one to build on.
    comments = [_comments(name, text) for text in texts]
    wanted = pick(*comments)
    sides = [side for side in (1, 2) if comments[side] == wanted]
    side = next((it for it in sides if values[it] == value), sides[0])
    if values[side] == value:
        return texts[side]
    document = Document(texts[side].encode(), bare=True)
    document.set(name, _as_written(name, value))
    return document.to_bytes().decode()


def _value(name: str, text: str) -> Any:
    written = next(iter(Document(text.encode(), bare=True).fields.values()), None)
    if name not in KEYS or written is None:
        return written
    if name == "status":
        word = read_value(name, written)
        return word and (IN_FORCE[0] if word.lower() in IN_FORCE else word.lower())
    value = read_value(name, written)
    if name == "history" and value:
        # Two like events within one second are still two.
        return tuple(replace(it, id=str(value[:n].count(it))) for n, it in enumerate(value))
    return value


def _as_written(name: str, value: Any) -> Any:
    return [event.as_written() for event in value] if name == "history" else value


def _comments(name: str, text: str) -> list[str]:
    said = str(Document(text.encode(), bare=True).fields.get(name))
    return [it for it in re.findall(r"(?<=\s)#[^\r\n]*", text) if it.rstrip("\"']}") not in said]


def _join_values(name: str, base: Any, ours: Any, theirs: Any) -> Any:
    with contextlib.suppress(Conflict):
        return pick(base, ours, theirs)
    three = (base, ours, theirs)
    if name in _WINNER and ours and theirs:
        return _WINNER[name](ours, theirs)
    if all(it is None or isinstance(it, list | tuple) for it in three):
        return tuple(_join_lists(name, *(it or () for it in three))) or None
    if all(it is None or isinstance(it, dict) for it in three):
        maps = [it or {} for it in three]
        joined = {key: _join_values("", *(it.get(key) for it in maps)) for key in maps[1] | maps[2]}
        return {key: value for key, value in joined.items() if value is not None} or None
    raise Conflict


def _join_lists(name: str, base: Sequence[Any], ours: Sequence[Any], theirs: Sequence[Any]) -> Any:
    """What either side added, without what either removed."""
    kept = [it for it in ours if it in theirs or it not in base]
    added = [it for it in theirs if it not in ours and it not in base]
    if name != "history":
        return [*kept, *added]
    shared = max((n + 1 for n, it in enumerate(kept) if it in theirs), default=0)
    new = [*kept[shared:], *added]
    # The last archive counts. A person's must not be hidden by a schedule's, which can be voided.
    verdict = any(it.action == "archived" and it.cause not in SCHEDULED for it in new)
    tail = heapq.merge(
        kept[shared:], added, key=lambda it: "" if verdict and it.cause in SCHEDULED else it.at
    )
    return [*kept[:shared], *tail]


def _entries(text: str) -> tuple[str, list[tuple[Any, str]]]:
    """A key with one item a line: its first line, then each item's value and its own lines."""
    lines = LINE.findall(text)
    root = read_yaml([line.rstrip("\r\n") for line in lines])[0]
    if root is None:
        return "", []
    key, items = root.children[0], root.children[1].children
    starts = [item.start[0] for item in items]
    if not items or not all(lines[start].lstrip().startswith("- ") for start in starts):
        raise Conflict
    chunks = ["".join(lines[a:b]) for a, b in zip(starts, [*starts[1:], None], strict=True)]
    values = _value(key_name(key.value), text) or ()
    if len(values) != len(chunks):
        raise Conflict
    return "".join(lines[: starts[0]]), list(zip(values, chunks, strict=True))


def _join_entries(name: str, *three: tuple[str, list[tuple[Any, str]]]) -> str:
    """Join lists line by line, so that each item keeps its spelling, comments and unknown keys."""
    heads, sides = [it[0] for it in three], [it[1] for it in three]
    values = _join_lists(name, *([value for value, _ in side] for side in sides))
    if not values or not heads[1] or not heads[2]:
        raise Conflict
    margin = _margin(sides[1][0][1])
    chunks = [{value: _indented(chunk, margin) for value, chunk in side} for side in sides]
    text = pick(*heads)
    for value in values:
        base, ours, theirs = (it.get(value) for it in chunks)
        text += pick(base or theirs, ours or theirs, theirs or ours) or ""
    return text


def _margin(chunk: str) -> str:
    return chunk.partition("-")[0]


def _indented(chunk: str, margin: str) -> str:
    old = _margin(chunk)
    lines = LINE.findall(chunk)
    return "".join(
        margin + it[len(old) :] if it.startswith(old) and it.strip() else it for it in lines
    )
