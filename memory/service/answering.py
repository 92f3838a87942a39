"""Answering clients, one at a time, each in its own folder and environment."""

import contextlib
import io
import marshal
import os
import socket
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from memory import embedding
from memory.api import Memory
from memory.schedules.cron import MODEL_PATH_VARIABLES
from memory.service import protocol
from memory.settings import FILE_NAME

Command = Callable[[list[str], Memory], int | None]
"""Runs a command line on an open store, and returns its exit status or `None` to decline."""
_MODEL_VARIABLES = ("MEMORY_MODEL", "HOME", *MODEL_PATH_VARIABLES)


@contextlib.contextmanager
def listening(root: Path) -> Iterator[socket.socket]:
    """Listen on the store's socket, and remove it afterwards.

    Call this while holding the service's lock, and before any thread starts.
    """
    path = root / protocol.SOCKET_PATH
    path.parent.mkdir(exist_ok=True)
    path.parent.chmod(0o700)
    path.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as listener:
        protocol.attach(listener, str(path), listen=True)
        try:
            path.chmod(0o600)
            listener.listen(64)
            yield listener
        finally:
            path.unlink(missing_ok=True)


class Answerer:
    """Runs the commands of clients on a store that it keeps open."""

    def __init__(self, root: Path, command: Command) -> None:
        self._root = root
        self._command = command
        self._installation_id = protocol.installation_id()
        self._opened_with: object = None
        self._memory: Memory | None = None

    def serve(self, connection: socket.socket) -> None:
        """Answer one client. After any failure it gets no answer, and runs the command itself."""
        with connection, contextlib.suppress(Exception):
            connection.settimeout(protocol.ACCEPT_TIMEOUT_SECONDS / 2)
            request: Any = protocol.receive(connection)
            if request["build"] != self._installation_id:
                return
            # This fails if the client has stopped waiting, which spares the work.
            connection.sendall(protocol.TAKEN)
            # A request without arguments only asks whether the service is alive.
            answer = self._answer(request) if "arguments" in request else os.getpid()
            connection.settimeout(protocol.ANSWER_TIMEOUT_SECONDS)
            connection.sendall(marshal.dumps(answer))

    def warm_up(self) -> None:
        """Load the model and the vectors before a client needs them. It downloads nothing."""
        with contextlib.suppress(Exception):
            settings = self._open().settings
            if embedding.status(settings.model, settings.backend).ready:
                arguments = ["--store", str(self._root), "search", "warm up"]
                for _ in range(3):
                    with _recording([], terminals=(False, False)):
                        self._command(arguments, self._open())

    def close(self) -> None:
        if self._memory is not None:
            self._memory.close()
            self._memory = None

    def _answer(self, request: dict[str, Any]) -> tuple[int, list[tuple[int, bytes]]] | None:
        """Run a request's command. Return its exit status and output, or `None` to decline."""
        writes: list[tuple[int, bytes]] = []
        with (
            contextlib.chdir(request["folder"]),
            _client_environment(request["variables"]),
            _recording(writes, request["terminals"]),
        ):
            status = self._command(request["arguments"], self._open())
        return None if status is None else (status, writes)

    def _open(self) -> Memory:
        """Return the open store. It is reopened if its settings or the choice of model changed."""
        settings = (self._root / FILE_NAME).read_bytes()
        model_choice = [os.environ.get(name) for name in _MODEL_VARIABLES]
        configuration = (settings, model_choice)
        if self._memory is None or configuration != self._opened_with:
            self.close()
            self._memory = Memory(self._root)
            self._opened_with = configuration
        return self._memory


@contextlib.contextmanager
def _client_environment(variables: dict[str, str]) -> Iterator[None]:
    """Use the client's environment variables in place of the service's, and restore them after."""
    original = protocol.forwarded_variables()
    try:
        _set_variables(variables)
        yield
    finally:
        _set_variables(original)


def _set_variables(wanted: dict[str, str]) -> None:
    """Make the forwarded variables equal `wanted`, except that telemetry stays switched off."""
    current = protocol.forwarded_variables()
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
