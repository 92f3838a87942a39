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
    old = text.strip()
    indented = re.search(r"(?m)^[ \t]+(?=\S)", old)
    unit = indented[0] if indented else "  "
    return (
        text.replace(old, _patch(old, value, unit, ""), 1) if old else _dump(value, unit, "") + "\n"
    )


def _dump(value: Any, unit: str, margin: str) -> str:
    return json.dumps(value, indent=unit, ensure_ascii=False).replace("\n", "\n" + margin)


def _patch(text: str, new: Any, unit: str, margin: str) -> str:
    old = json.loads(text)
    if old == new:
        return text
    if not (old and new and type(old) is type(new) and isinstance(new, dict | list)):
        return _dump(new, unit, margin)
    members, closing = _members(text)
    gap = members[-1].gap
    inner = gap.rpartition("\n")[2] if "\n" in gap else margin
    parts = []
    if isinstance(new, dict):
        for it in members:
            if it.key in new:
                # Of a key that is there twice, only the last counts.
                kept = (
                    it.text
                    if it.value != old[it.key]
                    else _patch(it.text, new[it.key], unit, inner)
                )
                parts.append(it.gap + it.label + kept)
        fresh = (key for key in new if key not in old)
        parts += [f"{gap}{json.dumps(key)}: {_dump(new[key], unit, inner)}" for key in fresh]
    else:
        for item in new:
            same = next((it for it in members if it.value == item), None)
            members = [it for it in members if it is not same]
            parts.append(same.gap + same.text if same else gap + _dump(item, unit, inner))
    return text[0] + ",".join(parts) + closing


def _members(text: str) -> tuple[list[_Member], str]:
    members, at = [], 1
    while True:
        start = label_end = _past(text, at, r"\s*")
        key = None
        if text[0] == "{":
            key, after = _DECODER.raw_decode(text, start)
            label_end = _past(text, after, r"\s*:\s*")
        value, end = _DECODER.raw_decode(text, label_end)
        members.append(
            _Member(text[at:start], text[start:label_end], text[label_end:end], key, value)
        )
        at = _past(text, end, r"\s*") + 1
        if text[at - 1] != ",":
            return members, text[end:]


def _past(text: str, at: int, pattern: str) -> int:
    found = re.compile(pattern).match(text, at)
    return found.end() if found else at
