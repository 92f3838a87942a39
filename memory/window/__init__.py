"""An agent's context window: an audit of it, and the parts that keep it lean.

Names load on first use, because hooks import single modules from here and must start fast.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from memory.window.auditing.audit import audit as audit
    from memory.window.auditing.results import Audit as Audit
    from memory.window.digesting.digest import Digest as Digest
    from memory.window.digesting.digest import digest as digest
    from memory.window.spill import Spill as Spill
    from memory.window.spill import spill_command as spill_command
    from memory.window.spill import spill_stream as spill_stream
    from memory.window.spill import spill_text as spill_text
    from memory.window.tools import ToolSearch as ToolSearch
    from memory.window.window import Window as Window

_MODULE_BY_NAME = {
    "Audit": "auditing.results",
    "Digest": "digesting.digest",
    "Spill": "spill",
    "ToolSearch": "tools",
    "Window": "window",
    "audit": "auditing.audit",
    "digest": "digesting.digest",
    "spill_command": "spill",
    "spill_stream": "spill",
    "spill_text": "spill",
}
__all__ = list(_MODULE_BY_NAME)


def __getattr__(name: str) -> object:
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULE_BY_NAME[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_MODULE_BY_NAME})
