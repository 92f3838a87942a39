"""Knowing that nothing has changed without looking at every file.

The kernel queues an inotify event before the write that caused it returns. So an empty queue
proves that there was no change, which a watcher on another thread could never promise.
"""

import contextlib
import sys
from pathlib import Path

from memory.support.files import file_identity

# On a network or shared folder, another machine's writes raise no event.
_LOCAL_FS = {"ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "tmpfs", "overlay", "bcachefs"}


class ChangeFeed:
    """Tells whether anything happened in the watched folders. When in doubt, it says yes."""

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
        # The folder itself may have been replaced by another one, which is not being watched.
        previous_identity = self._identity
        self._identity = file_identity(self._folder)
        return bool(events) or previous_identity is None or previous_identity != self._identity

    def close(self) -> None:
        if self._queue is not None:
            self._queue.close()
            self._queue = None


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
