"""The catalog: every note of the working tree, already parsed, in the index.

A note whose bytes change gets a new `number`, and no number is used twice. Tables derived from
the notes can therefore follow them by comparing numbers alone.

Files are read by family. An ordinary note's file is a family by itself. An original's family also
has the files that add keys to its notes, and is named after the original's path.
"""

from __future__ import annotations

import json
import math
import os
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import astuple, replace
from datetime import date
from hashlib import blake2b
from pathlib import Path
from typing import Any

import apsw

from memory.errors import Problem
from memory.index.database import Index, loads
from memory.notes import ids
from memory.notes.model import Event, Link, Placement, Record, tag_key
from memory.notes.schema import GLOB_KINDS, KEYS, PERSONAL
from memory.notes.standing import own_status
from memory.notes.store import Store, is_stamp_reliable
from memory.notes.watcher import Watcher
from memory.stores.stores import Stores
from memory.support.project import main_checkout
from memory.support.text import fold

ChangeCounts = Counter[str]
"""How many notes were `added`, `changed` and `removed`."""

_DEFAULTS = vars(Record("", ""))
_DECODERS: dict[str, Callable[[Any], Any]] = {
    **{name: date.fromisoformat for name, key in KEYS.items() if key.kind == "date"},
    **{name: tuple for name, key in KEYS.items() if key.kind == "list"},
    **dict.fromkeys(GLOB_KINDS, lambda kinds: {kind: tuple(kinds[kind]) for kind in kinds}),
    "history": lambda events: tuple(Event(*event) for event in events),
    "placement": lambda placement: Placement(*placement),
    "links": lambda links: tuple(Link(*link) for link in links),
    "unread": lambda problems: tuple(Problem(*problem) for problem in problems),
    "problems": lambda problems: tuple(Problem(*problem) for problem in problems),
}
"""For each field whose type JSON lacks, the function that restores it from its JSON form."""
_PASSIVE_SECONDS = 1.5
"""How long a hook reads files, as in a new worktree. The next goes on from there."""
_FEW_FILES = 300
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


def names_of(record: Record) -> set[tuple[str, int]]:
    """Every name by which a note can be referred to, each with its rank."""
    titles = {
        (ids.reference(title), TITLE)
        for title in (record.title, *record.aliases, *record.placement.names)
    }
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


def _digest(contents: tuple[bytes, bytes] | OSError, stamp: str) -> bytes:
    """A hash of a file's bytes and of the end of its stamp, which says how the file is read."""
    parts = contents if isinstance(contents, tuple) else (os.urandom(8),)
    hashed = b"\0".join([*parts, stamp.partition("|")[2].encode()])
    return blake2b(hashed, digest_size=16).digest()


def _id_beside(first: Record, record: Record) -> str:
    """The id for a note whose own is taken. Two folders may well hold skills of one name."""
    if record.store != first.store:
        return f"{record.store}/{record.id}"
    if record.original and not first.broken:
        return f"{record.id}-{blake2b(os.fsencode(record.path), digest_size=2).hexdigest()}"
    return record.id


