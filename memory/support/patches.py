"""Reading a patch, as `git diff` and `diff -u` write it."""

import codecs
import os
import re
from functools import cached_property
from typing import NamedTuple

from memory.errors import HalflifeError

DIFF_OPTIONS = (
    *("--patch", "--unified=0", "--find-renames", "--no-color", "--no-ext-diff", "--no-textconv"),
    *("--no-relative", "--src-prefix=a/", "--dst-prefix=b/", "--submodule=short"),
)
"""With these, git writes the same patch whatever the user has configured."""

_NO_FILE = "/dev/null"


class Line(NamedTuple):
    number: int
    text: str


class FileChange(NamedTuple):
    """One file's change. `old_path` is empty if the file is new, and `path` if it is deleted."""

    old_path: str
    path: str
    added: list[Line]
    removed: list[str]


class FilePatch:
    """The part of git's patch that is about one file. Its lines are parsed only when asked for."""

    def __init__(self, text: str) -> None:
        self.text = text
        position = text.find("\n@@ ")
        self._hunks_start = len(text) if position < 0 else position + 1

    @cached_property
    def paths(self) -> tuple[str, str]:
        """The old path and the new one."""
        names, *lines = self.text[: self._hunks_start].replace("\r\n", "\n").split("\n")
        facts = dict(line.partition(" ")[::2] for line in lines)
        moves = [line.split(" ", 2)[2] for line in lines if line.startswith(("rename ", "copy "))]
        if len(moves) == 2:
            return "" if "copy" in facts else _unquoted(moves[0]), _unquoted(moves[1])
        # Both names in the first line are the same, so the line is split in the middle.
        middle = len(names) // 2
        _, path = _without_prefixes(_unquoted(names[:middle]), _unquoted(names[middle + 1 :]))
        is_new = facts.get("new", "").startswith("file")
        return "" if is_new else path, "" if "deleted" in facts else path

    def change(self) -> FileChange:
        hunks = self.text[self._hunks_start :]
        # The library would misread some names with spaces, so it is given plain ones.
        parsed = _parse(f"--- file\n+++ file\n{hunks}")[0] if hunks else FileChange("", "", [], [])
        return FileChange(*self.paths, parsed.added, parsed.removed)


def split_patch(patch: str) -> list[FilePatch]:
    """Split git's patch by file. A line of content never looks like a header: it has a prefix."""
    return [FilePatch(f"{part}\n") for part in f"\n{patch}".split("\ndiff --git ")[1:]]


def read_patch(patch: str) -> list[FileChange]:
    """Every change in a patch. Text that is no patch is refused, and not read as no change."""
    if re.search(r"(?m)^diff --(cc|combined) ", patch):
        message = (
            "The patch is a merge's, against several parents. Give one against a single commit."
        )
        raise HalflifeError("usage", message)
    changes = [part.change() for part in split_patch(patch)] or _parse(patch)
    if patch.strip() and not changes:
        message = "That is no patch. Give the output of `git diff --no-color` or of `diff -u`."
        raise HalflifeError("usage", message)
    return changes


def _parse(patch: str) -> list[FileChange]:
    from unidiff.errors import UnidiffParseError
    from unidiff.patch import PatchSet

    try:
        files = PatchSet(patch if patch.endswith("\n") else f"{patch}\n")
    except UnidiffParseError as error:
        raise HalflifeError("usage", f"The patch is damaged or cut short: {error}") from None
    changes = []
    for file in files:
        lines = [line for hunk in file for line in hunk]
        added = [
            Line(line.target_line_no or 0, line.value.rstrip()) for line in lines if line.is_added
        ]
        removed = [line.value.rstrip() for line in lines if line.is_removed]
        names = (_unquoted(name.rstrip("\r")) for name in (file.source_file, file.target_file))
        changes.append(FileChange(*_without_prefixes(*names), added, removed))
    return changes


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
