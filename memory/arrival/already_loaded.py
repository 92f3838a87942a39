"""Whether a harness already loads a note's text, from the file that the note was imported from.

Tool hooks ask this, so it parses neither YAML nor markdown. In doubt the answer is no, since a
rule that is given twice does less harm than one that is never given.
"""

import functools
import os
import re
from pathlib import Path

from memory.harnesses.harness import Harness
from memory.notes.frontmatter import frontmatter_text
from memory.notes.import_marks import last_origin, original_file, without_properties
from memory.notes.model import Note
from memory.notes.schema import MAX_NOTE_BYTES
from memory.support.text import decode_saved

_MAX_IMPORT_HOPS = 4
_CODE_OR_IMPORT = r"(?s)```.*?```|~~~.*?~~~|`[^`\n]*`|<!--.*?-->|(?<!\S)@([\w./-]*\w)"
"""An import such as `@AGENTS.md`, whose path is the group, or a place where none counts."""
_LINK_ADDRESS = r"(?m)\]\([^()\n]*\)|\[\[[^\[\]\n]*\]\]|^ *\[[^\[\]\n]+\]: .*"
_ALWAYS_OR_GLOBS = r"""(?mi)^alwaysApply: *["']?true|^globs:(?:\s*\n *-)?[ \["']*[\w*.{/]"""


def is_loaded_by(harness: Harness, checkout: Path, store_root: Path, note: Note) -> bool:
    """Whether `harness` loads the note's original in `checkout`, and that says all the note does.

    The texts are compared, so a note counts neither after it was edited nor after its rule was
    taken out of the original.
    """
    origin = last_origin(note)
    path = _path_in(checkout, original_file(store_root, origin)) if origin else None
    if path is None:
        return False
    if note.type == "skill":
        is_loaded = path.startswith(f"{harness.skills_folder}/")
        max_kibibytes = None
    else:
        is_loaded = _is_rule_file(harness, checkout, path) or _is_reached(harness, checkout, path)
        max_kibibytes = harness.instructions.max_kibibytes
    if not is_loaded:
        return False
    original_lines = _lines_of_original(_read(checkout / path, max_kibibytes))
    return _lines(without_properties(note.body)) <= original_lines


def _path_in(checkout: Path, file: Path) -> str | None:
    """The path of `file` in `checkout`, though it may have been imported from another checkout.

    That is the longest end of its path that exists here.
    """
    for start in range(1, len(file.parts)):
        path = "/".join(file.parts[start:])
        if os.path.isfile(f"{checkout}/{path}"):
            return path
    return None


def _is_rule_file(harness: Harness, checkout: Path, path: str) -> bool:
    """Whether the harness loads the file for its name, at the start or when work reaches it."""
    if harness.instructions.reads_one_file:
        return False
    if not re.search(rf"(?:^|/)(?:{harness.rule_files})$", path):
        return False
    if not harness.optional_rule_files or not re.search(harness.optional_rule_files, path):
        return True
    if set(harness.folders).isdisjoint(path.split("/")):
        return False
    return bool(re.search(_ALWAYS_OR_GLOBS, frontmatter_text(_read(checkout / path))))


def _is_reached(harness: Harness, checkout: Path, path: str) -> bool:
    """Whether one of the harness's instruction files is this file, links to it or imports it."""
    wanted = os.path.realpath(checkout / path)
    files = _instruction_files(harness, checkout, (checkout / path).parent)
    seen: set[str] = set()
    for _ in range(_MAX_IMPORT_HOPS + 1):
        new_files = {os.path.realpath(file) for file in files} - seen
        if wanted in new_files:
            return True
        if not harness.instructions.follows_imports:
            break
        seen |= new_files
        files = [
            file.parent / name for file in map(Path, new_files) for name in _imports(_read(file))
        ]
    return False


def _instruction_files(harness: Harness, checkout: Path, folder: Path) -> list[Path]:
    """The instruction files that the harness reads at the checkout's root and in `folder`."""
    instructions = harness.instructions
    files = [checkout / name for name in instructions.files if os.path.isfile(checkout / name)]
    if not files and instructions.fallback_file:
        files = [checkout / instructions.fallback_file]
    if instructions.reads_one_file:
        return files[:1]
    return files + [folder / name for name in instructions.files if os.path.isfile(folder / name)]


@functools.lru_cache(maxsize=64)
def _imports(text: str) -> tuple[str, ...]:
    return tuple(filter(None, re.findall(_CODE_OR_IMPORT, text)))


def _lines(text: str) -> frozenset[str]:
    """The lines of a text, without the addresses of links, which an import rewrites."""
    return frozenset(map(str.strip, re.sub(_LINK_ADDRESS, "", text).split("\n"))) - {""}


_lines_of_original = functools.lru_cache(maxsize=64)(_lines)


def _read(file: Path, max_kibibytes: int | None = None) -> str:
    """The start of a file's text, or "" if it cannot be read."""
    if not os.path.isfile(file):
        return ""
    try:
        with file.open("rb") as stream:
            data = stream.read(max_kibibytes * 1024 if max_kibibytes else MAX_NOTE_BYTES)
    except OSError:
        return ""
    return decode_saved(data).replace("\r\n", "\n")