class Catalog:
    """Mirrors the working tree into the `notes` table, and answers queries from that table."""

    def __init__(self, store: Store, index: Index) -> None:
        self.store = store
        self.stores = Stores(store)
        self.index = index
        self.generation = ""
        """A random value that is replaced whenever any note changes."""
        self.skipped: Sequence[Problem] = ()
        self.unread = 0
        """How many files a hook had no time for at the last refresh."""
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

    def refresh(self, *, checkout: Path | None = None) -> ChangeCounts:
        """Bring the catalog up to date with the files.

        `checkout` is the caller's. From then on, the catalog has the personal notes for it.
        """
        self.store.require_usable()
        caller = main_checkout(checkout or self.store.settings.repository())
        return self.index.run(lambda: self._refresh(caller))

    def clear(self) -> None:
        """Forget every file, so that the next refresh reads all of them again."""
        with self.index.write() as db:
            for table in ("stamps", "notes", "names", "refs"):
                db.execute(f"delete from {table}")
            self.index.put("generation", "")

    def refresh_files(self, paths: Iterable[str]) -> None:
        """Take in the notes at `paths`, which were just written, without a look at the others."""
        self.index.run(lambda: self._refresh_files(paths))

    def _refresh_files(self, paths: Iterable[str]) -> None:
        if not self.index.get("generation"):
            self.refresh()
            return
        with self.index.write() as db:
            self._store_files(db, dict.fromkeys(paths, ""))
        self.generation = self.index.get("generation")

    def _refresh(self, checkout: Path) -> ChangeCounts:
        self.index.revalidate()
        self._refresh_count += 1
        self.unread = 0
        scanned_generation, self._scanned_generation = self._scanned_generation, None
        if self._watcher is None and self._refresh_count > 2:
            # A process that keeps refreshing is long-lived, so watching the folders pays off.
            self._watcher, scanned_generation = Watcher(), None
        needs_scan = self._watcher is None or self._watcher.needs_scan()
        if self._reopen_stores(checkout):
            needs_scan = True
        generation = self.index.get("generation")
        changes = ChangeCounts()
        if needs_scan or not generation or generation != scanned_generation:
            changes = self._update(generation)
        self.generation = self.index.get("generation")
        # A changed file may name an original that is not watched yet, so one more scan follows.
        self._scanned_generation = generation
        return changes

    def _reopen_stores(self, checkout: Path) -> bool:
        """Open the stores again if their settings or the served checkouts have changed."""
        served = set(map(Path, loads(self.index.get("checkouts") or "[]")))
        if checkout not in served:
            served = {checkout, *filter(Path.is_dir, served)}
            self.index.put("checkouts", json.dumps(sorted(map(str, served))))
        if sorted(served) == self.stores.checkouts and self.stores.is_current():
            return False
        self.stores = Stores(self.store, served)
        return True

    def _changed_files(self) -> dict[str, str | None]:
        """Scan, and return the stamp of each file that has changed, or `None` if it is gone."""
        db, scanned_at = self.index.db, time.time_ns()
        followed = [row[0] for row in db.execute("select family from stamps where family != path")]
        scan = self.stores.scan(self._watcher.watch if self._watcher else lambda *_: None, followed)
        self.skipped = scan.skipped
        # A hook reads originals without asking git. Any other caller then reads them again.
        query = "select path, iif(is_rough > ?, '', stamp) from stamps"
        stored = dict(db.execute(query, (self.index.passive,)))
        if stored == scan.stamps:
            return {}
        # A file that was written just now can change again and keep its stamp. Storing its stamp
        # without the times makes the next scan read it again.
        return dict.fromkeys(stored.keys() - scan.stamps.keys()) | {
            path: stamp
            if is_stamp_reliable(stamp, scanned_at)
            else "".join(stamp.partition("|")[1:])
            for path, stamp in sorted(scan.stamps.items())
            if stored.get(path) != stamp
        }

    def _update(self, generation: str) -> ChangeCounts:
        """Scan the files, and take the write lock only if they differ from the catalog."""
        changed = self._changed_files()
        if generation and not changed:
            return ChangeCounts()
        with self.index.write() as db:
            if self.index.get("generation") != generation:
                # Another process came first. An older scan must not overwrite what it stored.
                changed = self._changed_files()
            return self._store_files(db, changed)

    def _store_files(self, db: apsw.Connection, changed: Mapping[str, str | None]) -> ChangeCounts:
        """Read the files that are new or changed, and the other files of their families."""
        counts = ChangeCounts()
        last_number = db.execute("select coalesce(max(number), 0) from notes").get
        families: set[str] = set()
        is_hurried = self.index.passive and len(changed) > _FEW_FILES
        urgent = set(filter(self._may_refuse, changed)) if is_hurried else changed.keys()
        deadline = time.monotonic() + _PASSIVE_SECONDS
        for position, path in enumerate(sorted(changed, key=lambda path: path not in urgent)):
            if path not in urgent and time.monotonic() > deadline:
                self.unread = len(changed) - position
                break
            families |= self._store_file(db, path, changed[path], counts)
        self._store_originals(db, families, counts)
        self._rename_namesakes(db, last_number)
        if counts.total() or not self.index.get("generation"):
            self.index.put("generation", os.urandom(8).hex())
        return counts

    def _may_refuse(self, path: str) -> bool:
        """Whether a file has gone, or may hold a rule that refuses or a note that ends one."""
        contents = self._contents(path)
        if isinstance(contents, OSError):
            return True
        # Dropping NUL bytes lets this work on UTF-16 too.
        text = b"".join(contents).replace(b"\0", b"").lower()
        return b"forbids" in text or b"supersedes" in text

    def _store_file(
        self, db: apsw.Connection, path: str, stamp: str | None, counts: ChangeCounts
    ) -> set[str]:
        """Store a file's stamp and its own note. Returns the families that are still to be read."""
        old = db.execute("select digest, family, is_rough from stamps where path = ?", (path,))
        old_digest, old_family, was_rough = old.fetchone() or (None, path, False)
        if stamp is None or isinstance(contents := self._contents(path), FileNotFoundError):
            db.execute("delete from stamps where path = ?", (path,))
            return {old_family}
        digest = _digest(contents, stamp)
        if digest == old_digest and was_rough <= self.index.passive:
            db.execute("update stamps set stamp = ? where path = ?", (stamp, path))
            return set()
        family, records = self.stores.read(path, contents)
        row = (path, stamp, digest, family, self.index.passive and not records)
        db.execute("insert or replace into stamps values (?, ?, ?, ?, ?)", row)
        if records:
            self._store_family(db, path, records, counts)
            return {old_family} - {path}
        # No scan may have seen the original yet. With this row, the next notices if it has gone.
        db.execute("insert or ignore into stamps values (?1, '', null, ?1, false)", (family,))
        return {old_family, family}

    def _contents(self, path: str) -> tuple[bytes, bytes] | OSError:
        try:
            return self.stores.contents(path)
        except OSError as error:
            return error

    def _store_originals(self, db: apsw.Connection, paths: set[str], counts: ChangeCounts) -> None:
        additions = {}
        for path in sorted(paths):
            members = "select path from stamps where family = ? and family != path"
            added = [
                holder.parse(member, self._contents(member))
                for (member,) in list(db.execute(members, (path,)))
                if (holder := self.stores.holder_of(member))
            ]
            is_scanned = db.execute("select 1 from stamps where path = ?1 and family = ?1", (path,))
            if added or (is_scanned.get and not self.stores.holder_of(path)):
                additions[path] = added
            else:
                self._store_family(db, path, [], counts)
        if additions:
            from memory.stores.in_place import read_originals  # This loads the parsers.

            asks_git = not self.index.passive
            for path, records in read_originals(self.stores, additions, asks_git=asks_git):
                self._store_family(db, path, records, counts)

    def _store_family(
        self, db: apsw.Connection, family: str, records: list[Record], counts: ChangeCounts
    ) -> None:
        """Put `records` in place of a family's notes. One that has not changed keeps its number."""
        query = "select record, body, number, id from notes where family = ?"
        old = {(packed, body): rest for packed, body, *rest in db.execute(query, (family,))}
        new = [record for record in records if not old.pop((pack(record), record.body), None)]
        for number, _ in old.values():
            self._remove(db, number)
        for record in new:
            self._insert(db, family, record)
        changed = len({note_id for _, note_id in old.values()} & {record.id for record in new})
        counts.update(added=len(new) - changed, changed=changed, removed=len(old) - changed)

    def _rename_namesakes(self, db: apsw.Connection, last_number: int) -> None:
        """Rename notes until no id is shared with a new one. New ones come after `last_number`."""
        query = (
            "select distinct id from notes as new where number > ? and exists"
            " (select 1 from notes where id = new.id and number != new.number)"
        )
        for (note_id,) in list(db.execute(query, (last_number,))):
            rows = db.execute(
                "select record, body, number, family from notes where id = ?", [note_id]
            )
            namesakes = [(unpack(*row[:2]), row[2], row[3]) for row in rows]
            (first, _, _), *others = sorted(namesakes, key=lambda row: self._precedence(row[0]))
            for record, number, family in others:
                if (new_id := _id_beside(first, record)) != note_id:
                    self._remove(db, number)
                    self._insert(db, family, replace(record, id=new_id))

    def _precedence(self, record: Record) -> tuple[object, ...]:
        """Sorts the notes with one id. The first keeps it, and is the same in every clone."""
        has_no_file = bool(record.original and not record.placement.keys_file)
        is_foreign = record.store != self.store.name
        return is_foreign, record.store == PERSONAL, record.store, has_no_file, record.path

    @staticmethod
    def _remove(db: apsw.Connection, number: int) -> None:
        for table in ("notes", "names", "refs"):
            db.execute(f"delete from {table} where number = ?", (number,))

    @staticmethod
    def _insert(db: apsw.Connection, family: str, record: Record) -> None:
        status = "broken" if record.broken else own_status(record)
        has_errors = any(problem.severity == "error" for problem in record.problems)
        db.execute(
            "insert into notes values (null, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                family,
                record.store,
                record.id,
                record.type,
                status,
                record.entity and fold(record.entity),
                record.attribute and fold(record.attribute),
                str(record.clock) if record.clock else None,
                record.half_life,
                str(record.expires) if record.expires else None,
                record.broken or has_errors,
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
        passive_seconds: float = 0.25,
    ) -> bool:
        """Bring a table that is derived from the notes up to date, and return whether it now is.

        `drop_removed` deletes the rows of numbers that are gone, and `add_note` inserts those of a
        new one. A hook does a little of the work, and leaves the rest to the next.
        """
        index = self.index
        deadline = time.monotonic() + (passive_seconds if index.passive else math.inf)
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
        """The number of notes of a type whose own file says that they are in force or proposed."""
        where = "type = ? and status in ('active', 'accepted', 'proposed')"
        return int(self.column(f"select count(*) from notes where {where}", (note_type,))[0])

    def named(self, name: str, rank: int) -> list[Record]:
        where = "number in (select number from names where name = ? and rank = ?)"
        return self.select(where, (name, rank))

    def referring(self, kind: str, record: Record) -> list[Record]:
        """The notes with a `supersedes`, `superseded_by` or `link` that might mean `record`."""
        names = sorted({name for name, _ in names_of(record)})
        placeholders = ", ".join("?" * len(names))
        where = f"number in (select number from refs where kind = ? and name in ({placeholders}))"
        return self.select(where, (kind, *names))
