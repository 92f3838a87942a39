"""The log: what came and what left, from the notes' own histories and from git."""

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
    view, first_day = workspace.view(), str(since or "")
    notes = view.notes()
    found = [event for note in notes for event in note.history]
    revisions: list[git_history.Revision] = []
    added: dict[str, git_history.Revision] = {}
    if git_history.head(workspace.store):
        pending = git_history.uncommitted(workspace.store)
        now = workspace.event("", "").at
        revisions = [it._replace(at=now) for it in pending] + git_history.committed(workspace.store)
        added = git_history.first_commits(workspace.store)
    recent = [revision for revision in revisions if revision.at >= first_day]
    found += _edited_by_hand(workspace, recent)
    for revision, record in git_history.deleted(workspace.store, recent):
        if not deletions.is_present(view, record) or view.get(record.id):
            found += [] if view.get(record.id) else [*record.history, *_arrival(record, added)]
            found.append(_from_git(revision, record.id, "deleted", f'"{record.title}"'))
    stamped = {event.id for event in found if event.to_status == "superseded"}
    for note in notes:
        found += _arrival(note, added)
        found += _unseating(view, note) if note.id not in stamped else []
    return sorted((event for event in found if event.at >= first_day), key=lambda it: it.at)


def _from_git(revision: git_history.Revision, note_id: str, action: str, what: str) -> Event:
    where = f"{revision.subject} ({revision.commit[:8]})" if revision.commit else "not committed"
    return Event(revision.at, note_id, action, revision.by or None, f"{what}: {where}")


def _arrival(record: Record, added: dict[str, git_history.Revision]) -> list[Event]:
    """How a note came whose own history does not say."""
    if any(event.action == "created" for event in record.history):
        return []
    if revision := added.get(record.id):
        return [_from_git(revision, record.id, "created", "by hand")]
    return [Event(f"{record.created}T00:00:00Z", record.id, "created")] if record.created else []


def _unseating(view: View, note: Note) -> list[Event]:
    """A note that its successor unseated without anyone editing it."""
    successors = [it for it in map(view.get, note.superseded_by) if it]
    if note.status != "superseded" or note.written_status == "superseded" or not successors:
        return []
    successor = successors[0]
    started = [it for it in successor.history if it.to_status in IN_FORCE][:1]
    day = note.valid_until or successor.created or view.today
    start = started[0] if started and not note.valid_until else Event(f"{day}T00:00:00Z", "", "")
    reason = f"replaced by {successor.id}"
    return [
        Event(start.at, note.id, "superseded", start.by, reason, note.written_status, note.status)
    ]


def _edited_by_hand(workspace: Workspace, revisions: list[git_history.Revision]) -> Iterator[Event]:
    """Commands leave an event in the file. A change that left none was a person's."""
    store = workspace.store
    changes = [it for it in revisions if it.kind in "MR" and git_history.note_path(store, it.path)]
    contents = git_history.blobs(store, (blob for it in changes for blob in (it.old_blob, it.blob)))
    for revision in reversed(changes):
        path, old = revision.path, contents.get(revision.old_blob)
        new = contents.get(revision.blob) if revision.commit else store.raw(path)
        if old is None or new is None or old == new:
            continue
        before, after = (
            git_history.parse_blob(store, path, old),
            git_history.parse_blob(store, path, new),
        )
        recorded = [event for event in after.history if event not in before.history]
        expected = next((it.to_status for it in reversed(recorded) if it.to_status), before.status)
        if after.status != expected and not (before.broken or after.broken):
            event = _from_git(revision, after.id, _action(expected, after.status), "by hand")
            yield replace(event, from_status=expected, to_status=after.status)
        elif not recorded or _text_changed_unrecorded(before, after, recorded):
            yield _from_git(revision, after.id, "edited", "by hand")


def _text_changed_unrecorded(before: Record, after: Record, recorded: list[Event]) -> bool:
    changed = (before.title, before.body) != (after.title, after.body)
    return changed and not any(event.action == "edited" for event in recorded)


def _action(old: str, new: str) -> str:
    if new in IN_FORCE:
        return "restored" if old == "archived" else "accepted"
    return new if new in ("archived", "superseded", "rejected") else "edited"
