"""What git remembers of the notes."""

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

_RAW = ("--raw", "-z", "--no-abbrev", "--find-renames", "--relative", "--no-color")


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
    return (answer[0], answer[1] == "true") if len(answer) == 2 else None


def committed(store: Store, kinds: str = "AMDR") -> list[Revision]:
    """The committed changes of these kinds under the knowledge folder, newest first."""
    form = "--format=%x01%H%x00%at%x00%aN%x00%s"
    return _revisions(store, kinds, "log", form, "--diff-merges=combined")


def uncommitted(store: Store, kinds: str = "MDR") -> list[Revision]:
    """How the tracked files differ from the last commit."""
    return _revisions(store, kinds, "diff", "HEAD")


def _revisions(store: Store, kinds: str, *command: str) -> list[Revision]:
    """Git takes two short notes with like frontmatter for one renamed, so renames are checked."""
    found = _raw_log(store, *command, f"--diff-filter={kinds}R")
    contents = blobs(store, (b for it in found if it.kind == "R" for b in (it.old_blob, it.blob)))
    checked = []
    for it in found:
        if it.kind == "R" and not _is_move(store, it, contents):
            checked += [
                it._replace(kind="A", old_path=it.path),
                it._replace(kind="D", path=it.old_path),
            ]
        else:
            checked.append(it)
    return [it for it in checked if it.kind in kinds]


def _is_move(store: Store, revision: Revision, contents: dict[str, bytes]) -> bool:
    old, new = contents.get(revision.old_blob), contents.get(revision.blob)
    new = store.raw(revision.path) if new is None else new
    if old is None or new is None or not note_path(store, revision.path):
        return False
    if old == new and os.path.dirname(revision.old_path) == os.path.dirname(revision.path):
        return True
    return same_note(
        parse_blob(store, revision.old_path, old), parse_blob(store, revision.path, new)
    )


def same_note(one: Record, other: Record) -> bool:
    """Whether two files under different names are versions of one note."""
    same_text = bool(one.body.strip()) and one.body == other.body
    return one.type == other.type and (one.title == other.title or same_text)


def _raw_log(store: Store, *command: str) -> list[Revision]:
    output = Git(store.root).try_bytes(*command, *_RAW, "--", store.prefix)
    words = iter(output.decode(errors="replace").split("\0"))
    found, commit = [], ("", "", "", "")
    for word in (it.lstrip("\n") for it in words):
        if word.startswith("\x01"):
            at = timestamp(datetime.fromtimestamp(int(next(words) or 0), UTC))
            commit = (word[1:], at, next(words), next(words))
        elif word.startswith("::"):
            # A merge's own change. Only a file that every parent had and it dropped is of note.
            *described, kind = word.split()
            path, old_blob = next(words), described[len(described) // 2]
            if set(kind) == {"D"}:
                found.append(Revision("D", path, path, old_blob, described[-1], *commit))
        elif word.startswith(":"):
            _, _, old_blob, blob, kind = word.split()
            old_path = next(words)
            path = next(words) if kind[0] == "R" else old_path
            found.append(Revision(kind[0], old_path, path, old_blob, blob, *commit))
    return found


def blobs(store: Store, names: Iterable[str]) -> dict[str, bytes]:
    """The contents of the blobs that this clone has, read in one call."""
    asked = "".join(f"{name}\n" for name in dict.fromkeys(names) if name.strip("0"))
    output = (
        Git(store.root).try_bytes("cat-file", "--batch", stdin=asked.encode()) if asked else b""
    )
    contents, start = {}, 0
    while output and (end := output.find(b"\n", start)) > 0:
        name, *described = output[start:end].decode().split()
        start = end + 1
        if len(described) == 2:
            contents[name] = output[start : start + int(described[1])]
            start += int(described[1]) + 1
    return contents


def note_path(store: Store, path: str) -> str | None:
    """The path of the note that a file is, or holds the keys of."""
    main = path.removesuffix(ids.SKILL_KEYS_FILE) + ids.SKILL_FILE
    return next((it for it in (path, main) if store.id_of(it)), None)


def parse_blob(store: Store, path: str, data: bytes) -> Record:
    """A note as one version of one of its files had it."""
    main = note_path(store, path) or path
    return store.parse(main, (data, b"") if main == path else (b"", data))


def deleted(store: Store, revisions: Iterable[Revision]) -> list[tuple[Revision, Record]]:
    """The last deletion of each note among `revisions`, with the note as it was then."""
    last: dict[str, Revision] = {}
    for revision in revisions:
        if revision.kind == "D" and store.id_of(revision.path):
            last.setdefault(revision.path, revision)
    contents = blobs(store, (it.old_blob for it in last.values()))
    kept = (it for it in last.values() if it.old_blob in contents)
    return [(it, parse_blob(store, it.path, contents[it.old_blob])) for it in kept]


def first_commits(store: Store) -> dict[str, Revision]:
    """For each note's id, the commit that added it, under whatever name it had then."""
    first: dict[str, Revision] = {}
    for revision in [*reversed(committed(store, "AR")), *uncommitted(store, "R")]:
        if note_id := store.id_of(revision.path):
            origin = first.get(store.id_of(revision.old_path) or "", revision)
            if origin.commit:
                first.setdefault(note_id, origin)
    return first
