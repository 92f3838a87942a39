"""Taking tools out of the namespaces of OpenAI Responses, and putting them back."""

from collections.abc import Iterable, Iterator

from memory.errors import HalflifeError
from memory.harnesses.api_shapes import tool_name
from memory.support.json_records import Json, sequence


def flattened(tools: Iterable[Json]) -> Iterator[tuple[str, Json, Json | None]]:
    """Each tool's full name, its definition, and its namespace if it is in one."""
    for tool in map(_checked, tools):
        if tool.get("type") != "namespace":
            yield tool_name(tool), tool, None
            continue
        for member in map(_checked, sequence(tool.get("tools"))):
            yield f"{tool_name(tool)}.{tool_name(member)}", member, tool


def grouped(tools: Iterable[tuple[Json, Json | None]]) -> list[Json]:
    """List tools that come with their namespace, or None. Each namespace holds only those given."""
    listed = []
    members: dict[str, list[Json]] = {}
    for tool, namespace in tools:
        if namespace is None:
            listed.append(tool)
            continue
        name = tool_name(namespace)
        if name not in members:
            members[name] = []
            listed.append(namespace | {"tools": members[name]})
        members[name].append(tool)
    return listed


def _checked(tool: object) -> Json:
    if not isinstance(tool, dict):
        raise HalflifeError("bad_tools", "Give the tools as a list of dicts.")
    return tool
