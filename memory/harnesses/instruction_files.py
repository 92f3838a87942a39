"""The files from which agents take their standing instructions: their names, scopes and headers."""

import contextlib
import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import NamedTuple

from memory.harnesses import HARNESSES
from memory.harnesses.harness import Harness
from memory.notes import ids, markdown
from memory.notes.frontmatter import frontmatter_text
from memory.notes.schema import MAX_NOTE_BYTES
from memory.notes.values import is_blank
from memory.support.globs import split_globs
from memory.support.text import decode_saved
from memory.support.walk import is_generated, walk

EXPORT_RECEIPT = ".halflife-export.json"
"""The file that marks a skill's folder as a copy that `memory skill export` made."""

# Rule files that no harness is sure to load. They are still read.
_OTHER_RULE_FILES = {
    ".github": r"copilot-instructions\.md|[^/]+\.instructions\.md",
    ".windsurf": r"\.windsurfrules|\.windsurf/rules/.+\.md",
    ".kiro": r"\.kiro/steering/.+\.md",
}

AGENT_FOLDERS = frozenset(
    folder for harness in HARNESSES.values() for folder in harness.folders
).union(_OTHER_RULE_FILES)
"""The hidden folders in which agents keep rules and skills."""

RULE_FOLDERS = ("rules", "instructions", "steering")
"""The folders inside one of `AGENT_FOLDERS` that hold rule files."""
PERSONAL_FILES = ("CLAUDE.local.md",)
"""Instruction files that belong to one person, though they lie in the checkout."""

AUTO_MEMORY_FOLDER = "memory"
AUTO_MEMORY_INDEX = "MEMORY.md"
AUTO_MEMORY_TYPES = {
    "user": "preference",
    "feedback": "lesson",
    "project": "lesson",
    "reference": "lesson",
}
"""The type of note for each type in Claude Code's auto memory."""

ALWAYS_KEY = "alwaysapply"
"""The key with which a rule file overrides `globs`. Keys are given in lower case."""
COMMON_GLOB_KEYS = ("globs", "applyto", "paths")
"""The keys for globs that count in any rule file, since people copy files between harnesses."""
GLOB_MODES = ("glob", "filematch")
"""The values of a `mode_key` with which a file is loaded only for its globs."""


class RuleHeader(NamedTuple):
    """How the frontmatter of one harness's rule files says when they are loaded."""

    path: str = ""
    """A pattern for their paths."""
    glob_key: str = "globs"
    mode_key: str = ""
    always_mode: str = ""
    """The value of `mode_key` with which globs do not count."""
    manual_modes: tuple[str, ...] = ()
    """The values with which the file is loaded only on request, whatever its globs."""
    needs_globs: bool = False
    """Whether a file that has neither globs nor a mode is loaded only on request."""


RULE_HEADERS = (
    RuleHeader(r"\.claude/rules/.*\.md$", "paths"),
    RuleHeader(r"\.instructions\.md$", "applyto", needs_globs=True),
    RuleHeader(r"\.windsurf/rules/", "globs", "trigger", "always_on", ("manual", "model_decision")),
    RuleHeader(r"\.kiro/steering/", "filematchpattern", "inclusion", "always", ("manual", "auto")),
    RuleHeader(r"\.cursor/rules/", needs_globs=True),
)
_GLOB_KEYS = "|".join(header.glob_key for header in RULE_HEADERS)
_GLOB_ENTRY = rf"(?im)^({_GLOB_KEYS})[ \t]*:(.*(?:\n(?:[ \t#\]].*|-(?!--).*|$))*)"
"""A key for globs, and its value with the lines that continue it."""

_NAMES = "|".join(
    [*(harness.rule_files for harness in HARNESSES.values()), *_OTHER_RULE_FILES.values()]
)
_INSTRUCTION_FILE = rf"(?:^|/)(?:{_NAMES})$"


def is_instruction_file(path: PurePath, *, in_any_case: bool = False) -> bool:
    return bool(re.search(_INSTRUCTION_FILE, path.as_posix(), re.IGNORECASE if in_any_case else 0))


