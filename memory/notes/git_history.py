"""Reading the notes' history from git."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from itertools import groupby
from typing import NamedTuple

from memory.errors import HalflifeError
from memory.notes import identity, ids
from memory.notes.dates import timestamp
from memory.notes.model import Record
from memory.notes.parse import parse_note
from memory.notes.store import Store
from memory.support.git import Git, GitFailed
from memory.support.project import repository_of
from memory.support.text import one_line

_RAW_OPTIONS = ("--raw", "-z", "--no-abbrev", "--no-renames", "--relative", "--no-color")
# Each commit starts with \x01. Its hash, time, author and subject are separated by NULs.
_LOG = ("log", "--format=%x01%H%x00%at%x00%aN%x00%s", "-c")
_DIFF = ("diff", "HEAD")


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


def head(store: Store, warn: Callable[[str], None]) -> tuple[str, bool] | None:
    """The current commit and whether the clone is shallow; `None` without a commit or git.

    A store works without git, so this only warns if git refuses the repository.
    """
    if repository_of(store.root) is None:
        return None
    try:
        commit, is_shallow = Git(store.root).head()
    except GitFailed as error:
        warn(f"Hand edits and deleted notes cannot be seen. {one_line(error.message, 400)}")
        return None
    except HalflifeError:
        return None
    return (commit, is_shallow) if commit else None


def require_readable(store: Store) -> None:
    """Raise git's own error if the store has a history that git cannot read.

    The other functions here take that for an empty history, because a store works without git.
    """
    if repository_of(store.root) is None:
        return
    git = Git(store.root)
    git.output("rev-parse", "--git-dir")
    has_no_commit = git.run("rev-parse", "--quiet", "--verify", "HEAD").returncode == 1
    if has_no_commit:
        return
    for command in (_DIFF, _LOG):
        git.output(*command, *_RAW_OPTIONS, "--", store.prefix)


def committed(store: Store, kinds: str = "AMDR") -> list[Revision]:
    """The committed changes of these kinds under the knowledge folder, newest first."""
    return _revisions(store, kinds, *_LOG)


def uncommitted(store: Store, kinds: str = "MDR") -> list[Revision]:
    """How the tracked files differ from the last commit."""
    return _revisions(store, kinds, *_DIFF)


def _revisions(store: Store, kinds: str, *command: str) -> list[Revision]:
    """The changes of these kinds that a git command lists.

    Git only guesses at renames, so they are found among its additions and deletions instead.
    """
    reported = _read_raw_log(store, *command, f"--diff-filter={kinds}AD")
    gone_in = {revision.commit for revision in reported if revision.kind == "D"}
    added_in = {revision.commit for revision in reported if revision.kind == "A"}
    with_both = gone_in & added_in
    candidates = [one for one in reported if one.commit in with_both and one.kind in "AD"]
    contents = blobs(store, (name for one in candidates for name in (one.old_blob, one.blob)))
    renamed: dict[Revision, Revision] = {}
    moved_away = set()
    for _, group in groupby(candidates, lambda revision: revision.commit):
        by_path = {revision.path: revision for revision in group}
        for old, new in _moves(store, by_path.values(), contents).items():
            source, target = by_path[old], by_path[new]
            renamed[target] = target._replace(kind="R", old_path=old, old_blob=source.old_blob)
            moved_away.add(source)
    checked = (renamed.get(one, one) for one in reported if one not in moved_away)
    return [revision for revision in checked if revision.kind in kinds]


def _moves(store: Store, changes: Iterable[Revision], contents: dict[str, bytes]) -> dict[str, str]:
    """The moves among one commit's changes. A note whose type changes counts as deleted."""
    gone, added = {}, {}
    for revision in changes:
        if revision.kind == "D":
            gone[revision.path] = contents.get(revision.old_blob, b"")
        elif revision.commit:
            added[revision.path] = contents.get(revision.blob, b"")
        else:
            added[revision.path] = store.try_read_bytes(revision.path) or b""

    def keeps_type(old: str, new: str) -> bool:
        old_id, new_id = store.id_of(old), store.id_of(new)
        if not old_id or not new_id:
            return True
        # Of a note's path, only the top folder bears on its type.
        if gone[old] == added[new] and old_id.split("/")[0] == new_id.split("/")[0]:
            return True
        return parse_blob(store, old, gone[old]).type == parse_blob(store, new, added[new]).type

    moved = identity.moves(store.prefix, gone, added)
    return {old: new for old, new in moved.items() if keeps_type(old, new)}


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
            path = next(fields)
            revisions.append(Revision(kind[0], path, path, old_blob, blob, *commit))
    return revisions


def blobs(store: Store, names: Iterable[str], git: Git | None = None) -> dict[str, bytes]:
    """The contents of the blobs that this clone has, read in one call."""
    # A name of all zeros is git's way of saying that there is no blob.
    request = "".join(f"{name}\n" for name in dict.fromkeys(names) if name.strip("0"))
    if not request:
        return {}
    output = (git or Git(store.root)).try_bytes("cat-file", "--batch", stdin=request.encode())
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
    """One version of a note's file, without its links. A skill's other file counts as empty."""
    main_path = note_path(store, path) or path
    contents = (data, b"") if main_path == path else (b"", data)
    return parse_note(store.id_of(main_path) or main_path, main_path, *contents, with_links=False)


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


def unreadable_deletions(store: Store) -> list[str]:
    """The ids of the deleted notes whose last text this clone lacks."""
    revisions = uncommitted(store, "D") + committed(store, "D")
    readable = {deletion.path for deletion, _ in deleted(store, revisions)}
    paths = dict.fromkeys(revision.path for revision in revisions if revision.path not in readable)
    return list(filter(None, map(store.id_of, paths)))


def first_commits(store: Store) -> dict[str, Revision]:
    """For each note's id, the commit that added it, under whatever name it had then."""
    first: dict[str, Revision] = {}
    for revision in [*reversed(committed(store, "AR")), *uncommitted(store, "R")]:
        if note_id := store.id_of(revision.path):
            origin = first.get(store.id_of(revision.old_path) or "", revision)
            if origin.commit:
                first.setdefault(note_id, origin)
    return first
