"""Naming an original and its note.

An "origin" says where an original is, as in `docs/rules.md#testing`. It is spelled so that it also
holds on a colleague's machine.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from memory.importing.drafts import Draft, as_text, digest
from memory.notes import ids
from memory.notes.import_marks import original_file, without_section
from memory.support.files import path_from
from memory.support.project import project_folder, repository_of
from memory.support.text import one_line

_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d")
"""Names that Windows does not allow for a folder."""


class Origins:
    """Names the originals for one import into the store at `root`.

    A "top" is a folder that is imported, or the folder of a file that is. A file outside the
    repository is known by its place under its top.
    """

    def __init__(self, root: Path, tops: Sequence[Path]) -> None:
        self.root = root
        self.top = tops[0]
        self.repository = repository_of(root) or root
        self._tops = set(tops)
        self._top_of: dict[Path, Path] = {}
        self._located: dict[str, Path] = {}
        self._home = Path.home().resolve()

    def place(self, file: Path, top: Path) -> None:
        """Record under which top a file was found. The first one counts."""
        self._top_of.setdefault(file, top)

    def top_of(self, file: Path) -> Path:
        return self._top_of.get(file, self.top)

    def is_under_a_top(self, file: Path) -> bool:
        return not self._tops.isdisjoint(file.parents)

    def is_shared(self, path: Path) -> bool:
        """Whether every clone has `path` in the same place."""
        return path.is_relative_to(self.repository)

    def name(self, path: Path, section: str = "") -> str:
        """The origin of `path`: relative to the store if it is near, else to `~`, else absolute."""
        is_near_store = self.is_shared(path) or (
            path.is_relative_to(self.root.parent)
            and not self._home.is_relative_to(self.root.parent)
        )
        if is_near_store:
            text = path_from(self.root, path)
        elif path.is_relative_to(self._home):
            # Claude Code repeats the home folder in the name of a project's folder, as in
            # `~/.claude/projects/-home-ann-shop`. That part differs between people.
            encoded_home = re.sub(r"[^A-Za-z0-9]", "-", str(self._home))
            text = f"~/{path.relative_to(self._home).as_posix()}"
            text = text.replace(f"/projects/{encoded_home}-", "/projects/*-")
        else:
            text = path.as_posix()
        file_name = one_line(as_text(text))
        return f"{file_name}#{section}" if section else file_name

    def locate(self, origin: str) -> Path:
        """The file that an origin stands for on this machine."""
        file_name = without_section(origin)
        if file_name not in self._located:
            self._located[file_name] = original_file(self.root, origin)
        return self._located[file_name]

    def folder_in_project(self, file: Path) -> str:
        """The folder of a file as globs spell it. It is "" at the top and outside any project."""
        bases = (self.root, project_folder(self.root), self.top_of(file))
        base = next(candidate for candidate in bases if file.is_relative_to(candidate))
        if file.parent == base or base not in (self.root, repository_of(base)):
            return ""
        return file.parent.relative_to(base).as_posix()

    def note_id(self, draft: Draft, attempt: int = 0) -> str:
        """The id for a new note. If it is taken, a higher `attempt` gives another.

        It is not random, so two clones that import the same file agree on it.
        """
        if draft.skill_files:
            return f"skills/{draft.fields['name']}"
        base = self.repository if self.is_shared(draft.file) else self.top_of(draft.file).parent
        parts = [*draft.file.parent.relative_to(base).parts, draft.file.stem, draft.section]
        *folders, name = (ids.slug(part) for part in parts if part)
        folders = [
            f"{folder}-notes" if _WINDOWS_DEVICE.fullmatch(folder) else folder for folder in folders
        ]
        type_folder = f"{draft.fields['type']}s"
        if folders and folders[0] == type_folder:
            del folders[0]
        suffix = digest(*map(as_text, parts), attempt)[:4]
        return "/".join([type_folder, *folders, f"{name}-{suffix}"])
