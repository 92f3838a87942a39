"""Background work. It runs in a child process of low priority, so that it holds up no client."""

import contextlib
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path

from memory.schedules.cron import PROGRAM

_GRACE_SECONDS = 2.0
_NICENESS = 10


class BackgroundCommands:
    """Runs `memory` commands one after another. Any thread may `add`; one calls `advance`."""

    def __init__(self, root: Path, log: Callable[[str], None]) -> None:
        self._root = root
        self._log = log
        # This is a copy, because `os.environ` holds a client's variables while it is answered.
        self._variables = dict(os.environ)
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

    def advance(self) -> bool:
        """Start the next command if none is running. Return whether one has just ended."""
        ended = False
        if self._process is not None:
            if self._process.poll() is None:
                return False
            self._log_output(str(self._process.args))
            self._process = None
            ended = True
        with self._lock:
            if self._waiting:
                self._start(self._waiting.pop(0))
        return ended

    def _start(self, arguments: tuple[str, ...]) -> None:
        self._process = subprocess.Popen(
            [*PROGRAM, "--store", str(self._root), *arguments],
            stdin=subprocess.DEVNULL,
            stdout=self._output_file if "--run" in arguments else subprocess.DEVNULL,
            stderr=self._output_file,
            env=self._variables,
            start_new_session=True,
        )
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
            self._log(output.decode(errors="replace"))
        self._last_output[command] = output

    def close(self) -> None:
        """Stop the running command.

        That is safe for every job: it leaves no half-written file, and its run counts as missed.
        """
        if self._process is not None:
            self._process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(_GRACE_SECONDS)
            self._process.kill()
            self._process.wait()
        self._output_file.close()
