"""Ids, file names and references."""

import os
import re
import unicodedata

from memory.support.text import fold

SKILL_FILE = "SKILL.md"
SKILL_KEYS_FILE = "memory.yaml"


def id_of(relative: str) -> str | None:
    """The id of the note at a path under the knowledge folder, or `None` if it is no note."""
    name = unicodedata.normalize("NFC", relative)
    if name.startswith("skills/") and name.count("/") > 1:
        folder, _, file = name.rpartition("/")
        return folder if file == SKILL_FILE and name.count("/") == 2 else None
    hidden = name.startswith(".") or "/." in name
    return name[:-3] if name[-3:].lower() == ".md" and not hidden else None


def id_under(prefix: str, path: str) -> str | None:
    """As `id_of`, for a path that may or may not start with the knowledge folder's `prefix`."""
    return id_of(path[len(prefix) + 1 :]) if path.startswith(f"{prefix}/") else None


def keys_path(path: str) -> str | None:
    """The file beside a skill that holds its note keys; `None` for any other note."""
    parts = path.split("/")
    if parts[-1] == SKILL_FILE and parts[-3:-2] == ["skills"]:
        return "/".join([*parts[:-1], SKILL_KEYS_FILE])
    return None


def dashed(title: str) -> str:
    """A title's words in lower case, joined by dashes. Any script is kept."""
    text = unicodedata.normalize("NFC", title.lower().replace("'", "").replace("’", ""))
    # L, N and M are Unicode's categories of letters, numbers and combining marks.
    words = "".join(char if unicodedata.category(char)[0] in "LNM" else " " for char in text[:200])
    return "-".join(words.split())


def slug(title: str) -> str:
    """A title as part of a file name that is short and safe on every system."""
    name = dashed(title)
    # Keep at most 48 characters and 120 bytes. If that cuts the name, drop its last word too.
    short = name[:48].encode()[:120].decode(errors="ignore")
    if short != name and "-" in short:
        short = short.rpartition("-")[0]
    return short or "note"


def new_name(title: str) -> str:
    """A new file name, without `.md`. Its random suffix keeps two branches from colliding."""
    return f"{slug(title)}-{os.urandom(2).hex()}"


def slug_of(note_id: str) -> str:
    """An id's last part, without its random suffix."""
    return re.sub(r"-[0-9a-f]{4}$", "", note_id.rpartition("/")[2])


def reference(written: str) -> str:
    """A reference in comparable form, without brackets, label, heading, `./` or `.md`."""
    text = fold(written).replace("\\", "/")
    if text.startswith("[[") and text.endswith("]]"):
        text = re.split(r"[|#]", text[2:-2])[0].strip()
    # Remove every leading `/`, `./` and `../`.
    text = re.sub(r"^(\.{0,2}/)+", "", text)
    return text.removesuffix("/skill.md").removesuffix(".md")


def name_of(note_id: str) -> str:
    """An id's last part: a note's file name without `.md`, or a skill's name."""
    return note_id.rpartition("/")[2]
