"""The merge driver: merging one of the store's files, and telling git to do it this way."""

import re
import shlex
import sys
import tempfile
from pathlib import Path, PurePosixPath

from memory.errors import HalflifeError
from memory.notes import identity, ids
from memory.notes.store import Store
from memory.support.files import write_atomic
from memory.support.git import Git
from memory.sync.merge_note import Merged, merge_note, whole_conflict
from memory.sync.repository import is_merged_by_key

NOT_ONE_NOTE = "which note this is"


def merge_file(path: str, base: bytes, ours: bytes, theirs: bytes) -> Merged:
    """Merge a note or a skill's keys by their meaning, and any other file line by line."""
    bare = PurePosixPath(path).name == ids.SKILL_KEYS_FILE
    if is_merged_by_key(path) and (merged := merge_note(base, ours, theirs, bare=bare)):
        return merged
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
    base_data, our_data, their_data = (file.read_bytes() for file in (base, ours, theirs))
    if _are_one_note(path, base_data, our_data, their_data):
        merged = merge_file(path, base_data, our_data, their_data)
    else:
        merged = whole_conflict(our_data, their_data, NOT_ONE_NOTE)
    write_atomic(ours, merged.data)
    return merged.conflicts


def _are_one_note(path: str, base: bytes, ours: bytes, theirs: bytes) -> bool:
    """Whether three versions belong together. Git may have paired them by a guess at a rename."""
    if not base or ours == theirs or not is_merged_by_key(path):
        return True
    git = Git(Path.cwd())
    base_path = _path_in_history(git, base, path)
    before = identity.parse_file(base_path, base)
    # Git names only the new path. If we have no file there, it is they who moved it.
    we_moved = base_path != path and git.try_output("rev-parse", "--verify", f"HEAD:{path}")
    moved, stayed = (ours, theirs) if we_moved else (theirs, ours)
    if identity.is_replaced(before, identity.parse_file(base_path, stayed)):
        return False
    after = identity.parse_file(path, moved)
    if base_path == path:
        return not identity.is_replaced(before, after)
    return moved == base or identity.same_note(before, after)


def _path_in_history(git: Git, data: bytes, path: str) -> str:
    """Where git last had a file with these bytes. It is `path` if that fits or git has none."""
    blob = git.try_bytes("hash-object", "--stdin", stdin=data).decode().strip()
    if not blob or not git.try_output("cat-file", "-t", blob):
        return path
    show = ("--format=", "--name-only", "-z", "--no-renames")
    found = git.try_output("log", "--all", "-1", *show, f"--find-object={blob}").split("\0")
    return path if path in found else found[0] or path


def install(store: Store) -> Path:
    """Make this clone's `git merge`, `pull` and `rebase` use the driver.

    Returns the attributes file. It lies inside `.git`, so no tracked file changes. The driver's
    command is kept in the clone's configuration, as `merge.halflife.driver`.
    """
    git = Git(store.root)
    output = git.try_output("rev-parse", "--git-path", "info/attributes", "--show-prefix")
    if not output:
        message = f"{store.root} is not in a git repository. Run `git init` first."
        raise HalflifeError("no_repository", message)
    attributes_path, _, store_prefix = output.partition("\n")
    git.output("config", "merge.halflife.driver", _driver_command())
    file = (store.root / attributes_path).resolve()
    attributes = before = file.read_bytes() if file.exists() else b""
    for line in _attribute_lines(store_prefix + store.prefix):
        if line not in attributes:
            if attributes and not attributes.endswith(b"\n"):
                attributes += b"\n"
            attributes += line
    write_atomic(file, attributes, was=before)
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
        lines.append(f'"{quoted}" merge=halflife\n'.encode())
    return lines
