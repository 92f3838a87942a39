"""Finding the calls in a reply that the program must answer."""

import copy
from dataclasses import dataclass

from memory.errors import HalflifeError
from memory.harnesses.api_shapes import Shape
from memory.support.json_records import Json, mapping, string
from memory.window.call_kinds import CALL_KINDS, CallKind
from memory.window.replies import Reply

INVALID = "not a valid call"
CUT_OFF = "cut off"
_CALL_SUFFIXES = ("_call", "tool_use", "_request")
_RESULT_SUFFIXES = ("_output", "_result")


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
        call = Call(_call_id(item), name, copy.deepcopy(mapping(arguments)))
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


def next_messages(shape: Shape, results: list[Json], texts: list[str]) -> list[Json]:
    """The messages that follow a reply. The results come first, as every API demands."""
    if shape != "anthropic":
        return results + [{"role": "user", "content": text} for text in texts]
    content = results + [{"type": "text", "text": text} for text in texts]
    return [{"role": "user", "content": content}] if content else []


def _unanswered(reply: Reply) -> list[Json]:
    """The items that look like a call, of any kind, and whose result the reply does not hold."""
    answered = {_call_id(item) for item in reply.items if _is_result(item)} - {""}
    return [item for item in reply.items if _is_call(item) and _call_id(item) not in answered]


def _is_result(item: Json) -> bool:
    return string(item.get("type")).endswith(_RESULT_SUFFIXES)


def _is_call(item: Json) -> bool:
    has_call_id = "call_id" in item and not _is_result(item)
    return has_call_id or string(item.get("type")).endswith(_CALL_SUFFIXES)


def _call_id(item: Json) -> str:
    return string(item.get("call_id") or item.get("tool_use_id") or item.get("id"))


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
