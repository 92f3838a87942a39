"""`log`: what happened to the notes, gathered from their own histories and from git."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date

from memory.index.view import View
from memory.lifecycle import deletions
from memory.notes import git_history
from memory.notes.model import Event, Note, Record
from memory.notes.schema import IN_FORCE
from memory.workspace import Workspace


def events(workspace: Workspace, since: date | None = None) -> list[Event]:
    """Every event on or after `since`, oldest first."""
    view = workspace.view()
    first_day = str(since or "")
    notes = view.notes()
    log = [event for note in notes for event in note.history]

    revisions: list[git_history.Revision] = []
    first_commits: dict[str, git_history.Revision] = {}
    if git_history.head(workspace.store, workspace.warn):
        uncommitted = git_history.uncommitted(workspace.store)
        now = workspace.event("", "").at
        revisions = [revision._replace(at=now) for revision in uncommitted]
        revisions += git_history.committed(workspace.store)
        first_commits = git_history.first_commits(workspace.store)
    recent = [revision for revision in revisions if revision.at >= first_day]
    log += _manual_edits(workspace, recent)

    for revision, record in git_history.deleted(workspace.store, recent):
        if not view.get(record.id):
            if deletions.is_present(view, record):
                continue  # The note was only moved or renamed.
            log += record.history
            log += _unrecorded_creation(record, first_commits)
        log.append(_from_git(revision, record.id, "deleted", f'"{record.title}"'))

    recorded_as_superseded = {event.id for event in log if event.to_status == "superseded"}
    for note in notes:
        log += _unrecorded_creation(note, first_commits)
        if note.id not in recorded_as_superseded:
            log += _unrecorded_supersession(view, note)
    return sorted((event for event in log if event.at >= first_day), key=lambda event: event.at)


def _from_git(revision: git_history.Revision, note_id: str, action: str, what: str) -> Event:
    where = f"{revision.subject} ({revision.commit[:8]})" if revision.commit else "not committed"
    return Event(revision.at, note_id, action, revision.by or None, f"{what}: {where}")


def _unrecorded_creation(
    record: Record, first_commits: dict[str, git_history.Revision]
) -> list[Event]:
    """A `created` event for a note whose history has none, from git or from the note's date."""
    if any(event.action == "created" for event in record.history):
        return []
    if revision := first_commits.get(record.id):
        return [_from_git(revision, record.id, "created", "by hand")]
    return [Event(f"{record.created}T00:00:00Z", record.id, "created")] if record.created else []


def _unrecorded_supersession(view: View, note: Note) -> list[Event]:
    """A `superseded` event for a note that was replaced without its own file being edited."""
    successors = list(filter(None, map(view.get, note.superseded_by)))
    if note.status != "superseded" or note.written_status == "superseded" or not successors:
        return []
    successor = successors[0]
    activations = [event for event in successor.history if event.to_status in IN_FORCE]
    if activations and not note.valid_until:
        at, by = activations[0].at, activations[0].by
    else:
        at, by = f"{note.valid_until or successor.created or view.today}T00:00:00Z", None
    reason = f"replaced by {successor.id}"
    return [Event(at, note.id, "superseded", by, reason, note.written_status, note.status)]


def _manual_edits(workspace: Workspace, revisions: list[git_history.Revision]) -> Iterator[Event]:
    """An event for each change that a person made directly to a note's file.

    Every command adds an event to the file that it changes, so a change without one was manual.
    """
    store = workspace.store
    changes = [
        revision
        for revision in revisions
        if revision.kind in "MR"  # The file was modified or renamed.
        and git_history.note_path(store, revision.path)
    ]
    blobs = (blob for revision in changes for blob in (revision.old_blob, revision.blob))
    contents = git_history.blobs(store, blobs)
    for revision in reversed(changes):
        old = contents.get(revision.old_blob)
        new = (
            contents.get(revision.blob) if revision.commit else store.try_read_bytes(revision.path)
        )
        if old is None or new is None or old == new:
            continue
        before = git_history.parse_blob(store, revision.path, old)
        after = git_history.parse_blob(store, revision.path, new)
        recorded = [event for event in after.history if event not in before.history]
        recorded_statuses = [event.to_status for event in recorded if event.to_status]
        expected = recorded_statuses[-1] if recorded_statuses else before.status
        # A file of keys has a status only while that differs from its original's.
        has_status = after.status or (before.original and not recorded)
        is_reworded = (before.title, before.body) != (after.title, after.body)
        explains_words = after.original or any(event.action == "edited" for event in recorded)
        if after.status != expected and has_status and not (before.broken or after.broken):
            event = _from_git(revision, after.id, _action(expected, after.status), "by hand")
            yield replace(event, from_status=expected, to_status=after.status)
        elif not recorded or (is_reworded and not explains_words):
            yield _from_git(revision, after.id, "edited", "by hand")


def _action(old_status: str, new_status: str) -> str:
    """The log's word for a change of status."""
    if new_status in IN_FORCE:
        return "restored" if old_status == "archived" else "accepted"
    return new_status if new_status in ("archived", "superseded", "rejected") else "edited"
