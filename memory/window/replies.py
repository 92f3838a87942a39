"""A provider's reply: what goes back in the history, which calls wait, and their answers."""

import base64
import copy
import itertools
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from memory.errors import HalflifeError
from memory.harnesses.api_shapes import Shape, call_id_of, reply_messages, text_of
from memory.support.json_records import Json, mapping, parsed, sequence, string
from memory.support.text import decode

Content = str | list[Json]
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

_ANSWERABLE_CALLS: dict[Shape, tuple[str, ...]] = {
    "anthropic": ("tool_use",),
    "openai-chat": ("function", "custom"),
    "openai-responses": (
        *("function_call", "custom_tool_call", "tool_search_call"),
        *("apply_patch_call", "shell_call", "computer_call"),
    ),
}
_CALLS_RUN_BY_PROVIDER = (
    *("server_tool_use", "mcp_tool_use", "mcp_call", "program", "code_interpreter_call"),
    *("clock_call", "file_search_call", "image_generation_call", "web_search_call"),
)
"""A call of any kind is the provider's too if it says so, or if the reply holds its result."""

INVALID = "not a valid call"
CUT_OFF = "cut off"
_PROGRAM_ITEMS = ("program", "program_output")
_BLOCK_TYPES = (
    *("text", "image", "document", "tool_reference", "browser_state"),  # Anthropic's.
    *("input_text", "input_image", "input_file"),  # OpenAI's.
)
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"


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

    def content_of(self, result: Any) -> Content:
        """What a tool returned, as text or as the blocks that this kind of call takes."""
        kind = self.item["type"]
        if kind == "tool_search_call":
            return sequence(result)
        if kind == "computer_call":
            return [_screenshot(result)]
        is_blocks = _is_list_of(result, lambda block: block.get("type") in _BLOCK_TYPES)
        if is_blocks or (kind == "shell_call" and _is_shell_outputs(result)):
            return list(result)
        if isinstance(result, bytes):
            return decode(result)
        if isinstance(result, str):
            return result
        return json.dumps(result, ensure_ascii=False, default=str)

    def answer_with(self, content: Content, *, failed: bool, status: int | None = None) -> None:
        """Set `answer` to the block, message or item in which the API takes this result."""
        call = self.item
        if call["type"] == "tool_use":
            block = {"type": "tool_result", "tool_use_id": call.get("id"), "content": content}
            error_mark = {"is_error": True} if failed else {}
            self.answer = block | error_mark | _echoed(call, "toolset_name")
        elif call["type"] in _ANSWERABLE_CALLS["openai-chat"]:
            content = _with_error_marked(content, failed)
            self.answer = {"role": "tool", "tool_call_id": call.get("id"), "content": content}
        else:
            head = {"type": f"{call['type']}_output", "call_id": self.call.id}
            fields = _output_fields(call, content, failed, status)
            self.answer = head | fields | _echoed(call, "caller")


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
    for item in itertools.filterfalse(_is_run_by_provider, _unanswered(reply)):
        if item.get("type") not in _ANSWERABLE_CALLS[shape]:
            raise _cannot_answer(f"a call of the kind `{item.get('type')}`", shape)
        name, arguments = _name_and_arguments(item)
        # The copy keeps a program that changes the arguments from changing the history.
        call = Call(call_id_of(item), name, copy.deepcopy(mapping(arguments)))
        calls.append(OpenCall(call, item, _flaw(item, arguments, reply)))
    if reply.ending == "calls" and not calls:
        raise _cannot_answer("the call for which this reply stopped", shape)
    return calls


def needs_results_alone(reply: Reply, calls: list[OpenCall], shape: Shape) -> bool:
    """Whether the provider is in the middle of its own work, which any text would break off."""
    if reply.ending == "paused" or any(call.is_from_code for call in calls):
        return True
    if shape != "anthropic" or not calls:
        return False
    return any(map(_is_run_by_provider, _unanswered(reply)))


def _unanswered(reply: Reply) -> list[Json]:
    """The items that look like a call, of any kind, and whose result the reply does not hold."""
    calls, answered = [], set()
    for item in reply.items:
        kind = string(item.get("type"))
        if kind.endswith(("_output", "_result")):
            answered.add(call_id_of(item))
        elif "call_id" in item or kind.endswith(("_call", "tool_use", "_request")):
            calls.append(item)
    return [call for call in calls if call_id_of(call) not in answered - {""}]


def _is_run_by_provider(item: Json) -> bool:
    in_container = mapping(item.get("environment")).get("type") == "container_reference"
    is_on_server = in_container or item.get("execution") == "server"
    return is_on_server or item.get("type") in _CALLS_RUN_BY_PROVIDER


