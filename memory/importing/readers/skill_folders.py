"""Agent Skills folders, which are copied as they are."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from pathlib import Path

from memory.importing.drafts import Draft, SkipFile, digest
from memory.importing.readers.properties import Properties
from memory.notes import ids
from memory.notes.frontmatter import Document
from memory.notes.schema import MAX_SKILL_DESCRIPTION, MAX_SKILL_NAME
from memory.support.text import decode_saved, one_line

_KEYS = (
    *("title", "status", "owner", "source", "created", "expires", "pinned", "half_life"),
    *("tags", "aliases", "applies_to", "audience", "triggers"),
)


def read_skill(folder: Path, files: Mapping[str, bytes], warn: Callable[[str], None]) -> Draft:
    """The draft for a skill. `files` has the contents of its files, by their paths in `folder`."""
    files_to_copy = dict(files)
    document = Document(files_to_copy[ids.SKILL_FILE])
    description = one_line(str(document.fields.get("description", "")))
    if not description:
        raise SkipFile("a skill needs a `description`")
    written_name = document.fields.get("name")
    name = _valid_name(str(written_name or "")) or _valid_name(folder.name)
    if not name:
        raise SkipFile("a skill needs a `name` of lowercase letters, digits and hyphens")
    unmapped = {}
    if len(description) > MAX_SKILL_DESCRIPTION:
        warn(
            f"its description has {len(description):,} characters. A harness may refuse or cut "
            f"one of more than {MAX_SKILL_DESCRIPTION:,}."
        )
    if name != written_name:
        document.set("name", name)
        files_to_copy[ids.SKILL_FILE] = document.to_bytes()
        unmapped["name"] = f"not a valid name of a skill; changed to `{name}`"
    keys_file = Document(files_to_copy.pop(ids.SKILL_KEYS_FILE, b""), bare=True)
    properties = Properties(keys_file.fields)
    properties.take("type")
    fields = {key: value for key in _KEYS if (value := properties.take(key))}
    unmapped |= dict.fromkeys(properties.remaining, f"left in the original {ids.SKILL_KEYS_FILE}")
    fields = {"type": "skill", "title": name, "name": name} | fields
    return Draft(
        folder / ids.SKILL_FILE,
        fields,
        body="",
        version=files_digest(files),
        unmapped=unmapped,
        skill_files=files_to_copy,
    )


def files_digest(files: Mapping[str, bytes]) -> str:
    """A digest of the files' names and texts. Line ends do not count, as git may change them."""
    return digest(*(part for name in sorted(files) for part in (name, decode_saved(files[name]))))


def _valid_name(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    return "-".join(re.findall(r"[a-z0-9]+", plain))[:MAX_SKILL_NAME].rstrip("-")
