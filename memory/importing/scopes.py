"""The part of a project that an instruction file governs, going by where the file lies."""

import re
from collections.abc import Sequence
from pathlib import Path

from memory.harnesses.instruction_files import AGENT_FOLDERS, is_folder_instructions

RULE_FOLDERS = ("rules", "instructions", "steering")


def governed_folder(file: Path, folder: str) -> str:
    """The folder that `file` governs if it lies in `folder`, or "" for the whole project."""
    parts = folder.split("/")
    agent_folders = [position for position, part in enumerate(parts) if part in AGENT_FOLDERS]
    if not agent_folders:
        return "" if needs_agent_folder(file) else folder
    agent_folder, *below = parts[agent_folders[-1] :]
    if is_folder_instructions(file):
        # `.github` holds more than an agent's files, and so may have instructions of its own.
        is_the_agents = below[0] in RULE_FOLDERS if below else agent_folder != ".github"
        if not is_the_agents:
            return folder
    return "/".join(parts[: agent_folders[-1]])


def needs_agent_folder(file: Path) -> bool:
    """Whether a rule file is loaded only from an agent's folder, and merely stored elsewhere."""
    return file.suffix.lower() == ".mdc" or file.name.endswith(".instructions.md")


def limited_to(folders: Sequence[str], globs: Sequence[str]) -> tuple[str, ...]:
    """Globs that start in any of `folders`, spelled so that they start at the project's top."""
    if "" in folders:
        return tuple(globs)
    limited = []
    for folder in folders:
        if all(glob.startswith("!") for glob in globs):
            limited.append(f"{folder}/**")
        for glob in globs:
            sign = "!" if glob.startswith("!") else ""
            pattern = glob.removeprefix("!")
            if "/" not in pattern.rstrip("/"):
                pattern = f"**/{pattern}"
            limited.append(f"{sign}{folder}/{pattern.removeprefix('./').lstrip('/')}")
    return tuple(limited)


def globs_in_version(file: Path, folder: str, globs: tuple[str, ...]) -> tuple[str, ...]:
    """The globs that go into the digest of a section, which is stored in its note.

    This is not what the section applies to. It must never change, or every imported file would
    seem to have been edited.
    """
    pattern = r"(^|/)\.(claude|codex|agents|cursor|gemini|github)(/.*)?$"
    scope, in_agent_folder = re.subn(pattern, "", folder)
    if not scope or (file.suffix.lower() == ".mdc" and not in_agent_folder):
        return globs
    if not globs:
        return (f"{scope}/**",)
    return tuple(f"{scope}/{glob}" if "/" in glob else f"{scope}/**/{glob}" for glob in globs)
