"""Notes whose files were deleted, which only git still knows."""

from collections.abc import Callable
from typing import NamedTuple

from memory.errors import HalflifeError
from memory.index.catalog import FILE_NAME, TITLE, names_of, pack, unpack
from memory.index.view import View
from memory.notes import git_history, identity, ids, standing
from memory.notes.model import Record
from memory.support.files import write_atomic
from memory.support.text import fold
from memory.workspace import Workspace


class Deletion(NamedTuple):
    revision: git_history.Revision
    record: Record


def head_of_history(workspace: Workspace) -> tuple[str, bool] | None:
    """As `git_history.head`, with a warning if the clone is shallow."""
    head = git_history.head(workspace.store, workspace.warn)
    if head and head[1] and not workspace.passive:  # In a hook, a warning counts as a failure.
        workspace.warn(
            "This clone is shallow, so notes deleted before its history begins cannot be seen. "
            "`git fetch --unshallow` brings the rest."
        )
    return head


def deleted_while_binding(workspace: Workspace, view: View) -> list[Deletion]:
    """The decisions that were in force when they were deleted, and that nothing has replaced."""
    if (head := head_of_history(workspace)) is None:
        return []
    commit, is_shallow = head
    now, before = f"{commit} {workspace.catalog.generation}", f"{commit} {is_shallow}"
    deletions = _deleted_decisions(workspace, "deleted now", now, git_history.uncommitted)
    deletions += _deleted_decisions(workspace, "deleted before", before, git_history.committed)
    latest = {deletion.record.id: deletion for deletion in reversed(deletions)}
    return [
        deletion
        for _, deletion in sorted(latest.items())
        if not is_present(view, deletion.record) and _was_binding(view, deletion.record, deletions)
    ]


def _deleted_decisions(
    workspace: Workspace,
    cache_name: str,
    cache_key: str,
    list_revisions: Callable[..., list[git_history.Revision]],
) -> list[Deletion]:
    """The decisions that were deleted in the revisions that `list_revisions` returns.

    Git's answer is cached in the index, because every briefing needs it.
    """

    def ask_git() -> list[tuple[git_history.Revision, str, str]]:
        deleted = git_history.deleted(workspace.store, list_revisions(workspace.store, "D"))
        return [
            (revision, pack(record), record.body)
            for revision, record in deleted
            if record.type == "decision" and not record.original
        ]

    key = f"{cache_key} {workspace.store.prefix}"
    return [
        Deletion(git_history.Revision(*revision), unpack(record, body))
        for revision, record, body in workspace.catalog.index.cached_json(cache_name, key, ask_git)
    ]


def is_present(view: View, record: Record) -> bool:
    """Whether a deleted note still exists, perhaps in another folder or under another name."""
    same_file_name = view.catalog.named(fold(ids.name_of(record.id)), FILE_NAME)
    same_title = view.catalog.named(ids.reference(record.title), TITLE)
    return any(
        candidate.id == record.id
        or (candidate.type == record.type and identity.same_note(candidate, record))
        for candidate in (*same_file_name, *same_title)
    )


def _was_binding(view: View, record: Record, deletions: list[Deletion]) -> bool:
    """Whether a deleted decision would bind today. A successor counts even if it is deleted."""
    names = {name for name, _ in names_of(record)}
    candidates = [
        *view.catalog.referring("supersedes", record),
        *(deletion.record for deletion in deletions),
    ]
    successors = [
        candidate
        for candidate in candidates
        if any(ids.reference(target).rpartition("/")[2] in names for target in candidate.supersedes)
    ]
    successors += filter(None, map(view.resolve, record.superseded_by))
    return standing.note_on_date(record, successors, view.today, view.settings).binding


def bring_back(workspace: Workspace, reference: str) -> Record | None:
    """Write a deleted note's files again, as git last had them. Return `None` if git has none."""
    store = workspace.store
    name = ids.reference(reference)
    revisions = git_history.uncommitted(store, "D") + git_history.committed(store, "D")
    matches = [
        Deletion(revision, record)
        for revision, record in git_history.deleted(store, revisions)
        if f"/{fold(record.id)}".endswith(f"/{name}") or name in dict(names_of(record))
    ]
    if len(matches) > 1:
        id_lines = "".join(f"\n  {match.record.id}" for match in matches)
        raise HalflifeError("ambiguous", f"`{reference}` fits several deleted notes:{id_lines}")
    if not matches:
        return None
    deletion, record = matches[0]
    files = [deletion]
    if ids.keys_path(record.path):
        # A skill's other files come first, so that half a folder is no skill.
        folder = record.path.removesuffix(ids.SKILL_FILE)
        with_it = (one for one in revisions if one.commit == deletion.commit and one != deletion)
        files[:0] = (one for one in with_it if one.path.startswith(folder))
    contents = git_history.blobs(store, (file.old_blob for file in files))
    for file in files:
        if file.old_blob in contents and not store.file(file.path).exists():
            write_atomic(store.file(file.path), contents[file.old_blob])
    return store.read(record.path)
