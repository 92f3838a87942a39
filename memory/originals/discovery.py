"""Finding what a checkout tells its agents and what it has decided, for an import without a path.

Product documentation is passed over in silence. What looks like rules or lessons is named.
"""

import contextlib
import re
from collections.abc import Collection
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from memory.harnesses import instruction_files
from memory.harnesses.instruction_files import AGENT_FOLDERS, AUTO_MEMORY_FOLDER, is_for_agents
from memory.notes import ids
from memory.notes.store import read_bytes
from memory.originals import grammar, records
from memory.originals.draft import why_not_read
from memory.originals.reading import holds_decisions
from memory.support.text import decode_saved, shell_word
from memory.support.walk import is_generated, walk

_FOREIGN = (
    r"vendor(ed)?|third.?party|bower_components|.*fixtures?|test.?data|snapshots|mocks|templates?"
)
"""Nothing in these is addressed to the people who work on the project."""
_SHOWCASE = r"tests?|e2e|examples?|samples?|demos?"
"""These may have instructions of their own, at their top. All that lies deeper is an exhibit."""
_LESSONS = r"(?i)\.?(solutions|lessons(.learned)?|learnings|gotchas|til|memory-bank|conventions)"


class Discovery(NamedTuple):
    """Paths in the checkout, with forward slashes."""

    instructions: list[str]
    """The instruction files, rule files and skills that a harness loads by itself."""
    records: list[str]
    """Folders of decision records, single records and logs."""
    left_out: dict[str, str]
    """Why a file or folder was not taken, and how to take it."""


def discover(checkout: Path, skip: Collection[Path]) -> Discovery:
    """Search a checkout, apart from the folders in `skip` and from other repositories."""

    def reason_to_skip(path: Path) -> str | None:
        is_repository = path.name == ".git" or (path.is_dir() and (path / ".git").exists())
        return "not the team's own" if is_repository or path in skip or is_generated(path) else None

    walked = walk(checkout, reason_to_skip)
    entries = {PurePosixPath(path.relative_to(checkout)): reason for path, reason in walked}
    skills = {file.parent for file in entries if file.name == ids.SKILL_FILE and file.parent.name}
    exported = {file.parent for file in entries if file.name == instruction_files.EXPORT_RECEIPT}
    found = Discovery([], [], {})
    decisions, pages = [], []
    for file, reason in entries.items():
        skill = next((folder for folder in reversed(file.parents) if folder in skills), None)
        if skill and (skill in exported or file != skill / ids.SKILL_FILE):
            continue
        is_page = not (reason or is_for_agents(file) or why_not_read(file.name))
        is_record = is_page and holds_decisions(str(file), _bytes(checkout / file))
        if not is_record and not is_for_agents(file):
            pages += [file] if is_page else []
        elif objection := _objection(file):
            found.left_out.setdefault(str(objection[0]), _advice(objection[1], file))
        elif reason:
            found.left_out[str(file)] = reason
        elif is_record:
            decisions.append(file)
        elif skill and AGENT_FOLDERS.isdisjoint(file.parts):
            # It may well be a product's, for its customers.
            folder = skill.parent if skill.parent.name else skill
            found.left_out[str(folder)] = _advice("no harness loads skills from here", folder)
        else:
            found.instructions.append(str(file))
    found.records.extend(_collections(decisions, pages))
    for page in pages:
        if not _objection(page) and (likeness := _likeness(page)):
            found.left_out[str(likeness[0])] = _advice(likeness[1], likeness[0])
    for path in found.instructions:
        included = instruction_files.inclusions(path, decode_saved(_bytes(checkout / path)))
        for page in sorted(set(map(PurePosixPath, included)).intersection(pages)):
            found.left_out[str(page)] = _advice(f"{path} includes it", page, " --type convention")
    return found


def _bytes(file: Path) -> bytes:
    with contextlib.suppress(OSError):
        return read_bytes(file)
    return b""


def _advice(reason: str, path: PurePosixPath, options: str = "") -> str:
    return f"{reason}; `memory import {shell_word(str(path))}{options}` takes it"


def _objection(file: PurePosixPath) -> tuple[PurePosixPath, str] | None:
    """The file or its folder, and the reason, if it is not taken for the team's own."""
    if str(file) == ids.SKILL_FILE:
        return file, "it would make a skill of the whole checkout"
    if file.name in instruction_files.PERSONAL_FILES:
        return file, "one person's own"
    folders = list(reversed(file.parents))[1 : -1 if file.name == ids.SKILL_FILE else None]
    for folder in folders:
        # In an agent's folder for rules, a name such as `tests` is only a topic.
        if folder.name in instruction_files.RULE_FOLDERS and folder.parent.name in AGENT_FOLDERS:
            return None
        name = folder.name.lower().strip("_")
        is_own = folder == file.parent and instruction_files.is_folder_instructions(file)
        if re.fullmatch(_FOREIGN if is_own else f"{_FOREIGN}|{_SHOWCASE}", name):
            return folder, "among tests, examples, templates or vendored code"
    if instruction_files.needs_agent_folder(file):
        return file.parent if folders else file, "no harness loads rules from here"
    return None


def _collections(decisions: list[PurePosixPath], pages: list[PurePosixPath]) -> list[str]:
    """For each record its folder, if that is kept for records alone, or else the file itself."""
    mixed = {folder for page in pages if not records.is_index(page) for folder in page.parents}
    places = set()
    for file in decisions:
        is_numbered = grammar.split_name(file.stem)[0]
        folder = records.collection_of(file) or (file.parent if is_numbered else None)
        places.add(folder if folder and folder.name and folder not in mixed else file)
    return sorted(str(place) for place in places if places.isdisjoint(place.parents))


def _likeness(file: PurePosixPath) -> tuple[PurePosixPath, str] | None:
    """The page or its folder, and the reason, if it looks like rules or lessons."""
    if instruction_files.is_instruction_file(file, in_any_case=True):
        return file, "its name differs from an instruction file's in letter case"
    for place in [*reversed(file.parents), file]:
        if place.name == AUTO_MEMORY_FOLDER and place.parent.name in AGENT_FOLDERS:
            return place, "an agent's own memory"
        if re.fullmatch(_LESSONS, place.stem):
            return place, "looks like lessons or rules"
    return None
