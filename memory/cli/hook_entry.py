"""`memory hook`, without click: it runs at every tool call, and must never harm its host.

Exit status 2 would block the agent, and some hosts show stderr. So whatever goes wrong is noted
for `doctor`, and the status is 0. Nothing slow is imported unless the event is answered here.
"""

import _thread
import gc
import os
import sys
import time

from memory.cli import split_arguments
from memory.cli.client import ask_service_for_hook
from memory.service.protocol import Unanswered

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memory.cli.hook_call import HookCall

DEADLINE_SECONDS = 5.0
"""The seconds after which the hook gives up. `setup` asks the hosts to wait for ten."""
_RECORDING_SECONDS = 0.5
"""The time before the deadline that is kept for noting that the service did not answer."""
_MAX_EVENT_BYTES = 16 * 2**20
"""The limit of `hooks/events.py`, which is slow to import."""


def run_hook(arguments: list[str]) -> int:
    """Answer the event and end the process. It ends by the deadline, even if it is blocked."""
    gc.disable()
    hook = Hook(arguments, serve_by=time.monotonic() + DEADLINE_SECONDS - _RECORDING_SECONDS)
    # Whichever thread takes this lock ends the process, so the watchdog cannot cut a reply short.
    exit_lock = _thread.allocate_lock()

    def watch() -> None:
        time.sleep(DEADLINE_SECONDS)
        exit_lock.acquire()
        try:
            hook.call().record_failure(
                f"It gave up after {DEADLINE_SECONDS:.0f} seconds. "
                "If that recurs, run `memory index`."
            )
        finally:
            os._exit(0)

    try:
        _thread.start_new_thread(watch, ())
        reply = hook.reply()
        exit_lock.acquire()
        sys.stdout.buffer.write(reply.encode(errors="replace"))
        sys.stdout.buffer.flush()
    finally:
        # Everything is saved by now, and a normal exit would take a tenth of the time allowed.
        os._exit(0)


class Hook:
    """Reads the event on standard input, and has the service or this process answer it.

    `serve_by` is when to stop waiting for the service, by `time.monotonic`. Without it, the
    service is not asked.
    """

    def __init__(self, arguments: list[str], *, serve_by: float | None = None) -> None:
        self._arguments = arguments
        self._serve_by = serve_by
        self._call: HookCall | None = None

    def reply(self) -> str:
        """Return the text to print."""
        try:
            if sys.stdin.isatty():
                return "This reads an event that a harness sends. See `memory hook --help`.\n"
            data = _read_input()
            reply = self._ask_service(data)
            if reply is None:
                reply = self.call().answer(data)
            return reply or ""
        except Unanswered:
            # Answering it again could count a step twice, or withhold a note as already given.
            self.call().record_failure(
                "`memory serve` took an event and did not answer. If that recurs, restart it."
            )
        except Exception as error:
            self.call().record_error(error)
        return ""

    def call(self) -> "HookCall":
        """What answers the event in this process, and records failures."""
        if self._call is None:
            from memory.cli.hook_call import HookCall

            self._call = HookCall(self._arguments)
        return self._call

    def _ask_service(self, data: bytes) -> str | None:
        seconds = self._serve_by - time.monotonic() if self._serve_by else 0
        if seconds <= 0:
            return None
        _, store = split_arguments(self._arguments)
        return ask_service_for_hook(self._arguments, store, data, seconds)


def _read_input() -> bytes:
    """Read standard input to its end. Of an event that is too large, enough is kept to tell so."""
    data = sys.stdin.buffer.read(_MAX_EVENT_BYTES + 1)
    while len(data) > _MAX_EVENT_BYTES and sys.stdin.buffer.read(2**20):
        pass  # Discard the rest, because a host that cannot finish writing reports an error.
    return data
