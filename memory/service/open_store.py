"""A store that the service keeps open from one client to the next."""

import os
from pathlib import Path

from memory.api import Memory
from memory.schedules.cron import MODEL_PATH_VARIABLES
from memory.settings import FILE_NAME

_MODEL_VARIABLES = ("MEMORY_MODEL", "HOME", *MODEL_PATH_VARIABLES)


class OpenStore:
    """Holds one `Memory`. All of those in a process share one copy of the default model."""

    def __init__(self, root: Path, *, passive: bool) -> None:
        self._root = root
        self._passive = passive
        self._opened_with: object = None
        self._memory: Memory | None = None

    def memory(self) -> Memory:
        """Return the open store. It is reopened if its settings or the choice of model changed."""
        settings = (self._root / FILE_NAME).read_bytes()
        model_choice = [os.environ.get(name) for name in _MODEL_VARIABLES]
        configuration = (settings, model_choice)
        if self._memory is None or configuration != self._opened_with:
            self.close()
            self._memory = Memory(self._root, passive=self._passive)
            self._opened_with = configuration
        return self._memory

    def close(self) -> None:
        memory, self._memory = self._memory, None
        if memory is not None:
            memory.close()
