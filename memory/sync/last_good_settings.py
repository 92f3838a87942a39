"""Opening a store whose settings have a mistake, so that `sync` can pull the correction."""

import re
from collections.abc import Callable
from pathlib import Path

from memory.errors import HalflifeError
from memory.files import require_inside
from memory.git import Git
from memory.notes.store import Store
from memory.settings import FILE_NAME, MAX_BYTES, parse_settings

_MAX_VERSIONS = 50


def open_store(root: Path, warn: Callable[[str], None]) -> Store:
    """The store with its settings or, if they don't load, with the last committed ones that do."""
    try:
        return Store(root)
    except HalflifeError as error:
        if error.code == "newer_format":
            raise
        mistake = error
    with open(require_inside(root, root / FILE_NAME), "rb") as file:
        written = file.read(MAX_BYTES)
    # A file of a newer format may fail to load for that very reason.
    if format_line := re.search(rb"(?im)^[ \t]*format[ \t]*=[ \t]*\d+", written):
        _try_open(root, format_line[0])
    git = Git(root)
    commits = git.try_output("rev-list", f"-{_MAX_VERSIONS}", "HEAD", "--", FILE_NAME).split()
    for commit in commits:
        version = git.run("cat-file", "blob", f"{commit}:./{FILE_NAME}")
        if version.returncode == 0 and (store := _try_open(root, version.stdout)):
            warn(f"{mistake} Meanwhile, the settings of commit {commit[:8]} are used.")
            return store
    # The defaults would name the wrong files if the settings put the notes elsewhere.
    if commits and not re.search(rb"(?i)paths|knowledge", written.replace(b"\0", b"")):
        warn(f"{mistake} Meanwhile, the default settings are used.")
        return Store(root, parse_settings(root, b""))
    raise mistake


def _try_open(root: Path, settings: bytes) -> Store | None:
    """The store with these settings, or `None` if they have a mistake. A newer format raises."""
    try:
        return Store(root, parse_settings(root, settings))
    except HalflifeError as error:
        if error.code == "newer_format":
            raise
        return None
