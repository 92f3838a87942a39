"""Reading the notes' history from git."""

import os
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

from memory.git import Git
from memory.notes import ids
from memory.notes.dates import timestamp
from memory.notes.model import Record
from memory.notes.store import Store
from memory.project import repository_of

_RAW_OPTIONS = ("--raw", "-z", "--no-abbrev", "--find-renames", "--relative", "--no-color")


class Revision(NamedTuple):
    """One file's change in a commit or, with no `commit`, in the working tree."""

    kind: str
    """A added, M modified, D deleted, R renamed."""
    old_path: str
    path: str
    old_blob: str
    blob: str
    commit: str = ""
    at: str = ""
    by: str = ""
    subject: str = ""


def head(store: Store) -> tuple[str, bool] | None:
    """The current commit and whether the clone is shallow; `None` without a commit or git."""
    if repository_of(store.root) is None:
        return None
    answer = Git(store.root).try_output("rev-parse", "HEAD", "--is-shallow-repository").split()
    if len(answer) != 2:
        return None
    commit, is_shallow = answer
    return commit, is_shallow == "true"


def committed(store: Store, kinds: str = "AMDR") -> list[Revision]:
    """The committed changes of these kinds under the knowledge folder, newest first."""
    # Each commit starts with \x01. Its hash, time, author and subject are separated by NULs.
    log_format = "--format=%x01%H%x00%at%x00%aN%x00%s"
    return _revisions(store, kinds, "log", log_format, "--diff-merges=combined")


def uncommitted(store: Store, kinds: str = "MDR") -> list[Revision]:
    """How the tracked files differ from the last commit."""
    return _revisions(store, kinds, "diff", "HEAD")


def _revisions(store: Store, kinds: str, *command: str) -> list[Revision]:
    """The changes of these kinds that a git command lists.

    Git mistakes two short notes with similar frontmatter for one renamed note. So each rename is
    checked, and a false one becomes an addition and a deletion.
    """
    reported = _read_raw_log(store, *command, f"--diff-filter={kinds}R")
    renames = [revision for revision in reported if revision.kind == "R"]
    contents = blobs(store, (name for rename in renames for name in (rename.old_blob, rename.blob)))
    checked = []
    for revision in reported:
        if revision.kind == "R" and not _is_real_rename(store, revision, contents):
            checked.append(revision._replace(kind="A", old_path=revision.path))
            checked.append(revision._replace(kind="D", path=revision.old_path))
        else:
            checked.append(revision)
    return [revision for revision in checked if revision.kind in kinds]


def _is_real_rename(store: Store, revision: Revision, contents: dict[str, bytes]) -> bool:
    old, new = contents.get(revision.old_blob), contents.get(revision.blob)
    if new is None:
        new = store.try_read_bytes(revision.path)
    if old is None or new is None or not note_path(store, revision.path):
        return False
    if old == new and os.path.dirname(revision.old_path) == os.path.dirname(revision.path):
        return True
    return same_note(
        parse_blob(store, revision.old_path, old), parse_blob(store, revision.path, new)
    )


def same_note(first: Record, second: Record) -> bool:
    """Whether two files under different names are versions of one note."""
    same_text = bool(first.body.strip()) and first.body == second.body
    return first.type == second.type and (first.title == second.title or same_text)


def _read_raw_log(store: Store, *command: str) -> list[Revision]:
    """Run `git log` or `git diff` with `--raw`, and parse its NUL-separated output."""
    output = Git(store.root).try_bytes(*command, *_RAW_OPTIONS, "--", store.prefix)
    fields = iter(output.decode(errors="replace").split("\0"))
    revisions = []
    commit = ("", "", "", "")
    for field in fields:
        header = field.lstrip("\n")
        if header.startswith("\x01"):
            committed_at = timestamp(datetime.fromtimestamp(int(next(fields) or 0), UTC))
            author = next(fields)
            subject = next(fields)
            commit = (header[1:], committed_at, author, subject)
        elif header.startswith("::"):
            # This is a change that a merge made itself. It matters only if the merge deleted a
            # file that every parent had. The header has all the modes, and then as many blobs.
            *modes_and_blobs, kind = header.split()
            path = next(fields)
            old_blob = modes_and_blobs[len(modes_and_blobs) // 2]
            if set(kind) == {"D"}:
                revisions.append(Revision("D", path, path, old_blob, modes_and_blobs[-1], *commit))
        elif header.startswith(":"):
            _, _, old_blob, blob, kind = header.split()
            old_path = next(fields)
            path = next(fields) if kind[0] == "R" else old_path
            revisions.append(Revision(kind[0], old_path, path, old_blob, blob, *commit))
    return revisions


def blobs(store: Store, names: Iterable[str]) -> dict[str, bytes]:
    """The contents of the blobs that this clone has, read in one call."""
    # A name of all zeros is git's way of saying that there is no blob.
    request = "".join(f"{name}\n" for name in dict.fromkeys(names) if name.strip("0"))
    if not request:
        return {}
    output = Git(store.root).try_bytes("cat-file", "--batch", stdin=request.encode())
    contents = {}
    start = 0
    # Each answer is a line `NAME missing`, or a line `NAME TYPE SIZE` and then the contents.
    while (header_end := output.find(b"\n", start)) > 0:
        name, *type_and_size = output[start:header_end].decode().split()
        start = header_end + 1
        if len(type_and_size) == 2:
            size = int(type_and_size[1])
            contents[name] = output[start : start + size]
            start += size + 1
    return contents


def note_path(store: Store, path: str) -> str | None:
    """The path of the note that a file belongs to. For a skill's keys, that is its SKILL.md."""
    if store.id_of(path):
        return path
    skill_path = path.removesuffix(ids.SKILL_KEYS_FILE) + ids.SKILL_FILE
    return skill_path if store.id_of(skill_path) else None


def parse_blob(store: Store, path: str, data: bytes) -> Record:
    """Parse one version of a note's file. A skill has two files; the other is taken as empty."""
    main_path = note_path(store, path) or path
    if main_path == path:
        return store.parse(main_path, (data, b""))
    return store.parse(main_path, (b"", data))


def deleted(store: Store, revisions: Iterable[Revision]) -> list[tuple[Revision, Record]]:
    """The last deletion of each note among `revisions`, with the note as it was then."""
    last: dict[str, Revision] = {}
    for revision in revisions:
        if revision.kind == "D" and store.id_of(revision.path):
            last.setdefault(revision.path, revision)
    contents = blobs(store, (deletion.old_blob for deletion in last.values()))
    return [
        (deletion, parse_blob(store, deletion.path, contents[deletion.old_blob]))
        for deletion in last.values()
        if deletion.old_blob in contents
    ]


def first_commits(store: Store) -> dict[str, Revision]:
    """For each note's id, the commit that added it, under whatever name it had then."""
    first: dict[str, Revision] = {}
    for revision in [*reversed(committed(store, "AR")), *uncommitted(store, "R")]:
        if note_id := store.id_of(revision.path):
            origin = first.get(store.id_of(revision.old_path) or "", revision)
            if origin.commit:
                first.setdefault(note_id, origin)
    return first