def is_folder_instructions(path: PurePath) -> bool:
    """Whether a file's name makes it the instructions of the folder that it lies in."""
    names = ("AGENTS", "CLAUDE", "GEMINI", ".cursorrules", ".windsurfrules")
    return path.stem.removesuffix(".local").removesuffix(".override") in names


def is_rules_or_skills(folder: PurePath) -> bool:
    """Whether it is an agent's folder of rule files or of skills."""
    return folder.parent.name in AGENT_FOLDERS and folder.name in (*RULE_FOLDERS, "skills")


def is_for_agents(path: PurePath) -> bool:
    """Whether a path is an instruction file or a skill, or a link or folder that may hold some."""
    if is_rules_or_skills(path):
        return True
    if path.parent.name == "skills" and path.parent.parent.name in AGENT_FOLDERS:
        return not path.suffix and not path.name.startswith(".")
    return path.name in (*AGENT_FOLDERS, ids.SKILL_FILE) or is_instruction_file(path)


def inclusions(path: str, text: str) -> Iterator[str]:
    """What follows each `@` outside code in the file at `path`, as a path that starts like it."""
    for _, line in markdown.prose_lines(text) if "@" in text else ():
        for _, written in re.findall(
            r"(`+).*?\1|(?<![^\s*(])@((?:\\ |[^\s`*<>()\[\]\"'#])+)", line
        ):
            relative = written.replace("\\ ", " ").rstrip(".,;:!?")
            yield posixpath.normpath(posixpath.join(posixpath.dirname(path), relative))


def is_loaded_by(harness: Harness, checkout: Path, path: str, line: int) -> bool:
    """Whether a harness loads a file of the checkout by itself, as far as `line`.

    In doubt the answer is no: a rule that is given twice does less harm than one never given.
    """
    instructions = harness.instructions
    if path.endswith(f"/{ids.SKILL_FILE}"):
        return path.startswith(f"{harness.skills_folder}/")
    is_named_so = re.search(rf"(?:^|/)(?:{harness.rule_files})$", path)
    if is_named_so and not instructions.reads_one_file:
        is_optional = harness.optional_rule_files and re.search(harness.optional_rule_files, path)
        return not is_optional or not set(harness.folders).isdisjoint(path.split("/"))
    if os.path.realpath(checkout / path) not in _reached(harness, checkout, path):
        return False
    limit = instructions.max_kibibytes
    return not limit or line <= _start_of(checkout / path, limit * 1024).count("\n") + 1


def _reached(harness: Harness, checkout: Path, path: str) -> set[str]:
    """The real paths of the harness's files at the top and beside `path`, and of their imports."""
    instructions = harness.instructions
    files = [name for name in instructions.files if (checkout / name).is_file()]
    files = files or list(filter(None, [instructions.fallback_file]))
    beside = [posixpath.join(posixpath.dirname(path), name) for name in instructions.files]
    files = files[:1] if instructions.reads_one_file else list(dict.fromkeys(files + beside))
    for name in files if instructions.follows_imports else ():
        if Path(os.path.realpath(checkout / name)).is_relative_to(checkout):
            text = _start_of(checkout / name, MAX_NOTE_BYTES)
            files += [found for found in inclusions(name, text) if found not in files]
    return {os.path.realpath(checkout / name) for name in files}


def _start_of(file: Path, size: int) -> str:
    if not file.is_file():
        return ""
    with contextlib.suppress(OSError), file.open("rb") as stream:
        return decode_saved(stream.read(size))
    return ""


def needs_agent_folder(file: PurePath) -> bool:
    """Whether a rule file is loaded only from an agent's folder, and merely stored elsewhere."""
    return _is_cursor_rule(file) or file.name.endswith(".instructions.md")


def is_named_for_subject(file: PurePath) -> bool:
    """Whether a rule file's name says what it is about, as that of CLAUDE.md does not."""
    return _is_cursor_rule(file) or file.parent.name in ("rules", "instructions")


