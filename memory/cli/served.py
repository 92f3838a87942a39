"""Running a client's command or hook inside the service, on the store that it keeps open."""

from collections.abc import Callable
from pathlib import Path

from memory.api import Memory
from memory.cli import gains_from_service, split_arguments
from memory.cli.app import run
from memory.cli.base import FOUND_SOMETHING, Run
from memory.errors import HalflifeError
from memory.hooks.entry import HookCall, warm_up
from memory.notes.store import find_root


class _ServedRun(Run):
    """An invocation that uses the service's open store, and leaves it open."""

    def __init__(self, service_memory: Memory) -> None:
        super().__init__()
        self._service_memory = service_memory

    @property
    def memory(self) -> Memory:
        if find_root(self.store) != self._service_memory.root:
            raise HalflifeError("no_store", "This service is for another store.")
        self._service_memory.workspace.reset(self.today, self.warn)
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


def answer_hook(
    options: dict[str, str], data: bytes, root: Path, opened: Callable[[], Memory]
) -> str | None:
    """The reply to a client's event, or `None` if it is not for the store at `root`."""
    return HookCall(options).answer(data, (root, lambda: opened().workspace))


def warm_up_hooks(memory: Memory) -> None:
    warm_up(memory.workspace)
