"""The text that a tool call puts into each file, and the text that this replaces."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from memory.harnesses.event import Edit, Event
from memory.support.text import decode

_MAX_COMPARED_BYTES = 16 * 2**20
_MAX_FUNCTION_LENGTH = 20_000
_FUNCTION = r"(?m)^[\w \t]*\b(?:def|defp|func|function|fn|fun|public|private|protected) .*\(.*"


class FileEdit(NamedTuple):
    file: Path
    added: str
    removed: str


def file_edits(event: Event, folder: Path) -> Iterator[FileEdit]:
    """The edits of a call that runs in `folder`. What a shell command writes is not known."""
    for path, group in groupby(event.edits, lambda edit: edit.path):
        edits, file = list(group), folder / path
        added = "\n".join(edit.new for edit in edits)
        removed = "\n".join(edit.old for edit in edits)
        is_untouched = event.kind == "call" and edits[0].replaces != "lines"
        present = _present_text(file) if is_untouched else ""
        if edits[0].replaces == "file":
            yield FileEdit(file, added, present)
        # A replacement may be only a part of a line, so it is tried on the file if it can be.
        elif present and removed.strip("\n") and (edited := _after(edits, present)) is not None:
            yield FileEdit(file, edited, present)
        else:
            yield FileEdit(file, added, removed)


def code_at_hand(event: Event, file: Path) -> str:
    """The text that a call changes in a file, with the headings of the functions around it."""
    edits = [edit for edit in event.edits if file.name == Path(edit.path).name]
    present = _present_text(file) if edits else ""
    parts = []
    for edit in edits:
        place = present.find(edit.old.strip() or "\0")
        headings = re.findall(
            _FUNCTION, present[max(0, place - _MAX_FUNCTION_LENGTH) : max(0, place)]
        )
        parts += [edit.old, edit.new, *headings[-1:]]
    return "\n".join(parts)


def _present_text(file: Path) -> str:
    with contextlib.suppress(OSError):
        if file.is_file() and file.stat().st_size <= _MAX_COMPARED_BYTES:
            return decode(file.read_bytes())
    return ""


def _after(edits: Sequence[Edit], text: str) -> str | None:
    """The text after the edits, or `None` if one of them does not fit it."""
    for edit in edits:
        if edit.old:
            if edit.old not in text or len(text) > _MAX_COMPARED_BYTES:
                return None
            text = text.replace(edit.old, edit.new, -1 if edit.replaces == "all" else 1)
    return text
