"""The server, on the official SDK."""

import contextlib
import functools
import os
import threading
from collections.abc import Callable, Collection, Iterable
from typing import Any

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from memory import __version__
from memory.errors import HalflifeError
from memory.harnesses import actor_for_client
from memory.mcp.tools import MODEL_TOOLS, READING_TOOLS, WRITING_TOOLS, Tools, call_tool
from memory.notes.store import find_root
from memory.service.attached import AttachedService
from memory.service.open_store import OpenStore
from memory.support.text import one_line, suggestion_or_choices

_INSTRUCTIONS = (
    "This team's long-term memory. Search it before you start on something unfamiliar, check a "
    "plan before you act on it, and record what the next agent should not have to find out again."
)
_MAX_COMPLAINTS = 5


class _StrictServer(MCPServer):
    """A server that refuses an unknown argument, which the SDK would drop without a word."""

    async def call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
        if client := context and context.session.client_params:
            actor = os.environ["MEMORY_ACTOR"]
            os.environ["MEMORY_ACTOR"] = actor_for_client(actor, client.client_info.name)
        for tool in await self.list_tools():
            if tool.name == name:
                _refuse_unknown(name, arguments, tool.input_schema["properties"])
        return await super().call_tool(name, arguments, context)


def _refuse_unknown(tool: str, given: Iterable[str], known: Collection[str]) -> None:
    unknown = [one_line(name, 60) for name in given if name not in known]
    if unknown:
        complaints = (
            f"`{tool}` has no argument `{name}`.{suggestion_or_choices(name, known)}"
            for name in unknown[:_MAX_COMPLAINTS]
        )
        raise ToolError("\n".join([*complaints, "Nothing was done."]))


def serve(store: str | None, today: str | None) -> None:
    root = find_root(store)
    # The service gets these with each request. Without a name of its own, an agent's change would
    # be credited to git's user.
    os.environ["MEMORY_ACTOR"] = os.environ.get("MEMORY_ACTOR") or "mcp"
    os.environ.update({"MEMORY_TODAY": today} if today else {})
    with (
        contextlib.closing(OpenStore(root)) as opened,
        contextlib.closing(AttachedService(root)) as service,
    ):
        app = _StrictServer(
            "memory", instructions=_INSTRUCTIONS, version=__version__, log_level="ERROR"
        )
        # The SDK would emit a span for each message, if the environment held an exporter.
        app.middleware[:] = [
            layer for layer in app.middleware if "Telemetry" not in type(layer).__name__
        ]
        lock = threading.Lock()
        for name in (*READING_TOOLS, *WRITING_TOOLS):
            tool = _wrap_tool(name, opened, service, lock)
            app.add_tool(tool, annotations=_annotations(name), structured_output=False)
        with contextlib.suppress(BrokenPipeError):
            app.run()


def _annotations(name: str) -> ToolAnnotations:
    read_only = name in READING_TOOLS
    return ToolAnnotations(
        read_only_hint=read_only,
        destructive_hint=None if read_only else name == "forget",
        open_world_hint=False,
    )


def _wrap_tool(
    name: str, opened: OpenStore, service: AttachedService, lock: threading.Lock
) -> Callable[..., str]:
    """Wrap a tool so that calls take turns, and so that its errors reach the agent.

    The SDK calls tools from several threads, and hides the message of any error but `ToolError`.
    """

    @functools.wraps(getattr(Tools(opened.memory()), name))
    def answer(**arguments: Any) -> str:
        with lock:
            served = service.ask({"tool": (name, arguments)}) if name in MODEL_TOOLS else None
            try:
                if not isinstance(served, tuple):
                    served = call_tool(opened.memory(), name, arguments)
            except (HalflifeError, OSError) as error:
                served = False, str(error)
        succeeded, text = served
        if not succeeded:
            raise ToolError(text)
        return str(text)

    return answer
