"""The request of an agent loop, kept lean by only ever appending to it."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from memory.decoding import decode
from memory.errors import HalflifeError
from memory.text import one_line
from memory.tokens import estimate_tokens
from memory.transcripts import api_shapes, intent
from memory.transcripts.conversation import Conversation
from memory.transcripts.json_records import Json, mapping, parsed, string
from memory.window import tool_calls
from memory.window.limits import MANY_TOOL_TOKENS, MANY_TOOLS
from memory.window.nearby_store import Model
from memory.window.spill import MAX_RESULT_TOKENS, spill_text
from memory.window.tool_calls import Call
from memory.window.tools import CALL_TOOL, SEARCH_TOOL, ToolSearch, check_shape

_GOAL_CHARACTERS = 400
_MAX_CACHE_MARKS = 4
"""Anthropic accepts at most this many `cache_control` marks in a request."""
_BLOCK_TYPES = (
    "text",
    "input_text",
    "image",
    "document",
    "input_image",
    "input_file",
    "tool_reference",
)


@dataclass(frozen=True)
class Dropped:
    """Something that was kept out of the window: `deferred`, `spilled` or `refused`."""

    step: int
    kind: str
    tool: str
    tokens: int
    reason: str
    path: Path | None = None


class Window:
    """Builds each request of one conversation from its first, so that the cached prefix survives.

    Send `request()`, hand the response to `receive`, and `answer` each call that it returns.
    A long tool list is deferred behind a search tool, except for the tools named in `core`.
    """

    def __init__(
        self,
        request: Json,
        *,
        goal: str | None = None,
        core: Iterable[str] | None = None,
        goal_every: int = 4,
        spill_tokens: int = MAX_RESULT_TOKENS,
        folder: str | os.PathLike[str] | None = None,
        shape: api_shapes.Shape | None = None,
        model: Model = "auto",
    ) -> None:
        self._body: Json = mapping(tool_calls.plain_copy(request))
        detected_shape = api_shapes.shape_of(self._body)
        if detected_shape is None or {"previous_response_id", "conversation"} & self._body.keys():
            raise HalflifeError(
                "usage", "Give a request with its history in `messages` or `input`."
            )
        self._shape = shape or detected_shape
        check_shape(self._shape)
        history_key = api_shapes.history_key(self._body)
        if isinstance(self._body[history_key], str):
            self._body[history_key] = [{"role": "user", "content": self._body[history_key]}]
        self._history: list[Json] = self._body[history_key]
        self._goal_every = goal_every
        self._spill_tokens = spill_tokens
        self._folder = folder
        self._sent_value_lines: dict[str, str] = {}
        self._block_reasons: dict[str, str] = {}
        # The result for the id of each call in the latest reply, or None until it is answered.
        self._results: dict[str, Json | None] = {}
        self._user_messages: list[str] = []
        self._step = 0
        self.dropped: list[Dropped] = []
        self.goal = goal
        """The goal to restate. If None, it is the user's latest message that asks for something."""
        self._user_goal = ""
        # Steps are counted from this request, so a goal stated before it has a negative step.
        self._goal_step = -self._find_goal_in_history()
        self._search = self._defer_tools(core, model)
        if self._shape == "anthropic":
            marks = list(api_shapes.cache_marks(self._body))
            if len(marks) < _MAX_CACHE_MARKS:
                self._body.setdefault("cache_control", {"type": "ephemeral"})

    def request(self, **values: object) -> Json:
        """The next request. Pass changing values, such as the time: the new ones are appended."""
        if waiting := [call_id for call_id, result in self._results.items() if result is None]:
            raise HalflifeError("usage", f"Answer the call {waiting[0]} before the next request.")
        texts = list(self._user_messages)
        if lines := self._context_lines(values):
            texts.append("\n".join(["<context>", *lines, "</context>"]))
        results = [result for result in self._results.values() if result]
        self._history += tool_calls.next_messages(self._shape, results, texts)
        self._results = {}
        self._user_messages = []
        return dict(tool_calls.plain_copy(self._body))

    def receive(self, response: Any) -> list[Call] | None:
        """Append the model's reply. Returns the calls to run, or None when it made none.

        Searches for tools and calls of blocked ones are answered here, so the list may be empty.
        """
        if self._results:
            raise HalflifeError("usage", "Call `request()` between two responses.")
        body = tool_calls.plain_copy(response)
        if not isinstance(body, dict):
            raise HalflifeError("usage", "Give the whole response, as a dict or the SDK's object.")
        messages = api_shapes.reply_messages(body)
        for message in messages:
            is_empty = "role" in message and message.get("content") == []
            if not is_empty:
                self._history.append(message)
        self._step += 1
        calls = [self._unwrapped(call) for call in tool_calls.calls_in(messages)]
        self._results = dict.fromkeys(call.id for call in calls)
        if not calls:
            return None
        return [call for call in calls if not self._answer_internally(call)]

    def answer(
        self,
        call: Call,
        result: object,
        *,
        error: bool = False,
        status: int | None = None,
        keep: bool = False,
    ) -> None:
        """Give a call's result: text, content blocks, or data for JSON.

        A fat one is spilled, unless `keep` is set or the call is reading an earlier spill.
        """
        if call.id not in self._results or self._results[call.id] is not None:
            raise HalflifeError("usage", f"The call {call.id} is not waiting for an answer.")
        content = _as_content(tool_calls.plain_copy(result))
        reads_spill = self._reads_spill(call)
        text = api_shapes.text_of(content)
        if not keep and not reads_spill:
            spilled = spill_text(text, self._folder, status=status, limit=self._spill_tokens)
            if spilled.path:
                reason = f"over {self._spill_tokens:,} tokens"
                self._drop("spilled", call.name, text, reason, spilled.path)
                content = _with_text(content, spilled.text)
        self._set_result(call, content, error=error or bool(status))

    def say(self, text: str) -> None:
        """Add a message from the user to the next request."""
        self._user_messages.append(text)
        if self._note_goal(text) and self.goal is None:
            self._goal_step = self._step

    def block(self, tool: str, reason: str) -> None:
        """Refuse a tool's calls from now on. It stays listed: removing it would break the cache."""
        self._block_reasons[tool] = reason

    def unblock(self, tool: str) -> None:
        self._block_reasons.pop(tool, None)

    def _find_goal_in_history(self) -> int:
        """Note the user's goal in the first request, and return the steps since it was stated."""
        conversation = Conversation(self._shape)
        _, history = api_shapes.split_request(self._body)
        for _, block in history:
            if block.kind == "user":
                self._note_goal(block.text)
            conversation.add(block, "")
        since = conversation.since_goal()
        return since.steps if since else 0

    def _note_goal(self, text: str) -> bool:
        """Take a user's message as the goal if it asks for something, and return whether it did."""
        typed = intent.typed_text(text)
        if not typed:
            return False
        is_nudge = len(intent.content_words(typed)) < 2
        if is_nudge and self._user_goal:
            return False
        self._user_goal = typed
        return True

    def _context_lines(self, values: dict[str, object]) -> list[str]:
        """Return lines for the changed values and the goal if it is due, and mark them as sent."""
        value_lines = {name: f"{name}: {value}" for name, value in values.items()}
        lines = [
            line for name, line in value_lines.items() if line != self._sent_value_lines.get(name)
        ]
        self._sent_value_lines |= value_lines
        goal = self.goal or self._user_goal
        steps_since_goal = self._step - self._goal_step
        if goal and self._goal_every > 0 and steps_since_goal >= self._goal_every:
            lines.append(f"Current goal: {one_line(goal, _GOAL_CHARACTERS)}")
            self._goal_step = self._step
        return lines

    def _defer_tools(self, core: Iterable[str] | None, model: Model) -> ToolSearch | None:
        """Put the tools outside `core` behind a search tool. Return None if none were deferred."""
        loaded = dict(api_shapes.loaded_tools(self._body.get("tools")))
        tokens = sum(map(estimate_tokens, loaded.values()))
        if core is None and len(loaded) < MANY_TOOLS and tokens <= MANY_TOOL_TOKENS:
            return None
        core_names = [core] if isinstance(core, str) else list(core or ())
        # The model cannot be made to call a tool that it has not been shown.
        forced_tool = api_shapes.tool_name(mapping(self._body.get("tool_choice")))
        if forced_tool in loaded:
            core_names.append(forced_tool)
        search = ToolSearch(self._body.get("tools") or (), core_names, model=model)
        if not search.deferred:
            return None
        self._body["tools"] = search.definitions(self._shape)
        for name in search.deferred:
            self._drop("deferred", name, loaded.get(name, ""), "not in the core")
        return search

    def _unwrapped(self, call: Call) -> Call:
        """Turn a call of `call_tool` into a call of the deferred tool that it names."""
        if self._search and call.name == CALL_TOOL and call._valid:
            name = string(call.arguments.get("name"))
            arguments = parsed(call.arguments.get("arguments") or {})
            valid = isinstance(arguments, dict) and name in self._search.deferred
            return Call(call.id, name, mapping(arguments), call._type, valid)
        return call

    def _answer_internally(self, call: Call) -> bool:
        """Answer a blocked call, an invalid call or a tool search. Return False for any other."""
        if call.name in self._block_reasons:
            reason = self._block_reasons[call.name]
            self._drop("refused", call.name, "", reason)
            self._set_result(call, f"{call.name} is blocked and did not run: {reason}", error=True)
            return True
        if not call._valid:
            self._drop("refused", call.name, "", "not a valid call")
            advice = "Nothing ran. Name a tool that exists, and give a JSON object as arguments."
            self._set_result(call, advice, error=True)
            return True
        if self._search and (call.name == SEARCH_TOOL or call._type == "tool_search_call"):
            matches = self._search.answer(string(call.arguments.get("query")), self._shape)
            self._set_result(call, matches, error=False)
            return True
        return False

    def _reads_spill(self, call: Call) -> bool:
        """Whether the call's arguments name the file of an earlier spill."""
        arguments = api_shapes.compact_json(call.arguments)
        return any(dropped.path and dropped.path.name in arguments for dropped in self.dropped)

    def _set_result(self, call: Call, content: Any, *, error: bool) -> None:
        self._results[call.id] = tool_calls.result(self._shape, call, content, error=error)

    def _drop(self, kind: str, tool: str, text: str, reason: str, path: Path | None = None) -> None:
        self.dropped.append(Dropped(self._step, kind, tool, estimate_tokens(text), reason, path))


def _as_content(result: Any) -> str | list[Json]:
    """Turn a tool's result into text, unless it already is a list of content blocks."""
    if isinstance(result, str):
        return result
    if isinstance(result, bytes):
        return decode(result)
    if (
        isinstance(result, list)
        and result
        and all(mapping(block).get("type") in _BLOCK_TYPES for block in result)
    ):
        return result
    return json.dumps(result, ensure_ascii=False, default=str)


def _with_text(content: str | list[Json], text: str) -> str | list[Json]:
    """`content` with `text` in place of all its text. Pictures stay."""
    if isinstance(content, str):
        return text
    kind = "input_text" if content[0]["type"].startswith("input_") else "text"
    media = [block for block in content if not api_shapes.text_of(block)]
    return [{"type": kind, "text": text}, *media]
