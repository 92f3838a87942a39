"""The service's socket, as both ends know it.

A new process imports this before it asks, so it imports only what Python has loaded anyway.
A client sends one request and ends its half of the stream. The service sends `TAKEN` at once,
and then its answer, or nothing if the client should do the work itself.
"""

import _socket
import marshal
import os
import sys

import memory

SOCKET = os.path.join(".memory", "serve", "socket")
LOCK = "serve.lock"
TAKEN = b"+"
TAKE_SECONDS = 0.25
ANSWER_SECONDS = 6.0
"""A search may embed new notes for three seconds before it answers."""
MAX_BYTES = 64 * 2**20
_FORWARDED = ("MEMORY_", "GIT_", "HF_", "XDG_", "HOME", "PATH", "NO_COLOR", "USER", "LOGNAME")


def build() -> str:
    """Tells this code from any other, also from the same version installed anew."""
    changed = os.stat(memory.__file__).st_mtime_ns
    return f"{memory.__version__} {sys.prefix} {os.path.realpath(memory.__file__)} {changed}"


def variables() -> dict[str, str]:
    """The part of the environment that can change an answer."""
    return {name: value for name, value in os.environ.items() if name.startswith(_FORWARDED)}


def attach(connection: _socket.socket, path: str, *, listen: bool = False) -> None:
    """Connect to `path`, or bind to it. A path too long for an address is given from its folder."""
    act = connection.bind if listen else connection.connect
    if len(os.fsencode(path)) < 100:
        act(path)
        return
    before = os.getcwd()
    os.chdir(os.path.dirname(path))
    try:
        act(os.path.basename(path))
    finally:
        os.chdir(before)


def receive(connection: _socket.socket) -> object:
    """The one value that the other end sends."""
    data = bytearray()
    while len(data) < MAX_BYTES and (more := connection.recv(2**16)):
        data += more
    return marshal.loads(data)


def exchange(root: str, request: dict[str, object]) -> object:
    """The answer of the store's service, or `None` for whatever reason there is none."""
    path = os.path.join(root, SOCKET)
    try:
        # The request holds the user's environment, and the answer goes to their terminal.
        if not hasattr(_socket, "AF_UNIX") or os.lstat(path).st_uid != os.geteuid():
            return None
        connection = _socket.socket(_socket.AF_UNIX)
        try:
            connection.settimeout(TAKE_SECONDS)
            attach(connection, path)
            connection.sendall(marshal.dumps(request | {"build": build()}))
            connection.shutdown(_socket.SHUT_WR)
            if connection.recv(1) != TAKEN:
                return None
            connection.settimeout(ANSWER_SECONDS)
            return receive(connection)
        finally:
            connection.close()
    except (OSError, EOFError, ValueError, TypeError):
        return None
