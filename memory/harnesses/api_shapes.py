"""The Anthropic Messages, OpenAI Chat and OpenAI Responses shapes, read into common parts."""

import json
import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from memory.support.json_records import Json, count, mapping, sequence, string

Shape = Literal["anthropic", "openai-chat", "openai-responses"]
Kind = Literal["user", "context", "summary", "assistant", "thinking", "call", "result"]
"""`context` is what a program put in; `user` is what a person may have typed."""

FROM_MODEL = ("assistant", "thinking", "call")
_NON_TEXT_KEYS = {"signature", "encrypted_content", "cache_control", "type", "id", "status"}
_MEDIA_TYPES = ("image", "audio", "video", "screenshot", "redacted_thinking", "base64", "file")


class Block(NamedTuple):
    """One piece of a history. A prompt cache sees no difference between two equal blocks."""

    kind: Kind
    text: str
    tool: str = ""
    call_id: str = ""
    has_media: bool = False
    """It holds a picture or a file, which takes tokens that `text` does not show."""


class ReportedUsage(NamedTuple):
    """A provider's figures for one request. `prompt` includes what was read from the cache.

    `long_lived` is true if the request wrote to a cache that lasts an hour. If the provider ran
    the model several times for the request, the figures are those of the last run, and the two
    named `other` add up the rest.
    """

    prompt: int
    cache_read: int | None
    cache_write: int
    long_lived: bool
    other_prompts: int = 0
    other_cache_reads: int = 0
    write_surcharge: float = 0.0
    """What a token that is written to the cache costs extra, as a share of a plain one."""


def shape_of(request: Json) -> Shape | None:
    """Which API a request is for, or None if it is not a request.

    Plain messages fit both Anthropic and OpenAI Chat, and then the model's name decides.
    """
    messages = request.get("messages")
    if not isinstance(messages, list):
        responses_keys = {"model", "instructions", "tools", "previous_response_id", "conversation"}
        if isinstance(request.get("input"), str | list) and responses_keys & request.keys():
            return "openai-responses"
        return None
    has_role = ["role" in message for message in _dicts_in(messages)]
    if has_role and not any(has_role):
        return None  # Some program's own log of messages.
    tools = list(_dicts_in(request.get("tools")))
    if "system" in request or any("input_schema" in tool for tool in tools):
        return "anthropic"
    if any("function" in tool for tool in tools):
        return "openai-chat"
    for message in _dicts_in(messages):
        parts = _dicts_in(message.get("content"))
        if any(part.get("type") in ("tool_use", "image") for part in parts):
            return "anthropic"
        if message.get("role") in ("system", "developer", "tool"):
            return "openai-chat"
    return "anthropic" if "claude" in string(request.get("model")) else "openai-chat"


def _dicts_in(value: object) -> Iterator[Json]:
    return (item for item in sequence(value) if isinstance(item, dict))


def history_key(request: Json) -> str:
    return "messages" if isinstance(request.get("messages"), list) else "input"


def split_request(request: Json) -> tuple[str, list[tuple[int, Block]]]:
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
    role = message.get("role")
    content = message.get("content")
    if role is None:
        yield _block_of(message, "context")
        return
    if role in ("tool", "function"):
        name = string(message.get("name"))
        call_id = string(message.get("tool_call_id"))
        yield Block("result", text_of(content), name, call_id, holds_media(content))
        return
    parts = sequence(content)
    if content and not isinstance(content, list):
        parts = [content]
    text_kind = _text_kind(role, parts)
    for part in parts:
        if isinstance(part, dict):
            yield _block_of(part, text_kind)
        else:
            yield Block(text_kind, string(part))
    for call in _dicts_in(message.get("tool_calls")):
        body = mapping(call.get("function") or call.get("custom"))
        yield _block_of({**body, "type": "function_call", "id": call.get("id")}, text_kind)


def _text_kind(role: object, parts: list[Any]) -> Kind:
    """The kind of a message's plain text. Text beside a tool result comes from a program."""
    if role == "assistant":
        return "assistant"
    has_results = any(part.get("type") == "tool_result" for part in _dicts_in(parts))
    return "user" if role == "user" and not has_results else "context"


def _block_of(part: Json, text_kind: Kind) -> Block:
    """The block for one part of a message. Plain text gets the kind `text_kind`."""
    part_type = string(part.get("type"))
    if part_type.endswith(("tool_use", "_call")):
        arguments = part.get("input") or part.get("arguments") or part.get("action") or {}
        if not isinstance(arguments, str):
            arguments = json.dumps(arguments, ensure_ascii=False)
        tool = string(part.get("name")) or part_type.removesuffix("_call")
        return Block("call", arguments, tool, call_id_of(part))
    if part_type.endswith(("tool_result", "_call_output", "search_output")):
        body = part.get("content") or part.get("output") or part.get("tools")
        return Block("result", text_of(body), "", call_id_of(part), holds_media(body))
    if part_type in ("thinking", "redacted_thinking", "reasoning"):
        return Block("thinking", text_of(part))
    kind = "summary" if part_type == "compaction" else text_kind
    return Block(kind, text_of(part), has_media=holds_media(part))


