"""Answering clients, one at a time, each in its own folder and environment."""

import contextlib
import io
import os
import signal
import socket
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from memory import embedding
from memory.api import Memory
from memory.harnesses import CONVERSATION_VARIABLES, HARNESSES, HOME_VARIABLES
from memory.service import protocol
from memory.service.open_store import OpenStore

_CLIENT_VARIABLES = (
    *("MEMORY_", "GIT_", "HF_", "XDG_", "HOME", "PATH", "NO_COLOR", "USER", "LOGNAME", "CI"),
    *HOME_VARIABLES,
    *filter(None, (harness.project_variable for harness in HARNESSES.values())),
    *CONVERSATION_VARIABLES,
)
"""How the names of the environment variables start that can change an answer."""


class Handlers(NamedTuple):
    """The code that answers clients. It belongs to the command line, which passes it in."""

    command: Callable[[list[str], Memory], int | None]
    """Runs a command line on an open store, and returns its exit status or `None` to decline."""
    hook: Callable[[dict[str, str], bytes, Path, Callable[[], Memory]], str | None]
    """Returns the reply to a hook's event, or `None` to decline."""
    warm_up_hooks: Callable[[Memory], None]
    tool: Callable[[Memory, str, dict[str, Any]], tuple[bool, str]]
    """Runs one of MCP's tools, and returns whether it succeeded and its text."""


class _OutOfTime(BaseException):
    """The client has stopped waiting. No `except Exception` may swallow this."""


class Answerer:
    """Answers the commands and the hooks of clients, on a store that it keeps open."""

    def __init__(self, root: Path, handlers: Handlers) -> None:
        self._root = root
        self._handlers = handlers
        self._installation_id = protocol.installation_id()
        self._for_commands = OpenStore(root, passive=False)
        self._for_hooks = OpenStore(root, passive=True, recover_settings=True)

    def serve(self, connection: socket.socket) -> None:
        """Answer one client. After a failure it gets no answer."""
        with connection, contextlib.suppress(Exception):
            connection.settimeout(protocol.ACCEPT_TIMEOUT_SECONDS / 2)
            request: Any = protocol.receive(connection)
            if request["build"] != self._installation_id:
                return
            answer = self._answer(request) if _is_still_waiting(connection) else None
            connection.settimeout(protocol.ANSWER_TIMEOUT_SECONDS)
            connection.sendall(protocol.encode(answer))

    def warm_up(self) -> None:
        """Load the model and the vectors before a client needs them. It downloads nothing."""
        with contextlib.suppress(Exception):
            settings = self._for_commands.memory().settings
            if embedding.status(settings.model, settings.backend).ready:
                arguments = ["--store", str(self._root), "search", "warm up"]
                for _ in range(3):
                    with _recording([], terminals=(False, False)):
                        self._handlers.command(arguments, self._for_commands.memory())
        with contextlib.suppress(Exception):
            self._handlers.warm_up_hooks(self._for_hooks.memory())

    def close(self) -> None:
        self._for_commands.close()
        self._for_hooks.close()

    def _answer(self, request: dict[str, Any]) -> object:
        """Answer a request in its client's folder and environment, or return `None` to decline."""
        if "ping" in request:
            return os.getpid()  # It only asks whether the service is alive.
        with contextlib.ExitStack() as stack:
            try:
                stack.enter_context(contextlib.chdir(request["folder"]))
            except OSError:
                return None
            stack.enter_context(_client_environment(request["variables"]))
            if "tool" in request:
                return self._handlers.tool(self._for_commands.memory(), *request["tool"])
            return self._run_hook(request) if "event" in request else self._run_command(request)

    def _run_command(self, request: dict[str, Any]) -> tuple[int, list[tuple[int, bytes]]] | None:
        """Return a command's exit status and output, or `None` to decline."""
        writes: list[tuple[int, bytes]] = []
        with _recording(writes, request["terminals"]):
            status = self._handlers.command(request["arguments"], self._for_commands.memory())
        return None if status is None else (status, writes)

    def _run_hook(self, request: dict[str, Any]) -> str | None:
        """Return the reply to an event. It is abandoned at the hook's deadline, as it is in a hook.

        Otherwise one event that never finishes would end the service for everyone.
        """
        try:
            with _time_limit(request["seconds"]):
                return self._handlers.hook(
                    request["options"], request["event"], self._root, self._for_hooks.memory
                )
        except _OutOfTime:
            self._for_hooks.close()  # It may have been interrupted anywhere.
            raise TimeoutError from None


def _is_still_waiting(connection: socket.socket) -> bool:
    """Offer to take the client's request, and return whether it agrees."""
    try:
        connection.sendall(protocol.TAKEN)
        return connection.recv(1) == protocol.TAKEN
    except OSError:
        return False


@contextlib.contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    """Raise `_OutOfTime` in the block once `seconds` have passed. Use it on the main thread."""

    def interrupt(_number: int, _frame: object) -> None:
        raise _OutOfTime

    previous_handler = signal.signal(signal.SIGALRM, interrupt)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous_handler)


@contextlib.contextmanager
def _client_environment(variables: dict[str, str]) -> Iterator[None]:
    """Use the client's environment variables in place of the service's, and restore them after."""
    original = _client_variables(os.environ)
    try:
        _set_variables(_client_variables(variables))
        yield
    finally:
        _set_variables(original)


def _client_variables(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: environment[name] for name in environment if name.startswith(_CLIENT_VARIABLES)}


def _set_variables(wanted: dict[str, str]) -> None:
    """Make the forwarded variables equal `wanted`, except that telemetry stays switched off."""
    current = _client_variables(os.environ)
    for name in current.keys() - wanted.keys() - {"HF_HUB_DISABLE_TELEMETRY"}:
        del os.environ[name]
    os.environ.update(wanted.items() - current.items())


class _Recorder(io.RawIOBase):
    """Records what is written to one of the client's output streams.

    The recorders of both streams share one list, which keeps the writes in order.
    """

    def __init__(self, writes: list[tuple[int, bytes]], descriptor: int, terminal: bool) -> None:
        self._writes = writes
        self._descriptor = descriptor
        self._terminal = terminal

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return self._terminal

    def write(self, data: Any) -> int:
        self._writes.append((self._descriptor, bytes(data)))
        return len(data)


@contextlib.contextmanager
def _recording(writes: list[tuple[int, bytes]], terminals: tuple[bool, bool]) -> Iterator[None]:
    """Collect standard output and standard error in `writes`, as (descriptor, bytes) pairs."""

    def stream(descriptor: int, terminal: bool) -> io.TextIOWrapper:
        buffer = io.BufferedWriter(_Recorder(writes, descriptor, terminal))
        return io.TextIOWrapper(buffer, "utf-8", line_buffering=terminal or descriptor == 2)

    stdout_is_terminal, stderr_is_terminal = terminals
    with (
        stream(1, stdout_is_terminal) as out,
        stream(2, stderr_is_terminal) as err,
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        # A command that reads standard input must fail here, and so be left to the client.
        original_stdin = sys.stdin
        sys.stdin = None
        try:
            yield
        finally:
            sys.stdin = original_stdin
