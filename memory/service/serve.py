"""The service's main loop. One runs for each store.

`memory serve` runs it in the foreground, with the schedules. `memory mcp` runs it as a child
process, which is called attached: that one never prunes, and ends with its parent.
"""

import contextlib
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from memory.errors import HalflifeError
from memory.notes.store import Store
from memory.notes.watcher import Watcher
from memory.schedules import jobs
from memory.service.attached import start_child, stop_child
from memory.service.claim import Claim, is_serving
from memory.settings import FILE_NAME
from memory.stores.stores import Stores
from memory.support.git import Git
from memory.support.text import printable

_TICK_SECONDS = 0.2
_SCAN_PAUSE_SECONDS = 1.0
"""The least time between two scans, so that a checkout's many files are indexed together."""
_MAX_SCAN_SHARE = 0.02
"""The largest share of its time that the service spends on scanning a large store."""
_CLOCK_CHECK_SECONDS = 10.0
_NICENESS = 10


class Answers(Protocol):
    """What answers the clients. It runs commands, so it belongs to the command line."""

    def serve(self, connection: socket.socket) -> None: ...
    def warm_up(self) -> None: ...


def run_service(
    root: Path,
    answerer: Answers,
    ready: Callable[[], None],
    *,
    today: str | None,
    prune: bool,
    attached: bool,
) -> None:
    """Run until SIGINT, SIGTERM or SIGHUP. `ready` is called once the index is current."""
    if not attached:
        jobs.scheduled(Store(root).settings, prune=prune)  # This refuses a faulty schedule.
    with contextlib.ExitStack() as stack:
        claim = stack.enter_context(contextlib.closing(Claim(root, _log, attached=attached)))
        stop_signals = _catch_stop_signals()
        background = stack.enter_context(contextlib.closing(_Background(root, today)))
        scheduler = None
        if not attached:
            scheduler = jobs.Scheduler(background.add_job, prune=prune)
            stack.callback(scheduler.close)
        upkeep = stack.enter_context(contextlib.closing(_Upkeep(root, background, scheduler)))
        announced = False
        while not stop_signals and not (attached and is_serving(root)):
            upkeep.refresh()
            if claim.renew():
                background.add("index")  # Whatever deleted the lock has likely taken the index.
            if background.advance():
                answerer.warm_up()
                if not announced:
                    announced = True
                    ready()
            _wait_for_client(claim.listener, answerer)


def _log(message: str) -> None:
    sys.stderr.write(printable(message) + "\n")


def _wait_for_client(listener: socket.socket | None, answerer: Answers) -> None:
    """Wait for one tick, and answer a client if one connects."""
    if listener is None:
        time.sleep(_TICK_SECONDS)
        return
    readable, _, _ = select.select([listener], [], [], _TICK_SECONDS)
    if readable:
        with contextlib.suppress(OSError):
            connection, _ = listener.accept()
            answerer.serve(connection)


def _catch_stop_signals() -> list[int]:
    """Return a list to which each signal that stops the service is added from now on.

    If SIGHUP is ignored, as under nohup, it stays ignored.
    """
    received: list[int] = []
    numbers = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    for number in numbers:
        signal.signal(number, lambda caught, _frame: received.append(caught))
    return received


