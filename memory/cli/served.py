"""Running a client's command line inside the service, on its warm store."""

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
    def __init__(self, warm: Memory) -> None:
        super().__init__()
        self._warm = warm

    @property
    def memory(self) -> Memory:
        if find_root(self.store) != self._warm.root:
            raise HalflifeError("no_store", "This service is for another store.")
        self._warm.reset(today=self.today, on_warning=self.warn)
        return self._warm


def answer(arguments: list[str], warm: Memory) -> int | None:
    """The command's exit status. With `None` the client runs it, and meets any failure itself."""
    if not gains_from_service(split_arguments(arguments)[0]):
        return None
    status = run(arguments, _ServedRun(warm))
    return status if status in (0, FOUND_SOMETHING) else None