def rule_header(file: PurePath, has_frontmatter: bool) -> RuleHeader:
    """How to read the frontmatter of an instruction file."""
    for header in RULE_HEADERS:
        if re.search(header.path, file.as_posix()):
            return header
    # Outside Cursor's folder, an `.mdc` file without any frontmatter is just a text of rules.
    return RuleHeader(needs_globs=has_frontmatter and _is_cursor_rule(file))


def _is_cursor_rule(file: PurePath) -> bool:
    return file.suffix.lower() == ".mdc"


def take_globs(text: str) -> tuple[str, dict[str, list[str]]]:
    """A rule file's text without the globs in its frontmatter, and the globs under each key.

    Harnesses take globs as they are written. YAML would take `*.ts` for an alias, `{a,b}` for a
    mapping and `!vendor` for a tag.
    """
    head = frontmatter_text(text)
    globs = {key.lower(): _read_globs(value) for key, value in re.findall(_GLOB_ENTRY, head)}
    # The lines stay, so that the rest of the file keeps its line numbers.
    emptied = re.sub(_GLOB_ENTRY, lambda entry: f"{entry[1]}:" + "\n" * entry[0].count("\n"), head)
    return emptied + text[len(head) :], globs


def _read_globs(value: str) -> list[str]:
    """The globs in a value, whether it is a list of either kind or a text with commas."""
    lines = [re.sub(r"(?:^|\s)#.*|^\s*-(?:\s|$)", "", line).strip() for line in value.split("\n")]
    text = ",".join(line for line in lines if line and not re.fullmatch(r"[|>][+-]?", line))
    if flow_list := re.fullmatch(r"\[((?:[^\[\]]|\[[^\[\]]*\])*)\]", text.strip("\"'")):
        text = flow_list[1]
    # An escaped bracket needs no escape here, where a backslash would separate folders.
    items = (re.sub(r"\\+(?=[\[\]()])", "", item.strip("\"'` ")) for item in split_globs(text))
    return [item for item in items if not is_blank("applies_to", item)]


def scope(file: PurePath, globs: tuple[str, ...]) -> tuple[str, ...]:
    """The paths that an instruction file with `globs` governs. All paths start at the checkout."""
    folder = governed_folder(file)
    if not folder:
        return globs
    limited = [f"{folder}/**"] if all(glob.startswith("!") for glob in globs) else []
    for glob in globs:
        sign = "!" if glob.startswith("!") else ""
        pattern = glob.removeprefix("!")
        if "/" not in pattern.rstrip("/"):
            pattern = f"**/{pattern}"
        limited.append(f"{sign}{folder}/{pattern.removeprefix('./').lstrip('/')}")
    return tuple(limited)


def governed_folder(file: PurePath) -> str:
    """The folder that an instruction file governs, or "" for the whole checkout."""
    parts = file.parent.parts
    agent_folders = [position for position, part in enumerate(parts) if part in AGENT_FOLDERS]
    if not agent_folders:
        return "" if needs_agent_folder(file) else "/".join(parts)
    agent_folder, *below = parts[agent_folders[-1] :]
    # `.github` holds more than an agent's files, and so may have instructions of its own.
    is_the_agents = below[0] in RULE_FOLDERS if below else agent_folder != ".github"
    if is_folder_instructions(file) and not is_the_agents:
        return "/".join(parts)
    return "/".join(parts[: agent_folders[-1]])


def find_instruction_files(folder: Path) -> list[Path]:
    """The instruction files under `folder`, at any depth."""
    files = (entry.path for entry in walk(folder, holds_no_rules) if not entry.skipped)
    return [file for file in files if is_instruction_file(file)]


def holds_no_rules(path: Path) -> str | None:
    """For `walk`: why a folder is not searched for rules and notes, if it is not."""
    if path.name.startswith(".") and path.name not in AGENT_FOLDERS and path.is_dir():
        return "a hidden folder"
    return "a folder of generated files" if is_generated(path) else None


def is_markdown(file: PurePath) -> bool:
    return file.suffix.lower() in (".md", ".markdown", ".mdx", ".mdown")
