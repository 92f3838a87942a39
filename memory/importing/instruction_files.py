"""The files from which agents take their standing instructions."""

import re
from pathlib import Path

from memory.walk import walk

_FILE = re.compile(
    r"(?:^|/)(?:(?:CLAUDE(?:\.local)?|AGENTS(?:\.override)?|GEMINI|copilot-instructions)\.md"
    r"|\.cursorrules|[^/]+\.instructions\.md|[^/]+\.(?i:mdc)|\.(?:cursor|claude)/rules/.+\.md)$"
)


def is_instruction_file(path: Path) -> bool:
    return bool(_FILE.search(path.as_posix()))


def find_instruction_files(folder: Path) -> list[Path]:
    """The instruction files of Claude Code, Codex, Gemini, Cursor and Copilot, at any depth."""
    return [it.path for it in walk(folder) if not it.passed_over and is_instruction_file(it.path)]
