"""The three-way merge of one note.

Each version is split into parts: a key's lines, the comments above it, the body. A part that only
one side changed is taken from that side as it is, so no byte moves without a reason.
"""

import contextlib
import heapq
import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from typing import Any, NamedTuple, TypeVar

from memory.errors import HalflifeError, Unreadable
from memory.notes.frontmatter import Document
from memory.notes.model import Event
from memory.notes.schema import IN_FORCE, KEYS, key_name
from memory.notes.standing import SCHEDULED_CAUSES
from memory.notes.values import read_value
from memory.notes.yaml_text import read_yaml
from memory.support.text import decode, saved_text

T = TypeVar("T")
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)")
"""Matches one line together with its line end."""

Part = tuple[str, str]
"""A part's kind (`key`, `comment` or `frame`) and its name, by which a conflict is reported."""


class Conflict(Exception):
    """Both sides changed something, and only a person can say which change holds."""


class _BlockList(NamedTuple):
    """A key whose value is written as `- item` lines.

    `header` is the text before the first item. `items` has each item's lines, by its value.
    """

    header: str
    items: dict[Any, str]


def pick_changed(base: T, ours: T, theirs: T) -> T:
    """The side that changed. Raises `Conflict` if both changed in different ways."""
    if theirs in (base, ours):
        return ours
    if ours == base:
        return theirs
    raise Conflict


def _merge_key(name: str, base: str, ours: str, theirs: str) -> str:
    """The merged lines of a key that both sides changed. Empty text stands for an absent key."""
    texts = (base, ours, theirs)
    try:
        if name in KEYS and KEYS[name].kind in ("list", "history"):
            with contextlib.suppress(Conflict):
                return _merge_block_lists(name, *map(_parse_block_list, texts))
        base_value, our_value, their_value = (_parse_value(name, text) for text in texts)
        merged = _merge_values(name, base_value, our_value, their_value)
    except ValueError:
        raise Conflict from None
    if merged is None:
        return ""
    # Build on the side whose comments changed, so that the change is not lost.
    base_comments, our_comments, their_comments = (_comments(name, text) for text in texts)
    comments = pick_changed(base_comments, our_comments, their_comments)
    if our_comments == comments and our_value == merged:
        return ours
    if their_comments == comments and their_value == merged:
        return theirs
    template = ours if our_comments == comments else theirs
    document = Document(template.encode(), bare=True)
    document.set(name, [event.as_written() for event in merged] if name == "history" else merged)
    return document.to_bytes().decode()


def _parse_value(name: str, text: str) -> Any:
    """The value of the one key in `text`, in the form in which the sides are compared."""
    values = list(Document(text.encode(), bare=True).fields.values())
    written = values[0] if values else None
    if name not in KEYS or written is None:
        return written
    value = read_value(name, written)
    if name == "status" and value:
        status = value.lower()
        return IN_FORCE[0] if status in IN_FORCE else status
    if name == "history" and value:
        # Two identical events within one second are still two, so each repeat gets its own id.
        return tuple(
            replace(event, id=str(value[:position].count(event)))
            for position, event in enumerate(value)
        )
    return value


def _comments(name: str, text: str) -> list[str]:
    """The YAML comments in a key's lines. A `#` that is part of the value does not start one."""
    value = str(Document(text.encode(), bare=True).fields.get(name))
    candidates = re.findall(r"(?<=\s)#[^\r\n]*", text)
    return [comment for comment in candidates if comment.rstrip("\"']}") not in value]


def _merge_values(name: str, base: Any, ours: Any, theirs: Any) -> Any:
    """The merged value, or `None` if nothing is left of it. Raises `Conflict`."""
    with contextlib.suppress(Conflict):
        return pick_changed(base, ours, theirs)
    if name in KEYS and KEYS[name].merge and ours and theirs:
        return max(ours, theirs) if KEYS[name].merge == "later" else min(ours, theirs)
    present = [value for value in (base, ours, theirs) if value is not None]
    if all(isinstance(value, list | tuple) for value in present):
        return tuple(_merge_lists(name, base or (), ours or (), theirs or ())) or None
    if all(isinstance(value, dict) for value in present):
        sides = (base or {}, ours or {}, theirs or {})
        keys = (ours or {}) | (theirs or {})
        merged = {key: _merge_values("", *(side.get(key) for side in sides)) for key in keys}
        return {key: value for key, value in merged.items() if value is not None} or None
    raise Conflict


def _limits(scope: Sequence[Any]) -> bool:
    """Whether a scope has an item that is not an exclusion."""
    return any(not str(item).startswith("!") for item in scope)


