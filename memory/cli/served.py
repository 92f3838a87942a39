"""Running a client's command line inside the service, on the store that it keeps open."""

import contextlib
import shutil
from collections.abc import Callable
from pathlib import Path

from memory.api import Memory
from memory.cli import gains_from_service, split_arguments
from memory.cli.app import run
from memory.cli.base import FOUND_SOMETHING, Run
from memory.cli.hook_call import HookCall
from memory.errors import HalflifeError
from memory.notes.store import Store, find_root

_WARM_UP_CONVERSATION = "halflife-warm-up"
_WARM_UP_CALL = {"tool_name": "Bash", "tool_input": {"command": "git status | cat notes.txt"}}
# From the third search on, the vectors are kept in memory and the folders are watched.
_WARM_UP_EVENTS: list[dict[str, object]] = [
    {"hook_event_name": "SubagentStart"},
    {"hook_event_name": "UserPromptSubmit", "prompt": "Why does the nightly build time out?"},
    {"hook_event_name": "UserPromptSubmit", "prompt": "Add an index to the table of orders."},
    {"hook_event_name": "UserPromptSubmit", "prompt": "Explain how a release is deployed."},
    {"hook_event_name": "PreToolUse", **_WARM_UP_CALL},
    {"hook_event_name": "PostToolUseFailure", **_WARM_UP_CALL, "error": "fatal: no such file"},
]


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


class _ServedHookCall(HookCall):
    """A call that uses the service's open store, and leaves it open."""

    def __init__(self, arguments: list[str], root: Path, opened: Callable[[], Memory]) -> None:
        super().__init__(arguments)
        self._service_root = root
        self._opened = opened

    def _declines(self) -> bool:
        with contextlib.suppress(HalflifeError, OSError):
            self._root = self._find_root()
        return self._root != self._service_root

    def _open(
        self, root: Path, today: str | None, actor: str
    ) -> contextlib.AbstractContextManager[Memory]:
        memory = self._opened()
        memory.reset(today=today, on_warning=self.record_failure)
        return contextlib.nullcontext(memory)


def answer_hook(
    arguments: list[str], data: bytes, root: Path, opened: Callable[[], Memory]
) -> str | None:
    """Return the reply to a client's event, or `None` if the event is not for the store at `root`.

    `opened` returns that store.
    """
    return _ServedHookCall(arguments, root, opened).answer(data)


def warm_up_hooks(memory: Memory) -> None:
    """Answer a few made-up events, so that real ones find everything loaded. No ledger is left.

    They come from a subagent, because a main agent would take over a goal that is waiting.
    """
    memory.reset(on_warning=lambda _: None)
    sender = {"session_id": _WARM_UP_CONVERSATION, "agent_id": "warm-up", "cwd": str(memory.root)}
    try:
        for event in _WARM_UP_EVENTS:
            memory.hook(sender | event, harness="claude-code")
    finally:
        ledger = Store(memory.root).state_path("conversations", _WARM_UP_CONVERSATION, create=False)
        shutil.rmtree(ledger, ignore_errors=True)
