"""Reading a provider's response: what goes back in the history, and which calls to answer."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from memory.errors import HalflifeError
from memory.harnesses.api_shapes import Shape, call_id_of, reply_messages
from memory.support.json_records import Json, mapping, sequence, string
from memory.window.calls import CALL_KINDS, CallKind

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

INVALID = "not a valid call"
CUT_OFF = "cut off"
_PROGRAM_ITEMS = ("program", "program_output")
_CALL_SUFFIXES = ("_call", "tool_use", "_request")
_RESULT_SUFFIXES = ("_output", "_result")


class Reply(NamedTuple):
    messages: list[Json]
    """What the reply adds to the history."""
    items: list[Json]
    """Its content blocks, tool calls or output items, in their order."""
    ending: Ending
    container: str
    """The id of the container in which Anthropic ran code for it, if there is one."""


@dataclass(frozen=True)
class Call:
    """A tool call by the model."""

    id: str
    name: str
    arguments: Json


@dataclass
class OpenCall:
    """A call of the latest reply, with what it takes to answer it."""

    call: Call
    item: Json
    """The call as the API gave it."""
    kind: CallKind
    flaw: str = ""
    """Why it must not run: `INVALID` or `CUT_OFF`."""
    answer: Json | None = None

    @property
    def full_name(self) -> str:
        """The tool's name, after that of its namespace or toolset if it has one."""
        group = self.item.get("namespace") or self.item.get("toolset_name")
        return f"{group}.{self.call.name}" if group else self.call.name

    @property
    def is_from_code(self) -> bool:
        """Whether code that the provider runs made the call. The model never sees its result."""
        return mapping(self.item.get("caller")).get("type") not in (None, "direct")


def read_reply(response: Any) -> Reply:
    """Read a whole response. One that is not over, or that failed, is a `usage` error."""
    body = plain_copy(response)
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
    last = items[-1] if items else {}
    # An output of OpenAI Responses that ends like this has yet to give its answer.
    is_interim = last.get("phase") == "commentary" or last.get("type") in _PROGRAM_ITEMS
    if ending == "complete" and is_interim:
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


def plain_copy(value: Any, *, is_result: bool = False) -> Any:
    """A deep copy in which tuples are lists, and pydantic objects are dicts.

    An SDK's object keeps the fields that the SDK would send. A tool's result keeps all but None.
    """
    # A class, such as a `response_format`, is for the SDK's parsing helper.
    if hasattr(value, "model_dump") and not isinstance(value, type):
        fields = {"exclude_none": True} if is_result else {"exclude_unset": True, "warnings": False}
        return value.model_dump(mode="json", by_alias=True, **fields)
    if isinstance(value, dict):
        # OpenAI's helper knows a tool that was made from a class by the type of its dict.
        copied = copy.copy(value)
        for key, item in value.items():
            copied[key] = plain_copy(item, is_result=is_result)
        return copied
    if isinstance(value, list | tuple):
        return [plain_copy(item, is_result=is_result) for item in value]
    return value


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


def calls_in(reply: Reply, shape: Shape) -> list[OpenCall]:
    """The calls that wait for the program. One of an unknown kind is a `usage` error."""
    calls = []
    for item in _unanswered(reply):
        if _is_run_by_provider(item, shape):
            continue
        kind = CALL_KINDS[shape].get(string(item.get("type")))
        if kind is None:
            raise _cannot_answer(f"a call of the kind `{item.get('type')}`", shape)
        name, arguments = kind.read(item)
        # The copy keeps a program that changes the arguments from changing the history.
        call = Call(call_id_of(item), name, copy.deepcopy(mapping(arguments)))
        calls.append(OpenCall(call, item, kind, _flaw(item, arguments, reply)))
    if reply.ending == "calls" and not calls:
        raise _cannot_answer("the call for which this reply stopped", shape)
    return calls


def needs_results_alone(reply: Reply, calls: list[OpenCall], shape: Shape) -> bool:
    """Whether the provider is in the middle of its own work, which any text would break off."""
    if reply.ending == "paused" or any(call.is_from_code for call in calls):
        return True
    if shape != "anthropic" or not calls:
        return False
    return any(_is_run_by_provider(item, shape) for item in _unanswered(reply))


def _unanswered(reply: Reply) -> list[Json]:
    """The items that look like a call, of any kind, and whose result the reply does not hold."""
    answered = {call_id_of(item) for item in reply.items if _is_result(item)} - {""}
    return [item for item in reply.items if _is_call(item) and call_id_of(item) not in answered]


def _is_result(item: Json) -> bool:
    return string(item.get("type")).endswith(_RESULT_SUFFIXES)


def _is_call(item: Json) -> bool:
    has_call_id = "call_id" in item and not _is_result(item)
    return has_call_id or string(item.get("type")).endswith(_CALL_SUFFIXES)


def _is_run_by_provider(item: Json, shape: Shape) -> bool:
    in_container = mapping(item.get("environment")).get("type") == "container_reference"
    if in_container or item.get("execution") == "server":
        return True
    kind = string(item.get("type"))
    return kind in CALL_KINDS[shape] and CALL_KINDS[shape][kind] is None


def _flaw(item: Json, arguments: object, reply: Reply) -> str:
    """Why a call must not run. Arguments that were cut off can still look whole."""
    if reply.ending == "filtered" or item.get("status") == "incomplete":
        return CUT_OFF
    was_being_written = item is reply.items[-1] or item.get("status") == "in_progress"
    if reply.ending == "cut_off" and was_being_written:
        return CUT_OFF
    return "" if isinstance(arguments, dict) else INVALID


def _cannot_answer(what: str, shape: Shape) -> HalflifeError:
    known = ", ".join(name for name, kind in CALL_KINDS[shape].items() if kind)
    return HalflifeError(
        "usage",
        f"Window cannot answer {what}, and has not taken the response. For `{shape}` it answers "
        f"{known}. Leave that tool out of the request, or pass the right `shape`.",
    )
