"""Reading a provider's response: what goes back in the history, and how the reply ended."""

import copy
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from memory.errors import HalflifeError
from memory.harnesses.api_shapes import reply_messages
from memory.support.json_records import Json, mapping, sequence, string

Ending = Literal["complete", "calls", "paused", "cut_off", "filtered", "unusable"]

_ENDINGS: dict[str | None, Ending] = {
    # Anthropic's `stop_reason`.
    "tool_use": "calls",
    "pause_turn": "paused",
    "compaction": "paused",
    "max_tokens": "cut_off",
    "model_context_window_exceeded": "cut_off",
    "server_timeout": "cut_off",
    "refusal": "filtered",
    "schema_enforcement_failed": "unusable",
    # The `finish_reason` of OpenAI Chat.
    "tool_calls": "calls",
    "function_call": "calls",
    "length": "cut_off",
    "content_filter": "filtered",
    # The `status` of OpenAI Responses.
    "incomplete": "cut_off",
    "failed": "unusable",
    "cancelled": "unusable",
    "queued": "unusable",
    "in_progress": "unusable",
    # A stream that broke off before it gave a reason.
    None: "unusable",
}
"""Any other reason means that the model ended its turn."""

_RESPONSE_KEYS = {"content", "choices", "output", "tool_calls"}
_NOT_SENT_BACK = ("parsed", "parsed_arguments", "parsed_output", "created_by")
"""What the SDKs' helpers add to a reply, and what only a response may hold."""
_NOT_SENT_EMPTY = ("annotations", "audio", "function_call", "id", "refusal", "status", "tool_calls")
"""What a reply or a helper may give as null or empty, where a request leaves it out."""


class Reply(NamedTuple):
    messages: list[Json]
    """What the reply adds to the history."""
    items: list[Json]
    """Its content blocks, tool calls or output items, in their order."""
    ending: Ending
    container: str
    """The id of the container in which Anthropic ran code for it, if there is one."""


def read_reply(response: Any) -> Reply:
    """Read a whole response. One that is not over, or that failed, is a `usage` error."""
    body = sendable_copy(response)
    if not isinstance(body, dict) or not _RESPONSE_KEYS & body.keys():
        raise HalflifeError("usage", "Give the whole response, as a dict or the SDK's object.")
    reason = _stop_reason(body)
    ending = _ENDINGS.get(reason, "complete")
    if ending == "unusable":
        raise HalflifeError(
            "usage",
            f"This response is not a finished reply ({reason or 'it has no stop reason'}). "
            "Wait for its end, or send the request again.",
        )
    messages = reply_messages(body)
    for message in messages:
        remove_helper_fields(message)
    items = messages if "output" in body else [part for one in messages for part in _parts(one)]
    if ending == "complete" and items and _promises_more(items[-1]):
        ending = "paused"
    # Anthropic can leave a block that it did not finish out of the content.
    items = [*items, *map(mapping, sequence(body.get("incomplete_content")))]
    messages = [one for one in messages if "role" not in one or one.get("content") != []]
    return Reply(messages, items, ending, string(mapping(body.get("container")).get("id")))


def _stop_reason(body: Json) -> str | None:
    """The reason that a response gives. It is empty for one that was written without the field."""
    if "output" in body:
        was_filtered = mapping(body.get("incomplete_details")).get("reason") == "content_filter"
        return "content_filter" if was_filtered else string(body.get("status"))
    if "choices" in body:
        choices = sequence(body["choices"])
        reason = mapping(choices[0]).get("finish_reason", "") if choices else None
    else:
        reason = body.get("stop_reason", "")
    return None if reason is None else string(reason)


def _parts(message: Json) -> Iterator[Json]:
    """The blocks and calls of a message of Anthropic or OpenAI Chat."""
    yield from map(mapping, sequence(message.get("content")))
    for call in map(mapping, sequence(message.get("tool_calls"))):
        # Some servers that imitate OpenAI leave out the type.
        yield call | {"type": call.get("type") or "function", "call_id": call.get("id")}
    if message.get("function_call"):
        yield {"type": "function_call"}


def _promises_more(item: Json) -> bool:
    """Whether an output of OpenAI Responses that ends with this item has yet to give its answer."""
    return item.get("phase") == "commentary" or item.get("type") in ("program", "program_output")


def sendable_copy(value: Any) -> Any:
    """A deep copy in which an SDK's objects are dicts, with the fields that the SDK would send."""
    # A class, such as a `response_format`, is for the SDK's parsing helper.
    if hasattr(value, "model_dump") and not isinstance(value, type):
        return value.model_dump(mode="json", by_alias=True, exclude_unset=True, warnings=False)
    if isinstance(value, dict):
        # OpenAI's helper knows a tool that was made from a class by the type of its dict.
        copied = copy.copy(value)
        copied.update((key, sendable_copy(item)) for key, item in value.items())
        return copied
    return [sendable_copy(item) for item in value] if isinstance(value, list | tuple) else value


def remove_helper_fields(message: Json) -> None:
    """Take out of a message what the API would refuse. A call's own arguments are not touched."""
    calls = [mapping(call) for call in sequence(message.get("tool_calls"))]
    functions = [mapping(call.get("function")) for call in calls]
    for part in (message, *map(mapping, sequence(message.get("content"))), *functions):
        for key in _NOT_SENT_BACK:
            part.pop(key, None)
    for call in calls:
        call.pop("index", None)
    for key in _NOT_SENT_EMPTY:
        if not message.get(key):
            message.pop(key, None)
