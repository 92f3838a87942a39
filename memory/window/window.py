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
from memory.window.spill import FAT_TOKENS, spill_text
from memory.window.tool_calls import Call
from memory.window.tools import CALL_TOOL, SEARCH_TOOL, ToolSearch, check_shape

_GOAL_CHARACTERS = 400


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
        spill_tokens: int = FAT_TOKENS,
        folder: str | os.PathLike[str] | None = None,
        shape: api_shapes.Shape | None = None,
        model: Model = "auto",
    ) -> None:
        self._body: Json = mapping(tool_calls.plain(request))
        found = api_shapes.shape_of(self._body)
        if found is None or {"previous_response_id", "conversation"} & self._body.keys():
            raise HalflifeError(
                "usage", "Give a request with its history in `messages` or `input`."
            )
        self._shape = shape or found
        check_shape(self._shape)
        self._key = api_shapes.history_key(self._body)
        if isinstance(self._body[self._key], str):
            self._body[self._key] = [{"role": "user", "content": self._body[self._key]}]
        self._history: list[Json] = self._body[self._key]
        self._goal_every, self._spill_tokens, self._folder = goal_every, spill_tokens, folder
        self._values: dict[str, str] = {}
        self._blocked: dict[str, str] = {}
        self._results: dict[str, Json | None] = {}
        self._said: list[str] = []
        self._step = 0
        self.dropped: list[Dropped] = []
        self.goal = goal
        """What is restated. If None, it is the user's latest message that asks for something."""
        self._asked = ""
        so_far = Conversation(self._shape)
        for _, block in api_shapes.split(self._body)[1]:
            self._note_goal(block.text if block.kind == "user" else "")
            so_far.add(block, "")
        self._stated = -since[2] if (since := so_far.since_goal()) else 0
        self._search = self._defer(core, model)
        if self._shape == "anthropic" and len(list(api_shapes.cache_marks(self._body))) < 4:
            self._body.setdefault("cache_control", {"type": "ephemeral"})

    def request(self, **values: object) -> Json:
        """The next request. Pass changing values, such as the time: the new ones are appended."""
        if waiting := [call_id for call_id, result in self._results.items() if result is None]:
            raise HalflifeError("usage", f"Answer the call {waiting[0]} before the next request.")
        told = {name: f"{name}: {value}" for name, value in values.items()}
        lines = [line for name, line in told.items() if line != self._values.get(name)]
        self._values |= told
        goal = self.goal or self._asked
        if goal and 0 < self._goal_every <= self._step - self._stated:
            lines.append(f"Current goal: {one_line(goal, _GOAL_CHARACTERS)}")
            self._stated = self._step
        texts = self._said + ["\n".join(["<context>", *lines, "</context>"])] * bool(lines)
        self._history += tool_calls.turn(
            self._shape, list(filter(None, self._results.values())), texts
        )
        self._results, self._said = {}, []
        return dict(tool_calls.plain(self._body))

    def receive(self, response: Any) -> list[Call] | None:
        """Append the model's reply. Returns the calls to run, or None when it made none.

        Searches for tools and calls of blocked ones are answered here, so the list may be empty.
        """
        if self._results:
            raise HalflifeError("usage", "Call `request()` between two responses.")
        if not isinstance(body := tool_calls.plain(response), dict):
            raise HalflifeError("usage", "Give the whole response, as a dict or the SDK's object.")
        messages = api_shapes.reply_messages(body)
        self._history += [it for it in messages if it.get("content") != [] or "role" not in it]
        self._step += 1
        calls = [self._unwrapped(call) for call in tool_calls.calls(messages)]
        self._results = dict.fromkeys(call.id for call in calls)
        return [call for call in calls if not self._handled(call)] if calls else None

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
        if self._results.get(call.id, call) is not None:
            raise HalflifeError("usage", f"The call {call.id} is not waiting for an answer.")
        content = _content(tool_calls.plain(result))
        asked = api_shapes.compact(call.arguments)
        keep = keep or any(it.path and it.path.name in asked for it in self.dropped)
        text = api_shapes.text_of(content)
        if not keep:
            spilled = spill_text(text, self._folder, status=status, limit=self._spill_tokens)
            if spilled.path:
                reason = f"over {self._spill_tokens:,} tokens"
                self._drop("spilled", call.name, text, reason, spilled.path)
                content = _with_text(content, spilled.text)
        self._results[call.id] = tool_calls.result(
            self._shape, call, content, error or bool(status)
        )

    def say(self, text: str) -> None:
        """Add a message from the user to the next request."""
        self._said.append(text)
        if self._note_goal(text) and self.goal is None:
            self._stated = self._step

    def block(self, tool: str, reason: str) -> None:
        """Refuse a tool's calls from now on. It stays listed: removing it would break the cache."""
        self._blocked[tool] = reason

    def unblock(self, tool: str) -> None:
        self._blocked.pop(tool, None)

    def _note_goal(self, text: str) -> bool:
        typed = intent.typed(text)
        if asks := bool(typed) and (len(intent.substance(typed)) >= 2 or not self._asked):
            self._asked = typed
        return asks

    def _defer(self, core: Iterable[str] | None, model: Model) -> ToolSearch | None:
        loaded = dict(api_shapes.loaded_tools(self._body.get("tools")))
        tokens = sum(map(estimate_tokens, loaded.values()))
        if core is None and len(loaded) < MANY_TOOLS and tokens <= MANY_TOOL_TOKENS:
            return None
        core = [core] if isinstance(core, str) else [*(core or ())]
        # The model cannot be made to call a tool that it has not been shown.
        core += loaded.keys() & {api_shapes.tool_name(mapping(self._body.get("tool_choice")))}
        search = ToolSearch(self._body.get("tools") or (), core, model=model)
        if not search.deferred:
            return None
        self._body["tools"] = search.definitions(self._shape)
        for name in search.deferred:
            self._drop("deferred", name, loaded.get(name, ""), "not in the core")
        return search

    def _unwrapped(self, call: Call) -> Call:
        if self._search and call.name == CALL_TOOL and call._valid:
            name, given = string(call.arguments.get("name")), call.arguments.get("arguments")
            given = parsed(given or {})
            valid = isinstance(given, dict) and name in self._search.deferred
            return Call(call.id, name, mapping(given), call._type, valid)
        return call

    def _handled(self, call: Call) -> bool:
        content: Any
        if call.name in self._blocked:
            content = f"{call.name} is blocked and did not run: {self._blocked[call.name]}"
            self._drop("refused", call.name, "", self._blocked[call.name])
        elif not call._valid:
            content = "Nothing ran. Name a tool that exists, and give a JSON object as arguments."
            self._drop("refused", call.name, "", "not a valid call")
        elif self._search and (call.name == SEARCH_TOOL or call._type == "tool_search_call"):
            content = self._search.answer(string(call.arguments.get("query")), self._shape)
            self._results[call.id] = tool_calls.result(self._shape, call, content, False)
            return True
        else:
            return False
        self._results[call.id] = tool_calls.result(self._shape, call, content, True)
        return True

    def _drop(self, kind: str, tool: str, text: str, reason: str, path: Path | None = None) -> None:
        self.dropped.append(Dropped(self._step, kind, tool, estimate_tokens(text), reason, path))


_TEXT_BLOCKS = ("text", "input_text")
_BLOCKS = (*_TEXT_BLOCKS, "image", "document", "input_image", "input_file", "tool_reference")


def _content(result: Any) -> str | list[Json]:
    if isinstance(result, str | bytes):
        return decode(result) if isinstance(result, bytes) else result
    if (
        isinstance(result, list)
        and result
        and all(mapping(it).get("type") in _BLOCKS for it in result)
    ):
        return result
    return json.dumps(result, ensure_ascii=False, default=str)


def _with_text(content: str | list[Json], text: str) -> str | list[Json]:
    """`content` with `text` in place of all its text. Pictures stay."""
    if isinstance(content, str):
        return text
    kind = "input_text" if content[0]["type"].startswith("input_") else "text"
    return [{"type": kind, "text": text}, *(it for it in content if not api_shapes.text_of(it))]
