"""The draft of a note, which is what a reader makes of an original file."""

import hashlib
import os
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


class SkipFile(Exception):
    """Raised by a reader with the reason why a file makes no note."""


@dataclass(eq=False)
class Draft:
    """A note that is not written yet, read from `file` or from one `section` of it.

    `fields` has only what the file states. Its `supersedes` and `superseded_by` hold references
    as the file spells them, until `resolve_supersession` turns them into ids.
    """

    file: Path
    fields: dict[str, Any]
    body: str
    version: str
    """A digest of the original, the same on every machine."""
    section: str = ""
    unmapped: dict[str, str] = field(default_factory=dict)
    """The original's fields that became no key, each with the reason."""
    skill_files: Mapping[str, bytes] = field(default_factory=dict)
    """A skill's files, by their paths in its folder. It is empty for any other type of note."""
    partly_superseded: bool = False
    status_is_unknown: bool = False
    """The record states a status that is not understood, so `proposed` is only a safe guess."""

    def keep_in_text(self, key: str, written: str, reason: str) -> None:
        """Report a value that `key` cannot take, beside any others, and see that it is not lost."""
        ending = "kept in the text"
        earlier = self.unmapped.get(key, "").removesuffix(ending)
        if f"`{written}`" not in earlier:
            self.unmapped[key] = f"{earlier}`{written}`: {reason}; {ending}"
        if written not in self.body:
            self.body += f"\n\n{key}: {written}"


def as_text(file_name: str) -> str:
    """A file's name as valid text, in the same Unicode form on every system."""
    return unicodedata.normalize("NFC", os.fsencode(file_name).decode(errors="replace"))


def digest(*parts: object) -> str:
    """A short hash of the `str()` of each part.

    Digests are stored in notes, so callers must keep the types and the order of their parts.
    """
    text = "\0".join(str(part).strip() for part in parts)
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:10]
