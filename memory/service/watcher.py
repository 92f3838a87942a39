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

# Reading a file raises events too, and indexing would then never end.
_WRITES: list[type[events.FileSystemEvent]] = [
    *(events.FileCreatedEvent, events.FileModifiedEvent, events.FileMovedEvent),
    *(events.FileDeletedEvent, events.DirCreatedEvent, events.DirMovedEvent),
    *(events.DirDeletedEvent, events.EventsLostEvent),
]


class _Handler(events.FileSystemEventHandler):
    def __init__(self, changed: Callable[[], None]) -> None:
        self._changed = changed

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        # An editor's save shows only as the destination of a move.
        paths = [os.fsdecode(it).lower() for it in (event.src_path, event.dest_path)]
        unnamed = event.is_directory or isinstance(event, events.EventsLostEvent)
        if unnamed or any(it.endswith((".md", SKILL_KEYS_FILE)) for it in paths):
            self._changed()


@contextlib.contextmanager
def watching(folder: Path, changed: Callable[[], None]) -> Iterator[None]:
    """Call `changed` after each write. Where the system has no watches left, it polls."""
    try:
        observer = _started(Observer(), folder, changed)
    except OSError:
        observer = _started(PollingObserver(timeout=2), folder, changed)
    try:
        yield
    finally:
        observer.stop()
        observer.join()


def _started(observer: BaseObserver, folder: Path, changed: Callable[[], None]) -> BaseObserver:
    observer.schedule(_Handler(changed), str(folder), recursive=True, event_filter=_WRITES)
    observer.start()
    return observer
