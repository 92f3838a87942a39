"""An agent's context window: an audit of it, and the parts that keep it lean.

Most names load on first use, because hooks import `spill` and need none of the others.
"""

import importlib
from typing import TYPE_CHECKING

from memory.window.spill import Spill, spill_command, spill_stream, spill_text

if TYPE_CHECKING:
    from memory.window.auditing.audit import Audit, audit
    from memory.window.digesting import Digest, digest
    from memory.window.tools import ToolSearch
    from memory.window.window import Window

__all__ = [
    "Audit",
    "Digest",
    "Spill",
    "ToolSearch",
    "Window",
    "audit",
    "digest",
    "spill_command",
    "spill_stream",
    "spill_text",
]


def __getattr__(name: str) -> object:
    if name in __all__:
        for module in ("auditing.audit", "digesting", "tools", "window"):
            if found := getattr(importlib.import_module(f"{__name__}.{module}"), name, None):
                return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
