"""The options and the result of reading an original, and the files that are never read."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from memory.harnesses import instruction_files
from memory.notes import ids

_WINDOWS_DEVICE = r"con|prn|aux|nul|(com|lpt)\d"
"""Names that Windows does not allow for a folder."""
TEMPLATE = (
    r"(?i)([a-z]+-adr)?(m?adr|rfc|decision|record|[xn\d_. -])*"
    r"(template|vorlage|modèle|plantilla|テンプレート)([_. -](adr|[a-z]{2}|bare|minimal|short))*"
)
"""A template's name has no subject, unlike `0007-use-a-template-engine`."""


class SkipFile(Exception):
    """Raised with the reason why a file makes no note. A template or an index is no fault."""

    def __init__(self, reason: str, *, is_fault: bool = False) -> None:
        super().__init__(reason)
        self.is_fault = is_fault


class Options(NamedTuple):
    """Defaults for what a file does not state, and what its path does not tell."""

    type: str | None = None
    status: str | None = None
    """Applies only to a decision that surely states no status."""
    owner: str | None = None
    tags: tuple[str, ...] = ()
    map_status: Mapping[str, str] = {}
    in_vault: bool = False
    """The file is in an Obsidian vault, where any `#word` is a tag."""
    outside: str = ""
    """For a file outside the checkout, the folder at which its path starts."""


@dataclass
class Draft:
    """A note as read from a whole file, or from one `section` of it."""

    id: str = ""
    section: str = ""
    fields: dict[str, Any] = field(default_factory=dict)
    """The note's keys, always with `type`, `title` and `status`."""
    body: str = ""
    line: int = 1
    """The line of the file on which `body` starts."""
    names: tuple[str, ...] = ()
    """What stands for this note in the `supersedes` and `superseded_by` of other drafts."""
    description: str | None = None
    unmapped: dict[str, str] = field(default_factory=dict)
    """For each field that was not understood, why not and what to do."""
    properties: str = ""
    """The frontmatter that became no key, as a list that a copy can append to its text."""
    states_no_status: bool = False
    """It is a decision whose status is only a default."""

    def origin(self, path: str) -> str:
        return f"{path}#{self.section}" if self.section else path


def note_id(path: str, section: str, note_type: str) -> str:
    """The id of an original's note. Stores hold these ids, so the result must never change."""
    file = PurePosixPath(path)
    parts = [*file.parent.parts, file.stem, section]
    *folders, name = (ids.slug(part) for part in parts if part)
    folders = [f"{each}-notes" if re.fullmatch(_WINDOWS_DEVICE, each) else each for each in folders]
    if folders[:1] != [f"{note_type}s"]:
        folders.insert(0, f"{note_type}s")
    hashed = "\0".join([*(as_text(part).strip() for part in parts), "0"])
    return "/".join([*folders, f"{name}-{hashlib.sha256(hashed.encode()).hexdigest()[:4]}"])


def as_text(file_name: str) -> str:
    """A file's name as valid text, in the same Unicode form on every system."""
    return unicodedata.normalize("NFC", os.fsencode(file_name).decode(errors="replace"))


def why_not_read(relative_path: str, in_vault: bool = False) -> str | None:
    """Why a file is no original, going by its path below a listed folder. `None` if it may be."""
    file = PurePosixPath(relative_path)
    if file.name in instruction_files.PERSONAL_FILES:
        return "one person's own; name the file to import it"
    if file.name == ids.SKILL_FILE or instruction_files.is_instruction_file(file):
        return None
    is_memory = file.parent.name == instruction_files.AUTO_MEMORY_FOLDER
    if any(part.startswith(".") for part in file.parts[-1 if is_memory else 0 :]):
        return "a hidden file"
    if not instruction_files.is_markdown(file):
        return "not markdown"
    in_templates = "templates" in map(str.lower, file.parent.parts)
    is_filed_so = in_templates and (in_vault or file.stem.lower().endswith("template"))
    return "a template" if is_filed_so or re.fullmatch(TEMPLATE, file.stem) else None
