"""Reading tool calls from a reply, and writing their results, in each API's own shape."""

from dataclasses import dataclass
from typing import Any

from memory.transcripts.api_shapes import Shape
from memory.transcripts.json_records import Json, mapping, parsed, sequence, string


@dataclass(frozen=True)
class Call:
    """A tool call by the model."""

    id: str
    name: str
    arguments: Json
    _type: str = ""
    _valid: bool = True


def plain_copy(value: Any) -> Any:
    """Return a deep copy of `value`, with tuples and the SDKs' objects as lists and dicts."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", by_alias=True, exclude_none=True)
    if isinstance(value, dict):
        return {key: plain_copy(item) for key, item in value.items()}
    return [plain_copy(item) for item in value] if isinstance(value, list | tuple) else value


def calls_in(messages: list[Json]) -> list[Call]:
    """The calls that the program must answer. A provider runs its hosted tools itself."""
    calls = []
    for message in messages:
        parts = sequence(message.get("content")) + sequence(message.get("tool_calls"))
        # In OpenAI Responses, the message itself can be the call.
        for part in map(mapping, [message, *parts]):
            if call := _as_call(part):
                calls.append(call)
    return calls


def _as_call(part: Json) -> Call | None:
    kind = string(part.get("type"))
    if kind == "custom_tool_call":
        return Call(part["call_id"], part["name"], {"input": part["input"]}, kind)
    is_function_call = kind in ("tool_use", "function_call") or "function" in part
    is_client_search = kind == "tool_search_call" and part.get("execution") == "client"
    if not (is_function_call or is_client_search):
        return None
    body = mapping(part.get("function")) or part
    arguments = parsed(body.get("input") or body.get("arguments") or {})
    call_id = string(part.get("call_id") or part.get("id"))
    name = string(body.get("name"))
    return Call(call_id, name, mapping(arguments), kind, _valid=isinstance(arguments, dict))


def result(shape: Shape, call: Call, content: Any, *, error: bool) -> Json:
    """The block or message that answers `call`."""
    if shape == "anthropic":
        block = {"type": "tool_result", "tool_use_id": call.id, "content": content}
        if error:
            block["is_error"] = True
        return block
    if call._type == "tool_search_call":
        item = {"type": "tool_search_output", "execution": "client", "status": "completed"}
        return item | {"call_id": call.id, "tools": [] if error else content}
    if error and isinstance(content, str):
        content = f"Error: {content}"  # OpenAI has no flag for an error.
    if shape == "openai-chat":
        return {"role": "tool", "tool_call_id": call.id, "content": content}
    return {"type": f"{call._type}_output", "call_id": call.id, "output": content}


def next_messages(shape: Shape, results: list[Json], texts: list[str]) -> list[Json]:
    """The messages that follow a reply. The results come first, as every API demands."""
    if shape != "anthropic":
        return results + [{"role": "user", "content": text} for text in texts]
    content = results + [{"type": "text", "text": text} for text in texts]
    return [{"role": "user", "content": content}] if content else []
