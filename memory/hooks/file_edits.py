"""What a tool call writes into each file, and what that replaces."""

import contextlib
import re
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from memory.harnesses import PATCHED_FILE
from memory.hooks.events import HookEvent, first_text
from memory.support.text import decode

_WHOLE_FILE_KEYS = ("content", "contents")
_ADDED_TEXT_KEYS = ("new_string", *_WHOLE_FILE_KEYS, "new_source", "code_edit")
_MAX_COMPARED_BYTES = 16 * 2**20
_CHANGE_OF_FOLDER = r"""\s*cd +["']?([^"'\n&;]+?)["']? *(?:&&|;|\n)"""


class FileEdit(NamedTuple):
    file: Path
    added: str
    removed: str


def file_edits(event: HookEvent, folder: Path) -> list[FileEdit]:
    """The edits of a call that runs in `folder`. What a shell command writes is not known."""
    if event.patch:
        return _patch_edits(event, folder)
    listed = event.input.get("edits")
    edits = [event.input, *listed] if isinstance(listed, list) else [event.input]
    edits = [edit for edit in edits if isinstance(edit, dict)]
    added = "\n".join(first_text(edit, _ADDED_TEXT_KEYS) for edit in edits)
    removed = "\n".join(first_text(edit, ["old_string"]) for edit in edits)
    if not event.paths or not (added.strip() or removed):
        return []
    file = folder / event.paths[0]
    present = _present_text(file) if event.kind == "before" else ""
    if first_text(event.input, _WHOLE_FILE_KEYS):
        return [FileEdit(file, added, present)]
    # A replacement may be only a part of a line, so it is tried on the file if it can be.
    if present and removed and (edited := _with_replacements(present, edits)) is not None:
        return [FileEdit(file, *_differing_lines(edited, present))]
    return [FileEdit(file, added, removed)]


def _patch_edits(event: HookEvent, folder: Path) -> list[FileEdit]:
    opening, *parts = re.split(PATCHED_FILE, event.patch)
    folder /= first_text(event.input, ["workdir"]).replace("\0", "")
    if change := re.search(_CHANGE_OF_FOLDER, opening.replace("\0", "")):
        folder /= change[1]
    return [
        FileEdit(folder / path.strip(), _lines_after("+", text), _lines_after("-", text))
        for path, text in zip(parts[::2], parts[1::2], strict=True)
        if "\0" not in path
    ]


def _lines_after(sign: str, patch: str) -> str:
    return "\n".join(re.findall(rf"(?m)^[{sign}](.*)", patch))


def _present_text(file: Path) -> str:
    with contextlib.suppress(OSError):
        if file.is_file() and file.stat().st_size <= _MAX_COMPARED_BYTES:
            return decode(file.read_bytes())
    return ""


def _with_replacements(text: str, edits: list[dict[str, Any]]) -> str | None:
    """The text after the edits, or `None` if one of them does not fit it."""
    for edit in edits:
        if old := first_text(edit, ["old_string"]):
            if old not in text or len(text) > _MAX_COMPARED_BYTES:
                return None
            is_for_all = edit.get("replace_all") or edit.get("expected_replacements")
            text = text.replace(old, first_text(edit, ["new_string"]), -1 if is_for_all else 1)
    return text


def _differing_lines(new_text: str, old_text: str) -> tuple[str, str]:
    """The lines that only the new text has, and those that only the old one has."""
    new, old = Counter(new_text.split("\n")), Counter(old_text.split("\n"))
    return "\n".join((new - old).elements()), "\n".join((old - new).elements())
