"""What every operation on a store works with: its files, its index, the date and the actor."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, date, datetime
from functools import cached_property
from typing import TYPE_CHECKING

from memory.index.catalog import Catalog
from memory.index.database import Index
from memory.index.view import View
from memory.notes import ids
from memory.notes.dates import as_date, timestamp
from memory.notes.model import Event, Note, Record, is_for
from memory.notes.store import Store
from memory.text import one_line

if TYPE_CHECKING:
    from memory.notes.frontmatter import Document
    from memory.search.search import Retriever

MAX_EVENTS = 200


class Workspace:
    """An open store. A `passive` one, for hooks, never downloads, builds or waits."""

    def __init__(
        self,
        store: Store,
        *,
        warn: Callable[[str], None],
        today: date | str | None = None,
        actor: str | None = None,
        passive: bool = False,
    ) -> None:
        self.store = store
        self.settings = store.settings
        self.on_warning = warn
        self.passive = passive
        self.fixed_today = as_date(today, "--today") if today else None
        self.fixed_actor = actor
        self.catalog = Catalog(store, Index(store.index_folder, warn=self.warn, passive=passive))

    def reset(self, today: date | str | None, warn: Callable[[str], None]) -> None:
        """Prepare for another caller, who has their own date and their own warning callback."""
        self.fixed_today = as_date(today, "--today") if today else None
        self.on_warning = warn
        if self.catalog.index.in_memory:
            # Opening it again tells this caller too that the index's file cannot be used.
            self.catalog.index.close()

    def warn(self, message: str) -> None:
        self.on_warning(message)

    @property
    def today(self) -> date:
        if self.fixed_today:
            return self.fixed_today
        chosen = os.environ.get("MEMORY_TODAY")
        return as_date(chosen, "MEMORY_TODAY") if chosen else datetime.now(UTC).date()

    @property
    def actor(self) -> str:
        return one_line(self.fixed_actor or os.environ.get("MEMORY_ACTOR") or self._default_actor)

    def is_for_actor(self, note: Note) -> bool:
        """Whether the actor is in the note's audience.

        Finding the actor can take a call to git, so that is done only for a note with an audience.
        """
        return not note.audience or is_for(note, self.actor)

    @cached_property
    def _default_actor(self) -> str:
        import getpass

        from memory.git import Git

        with contextlib.suppress(KeyError, OSError):
            return Git(self.store.root).try_output("config", "user.name") or getpass.getuser()
        return "unknown"

    @cached_property
    def retriever(self) -> Retriever:
        from memory.search.search import Retriever

        return Retriever(self.catalog, self.settings, warn=self.warn, passive=self.passive)

    def view(self, as_of: date | str | None = None, *, quiet: bool = False) -> View:
        """A view of the notes as they are now. Unless `quiet`, it warns of what is unreadable."""
        self.catalog.refresh()
        view = View(self.catalog, self.today, as_date(as_of, "--as-of") if as_of else None)
        broken = [record.problems[0] for record in view.broken()]
        if not quiet:
            for problem in (*self.settings.warnings, *self.catalog.skipped, *broken):
                self.warn(str(problem))
        return view

    @contextlib.contextmanager
    def writing(self) -> Iterator[View]:
        """Hold the store's lock, and yield a view that no other writer can make stale."""
        with self.store.lock():
            yield self.view()

    def reread(self, record: Record) -> Note:
        """A note as it stands after a write."""
        return self.view().as_note(self.store.read(record.path))

    def event(
        self, note_id: str, action: str, reason: str | None = None, **details: str | None
    ) -> Event:
        """An event by this actor, at this time of day on today's date."""
        now = timestamp(datetime.combine(self.today, datetime.now(UTC).time()))
        return Event(now, note_id, action, self.actor, one_line(reason or "") or None, **details)

    def create(
        self, fields: Mapping[str, object], body: str = "", *, folder: str = "", reason: str = ""
    ) -> Record:
        """Write a new note, dated today unless `fields` says otherwise, with its first event."""
        event = self.event("", "created", reason, to_status=str(fields["status"]))
        defaults = {"created": self.today, "reviewed": self.today, "history": [event.as_written()]}
        return self.store.create(defaults | dict(fields), body, folder)

    def change_note(
        self,
        note: Note,
        action: str,
        reason: str | None = None,
        *,
        status: str | None = None,
        fields: Mapping[str, object] | None = None,
        details: Mapping[str, str | None] | None = None,
        body: str | None = None,
        append: str | None = None,
        check_credentials: bool = True,
    ) -> Event:
        """Change a note and append the event that says so, in one write.

        `details` are further fields of the event. `check_credentials` applies to the reason.
        """
        from memory.notes.credentials import refuse_credentials

        if check_credentials:
            refuse_credentials(reason, can_override=False)
        changes = dict(fields or {})
        event_details = dict(details or {})
        if status is not None:
            changes["status"] = status
            event_details |= {"from_status": note.status, "to_status": status}
        elif note.written_status == "archived" and note.active:
            # A schedule archived the note, but a later review undid that. Update the file to match.
            changes["status"] = note.status
        event = self.event(note.id, action, reason, **event_details)
        with self.store.lock(), contextlib.ExitStack() as files:
            # Only a skill has its keys and its body in separate files.
            keys_document = files.enter_context(self.store.editing(note.path))
            body_document = keys_document
            if ids.keys_path(note.path):
                body_document = files.enter_context(self.store.editing(note.path, keys=False))
            if body is not None:
                body_document.set_body(body)
            if append:
                body_document.append_body(append)
            for name, value in changes.items():
                keys_document.set(name, value)
            if len(note.history) >= MAX_EVENTS:
                _drop_routine_event(keys_document, note)
            keys_document.append("history", event.as_written())
        return event


def _drop_routine_event(document: Document, note: Note) -> None:
    """Remove the oldest `confirmed` or `edited` event from a note's history, if it has one.

    This keeps a long history within the frontmatter's size limit. Git still has the event.
    """
    oldest = None
    for position, event in enumerate(note.history):
        if event.action in ("confirmed", "edited"):
            oldest = position
            break
    entries = document.fields["history"]
    document.set("history", [entry for position, entry in enumerate(entries) if position != oldest])
