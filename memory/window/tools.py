"""Tool search: a small core stays in the prompt, and the model looks the rest up."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from memory.errors import HalflifeError
from memory.harnesses.api_shapes import Shape, compact_json, tool_name
from memory.index.vectors import cached_for_user
from memory.search.fusion import fused_scores, keyword_scores
from memory.support.json_records import Json, mapping, records, sequence, string
from memory.support.text import one_line, suggestion
from memory.tokens import estimate_tokens
from memory.window.nearby_store import Model, loaded_model

SEARCH_TOOL = "search_tools"
CALL_TOOL = "call_tool"
MAX_TOOLS = 10_000

_MANY_TOOLS = 20
_MANY_TOOL_TOKENS = 10_000
_SEARCH_DEFINITION = {
    "name": SEARCH_TOOL,
    "description": "More tools exist than are listed. Describe a task to load the tools for it.",
    "inputSchema": {
        "type": "object",
        "properties": {"query": {"type": "string", "description": "What you need to do."}},
        "required": ["query"],
    },
}
_CALL_DEFINITION = {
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
    """Searches MCP, Anthropic or OpenAI tool definitions. `core` names those that stay loaded.

    A tool in a namespace is called `NAMESPACE.TOOL`. In `core`, either part alone also names it.
    """

    def __init__(
        self, tools: Iterable[Json], core: Iterable[str] = (), *, model: Model = "auto"
    ) -> None:
        self._tools: dict[str, Json] = {}
        self._namespace_of: dict[str, Json] = {}
        self._model = model
        meanings: dict[str, list[str]] = {}
        for name, tool, namespace in _flattened(tools):
            if self._tools.setdefault(name, tool) != tool:
                raise HalflifeError("bad_tools", f"Two tools are named `{name}`. Rename one.")
            if len(self._tools) > MAX_TOOLS:
                raise HalflifeError("too_large", f"That is over {MAX_TOOLS:,} tools. Give fewer.")
            meanings.setdefault(name, []).append(name)
            if namespace:
                self._namespace_of[name] = namespace
                meanings.setdefault(tool_name(namespace), []).append(name)
                meanings.setdefault(tool_name(tool), []).append(name)
        core_names = {core} if isinstance(core, str) else set(core)
        if unknown_names := core_names - meanings.keys():
            name = min(unknown_names)
            hint = suggestion(name, meanings)
            raise HalflifeError("bad_tools", f"The core tool `{name}` is not in the list.{hint}")
        self._core = {name for given in core_names for name in meanings[given]}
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
        tools: dict[str, Json] = {}
        for _, record in records(Path(path), on_warning):
            for tool in _tools_in(record):
                tools[tool_name(tool)] = tool
            if len(tools) > MAX_TOOLS:
                break
        if not tools:
            raise HalflifeError(
                "unknown_format",
                f"{path} holds no tools. Give an MCP, Anthropic or OpenAI tool list as JSON.",
            )
        return cls(tools.values(), core, model=model)

    @property
    def deferred(self) -> list[str]:
        """The names of the tools outside the core."""
        return [name for name in self._tools if name not in self._core]

    def search(self, query: str, k: int = 5) -> list[ToolMatch]:
        """The `k` tools outside the core that fit the query best."""
        names = self.deferred
        if not names or not query.strip():
            return []
        texts = [_search_text(name, self._tools[name]) for name in names]
        scores = keyword_scores(query, texts)
        self._model = model = loaded_model(self._model)
        if model:
            keywords = [scores.get(index, 0.0) for index in range(len(texts))]
            vectors = cached_for_user(model, texts)
            scores = dict(enumerate(fused_scores(model, query, vectors, keywords)))

        def rank(index: int) -> tuple[bool, float]:
            """A tool whose name is the whole query comes first."""
            name = names[index]
            return query.strip() not in (name, tool_name(self._tools[name])), -scores[index]

        matches = []
        for index in sorted(scores, key=rank)[:k]:
            name, score = names[index], round(scores[index], 4)
            tool = self._tools[name]
            tokens = estimate_tokens(compact_json(tool))
            matches.append(ToolMatch(name, _description(tool), score, tokens, tool))
        return matches

    def definitions(self, shape: Shape = "anthropic") -> list[Json]:
        """A request's `tools`: the search tool, the core, and the rest marked as deferred.

        OpenAI Chat cannot defer, so there the rest is left out and reached through `call_tool`.
        """
        self._check_shape(shape)
        if reserved_names := {SEARCH_TOOL, CALL_TOOL} & self._tools.keys():
            name = min(reserved_names)
            raise HalflifeError("bad_tools", f"Tool search needs the name `{name}`. Rename yours.")
        core = [name for name in self._tools if name in self._core]
        search = _in_shape(_SEARCH_DEFINITION, shape)
        if shape == "openai-chat":
            return [search, _in_shape(_CALL_DEFINITION, shape), *self._listed(core, shape)]
        if shape == "openai-responses":
            described = {key: search[key] for key in ("description", "parameters")}
            search = {"type": "tool_search", "execution": "client", **described}
        return [search, *self._listed([*core, *self.deferred], shape)]

    def answer(self, query: str, shape: Shape = "anthropic", k: int = 5) -> Any:
        """What a call of the search tool returns.

        That is a result's `content` for Anthropic and OpenAI Chat, and the `tools` of a
        `tool_search_output` item for OpenAI Responses.
        """
        self._check_shape(shape)
        matches = self.search(query, k)
        if shape == "openai-responses":
            return self._listed([match.name for match in matches], shape)
        if not matches:
            return "No tool matches. Describe the task in other words."
        if shape == "anthropic":
            return [{"type": "tool_reference", "tool_name": match.name} for match in matches]
        return compact_json([_in_shape(match.definition, shape)["function"] for match in matches])

    def _check_shape(self, shape: Shape) -> None:
        check_shape(shape)
        if self._namespace_of and shape != "openai-responses":
            raise HalflifeError("bad_tools", f"`{shape}` has no namespaces. List their tools.")

    def _listed(self, names: list[str], shape: Shape) -> list[Json]:
        """The definitions of these tools. A namespace keeps only the members that are named."""
        listed = []
        members: dict[str, list[Json]] = {}
        for name in names:
            tool = _in_shape(self._tools[name], shape)
            if name not in self._core:
                tool.pop("cache_control", None)
                tool["defer_loading"] = True
            if namespace := self._namespace_of.get(name):
                siblings = members.setdefault(tool_name(namespace), [])
                if not siblings:
                    listed.append(namespace | {"tools": siblings})
                siblings.append(tool)
            else:
                listed.append(tool)
        return listed


def needs_search(tool_tokens: list[int]) -> bool:
    """Whether tools of these sizes are so many, or so large, that they belong behind a search."""
    return len(tool_tokens) >= _MANY_TOOLS or sum(tool_tokens) > _MANY_TOOL_TOKENS


def check_shape(shape: str) -> None:
    if shape not in get_args(Shape):
        raise HalflifeError(
            "usage", f"There is no shape {shape!r}. Use {', '.join(get_args(Shape))}."
        )


def _tools_in(record: Json) -> Iterator[Json]:
    """The tool definitions in a record that is a tool, a request or an MCP `tools/list` result."""
    body = mapping(record.get("result") or record.get("request")) or record
    for entry in map(mapping, sequence(body.get("tools")) or [body]):
        # An entry may be a namespace, which holds tools of its own.
        for tool in map(mapping, sequence(entry.get("tools")) or [entry]):
            if _body(tool).get("name") and (_schema(tool) or "description" in _body(tool)):
                yield tool


def _description(tool: Json) -> str:
    return string(_body(tool).get("description"))


def _body(tool: Json) -> Json:
    """The part of a definition that holds its fields. OpenAI Chat nests them under `function`."""
    return mapping(tool.get("function")) or tool


def _schema(tool: Json) -> Json:
    body = _body(tool)
    return mapping(body.get("inputSchema") or body.get("input_schema") or body.get("parameters"))


def _is_hosted(tool: Json) -> bool:
    return tool.get("type") not in (None, "function") and "input_schema" not in tool


def _search_text(name: str, tool: Json) -> str:
    """The text by which a tool is found: its name, its description and its options' values.

    The allowed values of an option often name the actions that the tool bundles.
    """
    # Split the name into words, at camelCase boundaries and at punctuation.
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[_.-]+", " ", name)
    options = mapping(_schema(tool).get("properties")).values()
    actions = [
        string(value) for option in options for value in sequence(mapping(option).get("enum"))
    ]
    text = f"{words}: {_description(tool)} {' '.join(actions[:30])}"
    return one_line(text.replace("_", " "))


def _in_shape(tool: Json, shape: Shape) -> Json:
    """A copy of a definition in an API's shape. One that already has it keeps its extra keys."""
    has_shape = {
        "anthropic": "input_schema" in tool,
        "openai-chat": "function" in tool,
        "openai-responses": tool.get("type") == "function" and "function" not in tool,
    }
    if has_shape[shape] or _is_hosted(tool):
        return {key: value for key, value in tool.items() if key != "defer_loading"}
    head = {"name": tool_name(tool), "description": _description(tool)}
    schema = _schema(tool) or {"type": "object", "properties": {}}
    if shape == "anthropic":
        return {**head, "input_schema": schema}
    if shape == "openai-chat":
        return {"type": "function", "function": {**head, "parameters": schema}}
    return {"type": "function", **head, "parameters": schema, "strict": False}


def _flattened(
    tools: Iterable[object], namespace: Json | None = None
) -> Iterator[tuple[str, Json, Json | None]]:
    """Each tool's full name, its definition, and its namespace if it is in one."""
    for tool in tools:
        if not isinstance(tool, dict):
            raise HalflifeError("bad_tools", "Give the tools as a list of dicts.")
        if namespace:
            yield f"{tool_name(namespace)}.{tool_name(tool)}", tool, namespace
        elif tool.get("type") == "namespace":
            yield from _flattened(sequence(tool.get("tools")), tool)
        else:
            yield tool_name(tool), tool, None
