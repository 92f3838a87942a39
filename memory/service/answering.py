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
from memory.schedules.cron import MODEL_PATHS
from memory.service import protocol
from memory.settings import FILE_NAME

Command = Callable[[list[str], Memory], int | None]
"""Runs a command line on an open store, and returns its exit status or `None` to decline."""
_CHOOSE_MODEL = ("MEMORY_MODEL", "HOME", *MODEL_PATHS)


@contextlib.contextmanager
def listening(root: Path) -> Iterator[socket.socket]:
    """The store's socket. Call it under the service's lock, and before any thread starts."""
    path = root / protocol.SOCKET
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
    def __init__(self, root: Path, command: Command) -> None:
        self._root, self._command = root, command
        self._build = protocol.build()
        self._opened_with: object = None
        self._memory: Memory | None = None

    def serve(self, connection: socket.socket) -> None:
        """Whatever goes wrong here, the client gets no answer and runs the command itself."""
        with connection, contextlib.suppress(Exception):
            connection.settimeout(protocol.TAKE_SECONDS / 2)
            request: Any = protocol.receive(connection)
            if request["build"] == self._build:
                # This fails if the client has stopped waiting, which spares the work.
                connection.sendall(protocol.TAKEN)
                answer = self._answer(request) if "arguments" in request else os.getpid()
                connection.settimeout(protocol.ANSWER_SECONDS)
                connection.sendall(marshal.dumps(answer))

    def warm_up(self) -> None:
        """Load the model and the vectors before a client needs them. It downloads nothing."""
        with contextlib.suppress(Exception):
            settings = self._open().settings
            if embedding.status(settings.model, settings.backend).ready:
                arguments = ["--store", str(self._root), "search", "warm up"]
                for _ in range(3):
                    with _recording([], (False, False)):
                        self._command(arguments, self._open())

    def close(self) -> None:
        if self._memory is not None:
            self._memory.close()
            self._memory = None

    def _answer(self, request: dict[str, Any]) -> tuple[int, list[tuple[int, bytes]]] | None:
        writes: list[tuple[int, bytes]] = []
        with (
            contextlib.chdir(request["folder"]),
            _environment(request["variables"]),
            _recording(writes, request["terminals"]),
        ):
            status = self._command(request["arguments"], self._open())
        return None if status is None else (status, writes)

    def _open(self) -> Memory:
        """The store, opened anew if its settings or the choice of model have changed."""
        basis = ((self._root / FILE_NAME).read_bytes(), [*map(os.environ.get, _CHOOSE_MODEL)])
        if self._memory is None or basis != self._opened_with:
            self.close()
            self._memory, self._opened_with = Memory(self._root), basis
        return self._memory


@contextlib.contextmanager
def _environment(variables: dict[str, str]) -> Iterator[None]:
    def become(wanted: dict[str, str]) -> None:
        current = protocol.variables()
        for name in current.keys() - wanted.keys() - {"HF_HUB_DISABLE_TELEMETRY"}:
            del os.environ[name]
        os.environ.update(wanted.items() - current.items())

    before = protocol.variables()
    try:
        become(variables)
        yield
    finally:
        become(before)


class _Recorder(io.RawIOBase):
    """Stands in for one of the client's streams. Both share a list, which keeps their order."""

    def __init__(self, writes: list[tuple[int, bytes]], descriptor: int, terminal: bool) -> None:
        self._writes, self._descriptor, self._terminal = writes, descriptor, terminal

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return self._terminal

    def write(self, data: Any) -> int:
        self._writes.append((self._descriptor, bytes(data)))
        return len(data)


@contextlib.contextmanager
def _recording(writes: list[tuple[int, bytes]], terminals: tuple[bool, bool]) -> Iterator[None]:
    def stream(descriptor: int, terminal: bool) -> io.TextIOWrapper:
        buffer = io.BufferedWriter(_Recorder(writes, descriptor, terminal))
        return io.TextIOWrapper(buffer, "utf-8", line_buffering=terminal or descriptor == 2)

    with (
        stream(1, terminals[0]) as out,
        stream(2, terminals[1]) as err,
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        # A command that reads standard input must fail here, and so be left to the client.
        own, sys.stdin = sys.stdin, None
        try:
            yield
        finally:
            sys.stdin = own
