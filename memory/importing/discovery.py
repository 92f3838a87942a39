"""Finding what a checkout tells its agents and what it has decided, for an import without a path.

Product documentation is passed over in silence. A rule or a record that is passed over is named.
"""

import contextlib
from collections.abc import Collection
from pathlib import Path

from memory.harnesses.instruction_files import (
    AGENT_FOLDERS,
    EXPORT_RECEIPT,
    is_folder_instructions,
    is_instruction_file,
    is_markdown,
)
from memory.importing.listing import STORE_FOLDER, Listing
from memory.importing.originals import outermost_folder
from memory.importing.readers.plain_markdown import holds_decisions
from memory.importing.scopes import RULE_FOLDERS, needs_agent_folder
from memory.notes import ids
from memory.notes.store import read_bytes
from memory.support.text import decode_saved
from memory.support.walk import IGNORED, is_generated, walk

_FOREIGN_FOLDERS = frozenset(
    (
        *("vendor", "vendored", "third_party", "third-party", "thirdparty", "bower_components"),
        *("fixture", "fixtures", "test-fixtures", "testdata", "test-data", "test_data"),
        *("snapshots", "mocks", "template", "templates"),
    )
)
"""Nothing in these is addressed to the people who work on the project."""
_SHOWCASE_FOLDERS = frozenset(
    ("test", "tests", "e2e", "example", "examples", "sample", "samples", "demo", "demos")
)
"""These may have instructions of their own, at their top. All that lies deeper is an exhibit."""
_HINT = "name it to import it"


def discover(checkout: Path, store_folders: Collection[Path]) -> Listing:
    """The instruction files, rules, skills and decision records of a checkout."""

    def skip(path: Path) -> str | None:
        if path in store_folders:
            return STORE_FOLDER
        if path.name == ".git" or is_generated(path):
            return "a folder of generated files"
        return "another repository" if path.is_dir() and (path / ".git").exists() else None

    entries = list(walk(checkout, skip))
    skills = {path.parent for path, reason in entries if path.name == ids.SKILL_FILE and not reason}
    # A SKILL.md at the top would make one skill of the whole checkout.
    skills.discard(checkout)
    exported = {path.parent for path, _ in entries if path.name == EXPORT_RECEIPT}
    listing = Listing(is_discovered=True)
    for path, reason in entries:
        if reason == IGNORED:
            listing.ignored.add(path)
        skill = outermost_folder(path, skills)
        if skill in exported:
            continue
        if skill:
            main_file = skill / ids.SKILL_FILE
        elif _is_for_agents(path) or (not reason and _is_record(path)):
            main_file = path
        else:
            continue
        if objection := _objection(main_file.relative_to(checkout)):
            listing.skipped[main_file] = f"{objection}; {_HINT}"
        elif reason:
            listing.skipped[path] = reason
        else:
            listing.files[path] = checkout
    return listing


def _is_for_agents(path: Path) -> bool:
    """Whether a path is an instruction file or a skill, or a link or folder that may hold some."""
    if path.parent.name in AGENT_FOLDERS and path.name in (*RULE_FOLDERS, "skills"):
        return True
    if path.parent.name == "skills" and path.parent.parent.name in AGENT_FOLDERS:
        return path.is_dir()
    return path.name in AGENT_FOLDERS or path.name == ids.SKILL_FILE or is_instruction_file(path)


def _is_record(file: Path) -> bool:
    if is_markdown(file):
        with contextlib.suppress(OSError):
            return holds_decisions(file, decode_saved(read_bytes(file)))
    return False


def _objection(file: Path) -> str | None:
    """Why a file, given by its path in the checkout, is not taken for the project's own."""
    if file == Path(ids.SKILL_FILE):
        return "it would make a skill of the whole checkout"
    folders = [name.lower().strip("_") for name in file.parent.parts]
    if file.name == ids.SKILL_FILE:
        folders.pop()
    for depth, name in enumerate(folders, start=1):
        # In an agent's folder for rules, a name such as `tests` is only a topic.
        if name in AGENT_FOLDERS and folders[depth:] and folders[depth] in RULE_FOLDERS:
            return None
        is_own_instructions = depth == len(folders) and is_folder_instructions(file)
        if name in _FOREIGN_FOLDERS or (name in _SHOWCASE_FOLDERS and not is_own_instructions):
            return "among tests, examples, templates or vendored code"
    return "no harness loads it from here" if needs_agent_folder(file) else None
