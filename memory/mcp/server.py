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


class _Server(MCPServer):
    """Serves the tools to one client. The service runs those that need the model, if it can."""

    def __init__(self, opened: OpenStore, service: AttachedService, today: str | None) -> None:
        super().__init__(
            "memory", instructions=_INSTRUCTIONS, version=__version__, log_level="ERROR"
        )
        self._opened, self._service, self._today = opened, service, today
        # Without a name of its own, an agent's change would be credited to git's user.
        self._actor = os.environ.get("MEMORY_ACTOR") or "mcp"
        self._turn = threading.Lock()
        # The SDK would emit a span for each message, if the environment held an exporter.
        self.middleware[:] = [
            layer for layer in self.middleware if "Telemetry" not in type(layer).__name__
        ]
        for name in (*READING_TOOLS, *WRITING_TOOLS):
            hints = ToolAnnotations(
                read_only_hint=name in READING_TOOLS,
                destructive_hint=None if name in READING_TOOLS else name == "forget",
                open_world_hint=False,
            )
            self.add_tool(self._wrap_tool(name), annotations=hints, structured_output=False)

    async def call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
        """Note who calls, and refuse an unknown argument, which the SDK would silently drop."""
        if client := context and context.session.client_params:
            self._actor = actor_for_client(self._actor, client.client_info.name)
        for tool in await self.list_tools():
            if tool.name == name:
                _refuse_unknown(name, arguments, tool.input_schema["properties"])
        return await super().call_tool(name, arguments, context)

    def _wrap_tool(self, name: str) -> Callable[..., str]:
        """Wrap a tool so that calls take turns, and so that its errors reach the agent.

        The SDK calls tools from several threads, and hides the message of any but a `ToolError`.
        """

        @functools.wraps(getattr(Tools(self._opened.memory()), name))
        def answer(**arguments: Any) -> str:
            call = (name, arguments, self._actor, self._today)
            with self._turn:
                served = self._service.ask({"tool": call}) if name in MODEL_TOOLS else None
                try:
                    if not isinstance(served, tuple):
                        served = call_tool(self._opened.memory(), *call)
                except (HalflifeError, OSError) as error:
                    served = False, str(error)
            succeeded, text = served
            if not succeeded:
                raise ToolError(text)
            return str(text)

        return answer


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
    with (
        contextlib.closing(OpenStore(root)) as opened,
        contextlib.closing(AttachedService(root, today)) as service,
        contextlib.suppress(BrokenPipeError),
    ):
        _Server(opened, service, today).run()
