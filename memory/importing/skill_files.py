"""A skill's files in the store."""

import os
from collections.abc import Mapping
from pathlib import Path

from memory.harnesses.instruction_files import holds_no_rules
from memory.importing.drafts import Draft
from memory.notes import ids
from memory.notes.store import read_bytes
from memory.support.files import require_unchanged, write_atomic
from memory.support.walk import walk


def stored_skill_files(folder: Path) -> dict[str, bytes]:
    """The files that a skill has in the store, except for its keys file and hidden files."""
    contents = {}
    for entry in walk(folder, holds_no_rules, obey_gitignore=False):
        if not entry.skipped and not entry.path.name.startswith("."):
            contents[entry.path.relative_to(folder).as_posix()] = read_bytes(entry.path)
    contents.pop(ids.SKILL_KEYS_FILE, None)
    return contents


def write_skill_files(draft: Draft, folder: Path, stored: Mapping[str, bytes]) -> None:
    """Put the draft's files in place of the `stored` ones. Scripts stay executable.

    SKILL.md comes last, so that a half-copied folder is not taken for a skill.
    """
    for name in sorted(draft.skill_files, key=lambda name: name == ids.SKILL_FILE):
        is_executable = os.access(draft.file.parent / name, os.X_OK)
        mode = 0o755 if is_executable else None
        write_atomic(folder / name, draft.skill_files[name], mode=mode, was=stored.get(name))
    for name in stored.keys() - draft.skill_files.keys():
        require_unchanged(folder / name, stored[name])
        (folder / name).unlink()