class _Background:
    """Runs `memory` commands in turn, in child processes of low priority that hold up no client.

    Any thread may `add`, and one calls `advance`.
    """

    def __init__(self, root: Path, today: str | None) -> None:
        self._root = root
        self._today = today
        self._waiting: list[tuple[str, ...]] = []
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._output_file = tempfile.TemporaryFile()  # noqa: SIM115
        self._last_output: dict[str, bytes] = {}

    def add(self, *arguments: str) -> None:
        """Queue a command, unless it is already waiting."""
        with self._lock:
            if arguments not in self._waiting:
                self._waiting.append(arguments)

    def add_job(self, job: str) -> None:
        self.add("cron", "--run", job)

    def advance(self) -> bool:
        """Start the next command if none is running. Return whether one has just ended."""
        ended = False
        if self._process is not None:
            if self._process.poll() is None:
                return False
            stop_child(self._process)
            self._log_output(str(self._process.args))
            self._process = None
            ended = True
        with self._lock:
            if self._waiting:
                self._start(self._waiting.pop(0))
        return ended

    def _start(self, arguments: tuple[str, ...]) -> None:
        output = self._output_file if "--run" in arguments else subprocess.DEVNULL
        self._process = start_child(self._root, self._today, arguments, output, self._output_file)
        if sys.platform != "win32":
            with contextlib.suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, self._process.pid, _NICENESS)

    def _log_output(self, command: str) -> None:
        """Log what a command printed. Only a scheduled job's output is logged twice in a row."""
        self._output_file.seek(0)
        output = self._output_file.read().strip()
        self._output_file.seek(0)
        self._output_file.truncate()
        is_new = output != self._last_output.get(command)
        is_scheduled_job = "--run" in command
        if output and (is_new or is_scheduled_job):
            _log(output.decode(errors="replace"))
        self._last_output[command] = output

    def close(self) -> None:
        """Stop the running command.

        That is safe for every job: it leaves no half-written file, and its run counts as missed.
        """
        if self._process is not None:
            stop_child(self._process)
        self._output_file.close()


class _Upkeep:
    """The watcher and the schedules, kept in line with `memory.toml` as it changes."""

    def __init__(
        self, root: Path, background: _Background, scheduler: jobs.Scheduler | None
    ) -> None:
        self._root = root
        self._background = background
        self._scheduler = scheduler
        self._settings_bytes: bytes | None = None
        self._watcher = Watcher()
        self._scan = Stores(Store(root)).scan
        self._stamps: dict[str, str] = {}
        self._next_scan_at = 0.0
        self._clock_checked_at = time.time()
        self._head = self._current_head()

    def refresh(self) -> None:
        """Catch up with changes to the clock, the settings and the notes."""
        if abs(time.time() - self._clock_checked_at) > _CLOCK_CHECK_SECONDS:
            self._clock_checked_at = time.time()
            if self._scheduler:
                self._scheduler.wake_up()
            self._check_commits_and_conversations()
        if not self._root.is_dir():
            message = f"{self._root} is gone. Start `memory serve` where the store is now."
            raise HalflifeError("no_store", message)
        settings = None
        with contextlib.suppress(OSError):
            settings = (self._root / FILE_NAME).read_bytes()
        if settings != self._settings_bytes:
            self._settings_bytes = settings
            self._reconfigure()
        self._index_changed_notes()

    def _check_commits_and_conversations(self) -> None:
        """A commit may make notes stale, and a conversation may have come to rest."""
        if (head := self._current_head()) != self._head:
            self._head = head
            self._background.add("index")
        with contextlib.suppress(HalflifeError, OSError):
            if jobs.is_learning_due(Store(self._root)):
                self._background.add_job(jobs.LEARN)

    def _current_head(self) -> str:
        return Git(self._root).try_output("rev-parse", "HEAD")

    def _reconfigure(self) -> None:
        self._background.add("index")
        try:
            store = Store(self._root)
            self._scan = Stores(store).scan
            self._stamps = self._scan(self._watcher.watch).stamps
            if self._scheduler:
                self._scheduler.load_schedules(store)
        except (HalflifeError, OSError) as error:
            if isinstance(error, HalflifeError) and error.code == "newer_format":
                raise
            _log(f"{error} The schedules stay as they were.")

    def _index_changed_notes(self) -> None:
        """Have new and changed notes embedded before anyone searches for them."""
        started = time.monotonic()
        if started < self._next_scan_at or not self._watcher.needs_scan():
            return
        stamps = self._scan(self._watcher.watch).stamps
        if stamps != self._stamps:
            self._stamps = stamps
            self._background.add("index")
        pause = max(_SCAN_PAUSE_SECONDS, (time.monotonic() - started) / _MAX_SCAN_SHARE)
        self._next_scan_at = started + pause

    def close(self) -> None:
        self._watcher.close()
