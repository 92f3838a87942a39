"""Every kind of call that each API makes: who runs it, how it is read, and how it is answered."""

import base64
import json
from collections.abc import Callable
from typing import Any, NamedTuple

from memory.errors import HalflifeError
from memory.harnesses.api_shapes import Shape, text_of
from memory.support.json_records import Json, mapping, parsed, sequence, string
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


def _text_or_blocks(result: Any) -> Content:
    """Turn a tool's result into text, unless it already is a list of content blocks."""
    if isinstance(result, str):
        return result
    if isinstance(result, bytes):
        return decode(result)
    if _is_list_of(result, lambda block: block.get("type") in _BLOCK_TYPES):
        return list(result)
    return json.dumps(result, ensure_ascii=False, default=str)


def _shell_outputs(result: Any) -> Content:
    """A shell's result: OpenAI's own list with an entry for each command, or else text."""
    return list(result) if _is_shell_outputs(result) else _text_or_blocks(result)


def _is_shell_outputs(result: object) -> bool:
    return _is_list_of(result, lambda entry: {"stdout", "stderr", "outcome"} <= entry.keys())


def _screenshot(result: Any) -> Content:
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
    """Apply `shorten` to the text of `content`. Pictures and a browser's state stay as they are."""
    if isinstance(content, str):
        return shorten(content)
    if _is_shell_outputs(content):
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


class Result(NamedTuple):
    content: Content
    failed: bool = False
    exit_status: int | None = None


class CallKind(NamedTuple):
    """A kind of call that the program answers. Its functions take the call as the API gave it."""

    read: Callable[[Json], tuple[str, object]]
    """Returns the tool's name and the arguments."""
    answer: Callable[[Json, Result], Json]
    content: Callable[[Any], Content] = _text_or_blocks
    """Turns what a tool returned into the content of its result."""
    can_spill: bool = True


def _read_function(call: Json) -> tuple[str, object]:
    body = mapping(call.get("function")) or call
    return string(body.get("name")), parsed(body.get("input") or body.get("arguments") or {})


def _read_custom(call: Json) -> tuple[str, object]:
    body = mapping(call.get("custom")) or call
    return string(body.get("name")), {"input": body.get("input")}


def _read_search(call: Json) -> tuple[str, object]:
    return "tool_search", parsed(call.get("arguments") or {})


def _read_patch(call: Json) -> tuple[str, object]:
    return "apply_patch", call.get("operation")


def _read_shell(call: Json) -> tuple[str, object]:
    return "shell", call.get("action")


def _read_computer(call: Json) -> tuple[str, object]:
    actions = call.get("actions") or ([call["action"]] if call.get("action") else [])
    checks = call.get("pending_safety_checks") or []
    return "computer", {"actions": actions, "pending_safety_checks": checks}


def _answer_anthropic(call: Json, result: Result) -> Json:
    block = {"type": "tool_result", "tool_use_id": call.get("id"), "content": result.content}
    if result.failed:
        block["is_error"] = True
    return block | _echoed(call, "toolset_name")


def _answer_chat(call: Json, result: Result) -> Json:
    return {"role": "tool", "tool_call_id": call.get("id"), "content": _with_error_marked(result)}


def _answer_function(call: Json, result: Result) -> Json:
    return _output_item(call, output=_with_error_marked(result))


def _answer_search(call: Json, result: Result) -> Json:
    tools = [] if result.failed else result.content
    fields = {"execution": "client", "status": "completed", "tools": tools}
    return _output_item(call, **fields) | {"type": "tool_search_output"}


def _answer_patch(call: Json, result: Result) -> Json:
    status = "failed" if result.failed else "completed"
    return _output_item(call, status=status, output=text_of(result.content))


def _answer_shell(call: Json, result: Result) -> Json:
    outputs = result.content
    if not _is_shell_outputs(outputs):
        exit_code = result.exit_status or (1 if result.failed else 0)
        outcome = {"type": "exit", "exit_code": exit_code}
        outputs = [{"stdout": text_of(outputs), "stderr": "", "outcome": outcome}]
    limit = _echoed(mapping(call.get("action")), "max_output_length")
    return _output_item(call, output=outputs, **limit)


def _answer_computer(call: Json, result: Result) -> Json:
    if result.failed or isinstance(result.content, str):
        raise HalflifeError(
            "usage",
            f"The computer call {call.get('call_id')} cannot be refused or fail: the API takes "
            "only a screenshot as its answer.",
        )
    [screenshot] = result.content
    # Only the program can say that a person has seen a safety check.
    acknowledged = _echoed(screenshot, "acknowledged_safety_checks")
    output = {key: value for key, value in screenshot.items() if key not in acknowledged}
    return _output_item(call, output=output, **acknowledged)


def _output_item(call: Json, **fields: object) -> Json:
    """The item of OpenAI Responses that answers `call`."""
    head = {"type": f"{call['type']}_output", "call_id": call.get("call_id") or call.get("id")}
    return head | fields | _echoed(call, "caller")


def _echoed(source: Json, key: str) -> Json:
    return {key: source[key]} if source.get(key) else {}


def _with_error_marked(result: Result) -> Content:
    """OpenAI has no flag for an error."""
    if result.failed and isinstance(result.content, str):
        return f"Error: {result.content}"
    return result.content


BY_PROVIDER = None
CALL_KINDS: dict[Shape, dict[str, CallKind | None]] = {
    "anthropic": {
        "tool_use": CallKind(_read_function, _answer_anthropic),
        "server_tool_use": BY_PROVIDER,
        "mcp_tool_use": BY_PROVIDER,
    },
    "openai-chat": {
        "function": CallKind(_read_function, _answer_chat),
        "custom": CallKind(_read_custom, _answer_chat),
    },
    "openai-responses": {
        "function_call": CallKind(_read_function, _answer_function),
        "custom_tool_call": CallKind(_read_custom, _answer_function),
        "tool_search_call": CallKind(_read_search, _answer_search, sequence, can_spill=False),
        "apply_patch_call": CallKind(_read_patch, _answer_patch),
        "shell_call": CallKind(_read_shell, _answer_shell, _shell_outputs),
        "computer_call": CallKind(_read_computer, _answer_computer, _screenshot),
        "clock_call": BY_PROVIDER,
        "code_interpreter_call": BY_PROVIDER,
        "file_search_call": BY_PROVIDER,
        "image_generation_call": BY_PROVIDER,
        "mcp_call": BY_PROVIDER,
        "program": BY_PROVIDER,
        "web_search_call": BY_PROVIDER,
    },
}
"""A call of any kind is the provider's too if it says so, or if the reply holds its result."""


def next_messages(shape: Shape, results: list[Json], texts: list[str]) -> list[Json]:
    """The messages that follow a reply. The results come first, as every API demands."""
    if shape != "anthropic":
        return results + [{"role": "user", "content": text} for text in texts]
    content = results + [{"type": "text", "text": text} for text in texts]
    return [{"role": "user", "content": content}] if content else []
