"""Tool search: a small core stays in the prompt, and the model looks the rest up."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from memory.errors import HalflifeError
from memory.index.vectors import cached_for_user
from memory.search.loose_texts import fused_scores, keyword_scores
from memory.text import one_line, suggestion
from memory.tokens import estimate_tokens
from memory.transcripts.api_shapes import Shape, compact, tool_name
from memory.transcripts.json_records import Json, mapping, records, sequence, string
from memory.window.nearby_store import Model, loaded_model

SEARCH_TOOL = "search_tools"
CALL_TOOL = "call_tool"
MAX_TOOLS = 10_000

_SHAPES = ("anthropic", "openai-chat", "openai-responses")
_SEARCH = {
    "name": SEARCH_TOOL,
    "description": "More tools exist than are listed. Describe a task to load the tools for it.",
    "inputSchema": {
        "type": "object",
        "properties": {"query": {"type": "string", "description": "What you need to do."}},
        "required": ["query"],
    },
}
_CALL = {
    "name": CALL_TOOL,
    "description": f"Call a tool that {SEARCH_TOOL} returned.",
    "inputSchema": {
        "type": "object",
        "properties": {"name": {"type": "string"}, "arguments": {"type": "object"}},
        "required": ["name", "arguments"],
    },
}


@dataclass(frozen=True)
class ToolMatch:
    name: str
    description: str
    score: float
    tokens: int
    definition: Json


class ToolSearch:
    """Searches MCP, Anthropic or OpenAI tool definitions. `core` names those that stay loaded."""

    def __init__(
        self, tools: Iterable[Json], core: Iterable[str] = (), *, model: Model = "auto"
    ) -> None:
        self._tools: dict[str, Json] = {}
        for tool in tools:
            if not isinstance(tool, dict):
                raise HalflifeError("bad_tools", "Give the tools as a list of dicts.")
            name = tool_name(tool)
            if self._tools.setdefault(name, tool) != tool:
                raise HalflifeError("bad_tools", f"Two tools are named `{name}`. Rename one.")
            if len(self._tools) > MAX_TOOLS:
                raise HalflifeError("too_large", f"That is over {MAX_TOOLS:,} tools. Give fewer.")
        self._core, self._model = {core} if isinstance(core, str) else set(core), model
        for name in sorted(self._core - self._tools.keys()):
            hint = suggestion(name, self._tools)
            raise HalflifeError("bad_tools", f"The core tool `{name}` is not in the list.{hint}")
        # A provider's own tools have no schema here, and cannot be called through a search.
        self._core |= {name for name, tool in self._tools.items() if _is_hosted(tool)}

    @classmethod
    def from_file(
        cls,
        path: str | os.PathLike[str],
        core: Iterable[str] = (),
        *,
        model: Model = "auto",
        on_warning: Callable[[str], None] = lambda message: None,
    ) -> ToolSearch:
        """Read a list of tools, an MCP `tools/list` result, or requests that hold tools."""
        found: dict[str, Json] = {}
        for _, record in records(Path(path), on_warning):
            body = mapping(record.get("result") or record.get("request")) or record
            listed = [mapping(it) for it in sequence(body.get("tools"))] or [body]
            for tool in listed:
                for it in map(mapping, sequence(tool.get("tools")) or [tool]):
                    if _body(it).get("name") and (_schema(it) or "description" in _body(it)):
                        found[tool_name(it)] = it
            if len(found) > MAX_TOOLS:
                break
        if not found:
            raise HalflifeError(
                "unknown_format",
                f"{path} holds no tools. Give an MCP, Anthropic or OpenAI tool list as JSON.",
            )
        return cls(found.values(), core, model=model)

    @property
    def deferred(self) -> list[str]:
        """The names of the tools outside the core."""
        return [name for name in self._tools if name not in self._core]

    def search(self, query: str, k: int = 5) -> list[ToolMatch]:
        """The `k` tools outside the core that fit the query best."""
        tools = [self._tools[name] for name in self.deferred]
        if not tools or not query.strip():
            return []
        texts = [_text(tool) for tool in tools]
        scores = keyword_scores(query, texts)
        self._model = model = loaded_model(self._model)
        if model is not None:
            keywords = (scores.get(at, 0.0) for at in range(len(texts)))
            scores = dict(
                enumerate(fused_scores(model, query, cached_for_user(model, texts), keywords))
            )
        named = {at for at, it in enumerate(tools) if tool_name(it) == query.strip()}
        best = sorted(scores, key=lambda at: (at not in named, -scores[at]))[:k]
        return [
            ToolMatch(
                tool_name(tools[at]),
                string(_body(tools[at]).get("description")),
                round(scores[at], 4),
                estimate_tokens(compact(tools[at])),
                tools[at],
            )
            for at in best
        ]

    def definitions(self, shape: Shape = "anthropic") -> list[Json]:
        """A request's `tools`: the search tool, the core, and the rest marked as deferred.

        OpenAI Chat cannot defer, so there the rest is left out and reached through `call_tool`.
        """
        check_shape(shape)
        for name in sorted({SEARCH_TOOL, CALL_TOOL} & self._tools.keys()):
            raise HalflifeError("bad_tools", f"Tool search needs the name `{name}`. Rename yours.")
        core = [_shaped(it, shape) for name, it in self._tools.items() if name in self._core]
        if shape == "openai-chat":
            return [_shaped(_SEARCH, shape), _shaped(_CALL, shape), *core]
        search = _shaped(_SEARCH, shape)
        if shape == "openai-responses":
            search = {key: search[key] for key in ("description", "parameters")}
            search = {"type": "tool_search", "execution": "client", **search}
        return [search, *core, *(self._deferred(name, shape) for name in self.deferred)]

    def answer(self, query: str, shape: Shape = "anthropic", k: int = 5) -> Any:
        """What a call of the search tool returns.

        That is a result's `content` for Anthropic and OpenAI Chat, and the `tools` of a
        `tool_search_output` item for OpenAI Responses.
        """
        check_shape(shape)
        found = self.search(query, k)
        if shape == "openai-responses":
            return [self._deferred(it.name, shape) for it in found]
        if not found:
            return "No tool matches. Describe the task in other words."
        if shape == "anthropic":
            return [{"type": "tool_reference", "tool_name": it.name} for it in found]
        return compact([_shaped(it.definition, shape)["function"] for it in found])

    def _deferred(self, name: str, shape: Shape) -> Json:
        tool = _shaped(self._tools[name], shape)
        return {key: tool[key] for key in tool if key != "cache_control"} | {"defer_loading": True}


def check_shape(shape: str) -> None:
    if shape not in _SHAPES:
        raise HalflifeError("usage", f"There is no shape {shape!r}. Use {', '.join(_SHAPES)}.")


def _body(tool: Json) -> Json:
    return mapping(tool.get("function")) or tool


def _schema(tool: Json) -> Json:
    body = _body(tool)
    return mapping(body.get("inputSchema") or body.get("input_schema") or body.get("parameters"))


def _is_hosted(tool: Json) -> bool:
    return tool.get("type") not in (None, "function") and "input_schema" not in tool


def _text(tool: Json) -> str:
    """What a tool is found by. Its options often name the actions that it bundles."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|[_.-]+", " ", tool_name(tool))
    options = mapping(_schema(tool).get("properties")).values()
    actions = [string(it) for option in options for it in sequence(mapping(option).get("enum"))]
    told = f"{name}: {string(_body(tool).get('description'))} {' '.join(actions[:30])}"
    return one_line(told.replace("_", " "))


def _shaped(tool: Json, shape: Shape) -> Json:
    """A definition as that API takes it. One that is in that shape keeps its other keys."""
    native = {
        "anthropic": "input_schema" in tool,
        "openai-chat": "function" in tool,
        "openai-responses": tool.get("type") == "function" and "function" not in tool,
    }
    if native[shape] or _is_hosted(tool):
        return {key: value for key, value in tool.items() if key != "defer_loading"}
    head = {"name": tool_name(tool), "description": string(_body(tool).get("description"))}
    schema = _schema(tool) or {"type": "object", "properties": {}}
    if shape == "anthropic":
        return {**head, "input_schema": schema}
    if shape == "openai-chat":
        return {"type": "function", "function": {**head, "parameters": schema}}
    return {"type": "function", **head, "parameters": schema, "strict": False}
