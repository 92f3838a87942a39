"""Reading a patch, as `git diff` and `diff -u` write it."""

import codecs
import contextlib
import os
import re
import stat
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from memory.errors import HalflifeError

if TYPE_CHECKING:
    from unidiff.patch import PatchSet

_NO_FILE = "/dev/null"


class Line(NamedTuple):
    number: int
    text: str
    edit: int
    """The same for the lines that replace each other, and 0 for a line that stays."""


Sides = tuple[list[Line], list[Line]]


class FileChange:
    """One file's change. `old_path` is empty if the file is new, and `path` if it is deleted.

    Parsing takes many times a patch's size in memory, so look into `text` before using the lines.
    """

    def __init__(self, old_path: str, path: str, hunks: str = "", header: str = "") -> None:
        self.old_path, self.path, self._hunks, self.header = old_path, path, hunks, header

    @property
    def text(self) -> str:
        return self._hunks

    def sides(self) -> Sides:
        """The lines of the hunks before the change, and after it."""
        before: list[Line] = []
        after: list[Line] = []
        edit = 0
        # The library would misread some names with spaces, so it is given plain ones.
        for hunk in _parse(f"--- file\n+++ file\n{self.text}")[0] if self.text else ():
            for line in hunk:
                edit += line.is_context
                mark = 0 if line.is_context else edit + 1
                for side, number in ((before, line.source_line_no), (after, line.target_line_no)):
                    side += [Line(number, line.value.rstrip(), mark)] if number else []
            edit += 1
            for side in (before, after):
                side.append(Line(0, ";", 0))  # No statement goes on into the next hunk.
        return before, after

    @property
    def added(self) -> list[str]:
        return self._marked("+")

    @property
    def removed(self) -> list[str]:
        return self._marked("-")

    def _marked(self, sign: str) -> list[str]:
        return [line.rstrip() for line in re.findall(rf"(?m)^[{sign}](.*)", self.text)]


def numbered(text: str) -> list[Line]:
    """The lines of a text that is added or removed as a whole."""
    return [Line(number, line, 1) for number, line in enumerate(text.split("\n"), 1)]


def contents(folder: Path, path: str, limit: int = 16 * 2**20) -> bytes:
    """A file's bytes, or none if it is too large, a link or a device, or cannot be read."""
    with contextlib.suppress(OSError):
        status = (folder / path).lstat()
        if stat.S_ISREG(status.st_mode) and status.st_size <= limit:
            return (folder / path).read_bytes()
    return b""


def split_patch(patch: str) -> list[FileChange]:
    """Split git's patch by file. A line of content never looks like a header: it has a prefix."""
    changes = []
    for part in f"\n{patch}".split("\ndiff --git ")[1:]:
        header, mark, hunks = f"{part}\n".partition("\n@@ ")
        changes.append(FileChange(*_paths_in(header), mark[1:] + hunks, header))
    return changes


def _paths_in(header: str) -> tuple[str, str]:
    """The old path and the new one."""
    names, *lines = f"{header}\n".replace("\r\n", "\n").split("\n")
    facts = dict(line.partition(" ")[::2] for line in lines)
    moves = [line.split(" ", 2)[2] for line in lines if line.startswith(("rename ", "copy "))]
    if len(moves) == 2:
        return "" if "copy" in facts else _unquoted(moves[0]), _unquoted(moves[1])
    # Both names in the first line are the same, so the line is split in the middle.
    middle = len(names) // 2
    _, path = _without_prefixes(_unquoted(names[:middle]), _unquoted(names[middle + 1 :]))
    is_new = facts.get("new", "").startswith("file")
    return "" if is_new else path, "" if "deleted" in facts else path


def read_patch(patch: str) -> list[FileChange]:
    """Every change in a patch. Text that is no patch is refused, and not read as no change."""
    if re.search(r"(?m)^diff --(cc|combined) ", patch):
        message = (
            "The patch is a merge's, against several parents. Give one against a single commit."
        )
        raise HalflifeError("usage", message)
    changes = split_patch(patch)
    if changes:
        changes[-1].sides()  # This refuses a patch that was cut short.
    for file in () if changes else _parse(patch):
        names = (_unquoted(name.rstrip("\r")) for name in (file.source_file, file.target_file))
        changes.append(FileChange(*_without_prefixes(*names), "".join(map(str, file))))
    if patch.strip() and not changes:
        message = "That is no patch. Give the output of `git diff --no-color` or of `diff -u`."
        raise HalflifeError("usage", message)
    return changes


def _parse(patch: str) -> "PatchSet":
    from unidiff.errors import UnidiffParseError
    from unidiff.patch import PatchSet

    try:
        return PatchSet(patch if patch.endswith("\n") else f"{patch}\n")
    except UnidiffParseError as error:
        raise HalflifeError("usage", f"The patch is damaged or cut short: {error}") from None


def _without_prefixes(old_name: str, new_name: str) -> tuple[str, str]:
    """Two names without the folders, such as `a/` and `b/`, that only tell the sides apart."""
    old_folder, _, old_path = old_name.partition("/")
    new_folder, _, new_path = new_name.partition("/")
    if old_name == _NO_FILE:
        return "", new_name.removeprefix("b/")
    if new_name == _NO_FILE:
        return old_name.removeprefix("a/"), ""
    if old_path and old_path == new_path and old_folder != new_folder:
        return old_path, new_path
    return new_name, new_name


def _unquoted(name: str) -> str:
    """Git puts an unusual name in quotes, and escapes its bytes as C does."""
    if not name.startswith('"'):
        return name
    latin_1 = codecs.decode(os.fsencode(name[1:-1]), "unicode_escape", errors="replace")
    return os.fsdecode(latin_1.encode("latin-1", errors="replace"))
