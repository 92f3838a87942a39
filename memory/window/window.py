"""The request of an agent loop, kept lean by only ever appending to it."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from memory.errors import HalflifeError
from memory.harnesses import api_shapes
from memory.support.json_records import Json, mapping, parsed, string
from memory.support.text import one_line
from memory.tokens import estimate_tokens
from memory.window import replies
from memory.window.auditing.conversation import Conversation
from memory.window.nearby_store import Model
from memory.window.replies import CUT_OFF, INVALID, Call, OpenCall, next_messages, shortened
from memory.window.spill import MAX_RESULT_TOKENS, spill_text
from memory.window.tools import CALL_TOOL, SEARCH_TOOL, ToolSearch, check_shape, needs_search

_ADVICE = {
    INVALID: "Nothing ran. Name a tool that exists, and give a JSON object as arguments.",
    CUT_OFF: "Nothing ran, because your reply was cut off. Do the work in smaller calls.",
}
_GOAL_CHARACTERS = 400
_MAX_CACHE_MARKS = 4
"""Anthropic accepts at most this many `cache_control` marks in a request."""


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
    With `cache_control=False`, an Anthropic request gets no mark for the cache.

    `goal` is restated every `goal_every` steps, and is by default the user's latest request.
    Spills go to `folder`, or else to the user's cache. Give `shape` if the request has neither a
    system prompt nor tools to tell its API by. With `model=None`, tools are found by keywords.
    Each entry of `dropped` has `step`, `kind`, `tool`, `tokens`, `reason` and `path`.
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
        cache_control: bool = True,
    ) -> None:
        self._body: Json = mapping(replies.plain_copy(request))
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
        for message in self._history:
            replies.remove_helper_fields(mapping(message))
        self._spill_tokens = spill_tokens
        self._folder = folder
        self._sent_value_lines: dict[str, str] = {}
        self._value_lines: dict[str, str] = {}
        self._goal_every = goal_every
        # This is fed the first history and the user's later messages, to find the latest goal.
        self._talk = Conversation(self._shape)
        for _, block in api_shapes.split_request(self._body)[1]:
            self._talk.add(block, "")
        since = self._talk.since_goal()
        self._steps_since_goal = since.steps if since else 0
        self._block_reasons: dict[str, str] = {}
        self._calls: dict[str, OpenCall] = {}
        self._user_messages: list[str] = []
        # Whether the next request may hold no text, and whether the last left a message waiting.
        self._results_alone = False
        self._message_was_held = False
        self._step = 0
        self.dropped: list[Dropped] = []
        self.goal = goal
        """The goal to restate. If None, it is the user's latest message that asks for something."""
        self._search = self._defer_tools(core, model)
        if cache_control and self._shape == "anthropic":
            _add_cache_mark(self._body)

    def request(self, **values: object) -> Json:
        """The next request. Pass changing values, such as the time: the new ones are appended."""
        if waiting := [call_id for call_id, opened in self._calls.items() if not opened.answer]:
            raise HalflifeError("usage", f"Answer the call {waiting[0]} before the next request.")
        self._value_lines |= {name: f"{name}: {value}" for name, value in values.items()}
        texts = []
        if not self._results_alone:
            texts, self._user_messages = self._user_messages, []
            if context := self._take_context():
                texts.append(context)
        self._message_was_held = bool(self._user_messages)
        results = [opened.answer for opened in self._calls.values() if opened.answer]
        self._history += next_messages(self._shape, results, texts)
        self._calls = {}
        return dict(replies.plain_copy(self._body))

    def receive(self, response: Any) -> list[Call] | None:
        """Append the model's reply. Returns the calls to run, or None when the turn is over.

        An empty list means that the next request is due: the turn is paused, or its calls were
        answered here. After an error, the window is as it was.
        """
        if self._calls:
            raise HalflifeError("usage", "Call `request()` between two responses.")
        reply = replies.read_reply(response)
        calls = [self._unwrapped(opened) for opened in replies.calls_in(reply, self._shape)]
        for opened in calls:
            self._answer_here(opened)

        # Nothing above changes the window, and nothing below can fail.
        self._history += reply.messages
        self._step += 1
        self._steps_since_goal += 1
        self._calls = {opened.call.id: opened for opened in calls}
        self._results_alone = replies.needs_results_alone(reply, calls, self._shape)
        # Go on in the same container, where code may be waiting for a tool's result.
        if reply.container and isinstance(self._body.get("container"), dict):
            self._body["container"]["id"] = reply.container
        elif reply.container:
            self._body["container"] = reply.container
        for opened in calls:
            if reason := self._block_reason(opened) or opened.flaw:
                self._drop("refused", opened.call.name, "", reason)
        if calls or reply.ending == "paused" or self._message_was_held:
            return [opened.call for opened in calls if not opened.answer]
        return None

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

        A fat one is spilled, unless `keep` is set, the call is reading an earlier spill, or it
        came from the provider's code. `error` or a non-zero `status` marks a failure.

        Of OpenAI's own tools, a custom tool gets its `input` and `apply_patch` its operation, and
        both take text. `shell` gets its `commands`, and takes text with a `status`, or OpenAI's
        list with an entry for each command. `computer` gets `actions` and `pending_safety_checks`.
        It takes a PNG's bytes, or a dict with `image_url` or `file_id` and any
        `acknowledged_safety_checks`. It cannot fail or be blocked.
        """
        opened = self._calls.get(call.id)
        if opened is None or opened.answer:
            raise HalflifeError("usage", f"The call {call.id} is not waiting for an answer.")
        content = opened.content_of(replies.plain_copy(result, is_result=True))
        must_stay_whole = keep or opened.is_from_code or self._reads_spill(call)
        if not must_stay_whole and opened.item["type"] != "tool_search_call":
            content = shortened(content, lambda text: self._spilled(call, text, status))
        opened.answer_with(content, failed=error or bool(status), status=status)

    def say(self, text: str) -> None:
        """Add a message from the user to the next request that can hold one."""
        self._user_messages.append(text)
        message = self._talk.add(api_shapes.Block("user", text), "")
        if message.states_goal and self.goal is None:
            self._steps_since_goal = 0

    def block(self, tool: str, reason: str) -> None:
        """Refuse a tool's calls from now on. It stays listed: removing it would break the cache."""
        self._block_reasons[tool] = reason or "no reason was given"

    def unblock(self, tool: str) -> None:
        self._block_reasons.pop(tool, None)

    def _take_context(self) -> str:
        """The changed values and, if it is due, the goal. From now on they count as sent."""
        sent = self._sent_value_lines
        lines = [line for name, line in self._value_lines.items() if line != sent.get(name)]
        sent.update(self._value_lines)
        goal = self.goal or self._talk.goal
        if goal and 0 < self._goal_every <= self._steps_since_goal:
            lines.append(f"Current goal: {one_line(goal, _GOAL_CHARACTERS)}")
            self._steps_since_goal = 0
        return "\n".join(["<context>", *lines, "</context>"]) if lines else ""

    def _defer_tools(self, core: Iterable[str] | None, model: Model) -> ToolSearch | None:
        """Put the tools outside `core` behind a search tool. Return None if none were deferred."""
        loaded = api_shapes.loaded_tools(self._body.get("tools"))
        if core is None and not needs_search([estimate_tokens(text) for _, text in loaded]):
            return None
        definitions = dict(loaded)
        core_names = [core] if isinstance(core, str) else list(core or ())
        # The model cannot be made to call a tool that it has not been shown.
        forced_tool = api_shapes.tool_name(mapping(self._body.get("tool_choice")))
        if forced_tool in definitions:
            core_names.append(forced_tool)
        search = ToolSearch(self._body.get("tools") or (), core_names, model=model)
        if not search.deferred:
            return None
        self._body["tools"] = search.definitions(self._shape)
        for name in search.deferred:
            name_in_namespace = name.partition(".")[2]
            definition = definitions.get(name) or definitions.get(name_in_namespace, "")
            self._drop("deferred", name, definition, "not in the core")
        return search

    def _unwrapped(self, opened: OpenCall) -> OpenCall:
        """Turn a call of `call_tool` into a call of the deferred tool that it names."""
        if not self._search or opened.full_name != CALL_TOOL or opened.flaw:
            return opened
        name = string(opened.call.arguments.get("name"))
        arguments = parsed(opened.call.arguments.get("arguments") or {})
        is_valid = isinstance(arguments, dict) and name in self._search.deferred
        call = Call(opened.call.id, name, mapping(arguments))
        return replace(opened, call=call, flaw="" if is_valid else INVALID)

    def _answer_here(self, opened: OpenCall) -> None:
        """Answer a blocked call, a flawed call or a tool search. Any other is the program's."""
        is_search = opened.full_name == SEARCH_TOOL or opened.item["type"] == "tool_search_call"
        if reason := self._block_reason(opened):
            refusal = f"{opened.call.name} is blocked and did not run: {reason}"
            opened.answer_with(refusal, failed=True)
        elif opened.flaw:
            opened.answer_with(_ADVICE[opened.flaw], failed=True)
        elif self._search and is_search:
            query = string(opened.call.arguments.get("query"))
            opened.answer_with(self._search.answer(query, self._shape), failed=False)

    def _block_reason(self, opened: OpenCall) -> str | None:
        return self._block_reasons.get(opened.full_name, self._block_reasons.get(opened.call.name))

    def _reads_spill(self, call: Call) -> bool:
        """Whether the call's arguments name the file of an earlier spill."""
        arguments = api_shapes.compact_json(call.arguments)
        return any(dropped.path and dropped.path.name in arguments for dropped in self.dropped)

    def _spilled(self, call: Call, text: str, status: int | None) -> str:
        """Return `text`, or if it is too long, save it and return its receipt."""
        spilled = spill_text(text, self._folder, status=status, limit=self._spill_tokens)
        if not spilled.path:
            return text
        self._drop("spilled", call.name, text, f"over {self._spill_tokens:,} tokens", spilled.path)
        return spilled.text

    def _drop(self, kind: str, tool: str, text: str, reason: str, path: Path | None = None) -> None:
        self.dropped.append(Dropped(self._step, kind, tool, estimate_tokens(text), reason, path))


def _add_cache_mark(request: Json) -> None:
    """Ask Anthropic to cache the history: for an hour if all other marks ask for that.

    The API refuses two lifetimes on one block, and a longer lifetime after a shorter one.
    """
    marks = list(api_shapes.cache_marks(request))
    if len(marks) >= _MAX_CACHE_MARKS:
        return
    mark = {"type": "ephemeral"}
    if marks and all(earlier.get("ttl") == "1h" for earlier in marks):
        mark["ttl"] = "1h"
    request.setdefault("cache_control", mark)
