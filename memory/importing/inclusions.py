"""Following the `@path` by which an instruction file includes another file."""

import os
import re
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from memory.harnesses.instruction_files import is_folder_instructions, is_instruction_file
from memory.importing.comments import without_comments
from memory.importing.origins import Origins
from memory.importing.scopes import governed_folder
from memory.notes.markdown import prose_lines
from memory.support.project import repository_of
from memory.support.walk import is_ignored

_MAX_HOPS = 4
_CODE_OR_INCLUSION = r"(`+).*?\1|<!--.*?-->|(?<![^\s*(])@((?:\\ |[^\s`*<>()\[\]\"'])+)"
_SURELY_A_PATH = r"(?i)(?:~|\.\.?)?/\w|\.\.?/|.*\.(?:md|mdc|mdx|markdown|txt)$"
"""Anything else that leads to no file is taken for a person, a package or a decorator."""


class Inclusions:
    """The files that instruction files include, directly or through others.

    `text_of` gives a file's text, or "" if the file is not to be read. `listed` are the files
    that the import reads anyway, and `store_folders` those that it never does.
    """

    def __init__(
        self,
        origins: Origins,
        text_of: Callable[[Path], str],
        listed: Collection[Path],
        store_folders: Collection[Path],
    ) -> None:
        self.scopes: dict[Path, set[str]] = defaultdict(set)
        """For each included file, the folders that those who include it govern."""
        self.not_followed: dict[Path, str] = {}
        self._origins = origins
        self._text_of = text_of
        self._listed = listed
        self._store_folders = store_folders
        self._included_by_file: dict[Path, list[Path]] = {}

    def follow(self, files: Iterable[Path]) -> None:
        pending = deque(file for file in files if _may_include(file))
        seen = set(pending)
        while pending:
            for included in self._follow_from(pending.popleft()):
                if _may_include(included) and included not in seen:
                    seen.add(included)
                    pending.append(included)

    def _follow_from(self, start: Path) -> set[Path]:
        """Record and return what `start` includes. Another instruction file speaks for itself."""
        scope = governed_folder(start, self._origins.folder_in_project(start))
        hops = {start: 0}
        pending = deque([start])
        while pending:
            file = pending.popleft()
            for included in self._included_by(file):
                if included in hops:
                    continue
                if hops[file] == _MAX_HOPS:
                    self._refuse(included, file, f"it is more than {_MAX_HOPS} inclusions away")
                    continue
                hops[included] = hops[file] + 1
                self.scopes[included].add(scope)
                if not is_instruction_file(included):
                    pending.append(included)
        return set(hops)

    def _included_by(self, file: Path) -> list[Path]:
        if file not in self._included_by_file:
            targets = (self._target(file, written) for written in _paths_in(self._text_of(file)))
            self._included_by_file[file] = [target for target in targets if target]
        return self._included_by_file[file]

    def _target(self, file: Path, written: str) -> Path | None:
        """The file that a path in `file` leads to, if it may be followed."""
        target = Path(os.path.realpath(file.parent / os.path.expanduser(written)))
        if not re.match(_SURELY_A_PATH, written) and not os.path.isfile(target):
            return None
        top = self._origins.top_of(file)
        boundary = repository_of(file.parent) or top
        if boundary == top and self._origins.is_shared(file):
            boundary = self._origins.repository
        if objection := self._objection(target, boundary):
            self._refuse(target, file, objection)
            return None
        self._origins.place(target, top if target.is_relative_to(top) else boundary)
        return target

    def _objection(self, target: Path, boundary: Path) -> str | None:
        if not target.is_relative_to(boundary):
            return "it lies outside the repository"
        if not os.path.isfile(target):
            return "there is no such file"
        if any(target.is_relative_to(folder) for folder in self._store_folders):
            return "it is in the store already"
        if target not in self._listed and is_ignored(target):
            return "git ignores it"
        return None

    def _refuse(self, target: Path, file: Path, objection: str) -> None:
        self.not_followed[target] = f"{self._origins.name(file)} includes it, but {objection}"


def _may_include(file: Path) -> bool:
    return file.suffix == ".md" and is_folder_instructions(file)


def _paths_in(text: str) -> list[str]:
    """What follows each `@` outside code and comments, without a fragment or a sentence's end."""
    if not re.search(r"(?<![^\s*(])@", text):
        return []
    paths = []
    for _, line in prose_lines(without_comments(text)):
        for _, written in re.findall(_CODE_OR_INCLUSION, line):
            paths.append(written.partition("#")[0].replace("\\ ", " ").rstrip(".,;:!?"))
    return [path for path in dict.fromkeys(paths) if path]
