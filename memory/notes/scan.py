"""Looking at the knowledge folder: which notes there are, and whether each may have changed."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from memory.notes import ids
from memory.notes.model import Problem
from memory.notes.schema import MAX_NOTE_BYTES


class Scan:
    """One look at every note. Links are never followed, so nothing outside the store is read."""

    def __init__(self, folder: Path, prefix: str, visit: Callable[[str], None] | None) -> None:
        """`visit` is called with each folder before it is listed."""
        self.stamps: dict[str, str] = {}
        """For each note's path in the store, a text that changes when its file does."""
        self.skipped: list[Problem] = []
        self._prefix = prefix + "/"
        pending = [(str(folder), self._prefix)]
        while pending:
            path, base = pending.pop()
            if visit:
                visit(path)
            pending += self._list(path, base)

    def _list(self, folder: str, base: str) -> list[tuple[str, str]]:
        try:
            with os.scandir(folder) as listing:
                entries = [entry for entry in listing if entry.name[0] != "."]
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as error:
            self._skip(base, f"{error.strerror}. Check the folder's permissions.")
            return []
        in_skill = base.startswith(self._prefix + "skills/") and base != self._prefix + "skills/"
        wanted = (ids.SKILL_FILE, ids.SKILL_KEYS_FILE)
        inner, stamps = [], {}
        for entry in entries:
            name = entry.name
            is_note = name in wanted if in_skill else name[-3:].lower() == ".md"
            if not name.isprintable() and re.search("[\x00-\x1f\ud800-\udfff]", name):
                self._skip(ascii(base + name)[1:-1], "its name is not plain text. Rename it.")
            elif is_note and entry.is_file(follow_symlinks=False):
                try:
                    seen = entry.stat(follow_symlinks=False)
                except OSError:
                    continue
                stamps[base + name] = f"{seen.st_ctime_ns} {seen.st_mtime_ns} {seen.st_size}"
            elif entry.is_symlink():
                if is_note or not (in_skill or "." in name):
                    self._skip(base + name, "links are not followed. Put the real file here.")
            elif not in_skill and entry.is_dir():
                inner.append((entry.path, f"{base}{name}/"))
        if in_skill:
            keys = stamps.pop(base + ids.SKILL_KEYS_FILE, "")
            stamps = {path: f"{stamp} {keys}".strip() for path, stamp in stamps.items()}
        self.stamps.update(stamps)
        return inner

    def _skip(self, path: str, why: str) -> None:
        self.skipped.append(Problem(path, None, "warning", f"skipped: {why}"))


def settled(stamp: str, looked_ns: int) -> bool:
    """Whether a later edit is sure to change `stamp`, which was taken at `looked_ns` or after.

    A file changed within one tick of the file system's clock can change again unnoticed.
    """
    parts = stamp.split()
    changed = [int(time) for time in parts[0::3] + parts[1::3]]
    tick = 2 * 10**9 if all(time % 10**7 == 0 for time in changed) else 3 * 10**7
    return all(abs(looked_ns - time) > tick for time in changed)


def read_bytes(path: Path) -> bytes:
    """A note's bytes, or just enough of them to tell that there are too many."""
    flags = os.O_RDONLY | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_BINARY", 0)
    with open(os.open(path, flags), "rb") as file:
        size = os.fstat(file.fileno()).st_size
        return file.read(MAX_NOTE_BYTES + 1 if size > MAX_NOTE_BYTES else -1)
