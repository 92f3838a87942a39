"""Letting a running `memory serve` answer a command or a hook. Nothing slow may be imported."""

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


def ask_service_for_hook(
    arguments: list[str], store: str | None, data: bytes, seconds: float
) -> str | None:
    """Return the service's reply to an event, or `None` to answer the event here.

    Raises `protocol.Unanswered` if the service took the event and gave no reply in `seconds`.
    """
    try:
        folder = os.getcwd()
    except OSError:
        return None
    root = _guess_hook_root(store, folder)
    if root is None or not protocol.has_socket(root):
        return None
    request: dict[str, object] = {
        "arguments": arguments,
        "event": data,
        "folder": folder,
        "variables": protocol.forwarded_variables(),
    }
    reply = protocol.hand_over(root, request, seconds)
    return reply if isinstance(reply, str) else None


def _guess_root(store: str | None) -> str:
    """Guess the store's folder without pathlib, which is slow to import.

    A wrong guess does no harm, because a service answers only for its own store.
    """
    folder = os.getcwd()
    return _chosen_store(store) or _nearest_store(folder) or folder


def _guess_hook_root(store: str | None, folder: str) -> str | None:
    """Guess an event's store without parsing it. A harness runs a hook in the event's folder."""
    projects = filter(None, map(os.environ.get, protocol.PROJECT_VARIABLES))
    for start in (folder, *projects):
        if root := _nearest_store(start, _chosen_store(store)):
            return root
    return None


def _chosen_store(store: str | None) -> str:
    return os.path.expanduser(store or os.environ.get("MEMORY_STORE", ""))


def _nearest_store(folder: str, path: str = "") -> str | None:
    """The store at `path`, which is tried from `folder` and then from each of its parents."""
    while not os.path.isfile(os.path.join(folder, path, "memory.toml")):
        parent = os.path.dirname(folder)
        if parent == folder:
            return None
        folder = parent
    return os.path.join(folder, path)
