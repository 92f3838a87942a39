"""The catalog: every note of the working tree, already parsed, in the index.

A note whose bytes change gets a new `number`, and no number is used twice. Tables derived from
the notes can therefore follow them by comparing numbers alone.
"""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import apsw

from memory import __version__
from memory.index.database import Index
from memory.index.rows import pack, unpack
from memory.notes import ids
from memory.notes.model import Problem, Record, tag_key
from memory.notes.scan import settled
from memory.notes.standing import own_status
from memory.notes.store import Store
from memory.text import fold

if TYPE_CHECKING:
    from memory.index.change_feed import ChangeFeed

_LAYOUT = f"{__version__} 6"
"""Another release may parse notes differently, so it reads them all again."""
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
"""The ranks of a note's names. Aliases rank with the title."""


class ChangeCounts(NamedTuple):
    added: int = 0
    changed: int = 0
    removed: int = 0


def names_of(record: Record) -> set[tuple[str, int]]:
    titles = {(ids.reference(title), TITLE) for title in (record.title, *record.aliases)}
    name = fold(ids.name_of(record.id))
    return {(name, FILE_NAME), (fold(ids.slug_of(record.id)), SLUG), *titles}


class Catalog:
    """Mirrors the working tree into the `notes` table, and answers from it."""

    def __init__(self, store: Store, index: Index) -> None:
        self.store = store
        self.index = index
        self.generation = ""
        """Changes whenever any note does."""
        self.skipped: Sequence[Problem] = ()
        self._feed: ChangeFeed | None = None
        self._current: tuple[int, str] | None = None
        self._refreshes = 0
        index.on_reset = self.refresh

    def close(self) -> None:
        if self._feed is not None:
            self._feed.close()
        self._feed, self._current = None, None
        self.index.close()

    def refresh(self, *, rebuild: bool = False) -> ChangeCounts:
        """Bring the catalog level with the files. `rebuild` reads every one of them again."""
        return self.index.run(lambda: self._refresh(rebuild))

    def _refresh(self, rebuild: bool) -> ChangeCounts:
        self.index.revalidate()
        self._refreshes += 1
        if self._feed is None and self._refreshes > 2:
            # A process that keeps asking is long-lived, and worth the watches.
            from memory.index.change_feed import ChangeFeed

            self._feed = ChangeFeed(self.store.knowledge)
        current, self._current = self._current, None
        quiet = self._feed is not None and not self._feed.changed()
        changes = ChangeCounts()
        if rebuild or self.index.get("catalog") != _LAYOUT:
            changes = self._update(rebuild)
        elif not (quiet and current == self._state()) and self._scan() != self._stamps():
            changes = self._update(False)
        self._current = self._state()
        self.generation = self._current[1]
        return changes

    def _state(self) -> tuple[int, str]:
        generation = self.index.get("generation")
        return self.index.epoch, generation

    def _scan(self) -> dict[str, str]:
        scan = self.store.scan(self._feed.watch if self._feed else None)
        self.skipped = scan.skipped
        return scan.stamps

    def _stamps(self) -> dict[str, str]:
        return dict(self.index.db.execute("select path, stamp from notes"))

    def _update(self, rebuild: bool) -> ChangeCounts:
        """The files are looked at under the lock, so that no writer can store an older state."""
        with self.index.write() as db:
            fresh = rebuild or self.index.get("catalog") != _LAYOUT
            if fresh:
                self.index.create_tables(_TABLES)
                self.index.put("catalog", _LAYOUT)
            looked, files, known = time.time_ns(), self._scan(), self._stamps()
            gone = known.keys() - files.keys()
            for path in gone:
                self._remove(db, path)
            stale = sorted(path for path, stamp in files.items() if known.get(path) != stamp)
            new = [
                path
                for path in stale
                if self._read(db, path, files[path] if settled(files[path], looked) else "")
            ]
            if fresh or gone or new:
                self.index.put("generation", os.urandom(8).hex())
        changed = sum(path in known for path in new)
        return ChangeCounts(len(new) - changed, changed, len(gone))

    def _read(self, db: apsw.Connection, path: str, stamp: str) -> bool:
        """Read one file, and say whether its note changed."""
        from hashlib import blake2b

        contents: tuple[bytes, bytes] | OSError
        try:
            contents = self.store.contents(path)
            digest = blake2b(b"\0".join(contents), digest_size=16).digest()
        except FileNotFoundError:
            self._remove(db, path)
            return True
        except OSError as error:
            contents, digest = error, b""
        same = "update notes set stamp = ? where path = ? and digest = ? returning 1"
        if db.execute(same, (stamp, path, digest)).get:
            return False
        self._remove(db, path)
        self._insert(db, self.store.parse(path, contents), stamp, digest)
        return True

    @staticmethod
    def _remove(db: apsw.Connection, path: str) -> None:
        number = db.execute("delete from notes where path = ? returning number", (path,)).get
        if number is not None:
            db.execute("delete from names where number = ?", (number,))
            db.execute("delete from refs where number = ?", (number,))

    @staticmethod
    def _insert(db: apsw.Connection, it: Record, stamp: str, digest: bytes) -> None:
        status = "broken" if it.broken else own_status(it)
        troubled = any(problem.severity == "error" for problem in it.problems)
        db.execute(
            "insert into notes values (null, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                *(it.path, stamp, digest, it.id, it.type, status),
                *(it.entity and fold(it.entity), it.attribute and fold(it.attribute)),
                *(it.clock and str(it.clock), it.half_life),
                *(it.expires and str(it.expires), troubled, pack(it), it.body),
            ),
        )
        number = db.last_insert_rowid()
        db.executemany("insert into names values (?, ?, ?)", [(*n, number) for n in names_of(it)])
        written = [("supersedes", target) for target in it.supersedes]
        written += [("superseded_by", target) for target in it.superseded_by]
        written += [("link", link.target) for link in it.links]
        refs = {
            (kind, name, number)
            for kind, target in written
            for name in (ids.reference(target), ids.reference(target).rpartition("/")[2])
        }
        refs |= {
            ("entity", fold(name), number)
            for name in (it.entity, *it.aliases)
            if it.entity and name
        }
        refs |= {("tag", tag_key(tag), number) for tag in it.tags}
        refs |= {("trigger", "", number)} if it.triggers or it.applies_to else set()
        db.executemany("insert into refs values (?, ?, ?)", refs)

    def select(self, where: str = "1", bindings: Iterable[apsw.SQLiteValue] = ()) -> list[Record]:
        """The records whose row meets an SQL condition, by id. Broken ones are among them."""
        sql, values = f"select record, body from notes where {where}", tuple(bindings)
        records = self.index.run(lambda: [unpack(*it) for it in self.index.db.execute(sql, values)])
        return sorted(records, key=lambda record: (record.id, record.path))

    def column(self, sql: str, bindings: Iterable[apsw.SQLiteValue] = ()) -> list[str]:
        values = tuple(bindings)
        return self.index.run(lambda: [row[0] for row in self.index.db.execute(sql, values)])

    def count(self) -> int:
        return int(self.column("select count(*) from notes where status != 'broken'")[0])

    def named(self, name: str, rank: int) -> list[Record]:
        where = "number in (select number from names where name = ? and rank = ?)"
        return self.select(where, (name, rank))

    def referring(self, kind: str, record: Record) -> list[Record]:
        """The notes with a `supersedes`, `superseded_by` or `link` that might mean `record`."""
        names = sorted({name for name, _ in names_of(record)})
        marks = ", ".join("?" * len(names))
        where = f"number in (select number from refs where kind = ? and name in ({marks}))"
        return self.select(where, (kind, *names))
