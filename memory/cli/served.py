"""Answering the service's clients, one at a time, each in its own folder and environment."""

import contextlib
import io
import os
import signal
import socket
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from memory import embedding
from memory.api import Memory
from memory.cli import gains_from_service, split_arguments
from memory.cli.app import run
from memory.cli.base import FOUND_SOMETHING, Run
from memory.errors import HalflifeError
from memory.harnesses import CONVERSATION_VARIABLES, HARNESSES, HOME_VARIABLES
from memory.hooks.entry import HookCall, warm_up
from memory.mcp.tools import call_tool
from memory.notes.store import find_root
from memory.service import protocol
from memory.service.open_store import OpenStore

_CLIENT_VARIABLES = (
    *("MEMORY_", "GIT_", "HF_", "XDG_", "HOME", "PATH", "NO_COLOR", "USER", "LOGNAME", "CI"),
    *HOME_VARIABLES,
    *filter(None, (harness.project_variable for harness in HARNESSES.values())),
    *CONVERSATION_VARIABLES,
)
"""How the names of the environment variables start that can change an answer."""


class _OutOfTime(BaseException):
    """The client has stopped waiting. No `except Exception` may swallow this."""


class _ServedRun(Run):
    """An invocation that uses the service's open store."""

    def __init__(self, service_memory: Memory) -> None:
        super().__init__()
        self._service_memory = service_memory

    def _open(self) -> Memory:
        if find_root(self.store) != self._service_memory.root:
            raise HalflifeError("no_store", "This service is for another store.")
        self._service_memory.workspace.reset(self.today, self.warn)
        return self._service_memory

    def close(self) -> None:
        """The store stays open for the next client."""


class _Output(io.StringIO):
    """Collects the text for one of a client's streams, which may be a terminal."""

    def __init__(self, terminal: bool) -> None:
        super().__init__()
        self._terminal = terminal

    def isatty(self) -> bool:
        return self._terminal


class Answerer:
    """Answers the commands, hooks and tool calls of clients, on a store that it keeps open."""

    def __init__(self, root: Path) -> None:
        self._root = root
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
                for _ in range(3):  # From the third search on, the vectors are kept in memory.
                    self._run_command(arguments, terminals=(False, False))
        with contextlib.suppress(Exception):
            warm_up(self._for_hooks.memory().workspace)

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
                return call_tool(self._for_commands.memory(), *request["tool"])
            if "event" in request:
                return self._run_hook(request["options"], request["event"], request["seconds"])
            return self._run_command(request["arguments"], request["terminals"])

    def _run_command(
        self, arguments: list[str], terminals: Sequence[bool]
    ) -> tuple[int, str, str] | None:
        """Return a command's exit status, its output and its warnings.

        Returns `None` if the service does not run this command, or if the command failed. The
        client then runs the command itself, and reports any failure.
        """
        words, _ = split_arguments(arguments)
        if not gains_from_service(words):
            return None
        output, warnings = map(_Output, terminals)
        own_streams = sys.stdin, sys.stdout, sys.stderr
        # A command that reads standard input must fail here, and so be left to the client.
        sys.stdin, sys.stdout, sys.stderr = None, output, warnings
        try:
            status = run(arguments, _ServedRun(self._for_commands.memory()))
        finally:
            sys.stdin, sys.stdout, sys.stderr = own_streams
        if status not in (0, FOUND_SOMETHING):
            return None
        return status, output.getvalue(), warnings.getvalue()

    def _run_hook(self, options: dict[str, str], event: bytes, seconds: float) -> str | None:
        """Return the reply to an event, or `None` if it is for another store.

        It is abandoned at the hook's deadline, or one event could end the service for everyone.
        """
        served = (self._root, lambda: self._for_hooks.memory().workspace)
        try:
            with _time_limit(seconds):
                return HookCall(options).answer(event, served)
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