def _name_and_arguments(call: Json) -> tuple[str, object]:
    body = mapping(call.get("function") or call.get("custom")) or call
    match call["type"]:
        case "custom" | "custom_tool_call":
            return string(body.get("name")), {"input": body.get("input")}
        case "tool_search_call":
            return "tool_search", parsed(call.get("arguments") or {})
        case "apply_patch_call":
            return "apply_patch", call.get("operation")
        case "shell_call":
            return "shell", call.get("action")
        case "computer_call":
            actions = call.get("actions") or ([call["action"]] if call.get("action") else [])
            checks = call.get("pending_safety_checks") or []
            return "computer", {"actions": actions, "pending_safety_checks": checks}
    return string(body.get("name")), parsed(body.get("input") or body.get("arguments") or {})


def _flaw(item: Json, arguments: object, reply: Reply) -> str:
    """Why a call must not run. Arguments that were cut off can still look whole."""
    if reply.ending == "filtered" or item.get("status") == "incomplete":
        return CUT_OFF
    was_being_written = item is reply.items[-1] or item.get("status") == "in_progress"
    if reply.ending == "cut_off" and was_being_written:
        return CUT_OFF
    return "" if isinstance(arguments, dict) else INVALID


def _cannot_answer(what: str, shape: Shape) -> HalflifeError:
    known = ", ".join(_ANSWERABLE_CALLS[shape])
    return HalflifeError(
        "usage",
        f"Window cannot answer {what}, and has not taken the response. For `{shape}` it answers "
        f"{known}. Leave that tool out of the request, or pass the right `shape`.",
    )


def _output_fields(call: Json, content: Content, failed: bool, status: int | None) -> Json:
    """The fields that hold a result, in the item of OpenAI Responses that answers `call`."""
    match call["type"]:
        case "tool_search_call":
            fields = {"type": "tool_search_output", "execution": "client", "status": "completed"}
            return {**fields, "tools": [] if failed else content}
        case "apply_patch_call":
            return {"status": "failed" if failed else "completed", "output": text_of(content)}
        case "shell_call":
            if not _is_shell_outputs(content):
                outcome = {"type": "exit", "exit_code": status or int(failed)}
                content = [{"stdout": text_of(content), "stderr": "", "outcome": outcome}]
            return {"output": content} | _echoed(mapping(call.get("action")), "max_output_length")
        case "computer_call":
            if failed or isinstance(content, str):
                raise HalflifeError(
                    "usage",
                    f"The computer call {call.get('call_id')} cannot be refused or fail: the API "
                    "takes only a screenshot as its answer.",
                )
            # Only the program can say that a person has seen a safety check.
            acknowledged = _echoed(content[0], "acknowledged_safety_checks")
            output = {key: value for key, value in content[0].items() if key not in acknowledged}
            return {"output": output} | acknowledged
    return {"output": _with_error_marked(content, failed)}


def _with_error_marked(content: Content, failed: bool) -> Content:
    """Say in a result's text that the call failed. OpenAI has no flag for that."""
    return f"Error: {content}" if failed and isinstance(content, str) else content


def _screenshot(result: Any) -> Json:
    if isinstance(result, bytes) and result.startswith(_PNG_SIGNATURE):
        result = {"image_url": f"data:image/png;base64,{base64.b64encode(result).decode()}"}
    if not {"image_url", "file_id"} & mapping(result).keys():
        raise HalflifeError(
            "usage",
            "Answer a computer call with a screenshot: a PNG's bytes, or a dict with its "
            "`image_url` or `file_id`.",
        )
    return {**result, "type": "computer_screenshot"}


def _is_shell_outputs(result: object) -> bool:
    """Whether a result is OpenAI's list with an entry for each command of a shell call."""
    return _is_list_of(result, lambda entry: {"stdout", "stderr", "outcome"} <= entry.keys())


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
    staying = [block for block in content if block["type"] == "browser_state" or not text_of(block)]
    text = text_of([block for block in content if block not in staying])
    if (short_text := shorten(text)) == text:
        return content
    kind = "input_text" if content[0]["type"].startswith("input_") else "text"
    return [{"type": kind, "text": short_text}, *staying]


def _echoed(source: Json, key: str) -> Json:
    return {key: source[key]} if source.get(key) else {}


def next_messages(shape: Shape, results: list[Json], texts: list[str]) -> list[Json]:
    """The messages that follow a reply. The results come first, as every API demands."""
    if shape != "anthropic":
        return results + [{"role": "user", "content": text} for text in texts]
    content = results + [{"type": "text", "text": text} for text in texts]
    return [{"role": "user", "content": content}] if content else []
