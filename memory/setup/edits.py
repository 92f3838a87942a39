"""Adding Halflife's part to a file's text, or taking it out.

Each edit depends on the text alone, so it works on any clone.
"""

import contextlib
import json
import re
import tomllib
from collections.abc import Callable, Iterator, MutableMapping
from typing import Any, NamedTuple

from memory.language.sections import BLOCK_BEGIN, BLOCK_END

Table = MutableMapping[str, Any]
_DECODER = json.JSONDecoder()
_MEMBER_START = r'(\s*)((?:("(?:[^"\\]|\\.)*")\s*:\s*)?)'
"""What precedes a value in JSON. The groups are the space, any `"key": `, and that key."""


def in_json(text: str, change: Callable[[Table], None]) -> str:
    """`text` after `change` has edited its settings, or "" if that removed the last of them.

    What did not change keeps its layout, so that the diff of a committed file shows only our part.
    Raises ValueError for a file that cannot be changed safely.
    """
    try:
        settings = json.loads(text) if text.strip() else {}
    except json.JSONDecodeError as error:
        if text[error.pos :].startswith(("//", "/*")):
            raise ValueError(f"line {error.lineno} has a comment, which JSON lacks") from None
        raise
    if not isinstance(settings, dict):
        raise ValueError("it is not a JSON object")
    had_settings = bool(settings)
    change(settings)
    if not settings:
        return "" if had_settings else text
    old_text = text.strip()
    first_indent = re.search(r"(?m)^[ \t]+(?=\S)", old_text)
    indent = first_indent[0] if first_indent else "  "
    if not old_text:
        return _dump(settings, indent, "") + "\n"
    return text.replace(old_text, _patch(old_text, settings, indent, ""), 1)


def in_toml(text: str, change: Callable[[Table], None]) -> str:
    """`text` after `change` has edited its settings, with its comments and layout kept."""
    import tomlkit

    old_settings = tomllib.loads(text)
    document = tomlkit.parse(text)
    change(document)
    changed = tomlkit.dumps(document)
    if tomllib.loads(changed) == old_settings:
        return text
    # A table that is taken out leaves the blank line that came with it.
    return changed.rstrip("\n") + "\n" if changed.strip() else ""


@contextlib.contextmanager
def table(parent: Table, *path: str) -> Iterator[Table]:
    """Yield the table at `path`. It is added if the caller fills it, and removed if emptied."""
    if not path:
        yield parent
        return
    name, *inner_path = path
    was_absent = name not in parent
    child = {} if was_absent else parent[name]
    if not isinstance(child, MutableMapping):
        raise ValueError(f"`{name}` is not a table of names and values")
    had_entries = bool(child)
    with table(child, *inner_path) as inner:
        yield inner
    if was_absent and child:
        parent[name] = child
    elif had_entries and not child:
        del parent[name]


def split_block(text: str) -> tuple[str, str | None, str]:
    """The text before our block, in it, and after it. The middle is `None` if there is no block."""
    markers = list(re.finditer(f"(?m)^(?:{BLOCK_BEGIN}|{BLOCK_END})[ \t]*(?:\n|\\Z)", text))
    if not markers:
        return text, None, ""
    if [marker[0].strip() for marker in markers] != [BLOCK_BEGIN, BLOCK_END]:
        raise ValueError(
            f"it needs one line `{BLOCK_BEGIN}` and then one line `{BLOCK_END}`, or neither"
        )
    begin, end = markers
    return text[: begin.start()], text[begin.end() : end.start()], text[end.end() :]


def set_block(text: str, content: str | None, head: str = "") -> str:
    """Put `content` in our block, or remove the block if it is `None`.

    `head` opens a new file. If nothing else is left after a removal, the result is "".
    """
    before, block, after = split_block(text)
    if content is not None:
        if block is None and (before or head):
            before = (before or head) + "\n"
        return f"{before}{BLOCK_BEGIN}\n{content}{BLOCK_END}\n{after}"
    if block is None:
        return text
    # The line break that was added before the block stays only if it parts two lines.
    if not after or before.endswith("\n\n"):
        before = before[:-1]
    return "" if (before + after).strip() == head.strip() else before + after


class _Member(NamedTuple):
    """One entry of an object or array: the space before it, its `"key": `, and its value."""

    gap: str
    label: str
    text: str
    key: Any
    value: Any


def _dump(value: Any, indent: str, margin: str) -> str:
    """`value` as JSON, with `indent` for each level and `margin` after each line break."""
    return json.dumps(value, indent=indent, ensure_ascii=False).replace("\n", "\n" + margin)


def _patch(text: str, new: Any, indent: str, margin: str) -> str:
    """The JSON `text`, changed to hold `new`. Members that are the same keep their text."""
    old = json.loads(text)
    if old == new:
        return text
    same_kind_of_container = type(old) is type(new) and isinstance(new, dict | list)
    if not (old and new and same_kind_of_container):
        return _dump(new, indent, margin)
    members, closing = _members(text)
    gap = members[-1].gap
    margin = gap.rpartition("\n")[2] if "\n" in gap else margin
    parts = []
    if isinstance(new, dict):
        for member in members:
            if member.key in new:
                # If a key is there twice, only the last counts, so the earlier one stays as it is.
                value = new[member.key] if member.value == old[member.key] else member.value
                parts.append(member.gap + member.label + _patch(member.text, value, indent, margin))
        for key, value in new.items():
            if key not in old:
                parts.append(f"{gap}{json.dumps(key)}: {_dump(value, indent, margin)}")
    else:
        for item in new:
            if same := next((member for member in members if member.value == item), None):
                members.remove(same)
                parts.append(same.gap + same.text)
            else:
                parts.append(gap + _dump(item, indent, margin))
    return text[0] + ",".join(parts) + closing


def _members(text: str) -> tuple[list[_Member], str]:
    """The members of an object or array that is not empty, and the text after the last one."""
    members = []
    position = 1
    while True:
        start = re.compile(_MEMBER_START).match(text, position)
        assert start, "the pattern also matches nothing"
        gap, label, key = start.groups()
        value, end = _DECODER.raw_decode(text, start.end())
        members.append(_Member(gap, label, text[start.end() : end], key and json.loads(key), value))
        if not text[end:].lstrip().startswith(","):
            return members, text[end:]
        position = text.index(",", end) + 1
