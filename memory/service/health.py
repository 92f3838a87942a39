"""What `doctor` says of the service. Looking changes nothing."""

from pathlib import Path

from memory.errors import HalflifeError, Problem
from memory.files import locked
from memory.notes.store import Store
from memory.service import protocol


def is_serving(root: Path) -> bool:
    lock = Store(root).state_path(protocol.LOCK, create=False)
    try:
        if lock.exists():
            with locked(lock, timeout=0):
                pass
    except HalflifeError:
        return True
    return False


def service_problems(root: Path) -> list[Problem]:
    """Running no service is fine. One that runs and does not answer this installation is not."""
    if not is_serving(root) or any(protocol.exchange(str(root), {}) for _ in range(4)):
        return []
    message = "`memory serve` hangs, or is of another version or installation. Restart it."
    return [Problem(protocol.SOCKET, None, "warning", message)]
