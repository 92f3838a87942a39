"""Letting a running `memory serve` answer a command. Nothing slow may be imported here."""

import os
import sys

from memory.service import protocol


def ask_service(arguments: list[str], store: str | None) -> int | None:
    """Print the service's answer and return its exit status, or `None` to run the command here."""
    try:
        root, folder = _find_root(store), os.getcwd()
        terminals = [sys.stdout.isatty(), sys.stderr.isatty()]
    except (OSError, AttributeError):
        return None
    request: dict[str, object] = {"arguments": arguments, "folder": folder}
    request |= {"variables": protocol.variables(), "terminals": terminals}
    answer = protocol.exchange(root, request)
    if not isinstance(answer, tuple):
        return None
    status, writes = answer
    try:
        for descriptor, data in writes:
            while data:
                data = data[os.write(descriptor, data) :]
    except BrokenPipeError:
        return 0
    except OSError:
        return None
    return int(status)


def _find_root(given: str | None) -> str:
    """A guess without pathlib. The service checks it, and answers only for its own store."""
    if chosen := given or os.environ.get("MEMORY_STORE"):
        return os.path.expanduser(chosen)
    folder = os.getcwd()
    while not os.path.isfile(os.path.join(folder, "memory.toml")):
        if folder == (folder := os.path.dirname(folder)):
            break
    return folder