def _merge_lists(
    name: str, base: Sequence[Any], ours: Sequence[Any], theirs: Sequence[Any]
) -> list[Any]:
    """A list with the items that either side added, and without those that either removed."""
    our_items = [item for item in ours if item in theirs or item not in base]
    their_additions = [item for item in theirs if item not in ours and item not in base]
    is_limited = name in KEYS and KEYS[name].scope and _limits(ours) and _limits(theirs)
    if is_limited and not _limits(our_items + their_additions):
        raise Conflict  # Each side took out what the other kept, and no scope means everything.
    if name != "history":
        return [*our_items, *their_additions]
    shared_end = max(
        (position + 1 for position, item in enumerate(our_items) if item in theirs), default=0
    )
    return [*our_items[:shared_end], *_interleave_events(our_items[shared_end:], their_additions)]


def _interleave_events(ours: list[Event], theirs: list[Event]) -> list[Event]:
    """Both sides' new events in order of time, except that a person's archive beats a schedule's.

    Only a note's last archive event counts, and a later review cancels one made by a schedule. So
    if a person archived the note, the schedule's events go first, where they cannot hide that.
    """
    archived_by_person = any(
        event.action == "archived" and event.cause not in SCHEDULED_CAUSES
        for event in (*ours, *theirs)
    )

    def sort_key(event: Event) -> str:
        return "" if archived_by_person and event.cause in SCHEDULED_CAUSES else event.at

    return list(heapq.merge(ours, theirs, key=sort_key))


def _parse_block_list(text: str) -> _BlockList:
    """Split a key's lines into its items. Raises `Conflict` unless each item starts with `- `."""
    lines = _LINE.findall(text)
    root, _ = read_yaml([line.rstrip("\r\n") for line in lines])
    if root is None:
        return _BlockList("", {})
    key = root.children[0]
    items = root.children[1].children
    starts = [item.start_line for item in items]
    if not items or not all(lines[start].lstrip().startswith("- ") for start in starts):
        raise Conflict
    ends = [*starts[1:], None]
    item_texts = ["".join(lines[start:end]) for start, end in zip(starts, ends, strict=True)]
    values = _parse_value(key_name(key.value), text) or ()
    if not len(values) == len(set(values)) == len(item_texts):
        raise Conflict
    return _BlockList("".join(lines[: starts[0]]), dict(zip(values, item_texts, strict=True)))


def _merge_block_lists(name: str, base: _BlockList, ours: _BlockList, theirs: _BlockList) -> str:
    """Merge lists line by line, so that each item keeps its spelling, comments and unknown keys."""
    sides = (base.items, ours.items, theirs.items)
    values = _merge_lists(name, *map(list, sides))
    if not values or not ours.header or not theirs.header:
        raise Conflict
    indent = _indent_of(next(iter(ours.items.values())))
    merged = pick_changed(base.header, ours.header, theirs.header)
    for value in values:
        base_text, our_text, their_text = (_reindent(side.get(value, ""), indent) for side in sides)
        # A version that lacks the item borrows another's text, so its absence is no conflict.
        merged += pick_changed(
            base_text or their_text, our_text or their_text, their_text or our_text
        )
    return merged


def _indent_of(item_text: str) -> str:
    return item_text.partition("-")[0]


def _reindent(item_text: str, indent: str) -> str:
    old_indent = _indent_of(item_text)
    lines = []
    for line in _LINE.findall(item_text):
        if line.startswith(old_indent) and line.strip():
            line = indent + line.removeprefix(old_indent)
        lines.append(line)
    return "".join(lines)


class Merged(NamedTuple):
    """`conflicts` names what both sides changed differently. `data` has markers there."""

    data: bytes
    conflicts: tuple[str, ...] = ()


class _Version(NamedTuple):
    parts: dict[Part, str]
    newline: str
    lacks_final_newline: bool


def merge_note(base: bytes, ours: bytes, theirs: bytes, *, bare: bool = False) -> Merged | None:
    """Merge a note or, if `bare`, a skill's keys. `None` means that it must be merged as text."""
    if base in (ours, theirs) or ours == theirs:
        return Merged(theirs if ours == base else ours)
    try:
        merged = _merge_versions([_parse(data, bare) for data in (base, ours, theirs)])
        if not merged.conflicts:
            # This raises if the result cannot be read as a note.
            Document(merged.data, bare=bare)
    except (Unreadable, HalflifeError):
        return None
    return merged


def whole_conflict(ours: bytes, theirs: bytes, what: str) -> Merged:
    """Both files in full between one set of markers, for when no part of them may be mixed."""
    our_text, their_text = (decode(data).rstrip("\r\n") + "\n" for data in (ours, theirs))
    return Merged(_marked(our_text, their_text).encode(errors="replace"), (what,))


