"""The server, on the official SDK."""

import contextlib
import functools
import os
import threading
from collections.abc import Callable
from typing import Any

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from memory import __version__
from memory.api import Memory
from memory.errors import HalflifeError
from memory.mcp.tools import READING, WRITING, Tools

_INSTRUCTIONS = (
    "This team's long-term memory. Search it before you start on something unfamiliar, check a "
    "plan before you act on it, and record what the next agent should not have to find out again."
)
_MOST_WARNINGS = 5


def serve(store: str | None, today: str | None) -> None:
    warnings: list[str] = []
    # Without a name of its own, an agent's change would be credited to git's user.
    actor = os.environ.get("MEMORY_ACTOR") or "mcp"
    with Memory(store, today=today, actor=actor, on_warning=warnings.append) as memory:
        app = MCPServer(
            "memory", instructions=_INSTRUCTIONS, version=__version__, log_level="ERROR"
        )
        # The SDK would emit a span for each message, if the environment held an exporter.
        app.middleware[:] = [it for it in app.middleware if "Telemetry" not in type(it).__name__]
        tools, turn = Tools(memory), threading.Lock()
        for name in (*READING, *WRITING):
            hints = ToolAnnotations(
                read_only_hint=name in READING,
                destructive_hint=None if name in READING else name == "forget",
                open_world_hint=False,
            )
            answer = _answering(getattr(tools, name), turn, warnings)
            app.add_tool(answer, annotations=hints, structured_output=False)
        with contextlib.suppress(BrokenPipeError):
            app.run()


def _answering(tool: Callable[..., str], turn: Any, warnings: list[str]) -> Callable[..., str]:
    """The SDK calls tools from several threads, and hides the message of any but its own error."""

    @functools.wraps(tool)
    def answer(**arguments: Any) -> str:
        with turn:
            warnings.clear()
            try:
                text = tool(**arguments)
            except (HalflifeError, OSError) as error:
                raise ToolError(str(error)) from None
            said = list(dict.fromkeys(warnings))[-_MOST_WARNINGS:]
            return "\n".join([text, *(f"warning: {it}" for it in said)])

    return answer
