"""Knowing that no note has changed without looking at every file.

The kernel queues an inotify event before the write that caused it returns. So an empty queue
proves that there was no change. Watchdog's observers pass events on from other threads and could
never promise that, so this reads the queue itself, through watchdog's bindings.
"""

import ctypes
import errno
import io
import os
import sys
from pathlib import Path

from memory.notes.store import Scan, Store
from memory.support.files import file_identity

# On a network or shared folder, another machine's writes raise no event.
_LOCAL_FS = {"ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "tmpfs", "overlay", "bcachefs"}


class Watcher:
    """Scans a store's notes, and tells whether another scan is needed.

    Without inotify, or if the system has no watches left, another scan is always needed.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._identity: tuple[int, int] | None = None
        self._queue: io.FileIO | None = None
        if sys.platform == "linux" and _is_local(store.knowledge):
            from watchdog.observers.inotify_c import inotify_init

            if (descriptor := inotify_init()) >= 0:
                os.set_blocking(descriptor, False)
                os.set_inheritable(descriptor, False)
                self._queue = io.FileIO(descriptor)

    def scan(self) -> Scan:
        """List the notes. Each folder is watched before it is listed, so no write is missed."""
        return self._store.scan(self._watch)

    def needs_scan(self) -> bool:
        """Whether something may have changed since the last call. If so, call `scan`."""
        if self._queue is None:
            return True
        has_events = False
        while self._queue.read(2**16):
            has_events = True
        # The folder itself may have been replaced by another one, which is not being watched.
        previous_identity = self._identity
        self._identity = file_identity(self._store.knowledge)
        return has_events or previous_identity is None or previous_identity != self._identity

    def close(self) -> None:
        if self._queue is not None:
            self._queue.close()
            self._queue = None

    def _watch(self, folder: str) -> None:
        if self._queue is None:
            return
        from watchdog.observers.inotify_c import InotifyConstants as Events
        from watchdog.observers.inotify_c import inotify_add_watch

        writes = Events.IN_MODIFY | Events.IN_CLOSE_WRITE | Events.IN_ATTRIB
        entries = Events.IN_CREATE | Events.IN_DELETE | Events.IN_MOVE
        watch = inotify_add_watch(self._queue.fileno(), os.fsencode(folder), writes | entries)
        if watch < 0 and ctypes.get_errno() != errno.ENOENT:
            self.close()


def _is_local(folder: Path) -> bool:
    """Whether `folder`, and everything mounted below it, is on a local file system."""
    try:
        with open("/proc/self/mounts", errors="replace") as file:
            mounts = [line.split()[1:3] for line in file]
    except OSError:
        return False
    # The mount table writes a space in a path as \040.
    fs_types = {Path(point.replace("\\040", " ")): fs_type for point, fs_type in mounts}
    own_type = next(
        (fs_types[path] for path in (folder, *folder.parents) if path in fs_types), None
    )
    types_below = {fs_type for point, fs_type in fs_types.items() if point.is_relative_to(folder)}
    return {own_type, *types_below} <= _LOCAL_FS
