"""The files from which agents take their standing instructions, and finding them in a project."""

import re
from pathlib import Path

from memory.harnesses import HARNESSES
from memory.support.walk import is_generated, walk

EXPORT_RECEIPT = ".halflife-export.json"
"""The file that marks a skill's folder as a copy that `memory skill export` made."""

# GitHub Copilot, Windsurf and Kiro have no record among the harnesses. Their rules are still read.
_OTHER_RULE_FILES = {
    ".github": r"copilot-instructions\.md|[^/]+\.instructions\.md",
    ".windsurf": r"\.windsurfrules|\.windsurf/rules/.+\.md",
    ".kiro": r"\.kiro/steering/.+\.md",
}

AGENT_FOLDERS = frozenset(
    folder for harness in HARNESSES.values() for folder in harness.folders
).union(_OTHER_RULE_FILES)
"""The hidden folders in which agents keep rules and skills."""

_NAMES = "|".join(
    [*(harness.rule_files for harness in HARNESSES.values()), *_OTHER_RULE_FILES.values()]
)
_INSTRUCTION_FILE = re.compile(rf"(?:^|/)(?:{_NAMES})$")


def is_instruction_file(path: Path) -> bool:
    return bool(_INSTRUCTION_FILE.search(path.as_posix()))


def is_folder_instructions(path: Path) -> bool:
    """Whether a file's name makes it the instructions of the folder that it lies in."""
    names = ("AGENTS", "CLAUDE", "GEMINI", ".cursorrules", ".windsurfrules")
    return path.stem.removesuffix(".local").removesuffix(".override") in names


def find_instruction_files(folder: Path) -> list[Path]:
    """The instruction files under `folder`, at any depth."""
    files = (entry.path for entry in walk(folder, holds_no_rules) if not entry.skipped)
    return [file for file in files if is_instruction_file(file)]


def holds_no_rules(path: Path) -> str | None:
    """For `walk`: why a folder is not searched for rules and notes, if it is not."""
    if path.name.startswith(".") and path.name not in AGENT_FOLDERS and path.is_dir():
        return "a hidden folder"
    return "a folder of generated files" if is_generated(path) else None


_MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdx", ".mdown")


def is_markdown(file: Path) -> bool:
    return file.suffix.lower() in _MARKDOWN_SUFFIXES
