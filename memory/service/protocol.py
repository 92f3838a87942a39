"""The protocol between the service and its clients, over a Unix socket.

A client sends one request. The service sends `TAKEN` at once, and the client sends it back to say
that it is still waiting. Only then does the service start, so the two never both do the work. Its
answer is `None` if the client should do the work itself.

Every client imports this module at start-up, so it imports only what Python has loaded anyway.
"""

import marshal
import os
import sys
import time

import memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    import _socket

SOCKET_PATH = os.path.join(".memory", "serve", "socket")
ATTACHED = "MEMORY_ATTACHED"
"""Set for a child process that has to end with its standard input, and so with its parent."""
TAKEN = b"+"
ACCEPT_TIMEOUT_SECONDS = 0.25
"""How long a client waits for `TAKEN`."""
ANSWER_TIMEOUT_SECONDS = 6.0
"""How long a client waits for the answer. A search may first embed notes for three seconds."""
MAX_BYTES = 64 * 2**20
# A socket's address holds little more than this: 104 bytes on macOS, and 108 on Linux.
_MAX_ADDRESS_BYTES = 100
_LENGTH_BYTES = 4


class Unanswered(Exception):
    """The service took a request, and then hung or died. It may have done some of the work."""


def installation_id() -> str:
    """Return a string that identifies this installation. A reinstall changes it too."""
    modified = os.stat(memory.__file__).st_mtime_ns
    return f"{memory.__version__} {sys.prefix} {os.path.realpath(memory.__file__)} {modified}"


def attach(connection: "_socket.socket", path: str, *, listen: bool = False) -> None:
    """Connect to `path`, or with `listen`, bind to it.

    If the path is too long for a socket's address, this changes to its folder for a moment and
    uses the file's name alone.
    """
    bind_or_connect = connection.bind if listen else connection.connect
    if len(os.fsencode(path)) < _MAX_ADDRESS_BYTES:
        bind_or_connect(path)
        return
    previous_folder = os.getcwd()
    os.chdir(os.path.dirname(path))
    try:
        bind_or_connect(os.path.basename(path))
    finally:
        os.chdir(previous_folder)


def encode(value: object) -> bytes:
    """The bytes to send for a value, which start with their length."""
    data = marshal.dumps(value)  # type: ignore[arg-type]
    return len(data).to_bytes(_LENGTH_BYTES) + data


def receive(connection: "_socket.socket") -> object:
    """Return the next value that the other end sent."""
    length = int.from_bytes(_read(connection, _LENGTH_BYTES))
    if length > MAX_BYTES:
        raise ValueError("The message is too long.")
    return marshal.loads(_read(connection, length))


def _read(connection: "_socket.socket", length: int) -> bytearray:
    data = bytearray()
    while len(data) < length:
        chunk = connection.recv(min(length - len(data), 2**18))
        if not chunk:
            raise EOFError
        data += chunk
    return data


def has_socket(root: str) -> bool:
    """Whether the store has a socket that this user owns.

    No other is trusted, because a request holds the user's environment and the answer goes to
    their terminal or their agent.
    """
    try:
        return os.lstat(os.path.join(root, SOCKET_PATH)).st_uid == os.geteuid()
    except (OSError, ValueError, AttributeError):
        return False


def exchange(root: str, request: dict[str, object]) -> object:
    """Send a request that is safe to repeat. Return its answer, or `None` on any failure."""
    try:
        seconds = ACCEPT_TIMEOUT_SECONDS + ANSWER_TIMEOUT_SECONDS
        return hand_over(root, request, seconds, ACCEPT_TIMEOUT_SECONDS)
    except Unanswered:
        return None


def hand_over(root: str, request: dict[str, object], seconds: float, patience: float) -> object:
    """Send a request to the store's service, and wait about `seconds` in all for its answer.

    It has `patience` seconds to take the request. `None` means that the service has done nothing.
    If it may have, this raises `Unanswered`.
    """
    if not has_socket(root):
        return None
    import _socket

    deadline = time.monotonic() + seconds
    connection = None
    is_taken = False
    try:
        # The service waits only briefly for a client that has connected, so this comes first.
        caller = {"folder": os.getcwd(), "variables": dict(os.environ), "seconds": seconds}
        message = encode(caller | request | {"build": installation_id()})
        connection = _socket.socket(_socket.AF_UNIX)
        connection.settimeout(min(patience, seconds))
        attach(connection, os.path.join(root, SOCKET_PATH))
        connection.sendall(message)
        if connection.recv(1) != TAKEN or time.monotonic() >= deadline:
            return None
        connection.settimeout(deadline - time.monotonic())
        connection.sendall(TAKEN)
        is_taken = True
        return receive(connection)
    except (OSError, EOFError, ValueError, TypeError, AttributeError) as error:
        if is_taken:
            raise Unanswered from error
        return None
    finally:
        if connection is not None:
            connection.close()
