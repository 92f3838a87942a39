"""Letting a running `memory serve` answer a command. Nothing slow may be imported here."""

import os
import sys

from memory.service import protocol


def ask_service(arguments: list[str], store: str | None) -> int | None:
    """Print the service's answer and return its exit status, or `None` to run the command here."""
    try:
        root = _guess_root(store)
        folder = os.getcwd()
        terminals = [sys.stdout.isatty(), sys.stderr.isatty()]
    except (OSError, AttributeError):
        return None
    request: dict[str, object] = {
        "arguments": arguments,
        "folder": folder,
        "variables": protocol.forwarded_variables(),
        "terminals": terminals,
    }
    answer = protocol.exchange(root, request)
    if not isinstance(answer, tuple):
        return None
    status, writes = answer
    try:
        for descriptor, data in writes:
            while data:
                written = os.write(descriptor, data)
                data = data[written:]
    except BrokenPipeError:
        return 0
    except OSError:
        return None
    return int(status)


def _guess_root(store: str | None) -> str:
    """Guess the store's folder without pathlib, which is slow to import.

    A wrong guess does no harm, because a service answers only for its own store.
    """
    if chosen := store or os.environ.get("MEMORY_STORE"):
        return os.path.expanduser(chosen)
    folder = os.getcwd()
    while not os.path.isfile(os.path.join(folder, "memory.toml")):
        parent = os.path.dirname(folder)
        if parent == folder:
            break
        folder = parent
    return folder
