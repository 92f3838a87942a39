"""Halflife: long-term memory for teams of AI agents."""

__version__ = "0.1.0"
__all__ = ["Event", "HalflifeError", "Memory", "Note", "Problem"]

# Every hook and command imports this module, so it must load quickly. The public names are
# imported on first use, and `TYPE_CHECKING` is defined here to avoid importing `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from memory.api import Memory
    from memory.errors import HalflifeError, Problem
    from memory.notes.model import Event, Note
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'memory' has no attribute {name!r}")
        module = {"Memory": "api", "HalflifeError": "errors", "Problem": "errors"}.get(
            name, "notes.model"
        )
        return getattr(__import__(f"memory.{module}", fromlist=[name]), name)
