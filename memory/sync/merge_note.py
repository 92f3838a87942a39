"""The three-way merge of one note.

Each version is cut into parts: a key's lines, the comments above it, the body. A part that only
one side changed is taken from that side as it is, so no byte moves without a reason.
"""

import contextlib
import re
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from memory.decoding import read_saved_text
from memory.errors import HalflifeError
from memory.notes.frontmatter import Document
from memory.notes.yaml_reader import Unreadable
from memory.sync.merge_keys import LINE, Conflict, join_key, pick

T = TypeVar("T")
Part = tuple[str, str]
_OPENING, _FOOTER, _CLOSING, _BODY = (("frame", it) for it in ("---", "comment", "end", "body"))


class Merged(NamedTuple):
    """`conflicts` names what both sides changed differently. `data` has markers there."""

    data: bytes
    conflicts: tuple[str, ...] = ()


class _Version(NamedTuple):
    parts: dict[Part, str]
    encoding: tuple[str, bytes]
    newline: str
    open_ended: bool


def merge_note(base: bytes, ours: bytes, theirs: bytes, *, bare: bool = False) -> Merged | None:
    """Merge a note or, if `bare`, a skill's keys. `None` means that it must be merged as text."""
    if base in (ours, theirs) or ours == theirs:
        return Merged(theirs if ours == base else ours)
    try:
        versions = [_cut(data, bare) for data in (base, ours, theirs)]
        newline = _lean([it.newline for it in versions])
        conflicts: list[str] = []
        text = "".join(
            _merge_part(part, [_text(it, part, newline) for it in versions], newline, conflicts)
            for part in _order(versions[1].parts, versions[2].parts)
        )
        if _lean([it.open_ended for it in versions]) and not conflicts:
            text = text.removesuffix(newline)
        data = _encoded(text, *_lean([it.encoding for it in versions]))
        if not conflicts:
            Document(data, bare=bare)
    except (Unreadable, HalflifeError):
        return None
    return Merged(data, tuple(conflicts))


def _lean(values: Sequence[T]) -> T:
    """Their value if we kept ours, else ours."""
    return values[2] if values[0] == values[1] else values[1]


def _cut(data: bytes, bare: bool) -> _Version:
    document = Document(data, bare=bare)
    text, encoding, bom, _ = read_saved_text(data)
    newline = found[0] if (found := re.search(r"\r\n|\r|\n", text)) else "\n"
    open_ended = bool(text) and not text.endswith(("\r", "\n"))
    lines = LINE.findall(text + newline * open_ended)
    starts = sorted((document.line_of(name) - 1, name) for name in document.fields)
    if len(dict(starts)) < len(starts):
        raise Unreadable(1, "several keys share a line.")
    body = len(lines) if bare else document.body_line - 1
    end = body if bare else max(0, body - 1)
    at = 0 if bare or not body else next(n for n, line in enumerate(lines) if line.strip()) + 1
    parts = {_OPENING: lines[:at]}
    for (start, name), (stop, _) in zip(starts, [*starts[1:], (end, "")], strict=False):
        # An indented `#` may be text of a block scalar, so it stays with its key.
        while lines[stop - 1].startswith("#") or not lines[stop - 1].strip():
            stop -= 1
        parts["comment", name], parts["key", name], at = lines[at:start], lines[start:stop], stop
    parts |= {_FOOTER: lines[at:end], _CLOSING: lines[end:body], _BODY: lines[body:]}
    joined = {part: "".join(its_lines) for part, its_lines in parts.items()}
    return _Version(joined, (encoding, bom), newline, open_ended)


def _text(version: _Version, part: Part, newline: str) -> str:
    text = version.parts.get(part, "")
    return text if version.newline == newline else re.sub(r"\r\n|\r|\n", newline, text)


def _order(ours: dict[Part, str], theirs: dict[Part, str]) -> list[Part]:
    """Our parts, with each that only they have placed before the one that follows it there."""
    order, at = list(ours), len(ours)
    for part in reversed(theirs):
        if part in order:
            at = order.index(part)
        else:
            order.insert(at, part)
    return order


def _merge_part(part: Part, texts: list[str], newline: str, conflicts: list[str]) -> str:
    kind, name = part
    with contextlib.suppress(Conflict):
        return pick(*texts)
    if kind == "key":
        with contextlib.suppress(Conflict):
            return join_key(name, *texts)
    conflicts.append(f"the comment above {name}" if kind == "comment" else name)
    return _marked(LINE.findall(texts[1]), LINE.findall(texts[2]), newline)


def _marked(ours: list[str], theirs: list[str], newline: str) -> str:
    """Both versions, with git's markers around each stretch in which they differ."""
    from difflib import SequenceMatcher

    lines = []
    stretches = SequenceMatcher(None, ours, theirs).get_opcodes()
    for verdict, start, end, their_start, their_end in stretches:
        mine, other = ours[start:end], theirs[their_start:their_end]
        if verdict != "equal":
            mine = [f"<<<<<<< ours{newline}", *mine, f"======={newline}", *other]
            mine.append(f">>>>>>> theirs{newline}")
        lines += mine
    return "".join(lines)


def _encoded(text: str, encoding: str, bom: bytes) -> bytes:
    try:
        return bom + text.encode(encoding)
    except UnicodeError:
        return text.encode()
