"""Turning what a tool returned into the content of its result, and shortening that."""

import base64
import json
from collections.abc import Callable
from typing import Any

from memory.errors import HalflifeError
from memory.harnesses.api_shapes import text_of
from memory.support.json_records import Json, mapping
from memory.support.text import decode

Content = str | list[Json]

_BLOCK_TYPES = (
    "text",
    "input_text",
    "image",
    "document",
    "input_image",
    "input_file",
    "tool_reference",
    "browser_state",
)
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"


def plain_data(value: Any) -> Any:
    """A deep copy of a tool's result, with tuples and pydantic objects as lists and dicts."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", by_alias=True, exclude_none=True)
    if isinstance(value, dict):
        return {key: plain_data(item) for key, item in value.items()}
    return [plain_data(item) for item in value] if isinstance(value, list | tuple) else value


def text_or_blocks(result: Any) -> Content:
    """Turn a tool's result into text, unless it already is a list of content blocks."""
    if isinstance(result, str):
        return result
    if isinstance(result, bytes):
        return decode(result)
    if _is_list_of(result, lambda block: block.get("type") in _BLOCK_TYPES):
        return list(result)
    return json.dumps(result, ensure_ascii=False, default=str)


def shell_outputs(result: Any) -> Content:
    """A shell's result: OpenAI's own list with an entry for each command, or else text."""
    return list(result) if is_shell_outputs(result) else text_or_blocks(result)


def is_shell_outputs(result: object) -> bool:
    return _is_list_of(result, lambda entry: {"stdout", "stderr", "outcome"} <= entry.keys())


def screenshot(result: Any) -> Content:
    if isinstance(result, bytes) and result.startswith(_PNG_SIGNATURE):
        result = {"image_url": f"data:image/png;base64,{base64.b64encode(result).decode()}"}
    if not {"image_url", "file_id"} & mapping(result).keys():
        raise HalflifeError(
            "usage",
            "Answer a computer call with a screenshot: a PNG's bytes, or a dict with its "
            "`image_url` or `file_id`.",
        )
    return [result | {"type": "computer_screenshot"}]


def _is_list_of(value: object, fits: Callable[[Json], bool]) -> bool:
    return isinstance(value, list) and bool(value) and all(fits(mapping(one)) for one in value)


def shortened(content: Content, shorten: Callable[[str], str]) -> Content:
    """`content` with what `shorten` makes of its text. Pictures and a browser's state stay."""
    if isinstance(content, str):
        return shorten(content)
    if is_shell_outputs(content):
        return [
            entry | {stream: shorten(text_of(entry[stream])) for stream in ("stdout", "stderr")}
            for entry in content
        ]
    text = text_of([block for block in content if not _stays(block)])
    if (short_text := shorten(text)) == text:
        return content
    kind = "input_text" if content[0]["type"].startswith("input_") else "text"
    return [{"type": kind, "text": short_text}, *filter(_stays, content)]


def _stays(block: Json) -> bool:
    return block["type"] == "browser_state" or not text_of(block)
