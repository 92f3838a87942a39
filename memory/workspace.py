"""What every operation on a store works with: its files, its index, the date and the actor."""

from __future__ import annotations

import contextlib
import copy
import functools
import getpass
import os
from collections.abc import Callable, Collection, Iterator, Mapping
from datetime import UTC, date, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from memory.errors import HalflifeError
from memory.harnesses import HARNESSES, harness_in_environment
from memory.index.catalog import Catalog
from memory.index.database import Index
from memory.index.view import Sight, View
from memory.notes import ids
from memory.notes.changes import refuse_dropping_items, refuse_stale_change, trim_history
from memory.notes.credentials import refuse_credentials
from memory.notes.dates import as_date, timestamp
from memory.notes.model import Event, Note, Record, is_for
from memory.notes.schema import PERSONAL
from memory.notes.standing import SETTLING_ACTIONS, disputes_seen
from memory.notes.store import Store, personal_root
from memory.search.search import Retriever
from memory.settings import FILE_NAME, Settings
from memory.stores.additions import add_to_original
from memory.support.files import write_atomic
from memory.support.git import Git
from memory.support.project import project_names
from memory.support.text import one_line

_PERSONAL_SETTINGS = (
    "# Your own Halflife store. Only `memory share` moves a note out.\nformat = 2\n"
)
_FAULTS_OF_ONE_NOTE = ("invalid_note", "conflict", "outside_store")


