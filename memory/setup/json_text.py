"""Changing a JSON file's value while the text of everything else stays as it was."""

import json
import re
from typing import Any, NamedTuple

_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    """One entry of an object or array: the space before it, its `"key": `, and its value."""

    gap: str
    label: str
    text: str
    key: Any
    value: Any


def rewrite(text: str, value: dict[str, Any]) -> str:
    """`text`, which is a JSON object or blank, changed so that it holds `value`."""
    old_text = text.strip()
    first_indent = re.search(r"(?m)^[ \t]+(?=\S)", old_text)
    indent = first_indent[0] if first_indent else "  "
    if not old_text:
        return _dump(value, indent, "") + "\n"
    return text.replace(old_text, _patch(old_text, value, indent, ""), 1)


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
    inner_margin = gap.rpartition("\n")[2] if "\n" in gap else margin
    if isinstance(new, dict):
        parts = _object_parts(members, old, new, indent, inner_margin)
    else:
        parts = _array_parts(members, new, indent, inner_margin)
    return text[0] + ",".join(parts) + closing


def _object_parts(
    members: list[_Member], old: dict[str, Any], new: dict[str, Any], indent: str, margin: str
) -> list[str]:
    """The text of each member of the object `new`. Added keys come last."""
    parts = []
    for member in members:
        if member.key not in new:
            continue
        # If a key is there twice, only the last counts, so the earlier one is left as it is.
        is_overridden = member.value != old[member.key]
        if is_overridden:
            value_text = member.text
        else:
            value_text = _patch(member.text, new[member.key], indent, margin)
        parts.append(member.gap + member.label + value_text)
    gap = members[-1].gap
    for key, value in new.items():
        if key not in old:
            parts.append(f"{gap}{json.dumps(key)}: {_dump(value, indent, margin)}")
    return parts


def _array_parts(members: list[_Member], new: list[Any], indent: str, margin: str) -> list[str]:
    """The text of each item of the array `new`, taken from an equal member where there is one."""
    gap = members[-1].gap
    unused = list(members)
    parts = []
    for item in new:
        for position, member in enumerate(unused):
            if member.value == item:
                parts.append(member.gap + member.text)
                del unused[position]
                break
        else:
            parts.append(gap + _dump(item, indent, margin))
    return parts


def _members(text: str) -> tuple[list[_Member], str]:
    """The members of an object or array that is not empty, and the text after the last one."""
    members = []
    position = 1
    while True:
        label_start = value_start = _skip(text, position, r"\s*")
        key = None
        if text[0] == "{":
            key, key_end = _DECODER.raw_decode(text, label_start)
            value_start = _skip(text, key_end, r"\s*:\s*")
        value, value_end = _DECODER.raw_decode(text, value_start)
        gap = text[position:label_start]
        label = text[label_start:value_start]
        members.append(_Member(gap, label, text[value_start:value_end], key, value))
        separator_position = _skip(text, value_end, r"\s*")
        if text[separator_position] != ",":
            return members, text[value_end:]
        position = separator_position + 1


def _skip(text: str, position: int, pattern: str) -> int:
    """The position after whatever `pattern` matches at `position`."""
    match = re.compile(pattern).match(text, position)
    return match.end() if match else position