def _merge_versions(versions: list[_Version]) -> Merged:
    """Merge the base, our version and their version, which come in that order."""
    _, ours, theirs = versions
    newline = _prefer_ours(*(version.newline for version in versions))
    conflicts: list[str] = []
    text = ""
    for part in _merged_order(ours.parts, theirs.parts):
        kind, name = part
        base_text, our_text, their_text = (_part_text(one, part, newline) for one in versions)
        try:
            text += _merge_part(part, base_text, our_text, their_text)
        except Conflict:
            conflicts.append(f"the comment above {name}" if kind == "comment" else name)
            text += _with_conflict_markers(our_text, their_text, newline)
    lacks_final_newline = _prefer_ours(*(version.lacks_final_newline for version in versions))
    if lacks_final_newline and not conflicts:
        text = text.removesuffix(newline)
    return Merged(text.encode(), tuple(conflicts))


def _prefer_ours(base: T, ours: T, theirs: T) -> T:
    """Our value if we changed it, and otherwise theirs."""
    return theirs if ours == base else ours


def _parse(data: bytes, bare: bool) -> _Version:
    document = Document(data, bare=bare)
    text = saved_text(data)
    first_newline = re.search(r"\r\n|\r|\n", text)
    newline = first_newline[0] if first_newline else "\n"
    lacks_final_newline = bool(text) and not text.endswith(("\r", "\n"))
    if lacks_final_newline:
        text += newline
    parts = _split_into_parts(document, _LINE.findall(text), bare)
    return _Version(parts, newline, lacks_final_newline)


def _split_into_parts(document: Document, lines: list[str], bare: bool) -> dict[Part, str]:
    """The text of each part, in the order of the file."""
    key_starts = sorted((document.line_of(name) - 1, name) for name in document.fields)
    if len({start for start, _ in key_starts}) < len(key_starts):
        raise Unreadable(1, "several keys share a line.")
    keys_start, keys_end, body_start = _boundaries(document, lines, bare)
    parts = {("frame", "---"): lines[:keys_start]}
    previous_end = keys_start
    next_starts = [*(start for start, _ in key_starts[1:]), keys_end]
    for (start, name), end in zip(key_starts, next_starts, strict=False):
        # Comments and blank lines after a key belong to the next one. An indented `#` may be text
        # of a block scalar, so it stays with its key.
        while lines[end - 1].startswith("#") or not lines[end - 1].strip():
            end -= 1
        parts["comment", name] = lines[previous_end:start]
        parts["key", name] = lines[start:end]
        previous_end = end
    parts["frame", "comment"] = lines[previous_end:keys_end]
    parts["frame", "end"] = lines[keys_end:body_start]
    parts["frame", "body"] = lines[body_start:]
    return {part: "".join(part_lines) for part, part_lines in parts.items()}


def _boundaries(document: Document, lines: list[str], bare: bool) -> tuple[int, int, int]:
    """The indexes into `lines` at which the keys start, the keys end and the body starts."""
    if bare:
        return 0, len(lines), len(lines)
    body_start = document.body_line - 1
    if not body_start:
        return 0, 0, 0
    opening_fence = next(number for number, line in enumerate(lines) if line.strip())
    return opening_fence + 1, body_start - 1, body_start


def _part_text(version: _Version, part: Part, newline: str) -> str:
    """A part's text with `newline` as its line end. It is empty if the version lacks the part."""
    text = version.parts.get(part, "")
    return text if version.newline == newline else re.sub(r"\r\n|\r|\n", newline, text)


def _merged_order(ours: dict[Part, str], theirs: dict[Part, str]) -> list[Part]:
    """Our parts in order. A part that only they have goes before its successor in their version."""
    order = list(ours)
    position = len(order)
    for part in reversed(theirs):
        if part in order:
            position = order.index(part)
        else:
            order.insert(position, part)
    return order


def _merge_part(part: Part, base: str, ours: str, theirs: str) -> str:
    """The merged text of one part. Raises `Conflict`."""
    kind, name = part
    with contextlib.suppress(Conflict):
        return pick_changed(base, ours, theirs)
    if kind != "key":
        raise Conflict
    return _merge_key(name, base, ours, theirs)


def _with_conflict_markers(our_text: str, their_text: str, newline: str) -> str:
    """Both versions, with git's markers around each hunk in which they differ."""
    ours, theirs = _LINE.findall(our_text), _LINE.findall(their_text)
    text = ""
    for tag, start, end, their_start, their_end in SequenceMatcher(
        None, ours, theirs
    ).get_opcodes():
        our_hunk, their_hunk = "".join(ours[start:end]), "".join(theirs[their_start:their_end])
        text += our_hunk if tag == "equal" else _marked(our_hunk, their_hunk, newline)
    return text


def _marked(ours: str, theirs: str, newline: str = "\n") -> str:
    return f"<<<<<<< ours{newline}{ours}======={newline}{theirs}>>>>>>> theirs{newline}"
