"""The service's lock and socket, which make it the only one for its store and show that it runs."""

import contextlib
import socket
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from memory.errors import HalflifeError, Problem
from memory.notes.store import STATE_FOLDER, Store
from memory.service import protocol
from memory.support.files import file_identity, locked

LOCK = "socket.lock"
SCHEDULES_LOCK = "serve.lock"
"""`memory serve` holds this one too. A service that `memory mcp` started then makes way."""
_TAKEOVER_SECONDS = 5.0
_SETTLE_SECONDS = 1.0
"""How long to wait before making a deleted file again, so that whatever deletes can finish."""
_PING_ATTEMPTS = 4


class Claim:
    """Holds the lock and the socket, and makes them again after something like `git clean`."""

    def __init__(self, root: Path, log: Callable[[str], None], *, attached: bool) -> None:
        self._root = root
        # `doctor` holds a lock for a moment to see whether anyone else does.
        self._waits = {LOCK: 0.2} if attached else {SCHEDULES_LOCK: 0.2, LOCK: _TAKEOVER_SECONDS}
        self._log = log
        self._held = contextlib.ExitStack()
        self._identities: dict[Path, tuple[int, int] | None] = {}
        self._lost_at: float | None = None
        self.listener: socket.socket | None = None
        """Some systems and shared folders have no sockets. The rest of the service works there."""
        self._take()

    def renew(self) -> bool:
        """Make the lock and the socket again if one is gone, and return whether that was so.

        It raises if the store is gone too, or if another service has started in the meantime.
        """
        if all(file_identity(path) == identity for path, identity in self._identities.items()):
            self._lost_at = None
            return False
        if self._lost_at is None:
            self._lost_at = time.monotonic()
        if time.monotonic() - self._lost_at < _SETTLE_SECONDS:
            return False
        self.close()
        self._take()
        self._log("The service's lock or socket was deleted, and has been made again.")
        return True

    def _take(self) -> None:
        self._identities = {}
        for name, seconds in self._waits.items():
            lock = Store(self._root).state_path(name)
            try:
                self._held.enter_context(locked(lock, timeout=seconds))
            except HalflifeError:
                self.close()
                message = (
                    f"`memory serve` is already running for {self._root}. Stop that one first."
                )
                raise HalflifeError("already_serving", message) from None
            self._identities[lock] = file_identity(lock)
        self._lost_at = None
        try:
            if hasattr(socket, "AF_UNIX"):
                path = self._root / protocol.SOCKET_PATH
                Store(self._root).state_path("serve")  # This refuses a link to another place.
                self.listener = self._held.enter_context(listening(self._root))
                self._identities[path] = file_identity(path)
        except OSError as error:
            self._log(
                f"No socket could be made ({error}), so commands will load the model themselves."
            )

    def close(self) -> None:
        self.listener = None
        self._held.close()


@contextlib.contextmanager
def listening(root: Path) -> Iterator[socket.socket]:
    """Listen on a socket, and remove it afterwards unless it is another service's by then.

    Call this while holding the service's lock.
    """
    path = root / protocol.SOCKET_PATH
    path.parent.mkdir(exist_ok=True)
    path.parent.chmod(0o700)
    path.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as listener:
        protocol.attach(listener, str(path), listen=True)
        identity = file_identity(path)
        try:
            path.chmod(0o600)
            listener.listen(64)
            yield listener
        finally:
            if file_identity(path) == identity:
                path.unlink(missing_ok=True)


def is_serving(root: Path, lock_name: str = SCHEDULES_LOCK) -> bool:
    """Whether `memory serve` is running for the store or, with `LOCK`, any service."""
    lock = root / STATE_FOLDER / lock_name
    try:
        if lock.exists():
            with locked(lock, timeout=0):
                pass
    except HalflifeError:
        return True
    return False


def service_problems(root: Path) -> list[Problem]:
    """Report a service that runs but does not answer this installation. Having none is fine."""
    if not is_serving(root, LOCK):
        return []
    if any(protocol.exchange(str(root), {"ping": True}) for _ in range(_PING_ATTEMPTS)):
        return []
    message = (
        "The service hangs, or is of another version or installation. "
        "Restart `memory serve`, or the harnesses that run `memory mcp`."
    )
    return [Problem(protocol.SOCKET_PATH, None, "warning", message)]
