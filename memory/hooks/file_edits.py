"""What a tool call writes into each file, and what that replaces."""

import contextlib
import re
from pathlib import Path
from typing import NamedTuple

from memory.decoding import decode
from memory.hooks.events import PATCHED_FILE, HookEvent, first_text

_WHOLE_FILE_KEYS = ("content", "contents")
_ADDED_TEXT_KEYS = ("new_string", *_WHOLE_FILE_KEYS, "new_source", "code_edit")
_MAX_COMPARED_BYTES = 16 * 2**20


class FileEdit(NamedTuple):
    path: str
    """As the call gives it."""
    added: str
    removed: str


def file_edits(event: HookEvent, folder: Path) -> list[FileEdit]:
    """The edits of a call that runs in `folder`. What a shell command writes is not known."""
    if event.patch:
        _, *parts = re.split(PATCHED_FILE, event.patch)
        return [
            FileEdit(path.strip(), _lines_after("+", text), _lines_after("-", text))
            for path, text in zip(parts[::2], parts[1::2], strict=True)
        ]
    listed = event.input.get("edits")
    edits = [event.input, *listed] if isinstance(listed, list) else [event.input]
    edits = [edit for edit in edits if isinstance(edit, dict)]
    added = "\n".join(first_text(edit, _ADDED_TEXT_KEYS) for edit in edits)
    removed = "\n".join(first_text(edit, ["old_string"]) for edit in edits)
    if not event.paths or not added.strip():
        return []
    path = event.paths[0]
    if event.kind == "before" and first_text(event.input, _WHOLE_FILE_KEYS):
        removed = _present_text(folder / path)
    return [FileEdit(path, added, removed)]


def _lines_after(sign: str, patch: str) -> str:
    return "\n".join(re.findall(rf"(?m)^[{sign}](.*)", patch))


def _present_text(file: Path) -> str:
    with contextlib.suppress(OSError):
        if file.is_file() and file.stat().st_size <= _MAX_COMPARED_BYTES:
            return decode(file.read_bytes())
    return ""
