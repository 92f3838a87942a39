"""Background work. It runs in a child process of low priority, so that it holds up no client."""

import contextlib
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

from memory.schedules.cron import PROGRAM

_GRACE_SECONDS = 2.0


class BackgroundCommands:
    """Runs `memory` commands one after another. Any thread may `add`; one calls `advance`."""

    def __init__(self, root: Path, log: Callable[[str], None]) -> None:
        self._root, self._log = root, log
        # A client's variables stand in for ours while it is answered.
        self._variables = dict(os.environ)
        self._waiting: dict[tuple[str, ...], float] = {}
        self._guard = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        self._said: dict[str, bytes] = {}

    def add(self, *arguments: str, after: float = 0.0) -> None:
        """A command that is already waiting runs only once."""
        with self._guard:
            self._waiting.setdefault(arguments, time.monotonic() + after)

    def advance(self) -> bool:
        """Start the next command if there is room. Returns whether one has just ended."""
        ended = False
        if self._process is not None:
            if self._process.poll() is None:
                return False
            self._report(str(self._process.args))
            self._process, ended = None, True
        with self._guard:
            ready = next((it for it, at in self._waiting.items() if at <= time.monotonic()), ())
            self._waiting.pop(ready, None)
        if ready:
            self._start(ready)
        return ended

    def _start(self, arguments: tuple[str, ...]) -> None:
        self._process = subprocess.Popen(
            [*PROGRAM, "--store", str(self._root), *arguments],
            stdin=subprocess.DEVNULL,
            stdout=self._output if "--run" in arguments else subprocess.DEVNULL,
            stderr=self._output,
            env=self._variables,
            start_new_session=True,
        )
        if sys.platform != "win32":
            with contextlib.suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, self._process.pid, 10)

    def _report(self, command: str) -> None:
        """Pass on what a command said, unless it said just that the last time."""
        self._output.seek(0)
        said = self._output.read().strip()
        self._output.seek(0)
        self._output.truncate()
        if said and (said != self._said.get(command) or "--run" in command):
            self._log(said.decode(errors="replace"))
        self._said[command] = said

    def close(self) -> None:
        """Every job may be cut short: it leaves whole files, and counts as missed."""
        if self._process is not None:
            self._process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(_GRACE_SECONDS)
            self._process.kill()
            self._process.wait()
        self._output.close()
