"""Knowing that nothing has changed without looking at every file.

The kernel queues an inotify event before the write that caused it returns. So an empty queue
proves that there was no change, which a watcher on another thread could never promise.
"""

import contextlib
import os
import sys
from pathlib import Path

# On a network or shared folder, another machine's writes raise no event.
_LOCAL = {"ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "tmpfs", "overlay", "bcachefs"}


class ChangeFeed:
    """Tells whether anything happened in the folders given to `watch`. In doubt, it says yes."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._identity: tuple[int, int] | None = None
        self._queue = None
        if sys.platform == "linux" and _is_local(folder):
            from inotify_simple import INotify, flags

            self._mask = flags.MODIFY | flags.ATTRIB | flags.CREATE | flags.DELETE
            self._mask |= flags.MOVED_FROM | flags.MOVED_TO | flags.CLOSE_WRITE
            with contextlib.suppress(OSError):
                self._queue = INotify(nonblocking=True)

    def watch(self, folder: str) -> None:
        try:
            if self._queue is not None:
                self._queue.add_watch(folder, self._mask)
        except FileNotFoundError:
            pass
        except OSError:
            self.close()

    def changed(self) -> bool:
        """Whether something may have changed since the last call."""
        if self._queue is None:
            return True
        events = self._queue.read(timeout=0)
        before, self._identity = self._identity, None
        with contextlib.suppress(OSError):
            seen = os.stat(self._folder)
            self._identity = (seen.st_dev, seen.st_ino)
        return bool(events) or before is None or before != self._identity

    def close(self) -> None:
        if self._queue is not None:
            self._queue.close()
            self._queue = None


def _is_local(folder: Path) -> bool:
    try:
        with open("/proc/self/mounts", errors="replace") as file:
            mounts = [line.split()[1:3] for line in file]
    except OSError:
        return False
    kinds = {Path(point.replace("\\040", " ")): kind for point, kind in mounts}
    holder = next((kinds[it] for it in (folder, *folder.parents) if it in kinds), None)
    below = {kind for point, kind in kinds.items() if point.is_relative_to(folder)}
    return {holder, *below} <= _LOCAL
