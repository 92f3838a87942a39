"""The catalog: every note of the working tree, already parsed, in the index.

A note whose bytes change gets a new `number`, and no number is used twice. Tables derived from
the notes can therefore follow them by comparing numbers alone.
"""

from __future__ import annotations

import json
import math
import os
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import astuple
from datetime import date
from hashlib import blake2b
from typing import Any, NamedTuple

import apsw

from memory.errors import Problem
from memory.index.database import Index, loads
from memory.notes import ids
from memory.notes.model import Event, Link, Record, tag_key
from memory.notes.schema import GLOB_KINDS, KEYS
from memory.notes.standing import own_status
from memory.notes.store import Store, is_stamp_reliable
from memory.notes.watcher import Watcher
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
_PASSIVE_SECONDS = 0.25
_NOTES_PER_TRANSACTION = 2000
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
        self._watcher: Watcher | None = None
        self._scanned_generation: str | None = None
        """The generation after the last refresh, or `None` if that refresh failed."""
        self._refresh_count = 0
        index.on_reset = self.refresh

    def close(self) -> None:
        if self._watcher is not None:
            self._watcher.close()
        self._watcher = None
        self.index.close()

    def is_built(self) -> bool:
        """Whether it holds the notes as they were at some refresh, so that it can be queried."""
        index = self.index
        return index.path.exists() and bool(index.run(lambda: index.get("generation")))

    def refresh(self, *, rebuild: bool = False) -> ChangeCounts:
        """Bring the catalog up to date with the files. `rebuild` reads all of them again."""
        self.store.require_usable()
        return self.index.run(lambda: self._refresh(rebuild))

    def refresh_files(self, paths: Iterable[str]) -> None:
        """Take in the notes at `paths`, which were just written, without a look at the others."""
        self.index.run(lambda: self._refresh_files(paths))

    def _refresh_files(self, paths: Iterable[str]) -> None:
        if not self.index.get("generation"):
            self._refresh(rebuild=False)
            return
        with self.index.write() as db:
            updated = [path for path in paths if self._index_file(db, path, stamp="")]
            if updated:
                self.index.put("generation", os.urandom(8).hex())
        self.generation = self.index.get("generation")

    def _refresh(self, rebuild: bool) -> ChangeCounts:
        self.index.revalidate()
        self._refresh_count += 1
        if self._watcher is None and self._refresh_count > 2:
            # A process that keeps refreshing is long-lived, so watching the folders pays off.
            self._watcher = Watcher(self.store)
        scanned_generation, self._scanned_generation = self._scanned_generation, None
        needs_scan = self._watcher is None or self._watcher.needs_scan()
        generation = self.index.get("generation")
        changes = ChangeCounts()
        if rebuild or not generation:
            with self.index.write() as db:
                if rebuild:
                    db.execute("delete from notes; delete from names; delete from refs")
                changes = self._store_changes(db, *self._scan())
                self.index.put("generation", os.urandom(8).hex())
        elif needs_scan or generation != scanned_generation:
            changes = self._update(generation)
        self.generation = self._scanned_generation = self.index.get("generation")
        return changes

    def _scan(self) -> tuple[dict[str, str], int]:
        """The stamp of each file, and the time just before the scan."""
        scanned_at = time.time_ns()
        scan = self._watcher.scan() if self._watcher else self.store.scan()
        self.skipped = scan.skipped
        return scan.stamps, scanned_at

    def _stored_stamps(self) -> dict[str, str]:
        return dict(self.index.db.execute("select path, stamp from notes"))

    def _update(self, generation: str) -> ChangeCounts:
        """Scan the files, and take the write lock only if they differ from the catalog."""
        stamps, scanned_at = self._scan()
        if stamps == self._stored_stamps():
            return ChangeCounts()
        with self.index.write() as db:
            if self.index.get("generation") != generation:
                # Another process came first. An older scan must not overwrite what it stored.
                stamps, scanned_at = self._scan()
            changes = self._store_changes(db, stamps, scanned_at)
            if any(changes):
                self.index.put("generation", os.urandom(8).hex())
        return changes

    def _store_changes(
        self, db: apsw.Connection, on_disk: dict[str, str], scanned_at: int
    ) -> ChangeCounts:
        """Store the notes whose files are new or changed, and drop those whose files are gone."""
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

    def is_derived_current(self, table: str) -> bool:
        """Whether a table that is derived from the notes is up to date with them."""
        return bool(self.index.get(f"{table} generation") == self.index.get("generation"))

    def update_derived(
        self,
        table: str,
        drop_removed: Callable[[Index], None],
        add_note: Callable[[apsw.Connection, int, Record], None],
    ) -> bool:
        """Bring a table that is derived from the notes up to date, and return whether it now is.

        `drop_removed` deletes the rows of numbers that are gone, and `add_note` inserts those of a
        new one. A hook does a little of the work, and leaves the rest to the next.
        """
        index = self.index
        deadline = time.monotonic() + (_PASSIVE_SECONDS if index.passive else math.inf)
        unread = (
            "select number from notes where number > ? and status != 'broken'"
            " order by number limit ?"
        )
        while not self.is_derived_current(table):
            with index.write() as db:
                drop_removed(index)
                # Numbers only grow, so the highest one that was added marks the progress.
                highest = index.get(f"{table} up to") or 0
                numbers = [row[0] for row in db.execute(unread, (highest, _NOTES_PER_TRANSACTION))]
                for number in numbers:
                    add_note(db, number, *self.select("number = ?", (number,)))
                    index.put(f"{table} up to", number)
                    if time.monotonic() > deadline:
                        return False
                if len(numbers) < _NOTES_PER_TRANSACTION:
                    index.put(f"{table} generation", index.get("generation"))
                    break
        return True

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
