"""The checks that `doctor` makes of the service. They change nothing."""

from pathlib import Path

from memory.errors import HalflifeError, Problem
from memory.notes.store import Store
from memory.service import protocol
from memory.support.files import locked

_PING_ATTEMPTS = 4


def is_serving(root: Path) -> bool:
    """Whether a service is running for the store, which is so if its lock is held."""
    lock = Store(root).state_path(protocol.LOCK, create=False)
    try:
        if lock.exists():
            with locked(lock, timeout=0):
                pass
    except HalflifeError:
        return True
    return False


def service_problems(root: Path) -> list[Problem]:
    """Report a service that runs but does not answer this installation. Having none is fine."""
    if not is_serving(root):
        return []
    # The service answers an empty request with its process id.
    if any(protocol.exchange(str(root), {}) for _ in range(_PING_ATTEMPTS)):
        return []
    message = "`memory serve` hangs, or is of another version or installation. Restart it."
    return [Problem(protocol.SOCKET_PATH, None, "warning", message)]
