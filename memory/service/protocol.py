"""The protocol between the service and its clients, over a Unix socket.

A client sends one request and closes its half of the stream. The service sends `TAKEN` at once,
and then its answer, or nothing if the client should do the work itself.

Every client imports this module at start-up, so it imports only what Python has loaded anyway.
"""

import _socket
import marshal
import os
import sys

import memory

SOCKET_PATH = os.path.join(".memory", "serve", "socket")
LOCK = "serve.lock"
TAKEN = b"+"
ACCEPT_TIMEOUT_SECONDS = 0.25
"""How long a client waits for `TAKEN`."""
ANSWER_TIMEOUT_SECONDS = 6.0
"""How long a client waits for the answer. A search may first embed notes for three seconds."""
MAX_BYTES = 64 * 2**20
_FORWARDED_PREFIXES = (
    "MEMORY_",
    "GIT_",
    "HF_",
    "XDG_",
    "HOME",
    "PATH",
    "NO_COLOR",
    "USER",
    "LOGNAME",
)
# A socket's address holds little more than this: 104 bytes on macOS, and 108 on Linux.
_MAX_ADDRESS_BYTES = 100


def installation_id() -> str:
    """Return a string that identifies this installation. A reinstall changes it too."""
    modified = os.stat(memory.__file__).st_mtime_ns
    return f"{memory.__version__} {sys.prefix} {os.path.realpath(memory.__file__)} {modified}"


def forwarded_variables() -> dict[str, str]:
    """The part of the environment that can change an answer."""
    return {
        name: value for name, value in os.environ.items() if name.startswith(_FORWARDED_PREFIXES)
    }


def attach(connection: _socket.socket, path: str, *, listen: bool = False) -> None:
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


def receive(connection: _socket.socket) -> object:
    """Read until the other end closes its half of the stream, and return the value that it sent."""
    data = bytearray()
    while len(data) < MAX_BYTES:
        chunk = connection.recv(2**16)
        if not chunk:
            break
        data += chunk
    return marshal.loads(data)


def exchange(root: str, request: dict[str, object]) -> object:
    """Send a request to the store's service. Return its answer, or `None` on any failure."""
    path = os.path.join(root, SOCKET_PATH)
    try:
        # Only a socket that this user owns is trusted, because the request holds their
        # environment and the answer goes to their terminal.
        if not hasattr(_socket, "AF_UNIX") or os.lstat(path).st_uid != os.geteuid():
            return None
        connection = _socket.socket(_socket.AF_UNIX)
        try:
            connection.settimeout(ACCEPT_TIMEOUT_SECONDS)
            attach(connection, path)
            connection.sendall(marshal.dumps(request | {"build": installation_id()}))
            connection.shutdown(_socket.SHUT_WR)
            if connection.recv(1) != TAKEN:
                return None
            connection.settimeout(ANSWER_TIMEOUT_SECONDS)
            return receive(connection)
        finally:
            connection.close()
    except (OSError, EOFError, ValueError, TypeError):
        return None
