"""Tool calls out of a reply, and results into a history, in each API's own shape."""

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


def plain(value: Any) -> Any:
    """An independent copy made of dicts and lists, also of the SDKs' own objects."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", by_alias=True, exclude_none=True)
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def calls(messages: list[Json]) -> list[Call]:
    """The calls that the program must answer. A provider runs its hosted tools itself."""
    found = []
    for message in messages:
        inner = sequence(message.get("content")) + sequence(message.get("tool_calls"))
        for part in map(mapping, [message, *inner]):
            kind, body = string(part.get("type")), mapping(part.get("function")) or part
            search = kind == "tool_search_call" and part.get("execution") == "client"
            if kind == "custom_tool_call":
                found.append(Call(part["call_id"], part["name"], {"input": part["input"]}, kind))
            elif search or kind in ("tool_use", "function_call") or "function" in part:
                given = parsed(body.get("input") or body.get("arguments") or {})
                call_id, name = (
                    string(part.get("call_id") or part.get("id")),
                    string(body.get("name")),
                )
                found.append(Call(call_id, name, mapping(given), kind, isinstance(given, dict)))
    return found


def result(shape: Shape, call: Call, content: Any, error: bool) -> Json:
    if shape == "anthropic":
        block = {"type": "tool_result", "tool_use_id": call.id, "content": content}
        return block | ({"is_error": True} if error else {})
    if call._type == "tool_search_call":
        item = {"type": "tool_search_output", "execution": "client", "status": "completed"}
        return item | {"call_id": call.id, "tools": [] if error else content}
    if error and isinstance(content, str):
        content = f"Error: {content}"  # OpenAI has no flag for it
    if shape == "openai-chat":
        return {"role": "tool", "tool_call_id": call.id, "content": content}
    return {"type": f"{call._type}_output", "call_id": call.id, "output": content}


def turn(shape: Shape, results: list[Json], texts: list[str]) -> list[Json]:
    """The messages that follow a reply: results first, as every API demands."""
    if shape != "anthropic":
        return results + [{"role": "user", "content": text} for text in texts]
    content = results + [{"type": "text", "text": text} for text in texts]
    return [{"role": "user", "content": content}] if content else []
