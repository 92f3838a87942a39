"""Notes whose files were deleted, which only git still knows."""

from collections.abc import Callable
from typing import NamedTuple

from memory.errors import HalflifeError
from memory.files import write_atomic
from memory.index.catalog import FILE_NAME, TITLE, names_of
from memory.index.rows import pack, unpack
from memory.index.view import View
from memory.notes import git_history, ids, standing
from memory.notes.ids import name_of
from memory.notes.model import Record
from memory.text import fold
from memory.workspace import Workspace


class Deletion(NamedTuple):
    revision: git_history.Revision
    record: Record


def deleted_while_binding(workspace: Workspace, view: View) -> list[Deletion]:
    """The decisions that were in force when their files went, and that nothing has replaced."""
    if (head := git_history.head(workspace.store)) is None:
        return []
    commit, shallow = head
    if shallow:
        workspace.warn(
            "This clone is shallow, so decisions deleted before its history begins cannot be "
            "seen. `git fetch --unshallow` brings the rest."
        )
    gone = _decisions(
        workspace,
        "deleted now",
        f"{commit} {workspace.catalog.generation}",
        git_history.uncommitted,
    )
    gone += _decisions(workspace, "deleted before", f"{commit} {shallow}", git_history.committed)
    latest = {it.record.id: it for it in reversed(gone)}
    return [
        it
        for _, it in sorted(latest.items())
        if not is_present(view, it.record) and _was_binding(view, it.record, gone)
    ]


def _decisions(
    workspace: Workspace, name: str, key: str, changes: Callable[..., list[git_history.Revision]]
) -> list[Deletion]:
    """Git's answer is kept in the index, because the briefing asks on every call."""

    def ask() -> list[tuple[git_history.Revision, str]]:
        found = git_history.deleted(workspace.store, changes(workspace.store, "D"))
        return [(revision, pack(it)) for revision, it in found if it.type == "decision"]

    kept = workspace.catalog.index.remember(name, f"{key} {workspace.store.prefix}", ask)
    return [Deletion(git_history.Revision(*revision), unpack(record)) for revision, record in kept]


def is_present(view: View, record: Record) -> bool:
    """Whether the note is still there, moved to another folder or given another name."""
    moved = view.catalog.named(fold(name_of(record.id)), FILE_NAME)
    renamed = view.catalog.named(ids.reference(record.title), TITLE)
    others = [*moved, *(it for it in renamed if it.created == record.created)]
    return any(it.id == record.id or git_history.same_note(it, record) for it in others)


def _was_binding(view: View, record: Record, gone: list[Deletion]) -> bool:
    names = {name for name, _ in names_of(record)}
    others = [*view.catalog.referring("supersedes", record), *(it.record for it in gone)]
    successors = [
        other
        for other in others
        if any(ids.reference(it).rpartition("/")[2] in names for it in other.supersedes)
    ]
    successors += filter(None, map(view.resolve, record.superseded_by))
    return standing.note_on_date(record, successors, view.today, view.settings).binding


def bring_back(workspace: Workspace, reference: str) -> Record | None:
    """Write a deleted note's files again, as git last had them."""
    store, name = workspace.store, ids.reference(reference)
    revisions = git_history.uncommitted(store, "D") + git_history.committed(store, "D")
    found = [
        (revision, record)
        for revision, record in git_history.deleted(store, revisions)
        if f"/{fold(record.id)}".endswith(f"/{name}") or name in dict(names_of(record))
    ]
    if len(found) > 1:
        listed = "".join(f"\n  {record.id}" for _, record in found)
        raise HalflifeError("ambiguous", f"`{reference}` fits several deleted notes:{listed}")
    if not found:
        return None
    revision, record = found[0]
    folder = record.path.removesuffix(ids.SKILL_FILE) if ids.keys_path(record.path) else None
    beside = [it for it in revisions if folder and it.path.startswith(folder) and it != revision]
    files = [*(it for it in beside if it.commit == revision.commit), revision]
    contents = git_history.blobs(store, (it.old_blob for it in files))
    for it in files:
        if it.old_blob in contents and not store.file(it.path).exists():
            write_atomic(store.file(it.path), contents[it.old_blob])
    return store.read(record.path)
