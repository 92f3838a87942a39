"""A store that `serve` and `mcp` keep open from one request to the next."""

import os
from pathlib import Path
from typing import Any

from memory.api import Memory
from memory.locate import MODEL_PATH_VARIABLES
from memory.notes.store import read_settings_file

_MODEL_VARIABLES = ("MEMORY_MODEL", "HOME", *MODEL_PATH_VARIABLES)


class OpenStore:
    """Holds one `Memory`. All of those in a process share one copy of the default model."""

    def __init__(self, root: Path, **options: Any) -> None:
        """`options` are those of `Memory`."""
        self._root = root
        self._options = options
        self._opened_with: object = None
        self._memory: Memory | None = None

    def memory(self) -> Memory:
        """Return the open store. It is reopened if its settings or the choice of model changed.

        It raises if the store has moved, is gone or has a newer format.
        """
        settings = read_settings_file(self._root)
        model_choice = [os.environ.get(name) for name in _MODEL_VARIABLES]
        configuration = (settings, model_choice)
        if self._memory is None or configuration != self._opened_with:
            self.close()
            self._memory = Memory(self._root, **self._options)
            self._opened_with = configuration
        return self._memory

    def close(self) -> None:
        memory, self._memory = self._memory, None
        if memory is not None:
            memory.close()
