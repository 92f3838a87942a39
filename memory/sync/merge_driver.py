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
    merged = merge_note(base, ours, theirs, bare=bare) if is_merged_by_key(path) else None
    return merged or _merge_lines(base, ours, theirs)


def _merge_lines(base: bytes, ours: bytes, theirs: bytes) -> Merged:
    versions = {"ours": ours, "base": base, "theirs": theirs}
    with tempfile.TemporaryDirectory() as folder:
        for name, data in versions.items():
            Path(folder, name).write_bytes(data)
        done = Git(Path(folder)).run("merge-file", "--stdout", *versions)
    return Merged(done.stdout or ours, ("text",)) if done.returncode else Merged(done.stdout)


def drive(base: Path, ours: Path, theirs: Path, path: str) -> tuple[str, ...]:
    """Merge as git asks a driver to: the result replaces `ours`. Returns what conflicts."""
    merged = merge_file(path, *(file.read_bytes() for file in (base, ours, theirs)))
    write_atomic(ours, merged.data)
    return merged.conflicts


def install(store: Store) -> Path:
    """Make this clone's `git merge`, `pull` and `rebase` use it. No tracked file changes."""
    place = Git(store.root).try_output(
        "rev-parse", "--git-path", "info/attributes", "--show-prefix"
    )
    if not place:
        message = f"{store.root} is not in a git repository. Run `git init` first."
        raise HalflifeError("no_repository", message)
    name, _, prefix = place.partition("\n")
    python = shlex.quote(sys.executable).replace("%", "%%")
    # Were the program gone, git would report a conflict and show only our side of it.
    command = (
        f"if test -x {python}; then {python} -P -m memory merge-driver -- %O %A %B %P; "
        "else git merge-file %A %O %B; fi"
    )
    Git(store.root).output("config", f"merge.{DRIVER}.driver", command)
    file = (store.root / name).resolve()
    text = file.read_bytes() if file.exists() else b""
    folder = re.sub(r"[*?[\\]", r"\\\g<0>", prefix + store.prefix)
    for pattern in (f"/{folder}/**/*.[mM][dD]", f"/{folder}/skills/*/{ids.SKILL_KEYS_FILE}"):
        quoted = re.sub(r'["\\]', r"\\\g<0>", pattern)
        line = f'"{quoted}" merge={DRIVER}\n'.encode()
        if line not in text:
            text += (b"\n" if text[-1:] not in b"\n" else b"") + line
    write_atomic(file, text)
    return file
