"""The catalog: every note of the working tree, already parsed, in the index.

A note whose bytes change gets a new `number`, and no number is used twice. Tables derived from
the notes can therefore follow them by comparing numbers alone.

The hook after most calls reads no note, so the note model is imported only where it is used.
"""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import astuple
from datetime import date
from hashlib import blake2b
from typing import Any, NamedTuple

import apsw

from memory import __version__
from memory.errors import Problem
from memory.index.change_feed import ChangeFeed
from memory.index.database import Index, loads
from memory.notes import ids
from memory.notes.model import Event, Link, Record, tag_key
from memory.notes.scan import is_stamp_reliable
from memory.notes.schema import GLOB_KINDS, KEYS
from memory.notes.standing import own_status
from memory.notes.store import Store
from memory.support.text import fold

_DEFAULTS = vars(Record("", "", "", "", ""))
_DECODERS: dict[str, Callable[[Any], Any]] = {
    **{name: date.fromisoformat for name, key in KEYS.items() if key.kind == "date"},
    **{name: tuple for name, key in KEYS.items() if key.kind == "list"},
    **dict.fromkeys(GLOB_KINDS, lambda kinds: {kind: tuple(kinds[kind]) for kind in kinds}),
    "history": lambda events: tuple(Event(*event) for event in events),
    "links": lambda links: tuple(Link(*link) for link in links),
    "unread": lambda problems: tuple(Problem(*problem) for problem in problems),
    "problems": lambda problems: tuple(Problem(*problem) for problem in problems),
}
"""For each field whose type JSON lacks, the function that restores it from its JSON form."""


_LAYOUT = f"{__version__} 7"
"""A new release may parse notes differently, so a change of this value rereads every note."""
_TABLES = """
drop table if exists names; drop table if exists refs;
create table if not exists notes (number integer primary key autoincrement);
create temp table counter as select seq from sqlite_sequence where name = 'notes';
drop table notes;
create table notes (
    number integer primary key autoincrement, path text unique, stamp text, digest blob,
    id text, type text, status text, entity text, attribute text, clock text, half_life real,
    expires text, troubled integer, record text, body text
);
insert into sqlite_sequence select 'notes', seq from counter; drop table counter;
create index notes_stamp on notes (path, stamp);
create index notes_id on notes (id);
create index notes_type on notes (type, status, clock, half_life, expires);
create index notes_entity on notes (entity, attribute, status) where entity is not null;
create index notes_troubled on notes (troubled) where troubled;
create table names (name text, rank integer, number integer, primary key (name, rank, number))
    without rowid;
create index names_number on names (number);
create table refs (kind text, name text, number integer, primary key (kind, name, number))
    without rowid;
create index refs_number on refs (number);
"""
FILE_NAME, SLUG, TITLE = range(3)
"""The ranks of a note's names, closest match first. An alias has the same rank as the title."""


def pack(record: Record) -> str:
    """A record as JSON, without default values and without the body, which has its own column."""
    fields = {
        name: value
        for name, value in vars(record).items()
        if value != _DEFAULTS[name] and name != "body"
    }
    return json.dumps(fields, default=_encode)


def _encode(value: Any) -> object:
    """The JSON form of a date or a dataclass."""
    return str(value) if isinstance(value, date) else astuple(value)


def unpack(packed: str, body: str = "") -> Record:
    try:
        fields = loads(packed)
        for name in fields.keys() & _DECODERS.keys():
            fields[name] = _DECODERS[name](fields[name])
        return Record(body=body, **fields)
    except (ValueError, TypeError, AttributeError):
        raise apsw.CorruptError("a note's row is unreadable") from None


class ChangeCounts(NamedTuple):
    added: int = 0
    changed: int = 0
    removed: int = 0


class _Listing(NamedTuple):
    """The stamps of the files, with the time and the catalog's state just before their scan."""

    stamps: dict[str, str]
    scanned_at: int
    state: tuple[int, str]


def names_of(record: Record) -> set[tuple[str, int]]:
    """Every name by which a note can be referred to, each with its rank."""
    titles = {(ids.reference(title), TITLE) for title in (record.title, *record.aliases)}
    name = fold(ids.name_of(record.id))
    return {(name, FILE_NAME), (fold(ids.slug_of(record.id)), SLUG), *titles}


