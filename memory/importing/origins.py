"""Naming an original: where it is, in words that hold on a colleague's machine, and its note."""

import os
import re
from pathlib import Path

from memory.importing.drafts import Draft, as_text, digest
from memory.instruction_files import AGENT_FOLDERS
from memory.notes import ids
from memory.project import project_folder, repository_of
from memory.text import one_line

_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d")
_HARNESS_FOLDER = re.compile(rf"(^|/)({'|'.join(map(re.escape, AGENT_FOLDERS))})(/.*)?$")


class Origins:
    """For one import of `top`, a folder, into the store at `root`."""

    def __init__(self, root: Path, top: Path) -> None:
        self.root, self.top = root, top
        self.repository = repository_of(root) or root
        self._home = Path.home().resolve()

    def is_shared(self, path: Path) -> bool:
        """Whether every clone has `path` in the same place."""
        return path.is_relative_to(self.repository)

    def name(self, path: Path, section: str = "") -> str:
        """`path` from the store if it lies near it, else from `~`, else in full."""
        near = self.is_shared(path) or (
            path.is_relative_to(self.root.parent)
            and not self._home.is_relative_to(self.root.parent)
        )
        if near:
            text = Path(os.path.relpath(path, self.root)).as_posix()
        elif path.is_relative_to(self._home):
            # Claude Code spells the home folder out once more, in its folder for a project.
            spelt = "/projects/" + re.sub(r"[^A-Za-z0-9]", "-", str(self._home)) + "-"
            text = f"~/{path.relative_to(self._home).as_posix()}".replace(spelt, "/projects/*-")
        else:
            text = path.as_posix()
        return one_line(as_text(text)) + (f"#{section}" if section else "")

    def locate(self, name: str) -> Path:
        """The file that a name stands for on this machine."""
        return Path(os.path.normpath(self.root / os.path.expanduser(file_of(name))))

    def scope(self, file: Path) -> str:
        """The folder that an instruction file governs, or nothing for the whole project."""
        project = project_folder(self.root)
        base = next(it for it in (self.root, project, self.top) if file.is_relative_to(it))
        folder, in_harness = _HARNESS_FOLDER.subn("", file.parent.relative_to(base).as_posix())
        in_project = base in (self.root, repository_of(base))
        # A rule file outside a harness's folder is only stored there, and governs nothing there.
        placed = in_harness or file.suffix.lower() != ".mdc"
        return folder if in_project and placed and folder != "." else ""

    def note_id(self, draft: Draft, attempt: int = 0) -> str:
        """The id of a new note. It is not random, so two clones that import alike agree on it."""
        if draft.copies:
            return f"skills/{draft.fields['name']}"
        base = self.repository if self.is_shared(draft.file) else self.top.parent
        parts = [*draft.file.parent.relative_to(base).parts, draft.file.stem, draft.section]
        *folders, name = (ids.slug(part) for part in parts if part)
        folders = [f"{it}-notes" if _DEVICE.fullmatch(it) else it for it in folders]
        if folders and folders[0] == f"{draft.fields['type']}s":
            del folders[0]
        end = digest(*map(as_text, parts), attempt)[:4]
        return "/".join([f"{draft.fields['type']}s", *folders, f"{name}-{end}"])


def file_of(name: str) -> str:
    """An origin's name without its section."""
    return re.sub(r"#[^/.]*$", "", name)
