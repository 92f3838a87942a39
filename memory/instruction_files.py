"""The files from which agents take their standing instructions, and finding them in a project."""

import re
from pathlib import Path

from memory.harnesses import HARNESSES
from memory.walk import is_generated, walk

# GitHub Copilot has no hooks, so it has no record among the harnesses. Its rules are still read.
_COPILOT_FOLDER = ".github"
_COPILOT_RULES = r"copilot-instructions\.md|[^/]+\.instructions\.md"

AGENT_FOLDERS = frozenset(
    folder for harness in HARNESSES.values() for folder in harness.folders
) | {_COPILOT_FOLDER}
"""The hidden folders in which agents keep rules and skills."""

_NAMES = "|".join([*(harness.rule_files for harness in HARNESSES.values()), _COPILOT_RULES])
_INSTRUCTION_FILE = re.compile(rf"(?:^|/)(?:{_NAMES})$")


def is_instruction_file(path: Path) -> bool:
    return bool(_INSTRUCTION_FILE.search(path.as_posix()))


def find_instruction_files(folder: Path) -> list[Path]:
    """The instruction files under `folder`, at any depth."""
    files = (entry.path for entry in walk(folder, holds_no_rules) if not entry.skipped)
    return [file for file in files if is_instruction_file(file)]


def holds_no_rules(path: Path) -> str | None:
    """For `walk`: why a folder is not searched for rules and notes, if it is not."""
    if path.name.startswith(".") and path.name not in AGENT_FOLDERS and path.is_dir():
        return "a hidden folder"
    return "a folder of generated files" if is_generated(path) else None
