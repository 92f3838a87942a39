"""Looking at the knowledge folder: which notes there are, and whether each may have changed."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from memory.errors import Problem
from memory.notes import ids
from memory.notes.schema import MAX_NOTE_BYTES
from memory.support.text import printable, well_formed

_SKILL_FILES = (ids.SKILL_FILE, ids.SKILL_KEYS_FILE)
# Control characters, and the surrogates that stand for bytes that could not be decoded.
_NOT_PLAIN_TEXT = "[\x00-\x1f\ud800-\udfff]"

# How often a file system's clock ticks. It is coarse if a file's times are multiples of 10 ms.
_TEN_MS_IN_NS = 10**7
_COARSE_TICK_NS = 2 * 10**9
_FINE_TICK_NS = 3 * 10**7


class Scan:
    """A listing of every note. Links are never followed, so nothing outside the store is read."""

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
            pending += self._scan_folder(path, base)

    def _scan_folder(self, folder: str, base: str) -> list[tuple[str, str]]:
        """Stamp the notes in one folder, whose path in the store is `base`.

        Returns each subfolder's path on disk and its path in the store.
        """
        try:
            with os.scandir(folder) as listing:
                entries = [entry for entry in listing if not entry.name.startswith(".")]
            return self._take_entries(folder, base, entries)
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as error:
            self._skip(base, f"{error.strerror}. Check the folder's permissions.")
            return []

    def _take_entries(
        self, folder: str, base: str, entries: list[os.DirEntry[str]]
    ) -> list[tuple[str, str]]:
        skills_folder = self._prefix + "skills/"
        in_skill = base.startswith(skills_folder) and base != skills_folder
        subfolders = []
        stamps = {}
        for entry in entries:
            name = entry.name
            is_note = name in _SKILL_FILES if in_skill else name.lower().endswith(".md")
            if not name.isprintable() and re.search(_NOT_PLAIN_TEXT, name):
                escaped_path = ascii(base + name)[1:-1]
                self._skip(escaped_path, "its name is not plain text. Rename it.")
            elif is_note and entry.is_file(follow_symlinks=False):
                try:
                    stat = entry.stat(follow_symlinks=False)
                except OSError:
                    continue
                stamps[base + name] = stamp_of(stat)
            elif entry.is_symlink():
                may_be_folder_of_notes = not in_skill and "." not in name
                if is_note or may_be_folder_of_notes:
                    self._skip(base + name, "links are not followed. Put the real file here.")
            elif not in_skill and entry.is_dir():
                subfolders.append((entry.path, f"{base}{name}/"))
        if in_skill:
            if base + ids.SKILL_FILE not in stamps:
                self._name_deeper_skills(folder, base)
            # A skill's two files are one note, so they share one stamp.
            keys_stamp = stamps.pop(base + ids.SKILL_KEYS_FILE, "")
            stamps = {path: f"{stamp} {keys_stamp}".strip() for path, stamp in stamps.items()}
        self.stamps.update(stamps)
        return subfolders

    def _name_deeper_skills(self, folder: str, base: str) -> None:
        """Report the skills below a folder that only groups them."""
        for parent, subfolders, files in os.walk(folder):
            subfolders[:] = sorted(name for name in subfolders if name[0] != ".")
            if ids.SKILL_FILE in files and parent != folder:
                subfolders.clear()
                path = Path(parent, ids.SKILL_FILE).relative_to(folder).as_posix()
                advice = f"Move its folder directly into {self._prefix}skills/."
                self._skip(
                    printable(well_formed(base + path)), f"this skill lies too deep. {advice}"
                )

    def _skip(self, path: str, reason: str) -> None:
        self.skipped.append(Problem(path, None, "warning", f"skipped: {reason}"))


def stamp_of(stat: os.stat_result) -> str:
    """A text that changes when the file does."""
    return f"{stat.st_ctime_ns} {stat.st_mtime_ns} {stat.st_size}"


def is_stamp_reliable(stamp: str, looked_ns: int) -> bool:
    """Whether a later edit is sure to change `stamp`, which was taken at `looked_ns` or after.

    A file changed within one tick of the file system's clock can change again unnoticed.
    """
    # A stamp has three numbers for each file: its ctime, its mtime and its size.
    numbers = stamp.split()
    times = [int(time) for time in numbers[0::3] + numbers[1::3]]
    is_coarse = all(time % _TEN_MS_IN_NS == 0 for time in times)
    tick = _COARSE_TICK_NS if is_coarse else _FINE_TICK_NS
    return all(abs(looked_ns - time) > tick for time in times)


def read_bytes(path: Path) -> bytes:
    """Read a note's file. Of one that is too large, read just enough to show that it is."""
    flags = os.O_RDONLY | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_BINARY", 0)
    with open(os.open(path, flags), "rb") as file:
        size = os.fstat(file.fileno()).st_size
        return file.read(MAX_NOTE_BYTES + 1 if size > MAX_NOTE_BYTES else -1)
