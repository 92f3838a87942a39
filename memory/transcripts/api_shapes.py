"""The Anthropic Messages, OpenAI Chat and OpenAI Responses shapes, read into common parts."""

import json
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from memory.transcripts.json_records import Json, count, mapping, sequence, string

Shape = Literal["anthropic", "openai-chat", "openai-responses"]
Kind = Literal["user", "context", "summary", "assistant", "thinking", "call", "result"]
"""`context` is what a program put in; `user` is what a person may have typed."""

FROM_MODEL = ("assistant", "thinking", "call")
_OPAQUE = {"signature", "encrypted_content", "cache_control", "type", "id", "status"}
_MEDIA = ("image", "audio", "video", "screenshot", "redacted_thinking", "base64", "file")


class Block(NamedTuple):
    """One piece of a history. Equal blocks are equal to a prompt cache."""

    kind: Kind
    text: str
    tool: str = ""
    call_id: str = ""


class ReportedUsage(NamedTuple):
    """A provider's figures for one request. `prompt` includes what was read from the cache."""

    prompt: int
    cache_read: int | None
    cache_write: int
    long_lived: bool


def shape_of(request: Json) -> Shape | None:
    """Which API a request is for. Plain messages fit both chat shapes; the model's name decides."""
    messages = request.get("messages")
    if not isinstance(messages, list):
        marks = {"model", "instructions", "tools", "previous_response_id", "conversation"}
        given = isinstance(request.get("input"), str | list) and marks & request.keys()
        return "openai-responses" if given else None
    if "system" in request or any("input_schema" in it for it in _each(request.get("tools"))):
        return "anthropic"
    if any("function" in tool for tool in _each(request.get("tools"))):
        return "openai-chat"
    for message in _each(messages):
        if any(it.get("type") in ("tool_use", "image") for it in _each(message.get("content"))):
            return "anthropic"
        if message.get("role") in ("system", "developer", "tool"):
            return "openai-chat"
    return "anthropic" if "claude" in string(request.get("model")) else "openai-chat"


def _each(value: object) -> Iterator[Json]:
    return (item for item in sequence(value) if isinstance(item, dict))


def history_key(request: Json) -> str:
    return "messages" if isinstance(request.get("messages"), list) else "input"


def split(request: Json) -> tuple[str, list[tuple[int, Block]]]:
    """A request's system prompt, and its history with each block's message number."""
    messages = request[history_key(request)]
    if isinstance(messages, str):
        messages = [{"role": "user", "content": messages}]
    system = [text_of(request.get("system")), text_of(request.get("instructions"))]
    history: list[tuple[int, Block]] = []
    for number, message in enumerate(map(mapping, messages)):
        if not history and message.get("role") in ("system", "developer"):
            system.append(text_of(message.get("content")))
        else:
            history += [(number, block) for block in blocks(message)]
    return "\n".join(filter(None, system)), history


def blocks(message: Json) -> Iterator[Block]:
    """The blocks of one message, or of one Responses item."""
    role, content = message.get("role"), message.get("content")
    if role is None:
        yield _part(message, "context")
    elif role in ("tool", "function"):
        name = string(message.get("name"))
        yield Block("result", text_of(content), name, string(message.get("tool_call_id")))
    else:
        parts = content if isinstance(content, list) else [content] if content else []
        beside_results = any(part.get("type") == "tool_result" for part in _each(parts))
        spoken: Kind = "user" if role == "user" and not beside_results else "context"
        spoken = "assistant" if role == "assistant" else spoken
        for part in parts:
            yield _part(part, spoken) if isinstance(part, dict) else Block(spoken, string(part))
        for call in _each(message.get("tool_calls")):
            body = mapping(call.get("function") or call.get("custom"))
            yield _part({**body, "type": "function_call", "id": call.get("id")}, spoken)