def holds_media(content: object) -> bool:
    parts = _dicts_in(content if isinstance(content, list) else [content])
    kinds = (string(part.get("type")) for part in parts)
    return any(media in kind for kind in kinds for media in (*_MEDIA_TYPES, "document"))


def call_id_of(part: Json) -> str:
    """The id that joins a call and its result."""
    return string(part.get("call_id") or part.get("tool_use_id") or part.get("id"))


def text_of(content: object) -> str:
    """The text in any content. Pictures, files, signatures and encrypted reasoning have none."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    if not isinstance(content, dict):
        return string(content)
    if isinstance(content.get("text"), str):
        return string(content["text"])
    kind = string(content.get("type"))
    if any(media_type in kind for media_type in _MEDIA_TYPES):
        return ""
    if not kind:
        return json.dumps(content, ensure_ascii=False)
    return text_of([value for key, value in content.items() if key not in _NON_TEXT_KEYS])


def tool_name(tool: Json) -> str:
    body = mapping(tool.get("function") or tool.get("custom")) or tool
    return string(body.get("name") or tool.get("server_label") or tool.get("type"))


def compact_json(value: object) -> str:
    """Serialise `value` without whitespace, which is the form in which its tokens are counted."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def loaded_tools(tools: object) -> list[tuple[str, str]]:
    """The name and definition of each tool in the prompt's prefix: all but the deferred ones."""
    loaded: list[tuple[str, str]] = []
    for tool in _dicts_in(tools):
        if tool.get("defer_loading") or mapping(tool.get("function")).get("defer_loading"):
            continue
        if tool.get("type") == "namespace":
            loaded += loaded_tools(tool.get("tools"))
        else:
            definition = {key: value for key, value in tool.items() if key != "cache_control"}
            loaded.append((tool_name(tool), compact_json(definition)))
    return loaded


def cache_marks(value: Any) -> Iterator[Json]:
    """Every `cache_control` of an Anthropic request."""
    for part in _dicts_in(value if isinstance(value, list) else [value]):
        if isinstance(part.get("cache_control"), dict):
            yield part["cache_control"]
        for key in ("system", "tools", "messages", "content"):
            if isinstance(part.get(key), list):
                yield from cache_marks(part[key])


def seconds_in(lifetime: object) -> int | None:
    """A cache's lifetime, such as `30m` or `1h`, in seconds."""
    match = re.fullmatch(r"([0-9]{1,6})([smh])", string(lifetime))
    return int(match[1]) * {"s": 1, "m": 60, "h": 3600}[match[2]] if match else None


def reported_usage(usage: Json) -> ReportedUsage | None:
    """Read a response's `usage`, or return None if it does not give the size of the prompt."""
    runs = [
        (run.get("type", "message"), figures)
        for run in _dicts_in(usage.get("iterations"))
        if (figures := _usage_of_run(run))
    ]
    replies = [figures for kind, figures in runs if kind == "message"]
    if len(runs) < 2 or not replies:
        return _usage_of_run(usage)
    last = replies[-1]
    others = [figures for _, figures in runs if figures is not last]
    return last._replace(
        other_prompts=sum(figures.prompt for figures in others),
        other_cache_reads=sum(figures.cache_read or 0 for figures in others),
    )


def _usage_of_run(usage: Json) -> ReportedUsage | None:
    """OpenAI's input count includes the cached tokens. Anthropic's does not, so they are added."""
    input_tokens = count(usage.get("prompt_tokens", usage.get("input_tokens")))
    details = mapping(usage.get("prompt_tokens_details") or usage.get("input_tokens_details"))
    cache_read = count(usage.get("cache_read_input_tokens"))
    if input_tokens is None and cache_read is None:
        return None
    is_openai = bool(details) or "cached_input_tokens" in usage or "prompt_tokens" in usage
    if is_openai:
        cache_read = count(details.get("cached_tokens", usage.get("cached_input_tokens")))
        written = count(details.get("cache_write_tokens", usage.get("cache_write_input_tokens")))
        return ReportedUsage(input_tokens or 0, cache_read, written or 0, long_lived=False)
    if "cache_read_input_tokens" in usage:
        cache_read = cache_read or 0
    cache_write = count(usage.get("cache_creation_input_tokens")) or 0
    long_lived = bool(count(mapping(usage.get("cache_creation")).get("ephemeral_1h_input_tokens")))
    prompt = (input_tokens or 0) + (cache_read or 0) + cache_write
    # Anthropic charges 25% extra for writing to the cache, and 100% if that lasts an hour.
    surcharge = 1.0 if long_lived else 0.25
    return ReportedUsage(prompt, cache_read, cache_write, long_lived, write_surcharge=surcharge)


def reply_messages(response: Json) -> list[Json]:
    """What a response adds to the history, in the shape of its own API."""
    if isinstance(response.get("output"), list):
        return list(_dicts_in(response["output"]))
    if isinstance(response.get("choices"), list):
        return [mapping(choice.get("message")) for choice in _dicts_in(response["choices"][:1])]
    if "tool_calls" in response:
        return [response]
    return [{"role": "assistant", "content": response.get("content") or []}]
