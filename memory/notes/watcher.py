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

# On a network or shared folder, another machine's writes raise no event.
_LOCAL_FS = {"ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "tmpfs", "overlay", "bcachefs"}
_MASK_ADD = 0x20000000
"""Add to the events of an earlier watch on the same folder, and do not replace them."""


class Watcher:
    """Watches the folders that a scan lists, and tells whether another scan is needed.

    Without inotify, or if the system has no watches left, another scan is always needed.
    """

    def __init__(self) -> None:
        self._queue: io.FileIO | None = None
        self._foreign_mounts = _foreign_mounts()
        if sys.platform == "linux" and self._foreign_mounts:
            from watchdog.observers.inotify_c import inotify_init

            if (descriptor := inotify_init()) >= 0:
                os.set_blocking(descriptor, False)
                os.set_inheritable(descriptor, False)
                self._queue = io.FileIO(descriptor)

    def needs_scan(self) -> bool:
        """Whether something may have changed since the last call."""
        if self._queue is None:
            return True
        has_events = False
        while self._queue.read(2**16):
            has_events = True
        return has_events

    def close(self) -> None:
        if self._queue is not None:
            self._queue.close()
            self._queue = None

    def watch(self, path: str, only_names: bool) -> None:
        """Call this before looking at a file or folder, so that no write is missed."""
        if self._queue is None:
            return
        from watchdog.observers.inotify_c import InotifyConstants as Events
        from watchdog.observers.inotify_c import inotify_add_watch

        events = Events.IN_CREATE | Events.IN_DELETE | Events.IN_MOVE | Events.IN_MOVE_SELF
        if not only_names:
            events |= Events.IN_MODIFY | Events.IN_CLOSE_WRITE | Events.IN_ATTRIB
        mount = max((one for one in self._foreign_mounts if f"{path}/".startswith(one)), key=len)
        if self._foreign_mounts[mount]:
            self.close()
        elif inotify_add_watch(self._queue.fileno(), os.fsencode(path), events | _MASK_ADD) < 0:
            if ctypes.get_errno() in (errno.ENOENT, errno.ENOTDIR):
                self.watch(os.path.dirname(path), only_names=True)
            else:
                self.close()


def _foreign_mounts() -> dict[str, bool]:
    """For each mount point, with a closing slash, whether its file system is not a local one."""
    try:
        with open("/proc/self/mounts", errors="replace") as file:
            mounts = [line.split()[1:3] for line in file]
    except OSError:
        return {}
    # The mount table writes a space in a path as \040.
    return {"/": True} | {
        os.path.join(point.replace("\\040", " "), ""): kind not in _LOCAL_FS
        for point, kind in mounts
    }