def _part(part: Json, spoken: Kind) -> Block:
    kind = string(part.get("type"))
    call_id = string(part.get("call_id") or part.get("tool_use_id") or part.get("id"))
    if kind.endswith(("tool_use", "_call")):
        given = part.get("input") or part.get("arguments") or part.get("action") or {}
        text = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
        return Block("call", text, string(part.get("name")) or kind.removesuffix("_call"), call_id)
    if kind.endswith(("tool_result", "_call_output", "search_output")):
        body = part.get("content") or part.get("output") or part.get("tools")
        return Block("result", text_of(body), "", call_id)
    if kind in ("thinking", "redacted_thinking", "reasoning"):
        return Block("thinking", text_of(part))
    return Block("summary" if kind == "compaction" else spoken, text_of(part))


def text_of(content: object) -> str:
    """The text in any content. Pictures, files, signatures and encrypted reasoning have none."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    if not isinstance(content, dict):
        return string(content)
    if isinstance(content.get("text"), str):
        return string(content["text"])
    kind = string(content.get("type"))
    if any(mark in kind for mark in _MEDIA):
        return ""
    if not kind:
        return json.dumps(content, ensure_ascii=False)
    return text_of([value for key, value in content.items() if key not in _OPAQUE])


def tool_name(tool: Json) -> str:
    body = mapping(tool.get("function") or tool.get("custom")) or tool
    return string(body.get("name") or tool.get("server_label") or tool.get("type"))


def compact(value: object) -> str:
    """JSON as it is counted: without layout."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def loaded_tools(tools: object) -> list[tuple[str, str]]:
    """The name and definition of each tool in the prompt's prefix: all but the deferred ones."""
    found: list[tuple[str, str]] = []
    for tool in _each(tools):
        if tool.get("defer_loading") or mapping(tool.get("function")).get("defer_loading"):
            continue
        if tool.get("type") == "namespace":
            found += loaded_tools(tool.get("tools"))
        else:
            definition = {key: value for key, value in tool.items() if key != "cache_control"}
            found.append((tool_name(tool), compact(definition)))
    return found


def cache_marks(value: Any) -> Iterator[Json]:
    """Every `cache_control` of an Anthropic request."""
    for part in _each(value if isinstance(value, list) else [value]):
        if isinstance(part.get("cache_control"), dict):
            yield part["cache_control"]
        for key in ("system", "tools", "messages", "content"):
            if isinstance(part.get(key), list):
                yield from cache_marks(part[key])


def reported(usage: Json) -> ReportedUsage | None:
    """Anthropic counts cached tokens beside its input; OpenAI counts them inside it."""
    prompt = count(usage.get("prompt_tokens", usage.get("input_tokens")))
    details = mapping(usage.get("prompt_tokens_details") or usage.get("input_tokens_details"))
    read = count(usage.get("cache_read_input_tokens"))
    written = count(usage.get("cache_creation_input_tokens")) or 0
    if prompt is None and read is None:
        return None
    if details or "cached_input_tokens" in usage or "prompt_tokens" in usage:
        read = count(details.get("cached_tokens", usage.get("cached_input_tokens")))
        return ReportedUsage(
            prompt or 0, read, count(details.get("cache_write_tokens")) or 0, False
        )
    if "cache_read_input_tokens" in usage:
        read = read or 0
    hour = count(mapping(usage.get("cache_creation")).get("ephemeral_1h_input_tokens"))
    return ReportedUsage((prompt or 0) + (read or 0) + written, read, written, bool(hour))


def reply_messages(response: Json) -> list[Json]:
    """What a response adds to the history, in the shape of its own API."""
    if isinstance(response.get("output"), list):
        return list(_each(response["output"]))
    if isinstance(response.get("choices"), list):
        return [mapping(choice.get("message")) for choice in _each(response["choices"][:1])]
    if "tool_calls" in response:
        return [response]
    return [{"role": "assistant", "content": response.get("content") or []}]
