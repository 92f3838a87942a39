"""Every kind of call that each API makes: who runs it, and how it is read and answered."""

from collections.abc import Callable
from typing import Any, NamedTuple

from memory.errors import HalflifeError
from memory.harnesses.api_shapes import Shape, text_of
from memory.support.json_records import Json, mapping, parsed, sequence, string
from memory.window import result_content
from memory.window.result_content import Content


class Result(NamedTuple):
    content: Content
    failed: bool = False
    exit_status: int | None = None


class CallKind(NamedTuple):
    """A kind of call that the program answers. Its functions take the call as the API gave it."""

    read: Callable[[Json], tuple[str, object]]
    """Returns the tool's name and the arguments."""
    answer: Callable[[Json, Result], Json]
    content: Callable[[Any], Content] = result_content.text_or_blocks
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
    if not result_content.is_shell_outputs(outputs):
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
        "shell_call": CallKind(_read_shell, _answer_shell, result_content.shell_outputs),
        "computer_call": CallKind(_read_computer, _answer_computer, result_content.screenshot),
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
