"""The three-way merge of one note.

Each version is split into parts: a key's lines, the comments above it, the body. A part that only
one side changed is taken from that side as it is, so no byte moves without a reason.
"""

import contextlib
import re
from difflib import SequenceMatcher
from typing import NamedTuple, TypeVar

from memory.errors import HalflifeError, Unreadable
from memory.notes.frontmatter import Document
from memory.support.text import decode, saved_text
from memory.sync.merge_keys import LINE, Conflict, merge_key, pick_changed

T = TypeVar("T")
Part = tuple[str, str]
"""A part's kind (`key`, `comment` or `frame`) and its name, by which a conflict is reported."""
_OPENING_FENCE = ("frame", "---")
_TRAILING_COMMENTS = ("frame", "comment")
_CLOSING_FENCE = ("frame", "end")
_BODY = ("frame", "body")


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
    our_text, their_text = (decode(data).rstrip("\r\n") for data in (ours, theirs))
    text = f"<<<<<<< ours\n{our_text}\n=======\n{their_text}\n>>>>>>> theirs\n"
    return Merged(text.encode(errors="replace"), (what,))


def _merge_versions(versions: list[_Version]) -> Merged:
    """Merge the base, our version and their version, which come in that order."""
    _, ours, theirs = versions
    newline = _prefer_ours(*(version.newline for version in versions))
    conflicts: list[str] = []
    text = ""
    for part in _merged_order(ours.parts, theirs.parts):
        texts = [_part_text(version, part, newline) for version in versions]
        text += _merge_part(part, texts, newline, conflicts)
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
    parts = _split_into_parts(document, LINE.findall(text), bare)
    return _Version(parts, newline, lacks_final_newline)


def _split_into_parts(document: Document, lines: list[str], bare: bool) -> dict[Part, str]:
    """The text of each part, in the order of the file."""
    key_starts = sorted((document.line_of(name) - 1, name) for name in document.fields)
    if len({start for start, _ in key_starts}) < len(key_starts):
        raise Unreadable(1, "several keys share a line.")
    keys_start, keys_end, body_start = _boundaries(document, lines, bare)
    parts = {_OPENING_FENCE: lines[:keys_start]}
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
    parts[_TRAILING_COMMENTS] = lines[previous_end:keys_end]
    parts[_CLOSING_FENCE] = lines[keys_end:body_start]
    parts[_BODY] = lines[body_start:]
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


def _merge_part(part: Part, texts: list[str], newline: str, conflicts: list[str]) -> str:
    """The merged text of one part. A conflict is marked in the text and added to `conflicts`."""
    kind, name = part
    base, ours, theirs = texts
    with contextlib.suppress(Conflict):
        return pick_changed(base, ours, theirs)
    if kind == "key":
        with contextlib.suppress(Conflict):
            return merge_key(name, base, ours, theirs)
    conflicts.append(f"the comment above {name}" if kind == "comment" else name)
    return _with_conflict_markers(LINE.findall(ours), LINE.findall(theirs), newline)


def _with_conflict_markers(ours: list[str], theirs: list[str], newline: str) -> str:
    """Both versions, with git's markers around each hunk in which they differ."""
    lines = []
    hunks = SequenceMatcher(None, ours, theirs).get_opcodes()
    for tag, our_start, our_end, their_start, their_end in hunks:
        if tag == "equal":
            lines += ours[our_start:our_end]
        else:
            lines += [
                f"<<<<<<< ours{newline}",
                *ours[our_start:our_end],
                f"======={newline}",
                *theirs[their_start:their_end],
                f">>>>>>> theirs{newline}",
            ]
    return "".join(lines)
