"""Child processes that end with their parent, and the service that `memory mcp` keeps running."""

import contextlib
import os
import socket
import subprocess
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from memory.schedules.cron import PROGRAM
from memory.service import protocol
from memory.service.claim import LOCK, is_serving

_GRACE_SECONDS = 3.0
_POLL_SECONDS = 0.5
_MAX_PAUSE_SECONDS = 60.0
_PATIENCE_SECONDS = 3.0
"""How long a tool waits for a service that is starting or busy, before it loads a model itself."""
_TOOL_SECONDS = 20.0


def start_child(
    root: Path,
    today: str | None,
    arguments: Sequence[str],
    output: IO[bytes] | int = subprocess.DEVNULL,
    errors: IO[bytes] | int = subprocess.DEVNULL,
) -> subprocess.Popen[bytes]:
    """Run a command on a store. In a session of its own, it can tidy up if its parent is killed."""
    return subprocess.Popen(
        [*PROGRAM, "--store", str(root), *(["--today", today] if today else []), *arguments],
        stdin=subprocess.PIPE,
        stdout=output,
        stderr=errors,
        env={**os.environ, protocol.ATTACHED: "1"},
        start_new_session=True,
    )


def stop_child(child: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(subprocess.TimeoutExpired):
        child.communicate(timeout=_GRACE_SECONDS)  # This closes its standard input.
    child.kill()
    child.wait()


class AttachedService:
    """Starts the store's service whenever none runs, for as long as this is open."""

    def __init__(self, root: Path, today: str | None) -> None:
        self._root = root
        self._today = today
        self._closed = threading.Event()
        self._may_be_starting = hasattr(socket, "AF_UNIX")
        self._thread = threading.Thread(target=self._keep_running, daemon=True)
        self._thread.start()

    def _keep_running(self) -> None:
        pause = _POLL_SECONDS
        while hasattr(socket, "AF_UNIX") and not self._closed.is_set():
            with contextlib.suppress(OSError):
                if not (is_serving(self._root) or is_serving(self._root, LOCK)):
                    has_failed = self._run_service() != 0
                    # In a store that cannot be written, it fails each time.
                    pause = min(2 * pause, _MAX_PAUSE_SECONDS) if has_failed else _POLL_SECONDS
                    self._may_be_starting = pause < _PATIENCE_SECONDS
            self._closed.wait(pause)

    def _run_service(self) -> int:
        child = start_child(self._root, self._today, ["serve", "--attached"])
        while child.poll() is None and not self._closed.wait(_POLL_SECONDS):
            pass
        stop_child(child)
        return child.returncode

    def ask(self, request: dict[str, object]) -> object:
        """The service's answer, or `None` if it gave none. The request must be safe to repeat."""
        root, deadline = str(self._root), time.monotonic() + _PATIENCE_SECONDS
        while (
            self._may_be_starting and not protocol.has_socket(root) and time.monotonic() < deadline
        ):
            time.sleep(0.05)
        with contextlib.suppress(protocol.Unanswered):
            return protocol.hand_over(root, request, _TOOL_SECONDS, _PATIENCE_SECONDS)
        return None

    def close(self) -> None:
        self._closed.set()
        self._thread.join()
