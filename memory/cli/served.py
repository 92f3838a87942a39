"""Running a client's command line inside the service, on the store that it keeps open."""

from __future__ import annotations

from typing import TYPE_CHECKING

from memory.cli import gains_from_service, split_arguments
from memory.cli.app import run
from memory.cli.base import FOUND_SOMETHING, Run
from memory.errors import HalflifeError
from memory.notes.store import find_root

if TYPE_CHECKING:
    from memory.api import Memory


class _ServedRun(Run):
    """An invocation that uses the service's open store, and leaves it open."""

    def __init__(self, service_memory: Memory) -> None:
        super().__init__()
        self._service_memory = service_memory

    @property
    def memory(self) -> Memory:
        if find_root(self.store) != self._service_memory.root:
            raise HalflifeError("no_store", "This service is for another store.")
        self._service_memory.reset(today=self.today, on_warning=self.warn)
        return self._service_memory


def answer(arguments: list[str], service_memory: Memory) -> int | None:
    """Run a client's command and return its exit status.

    Returns `None` if the service does not run this command, or if the command failed. The client
    then runs the command itself, and reports any failure.
    """
    words, _ = split_arguments(arguments)
    if not gains_from_service(words):
        return None
    status = run(arguments, _ServedRun(service_memory))
    return status if status in (0, FOUND_SOMETHING) else None