def _refs_of(record: Record) -> set[tuple[str, str]]:
    """The kind and name of each row that a note has in the `refs` table."""
    targets = [("supersedes", target) for target in record.supersedes]
    targets += [("superseded_by", target) for target in record.superseded_by]
    targets += [("link", link.target) for link in record.links]
    refs = set()
    for kind, target in targets:
        reference = ids.reference(target)
        file_name = reference.rpartition("/")[2]
        refs.update([(kind, reference), (kind, file_name)])
    if record.entity:
        refs.update(("entity", fold(name)) for name in (record.entity, *record.aliases) if name)
    refs.update(("tag", tag_key(tag)) for tag in record.tags)
    if record.triggers or record.applies_to or record.forbids:
        refs.add(("trigger", ""))
    return refs


class Catalog:
    """Mirrors the working tree into the `notes` table, and answers queries from that table."""

    def __init__(self, store: Store, index: Index) -> None:
        self.store = store
        self.index = index
        self.generation = ""
        """A random value that is replaced whenever any note changes."""
        self.skipped: Sequence[Problem] = ()
        self._feed: ChangeFeed | None = None
        self._last_state: tuple[int, str] | None = None
        """What `_state` returned after the last refresh, or `None` if that refresh failed."""
        self._refresh_count = 0
        index.on_reset = self.refresh

    def close(self) -> None:
        if self._feed is not None:
            self._feed.close()
        self._feed = None
        self._last_state = None
        self.index.close()

    def is_built(self) -> bool:
        """Whether it can be asked without a refresh, for the notes as they were at the last one."""
        index = self.index
        return index.path.exists() and index.run(lambda: index.get("catalog") == _LAYOUT)

    def refresh(self, *, rebuild: bool = False) -> ChangeCounts:
        """Bring the catalog up to date with the files. `rebuild` reads all of them again."""
        self.store.require_usable()
        return self.index.run(lambda: self._refresh(rebuild))

    def refresh_files(self, paths: Iterable[str]) -> None:
        """Take in the notes at `paths`, which were just written, without a look at the others."""
        self.index.run(lambda: self._refresh_files(paths))

    def _refresh_files(self, paths: Iterable[str]) -> None:
        if self.index.get("catalog") != _LAYOUT:
            self._refresh(rebuild=False)
            return
        with self.index.write() as db:
            updated = [path for path in paths if self._index_file(db, path, stamp="")]
            if updated:
                self.index.put("generation", os.urandom(8).hex())
        _, self.generation = self._state()

    def _refresh(self, rebuild: bool) -> ChangeCounts:
        self.index.revalidate()
        self._refresh_count += 1
        if self._feed is None and self._refresh_count > 2:
            # A process that keeps refreshing is long-lived, so watching the folders pays off.
            self._feed = ChangeFeed(self.store.knowledge)
        previous_state = self._last_state
        self._last_state = None
        no_file_events = self._feed is not None and not self._feed.changed()
        changes = ChangeCounts()
        if rebuild or self.index.get("catalog") != _LAYOUT:
            changes = self._update(rebuild)
        elif not (no_file_events and previous_state == self._state()):
            listing = self._scan()
            if listing.stamps != self._stored_stamps():
                changes = self._update(rebuild=False, listing=listing)
        self._last_state = self._state()
        _, self.generation = self._last_state
        return changes

    def _state(self) -> tuple[int, str]:
        """A value that changes when the index is reopened or any process updates the catalog."""
        generation = self.index.get("generation")
        return self.index.epoch, generation

    def _scan(self) -> _Listing:
        state, scanned_at = self._state(), time.time_ns()
        scan = self.store.scan(self._feed.watch if self._feed else None)
        self.skipped = scan.skipped
        return _Listing(scan.stamps, scanned_at, state)

    def _stored_stamps(self) -> dict[str, str]:
        return dict(self.index.db.execute("select path, stamp from notes"))

    def _update(self, rebuild: bool, listing: _Listing | None = None) -> ChangeCounts:
        """Store the notes whose files are new or changed, and drop those whose files are gone.

        If another process has updated the catalog since `listing`, the files are scanned again
        under the write lock, so that no writer can store an older state.
        """
        with self.index.write() as db:
            from_scratch = rebuild or self.index.get("catalog") != _LAYOUT
            if from_scratch:
                self.index.create_tables(_TABLES)
                self.index.put("catalog", _LAYOUT)
            if listing is None or listing.state != self._state():
                listing = self._scan()
            on_disk, scanned_at, _ = listing
            stored = self._stored_stamps()
            removed = stored.keys() - on_disk.keys()
            for path in removed:
                self._remove(db, path)
            stale = sorted(path for path, stamp in on_disk.items() if stored.get(path) != stamp)
            updated = []
            for path in stale:
                # A file that was written just now can change again and keep its stamp. Storing an
                # empty stamp makes the next scan read it again.
                stamp = on_disk[path] if is_stamp_reliable(on_disk[path], scanned_at) else ""
                if self._index_file(db, path, stamp):
                    updated.append(path)
            if from_scratch or removed or updated:
                self.index.put("generation", os.urandom(8).hex())
        changed = sum(path in stored for path in updated)
        return ChangeCounts(len(updated) - changed, changed, len(removed))

    def _index_file(self, db: apsw.Connection, path: str, stamp: str) -> bool:
        """Read one file into the catalog, and return whether its note changed."""
        contents: tuple[bytes, bytes] | OSError
        try:
            contents = self.store.contents(path)
            digest = blake2b(b"\0".join(contents), digest_size=16).digest()
        except FileNotFoundError:
            self._remove(db, path)
            return True
        except OSError as error:
            contents = error
            digest = b""
        restamp_unchanged = "update notes set stamp = ? where path = ? and digest = ? returning 1"
        if db.execute(restamp_unchanged, (stamp, path, digest)).get:
            return False
        row = db.execute("select record, body from notes where path = ?", (path,)).fetchone()
        earlier = unpack(*row) if row else None
        self._remove(db, path)
        self._insert(db, self.store.parse(path, contents, earlier), stamp, digest)
        return True

    @staticmethod
    def _remove(db: apsw.Connection, path: str) -> None:
        number = db.execute("delete from notes where path = ? returning number", (path,)).get
        if number is not None:
            db.execute("delete from names where number = ?", (number,))
            db.execute("delete from refs where number = ?", (number,))

    @staticmethod
    def _insert(db: apsw.Connection, record: Record, stamp: str, digest: bytes) -> None:
        status = "broken" if record.broken else own_status(record)
        has_errors = any(problem.severity == "error" for problem in record.problems)
        db.execute(
            "insert into notes values (null, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                record.path,
                stamp,
                digest,
                record.id,
                record.type,
                status,
                fold(record.entity) if record.entity else record.entity,
                fold(record.attribute) if record.attribute else record.attribute,
                str(record.clock) if record.clock else None,
                record.half_life,
                str(record.expires) if record.expires else None,
                has_errors,
                pack(record),
                record.body,
            ),
        )
        number = db.last_insert_rowid()
        name_rows = [(name, rank, number) for name, rank in names_of(record)]
        db.executemany("insert into names values (?, ?, ?)", name_rows)
        ref_rows = [(kind, name, number) for kind, name in _refs_of(record)]
        db.executemany("insert into refs values (?, ?, ?)", ref_rows)

    def select(self, where: str = "1", bindings: Iterable[apsw.SQLiteValue] = ()) -> list[Record]:
        """The records whose row meets an SQL condition, sorted by id. Broken ones are included."""

        sql = f"select record, body from notes where {where}"
        values = tuple(bindings)
        records = self.index.run(
            lambda: [unpack(packed, body) for packed, body in self.index.db.execute(sql, values)]
        )
        return sorted(records, key=lambda record: (record.id, record.path))

    def column(self, sql: str, bindings: Iterable[apsw.SQLiteValue] = ()) -> list[str]:
        """The first column of every row that a query returns."""
        values = tuple(bindings)
        return self.index.run(lambda: [row[0] for row in self.index.db.execute(sql, values)])

    def count(self) -> int:
        return int(self.column("select count(*) from notes where status != 'broken'")[0])

    def count_active(self, note_type: str) -> int:
        """The number of notes of a type whose own file says that they are in force."""
        sql = "select count(*) from notes where type = ? and status in ('active', 'accepted')"
        return int(self.column(sql, (note_type,))[0])

    def named(self, name: str, rank: int) -> list[Record]:
        where = "number in (select number from names where name = ? and rank = ?)"
        return self.select(where, (name, rank))

    def referring(self, kind: str, record: Record) -> list[Record]:
        """The notes with a `supersedes`, `superseded_by` or `link` that might mean `record`."""
        names = sorted({name for name, _ in names_of(record)})
        placeholders = ", ".join("?" * len(names))
        where = f"number in (select number from refs where kind = ? and name in ({placeholders}))"
        return self.select(where, (kind, *names))
