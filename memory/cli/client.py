"""The thin client: it lets a running service answer a command or a hook.

It runs at every tool call, so it imports nothing slow unless it has to do the work itself.
"""

import _thread
import gc
import os
import sys
import time

from memory.locate import find_store
from memory.service import protocol

HOOK_DEADLINE_SECONDS = 5.0
"""The seconds after which a hook gives up. `setup` asks the harnesses to wait for ten."""
MAX_EVENT_BYTES = 16 * 2**20
_GRACE_SECONDS = 2.0
_RECORDING_SECONDS = 0.5
"""The time before the deadline that is kept for noting that the service did not answer."""


def ask_service(arguments: list[str], store: str | None) -> int | None:
    """Print the service's answer and return its exit status, or `None` to run the command here."""
    try:
        folder = os.getcwd()
        terminals = [sys.stdout.isatty(), sys.stderr.isatty()]
    except (OSError, AttributeError):
        return None
    request: dict[str, object] = {"arguments": arguments, "terminals": terminals}
    answer = protocol.exchange(find_store(store, folder) or folder, request)
    if not isinstance(answer, tuple):
        return None
    status, output, warnings = answer
    try:
        for descriptor, text in ((2, warnings), (1, output)):
            data = text.encode(errors="replace")
            while data:
                written = os.write(descriptor, data)
                data = data[written:]
    except BrokenPipeError:
        return 0
    except OSError:
        return None
    return int(status)


def end_with_parent() -> None:
    """Stop when standard input ends, which it does however the parent process ended."""

    def wait() -> None:
        while os.read(0, 2**16):
            pass
        _thread.interrupt_main()
        time.sleep(_GRACE_SECONDS)
        os._exit(1)

    _thread.start_new_thread(wait, ())


def run_hook(options: dict[str, str]) -> None:
    """Answer the event on standard input, and end the process by the deadline.

    Exit status 2 would block the agent, and some harnesses show standard error. So whatever goes
    wrong is only noted for `doctor`, and the status is 0.
    """
    if os.environ.get("MEMORY_LEARNING"):
        sys.exit(0)  # The model that `learn` asks must get no notes, and leave no ledger.
    gc.disable()
    serve_by = time.monotonic() + HOOK_DEADLINE_SECONDS - _RECORDING_SECONDS
    # Whichever thread takes this lock ends the process, so the timer cannot cut a reply short.
    exit_lock = _thread.allocate_lock()

    def give_up() -> None:
        time.sleep(HOOK_DEADLINE_SECONDS)
        exit_lock.acquire()
        try:
            what = f"It gave up after {HOOK_DEADLINE_SECONDS:.0f} seconds."
            _record_failure(options, f"{what} If that recurs, run `memory index`.")
        finally:
            os._exit(0)

    try:
        _thread.start_new_thread(give_up, ())
        reply = hook_reply(options, serve_by)
        exit_lock.acquire()
        sys.stdout.buffer.write(reply.encode(errors="replace"))
        sys.stdout.buffer.flush()
    finally:
        # Everything is saved by now, and a normal exit would take a tenth of the time allowed.
        os._exit(0)


def hook_reply(options: dict[str, str], serve_by: float = 0) -> str:
    """The reply to the event on standard input. Until `serve_by`, the service may give it."""
    try:
        if sys.stdin.isatty():
            return "This reads an event that a harness sends. See `memory hook --help`.\n"
        data = sys.stdin.buffer.read(MAX_EVENT_BYTES + 1)
        if len(data) > MAX_EVENT_BYTES:
            while sys.stdin.buffer.read(2**20):
                pass  # A harness that cannot finish writing reports an error.
            limit = MAX_EVENT_BYTES >> 20
            _record_failure(options, f"An event of over {limit} MiB was passed over.")
            return ""
        reply = _served_reply(options, data, serve_by - time.monotonic())
        if reply is None:
            from memory.hooks.entry import HookCall

            reply = HookCall(options).answer(data)
        return reply or ""
    except protocol.Unanswered:
        # Answering it again could count a step twice, or withhold a note as already given.
        what = "The service took an event and did not answer."
        _record_failure(options, f"{what} If that recurs, restart `memory serve` or the harness.")
    except Exception as error:
        _record_failure(options, f"{type(error).__name__}: {error}")
    return ""


def _served_reply(options: dict[str, str], data: bytes, seconds: float) -> str | None:
    """The service's reply, or `None` if this process has to answer.

    The store is guessed without parsing the event. A service declines an event for another store.
    """
    try:
        folder = os.getcwd()
    except OSError:
        return None
    projects = [value for name, value in os.environ.items() if name.endswith("_PROJECT_DIR")]
    roots = (find_store(options.get("--store"), one, upward=True) for one in (folder, *projects))
    root = next(filter(None, roots), None)
    if root is None or seconds <= 0:
        return None
    request: dict[str, object] = {"options": options, "event": data}
    reply = protocol.hand_over(root, request, seconds, protocol.ACCEPT_TIMEOUT_SECONDS)
    return reply if isinstance(reply, str) else None


def _record_failure(options: dict[str, str], message: str) -> None:
    try:
        from memory.setup.hook_failures import log_failure

        log_failure(find_store(options.get("--store"), ".", upward=True), "", message)
    except Exception:
        pass  # There is nobody left to tell.
