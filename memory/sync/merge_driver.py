"""The merge driver: merging one of the store's files, and telling git to do it this way."""

import re
import shlex
import sys
import tempfile
from pathlib import Path, PurePosixPath

from memory.errors import HalflifeError
from memory.files import write_atomic
from memory.git import Git
from memory.notes import ids
from memory.notes.store import Store
from memory.sync.merge_note import Merged, merge_note

DRIVER = "halflife"


def is_merged_by_key(path: str) -> bool:
    return path.lower().endswith(".md") or PurePosixPath(path).name == ids.SKILL_KEYS_FILE


def merge_file(path: str, base: bytes, ours: bytes, theirs: bytes) -> Merged:
    """Merge a note or a skill's keys by their meaning, and any other file line by line."""
    bare = PurePosixPath(path).name == ids.SKILL_KEYS_FILE
    if is_merged_by_key(path) and (merged := merge_note(base, ours, theirs, bare=bare)):
        return merged
    return _merge_lines(base, ours, theirs)


def _merge_lines(base: bytes, ours: bytes, theirs: bytes) -> Merged:
    versions = {"ours": ours, "base": base, "theirs": theirs}
    with tempfile.TemporaryDirectory() as folder:
        for name, data in versions.items():
            Path(folder, name).write_bytes(data)
        result = Git(Path(folder)).run("merge-file", "--stdout", *versions)
    if result.returncode:
        return Merged(result.stdout or ours, ("text",))
    return Merged(result.stdout)


def run_driver(base: Path, ours: Path, theirs: Path, path: str) -> tuple[str, ...]:
    """Merge as git asks a driver to: the result replaces `ours`. Returns what conflicts."""
    merged = merge_file(path, *(file.read_bytes() for file in (base, ours, theirs)))
    write_atomic(ours, merged.data)
    return merged.conflicts


def install(store: Store) -> Path:
    """Make this clone's `git merge`, `pull` and `rebase` use the driver.

    Returns the attributes file. It lies inside `.git`, so no tracked file changes.
    """
    git = Git(store.root)
    output = git.try_output("rev-parse", "--git-path", "info/attributes", "--show-prefix")
    if not output:
        message = f"{store.root} is not in a git repository. Run `git init` first."
        raise HalflifeError("no_repository", message)
    attributes_path, _, store_prefix = output.partition("\n")
    git.output("config", f"merge.{DRIVER}.driver", _driver_command())
    file = (store.root / attributes_path).resolve()
    attributes = file.read_bytes() if file.exists() else b""
    for line in _attribute_lines(store_prefix + store.prefix):
        if line not in attributes:
            if attributes and not attributes.endswith(b"\n"):
                attributes += b"\n"
            attributes += line
    write_atomic(file, attributes)
    return file


def _driver_command() -> str:
    """The shell command that git runs to merge one file.

    It falls back to git's own merge if this Python has been removed. Without that, git would
    report a conflict and show only our side of it.
    """
    python = shlex.quote(sys.executable).replace("%", "%%")
    return (
        f"if test -x {python}; then {python} -P -m memory merge-driver -- %O %A %B %P; "
        "else git merge-file %A %O %B; fi"
    )


def _attribute_lines(folder: str) -> list[bytes]:
    """The gitattributes lines that assign the driver to the notes and skill keys in `folder`."""
    # Backslashes escape the folder's glob characters, and then the whole pattern for its quotes.
    escaped = re.sub(r"[*?[\\]", r"\\\g<0>", folder)
    lines = []
    for pattern in (f"/{escaped}/**/*.[mM][dD]", f"/{escaped}/skills/*/{ids.SKILL_KEYS_FILE}"):
        quoted = re.sub(r'["\\]', r"\\\g<0>", pattern)
        lines.append(f'"{quoted}" merge={DRIVER}\n'.encode())
    return lines