class Workspace:
    """An open store. A `passive` one, for hooks, never downloads or waits."""

    def __init__(
        self,
        store: Store,
        *,
        warn: Callable[[str], None],
        today: date | str | None = None,
        actor: str | None = None,
        passive: bool = False,
        index: Index | None = None,
    ) -> None:
        self.store = store
        self.on_warning = warn
        self.passive = passive
        self.fixed_today = as_date(today, "--today") if today else None
        self.fixed_actor = actor
        self.serves_tool_call = False
        self.folder: Path | None = None
        """Where the caller works, if that is not the current folder."""
        self.sees_every_project = False
        self.sees_personal = True
        self._retriever = functools.cache(self._new_retriever)
        self._unindexed: set[str] = set()
        """The paths of the notes that were written since the catalog's last refresh."""
        self.catalog = Catalog(
            store, index or Index(store.index_folder, warn=self.warn, passive=passive)
        )

    @property
    def settings(self) -> Settings:
        return self.store.settings

    def reset(self, today: date | str | None, warn: Callable[[str], None]) -> None:
        """Prepare for another caller, who has their own date and their own warning callback."""
        self.fixed_today = as_date(today, "--today") if today else None
        self.on_warning = warn
        self.serves_tool_call = False
        if self.catalog.index.in_memory:
            # Opening it again tells this caller too that the index's file cannot be used.
            self.catalog.index.close()

    def for_agent(self, folder: Path, name: str) -> Workspace:
        """The same store, index and model, for an agent that works in `folder`."""
        workspace = copy.copy(self)
        workspace.folder = folder
        workspace.fixed_actor = self.fixed_actor or os.environ.get("MEMORY_ACTOR") or name
        return workspace

    def for_upkeep(self) -> Workspace:
        """The same workspace for looking after the store: it sees the notes of every project."""
        workspace = copy.copy(self)
        workspace.sees_every_project = True
        return workspace

    def without_personal(self) -> Workspace:
        workspace = copy.copy(self)
        workspace.sees_personal = self.store.name == PERSONAL
        return workspace

    @property
    def checkout(self) -> Path:
        return self.settings.repository(self.folder)

    def personal_store(self) -> Store:
        """The user's own store, which is made when it is first written to."""
        root = personal_root()
        if not (root / FILE_NAME).exists():
            root.mkdir(0o700, parents=True, exist_ok=True)
            write_atomic(root / FILE_NAME, _PERSONAL_SETTINGS.encode())
        self.catalog.refresh(checkout=self.checkout)
        return self.catalog.stores.by_name.get(PERSONAL) or Store(root, name=PERSONAL)

    def store_of(self, record: Record) -> Store:
        """The store to which a change of this note is written."""
        if record.store == self.store.name:
            return self.store
        if record.store == PERSONAL:
            return self.catalog.stores.by_name.get(PERSONAL) or self.personal_store()
        message = f"{record.id} is from the included store `{record.store}`, which is read-only."
        raise HalflifeError("not_allowed", f"{message} Change it there: {record.path}")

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
        named = self.fixed_actor or os.environ.get("MEMORY_ACTOR")
        return one_line(named or harness_in_environment() or self.person)

    @property
    def is_agent(self) -> bool:
        """Whether an agent is calling. A program that passes its own `actor` is none."""
        name = self.fixed_actor or harness_in_environment() or os.environ.get("MEMORY_ACTOR")
        return self.serves_tool_call or name in (*HARNESSES, "mcp")

    def is_for_actor(self, note: Note) -> bool:
        """Whether the actor is in the note's audience.

        Finding the actor can take a call to git, so that is done only for a note with an audience.
        """
        return not note.audience or is_for(note, self.actor)

    def is_actors_own(self, note: Note) -> bool:
        """Whether a note is from the own memory of the harness that is calling."""
        return bool(note.placement.harness) and note.placement.harness == self.actor

    @cached_property
    def person(self) -> str:
        """The user's own name, also when an agent acts for them."""
        with contextlib.suppress(KeyError, OSError):
            return Git(self.store.root).try_output("config", "user.name") or getpass.getuser()
        return "unknown"

    @property
    def retriever(self) -> Retriever:
        return self._retriever()

    def _new_retriever(self) -> Retriever:
        return Retriever(
            self.catalog,
            self.settings,
            warn=self.warn,
            passive=self.passive,
            is_for_agent=lambda: self.is_agent,
        )

    def view(self, as_of: date | str | None = None, *, quiet: bool = False) -> View:
        """A view of the notes as they are now. Unless `quiet`, it warns of what is unreadable."""
        self.catalog.refresh(checkout=self.checkout)
        return self.view_as_indexed(as_of, quiet=quiet)

    def view_as_indexed(self, as_of: date | str | None = None, *, quiet: bool = False) -> View:
        """A view of the notes as the catalog has them, for a caller that has just refreshed it."""
        self._unindexed.clear()
        day = as_date(as_of, "--as-of") if as_of else None
        sees_all = self.sees_every_project or self.store.name == PERSONAL
        projects = None if sees_all else frozenset(project_names(self.checkout))
        sight = Sight(projects, self.sees_personal)
        view = View(self.catalog, self.today, day, folder=self.folder, sight=sight)
        broken = [record.problems[0] for record in view.broken()]
        if not quiet:
            for problem in (*self.settings.warnings, *self.catalog.skipped, *broken):
                self.warn(str(problem))
            if not self.passive and (missing := self.news_of_missing_stores("commands")):
                self.warn(missing)
        return view

    def news_of_missing_stores(self, listener: str) -> str:
        """Which included stores are missing, unless `listener` has been told so before."""
        index, key = self.catalog.index, f"missing stores told to {listener}"
        news = " ".join(map(str, self.catalog.stores.missing))
        if index.run(lambda: index.get(key) or "") == news:
            return ""

        index.run(lambda: index.put(key, news))
        return news

    @contextlib.contextmanager
    def writing(self, store: Store | None = None) -> Iterator[View]:
        """Hold a store's lock, and yield a view that no other writer can make stale."""
        with (store or self.store).lock():
            yield self.view()

    def reread(self, record: Record) -> Note:
        """A note as it stands after a write. Only it and the notes just written are read."""
        own_file = record.placement.keys_file if record.original else record.path
        self.catalog.refresh_files(sorted({own_file, *self._unindexed} - {""}))
        self._unindexed.clear()
        indexed = [
            one for one in self.catalog.select("id = ?", [record.id]) if one.path == record.path
        ]
        fresh = indexed[0] if indexed else self.store_of(record).read(own_file)
        return View(self.catalog, self.today).as_note(fresh)

    @contextlib.contextmanager
    def skipping_on_failure(self, record: Record) -> Iterator[None]:
        """For a job on many notes: if this one cannot be written, warn and go on."""
        try:
            yield
        except OSError as error:
            self.warn(f"{record.id} was skipped. {record.path}: {error.strerror or error}.")
        except HalflifeError as error:
            if error.code not in _FAULTS_OF_ONE_NOTE:
                raise
            self.warn(f"{record.id} was skipped. {error.message}")

    def event(self, note_id: str, action: str, reason: str | None = None, **details: Any) -> Event:
        """An event by this actor, at this time of day on today's date."""
        now = timestamp(datetime.combine(self.today, datetime.now(UTC).time()))
        return Event(now, note_id, action, self.actor, one_line(reason or "") or None, **details)

    def create(
        self,
        fields: Mapping[str, object],
        body: str = "",
        *,
        store: Store | None = None,
        reason: str = "",
        cause: str | None = None,
    ) -> Record:
        """Write a new note, dated today unless `fields` says otherwise, with its first event."""
        event = self.event("", "created", reason, to_status=str(fields["status"]), cause=cause)
        defaults = {"created": self.today, "reviewed": self.today, "history": [event.as_written()]}
        record = (store or self.store).create(defaults | dict(fields), body)
        self._unindexed.add(record.path)
        return record

    def change_note(
        self,
        note: Note,
        action: str,
        reason: str | None = None,
        *,
        status: str | None = None,
        fields: Mapping[str, object] | None = None,
        unset: Collection[str] = (),
        details: Mapping[str, object] | None = None,
        body: str | None = None,
        append: str | None = None,
        check_credentials: bool = True,
    ) -> Event:
        """Change a note and append the event that says so, in one write.

        `details` are further fields of the event. `check_credentials` applies to the reason.
        A list with unreadable items is changed only if the user asked to `unset` its key. Nothing
        is written if someone has saved other values since `note` was read.
        """
        if check_credentials:
            refuse_credentials(reason, can_override=False)
        changes = dict(fields or {})
        event_details = dict(details or {})
        if action == "edited":
            changed = (*changes, "body") if body is not None or append else tuple(changes)
            event_details.setdefault("changed", changed)
            # Version 0.1 reads this reason to tell a change of keys from one of words.
            reason = reason or f"changed {', '.join(changed)}"
        if status is not None:
            changes["status"] = status
            event_details |= {"from_status": note.status, "to_status": status}
        elif note.written_status == "archived" and note.active:
            # A schedule archived the note, but a later review undid that. Update the file to match.
            changes["status"] = note.status
        if action == "confirmed" and note.placement.version:
            event_details["version"] = note.placement.version
        if action in SETTLING_ACTIONS:
            event_details["settles"] = disputes_seen(note)
        event = self.event(note.id, action, reason, **event_details)
        store = self.store_of(note)
        if note.original:
            text_changes = {"body": body} if body is not None or append else {}
            self._unindexed.add(add_to_original(store, note, changes | text_changes, event))
            return event
        if changes.get("projects"):
            store.raise_format()
        with store.lock(), contextlib.ExitStack() as files:
            # Only a skill has its keys and its body in separate files.
            keys_document = files.enter_context(store.editing(note.path))
            body_document = keys_document
            contents = keys_document.to_bytes(), b""
            if ids.keys_path(note.path):
                body_document = files.enter_context(store.editing(note.path, keys=False))
                contents = body_document.to_bytes(), keys_document.to_bytes()
            saved = store.parse(note.path, contents)
            refuse_dropping_items(saved, [name for name in changes if name not in unset])
            refuse_stale_change(note, saved, changes if body is None else changes | {"body": body})
            if body is not None:
                body_document.set_body(body)
            if append:
                body_document.append_body(append)
            for name, value in changes.items():
                keys_document.set(name, value)
            keys_document.append("history", event.as_written())
            trim_history(keys_document)
        self._unindexed.add(note.path)
        return event
