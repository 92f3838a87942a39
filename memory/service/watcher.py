"""Noticing that notes have changed, so that they are embedded before anyone searches."""

import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver
from watchdog.observers.polling import PollingObserver

from memory.notes.ids import SKILL_KEYS_FILE

# Only writes are watched. Indexing reads the files, so watching reads would index without end.
_WRITE_EVENTS: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]


class _Handler(events.FileSystemEventHandler):
    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        # An editor's save shows only as the destination of a move.
        paths = [os.fsdecode(path).lower() for path in (event.src_path, event.dest_path)]
        files_unknown = event.is_directory or isinstance(event, events.EventsLostEvent)
        if files_unknown or any(path.endswith((".md", SKILL_KEYS_FILE)) for path in paths):
            self._on_change()


@contextlib.contextmanager
def watching(folder: Path, on_change: Callable[[], None]) -> Iterator[None]:
    """Call `on_change` after each write. Where the system has no watches left, it polls."""
    try:
        observer = _start_observer(Observer(), folder, on_change)
    except OSError:
        observer = _start_observer(PollingObserver(timeout=2), folder, on_change)
    try:
        yield
    finally:
        observer.stop()
        observer.join()


def _start_observer(
    observer: BaseObserver, folder: Path, on_change: Callable[[], None]
) -> BaseObserver:
    observer.schedule(_Handler(on_change), str(folder), recursive=True, event_filter=_WRITE_EVENTS)
    observer.start()
    return observer
