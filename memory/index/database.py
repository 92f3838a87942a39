"""The index file: one SQLite database that can always be made again from the notes.

Because it is disposable, no fault of it may fail a command. A damaged or outdated file is deleted
and built again, and one that cannot be written is copied into memory and used there.
"""

import contextlib
import json
import os
import threading
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import apsw

from memory.errors import HalflifeError
from memory.language import terms
from memory.notes.schema import KEYS
from memory.support.files import IGNORE_ALL, file_identity, ignored_folder, locked, write_atomic

T = TypeVar("T")

FILE_NAME = "memory.db"
VERSION = 4
"""Raise this when anything that an index holds would now be computed differently.

That covers parsing, passages, anchors, transcripts and every cached value. Each index is then built
again, vectors included. A change to the tables or to a note's keys has that effect by itself.
"""

_TOKENIZER = " ".join(f"'{argument}'" for argument in terms.TOKENIZER)
_TABLES = f"""
create table meta (key text primary key, value);

-- The catalog.
create table stamps (path text primary key, stamp text, digest blob, family text,
    is_rough integer) without rowid;
create index stamps_family on stamps (family) where family != path;
create table notes (
    number integer primary key autoincrement, family text, store text,
    id text, type text, status text, entity text, attribute text, clock text, half_life real,
    expires text, troubled integer, record text, body text
);
create index notes_family on notes (family);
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

-- What is derived from the catalog.
create table passages (id integer primary key, start integer, end integer, words integer,
    key integer);
create virtual table keywords using fts5 (text, content = '', contentless_delete = 1,
    tokenize = "{_TOKENIZER}");
create virtual table postings using fts5vocab (keywords, instance);
create table vectors (model text, key integer, checksum integer, unused_since integer,
    vector blob, unique (model, key));
create table anchors (number integer, kind text, key text, text text, offset integer,
    is_listed integer);
create index anchors_key on anchors (kind, key);
create index anchors_number on anchors (number);

-- The index of conversations is a file of its own, where these take the catalog's place.
create table files (id integer primary key, path blob unique, size integer, stamp text,
    conversation text);
create table exchanges (number integer primary key autoincrement, identity integer unique,
    opening integer, at text, spans text, said text);
create table places (file integer, number integer, is_open integer, turns text,
    primary key (file, number)) without rowid;
create index places_by_number on places (number);
"""
# SQLite's `user_version` is a signed 32-bit number.
_USER_VERSION = zlib.crc32(f"{VERSION} {_TABLES} {sorted(KEYS)}".encode()) >> 1

_UNWRITABLE_ERRORS = (
    apsw.BusyError,
    apsw.ReadOnlyError,
    apsw.CantOpenError,
    apsw.PermissionsError,
    apsw.FullError,
    apsw.IOError,
    apsw.ProtocolError,
)
_MAX_ATTEMPTS = 4
_BUSY_TIMEOUT_MS = 15_000
_PASSIVE_BUSY_TIMEOUT_MS = 50


def is_free_for_index(folder: Path) -> bool:
    """Whether the index may be kept in `folder`: it is absent, empty, or made by Halflife."""
    try:
        names = os.listdir(folder)
    except OSError:
        return not folder.is_file()
    if any((folder / name).is_symlink() for name in names):
        return False
    with contextlib.suppress(OSError):
        # Halflife marks its own folders with a .gitignore, recognised here by how it starts.
        if (folder / ".gitignore").read_bytes()[:18] == IGNORE_ALL.encode()[:18]:
            return True
    return all(name.startswith(FILE_NAME) or name.endswith("-tmp") for name in names)


class Index:
    """A connection to the index. Use it inside `run`, and change it inside `write`.

    A `passive` index does not wait for a writer. A `private` one is readable by its owner
    alone, and overwrites what it deletes.
    """

    def __init__(
        self,
        folder: Path,
        *,
        warn: Callable[[str], None],
        passive: bool = False,
        private: bool = False,
    ) -> None:
        self.path = folder / FILE_NAME
        self.passive = passive
        self.private = private
        self.in_memory_reason = ""
        """Why the index is in memory, or an empty string if it is not."""
        self.on_reset: Callable[[], object] = lambda: None
        """Refills the index after a fault, before the failed work is tried again."""
        self._warn = warn
        self._db: apsw.Connection | None = None
        self._identity: tuple[int, int] | None = None
        self._lock = threading.RLock()
        self._running = False

    @classmethod
    def temporary(cls) -> "Index":
        """An empty index that lives only in memory."""
        index = cls(Path(), warn=lambda _: None)
        index._use_memory("it is temporary", copy=False)
        return index

    @property
    def db(self) -> apsw.Connection:
        return self._db if self._db is not None else self._connect()

    @property
    def in_memory(self) -> bool:
        return bool(self.in_memory_reason)

    def close(self) -> None:
        with self._lock:
            if self._db is not None:
                with contextlib.suppress(apsw.Error):
                    self._db.close(True)
                self._db = None

    def revalidate(self) -> None:
        """Close the connection if its file was deleted or replaced. The next use opens it again."""
        is_stale = file_identity(self.path) != self._identity
        if self._db is not None and is_stale and not self._db.in_transaction:
            self.close()

    def run(self, work: Callable[[], T]) -> T:
        """Call `work`. If the index fails, recover and call it again. Calls may be nested."""
        with self._lock:
            if self._running:
                return work()
            self._running = True
            try:
                return self._run_with_retries(work)
            finally:
                self._running = False

    def _run_with_retries(self, work: Callable[[], T]) -> T:
        fault: apsw.Error | None = None
        for _ in range(_MAX_ATTEMPTS):
            try:
                if fault is not None:
                    self._recover(fault)
                    self.on_reset()
                return work()
            except apsw.Error as error:
                if not isinstance(error, _UNWRITABLE_ERRORS) and not self._is_damage(error):
                    raise
                fault = error
        raise HalflifeError("index", f"The index failed ({fault}). Delete {self.path.parent}.")

    def _is_damage(self, error: apsw.Error) -> bool:
        """Whether `error` means that the file is damaged.

        A mistake in our own SQL must not count, or the file would be deleted with its vectors.
        """
        if not isinstance(error, apsw.SQLError):
            return isinstance(error, apsw.CorruptError | apsw.NotADBError)
        # "No such column" is a typo if the tables are as we made them, and damage if they are not.
        schema = "select cast(sql as blob) from sqlite_schema"
        with contextlib.closing(Index.temporary()) as fresh:
            expected = set(fresh.db.execute(schema))
        try:
            return not expected <= set(self.db.execute(schema))
        except apsw.Error:
            return True

    def _recover(self, fault: apsw.Error) -> None:
        if self.in_memory or isinstance(fault, _UNWRITABLE_ERRORS):
            # If a copy in memory failed, another copy would fail too.
            self._use_memory(str(fault), copy=not self.in_memory)
            return
        self._warn(f"The index was damaged or outdated, and is being rebuilt ({fault}).")
        try:
            with self._file_lock():
                # Another process may have replaced it already.
                is_same_file = file_identity(self.path) == self._identity
                self.close()
                if is_same_file:
                    for suffix in ("-wal", "-shm", "-journal", ""):
                        Path(f"{self.path}{suffix}").unlink(missing_ok=True)
        except (OSError, HalflifeError) as error:
            self._use_memory(_reason(error), copy=False)

    @contextlib.contextmanager
    def write(self) -> Iterator[apsw.Connection]:
        """Start a write transaction, or join the open one. Readers see all of it or none."""
        if self.db.in_transaction:
            yield self.db
            return
        try:
            self.db.execute("begin immediate")
        except apsw.BusyError as error:
            self._use_memory(str(error))
            self._identity = None  # The next `revalidate` then goes back to the file.
            self.db.execute("begin immediate")
        db = self.db
        try:
            yield db
            db.execute("commit")
        finally:
            if db.in_transaction:
                db.execute("rollback")

    def _create_tables(self) -> None:
        """Create the tables, and mark the database as one of this version."""
        with self.db:
            self.db.execute(_TABLES)
            self.db.pragma("user_version", _USER_VERSION)

    def get(self, key: str) -> Any:
        """The value under `key` in the `meta` table, or `None`."""
        return self.db.execute("select value from meta where key = ?", (key,)).get

    def put(self, key: str, value: str | int) -> None:
        with self.write() as db:
            db.execute("insert or replace into meta values (?, ?)", (key, value))

    def cached_json(self, name: str, key: str, compute: Callable[[], Any]) -> Any:
        """The JSON value that `compute` returns, cached under `name` until `key` changes."""

        def work() -> Any:
            cached_key, _, value_json = (self.get(name) or "").partition("\n")
            if cached_key != key:
                value_json = json.dumps(compute())
                self.put(name, f"{key}\n{value_json}")
            return loads(value_json)

        return self.run(work)

    def _connect(self) -> apsw.Connection:
        self._identity = file_identity(self.path)
        if not is_free_for_index(self.path.parent):
            reason = f"{self.path.parent} is not Halflife's; set `paths.index` to a new folder"
            return self._use_memory(reason, copy=False)
        try:
            if self.private:
                _create_private_files(self.path)
            ignored_folder(self.path.parent)
            with self._file_lock():
                return self._open_file()
        except (OSError, HalflifeError) as error:
            return self._use_memory(_reason(error))

    def _file_lock(self) -> contextlib.AbstractContextManager[None]:
        """The lock under which the file is opened, created and deleted.

        SQLite finds a file's log by name, so a process that opened the file while another one
        replaced it could pair the old file with the new log.
        """
        return locked(self.path.with_suffix(".db-lock"), timeout=1 if self.passive else 60)

    def _open_file(self) -> apsw.Connection:
        db = self._open(str(self.path))
        self._identity = file_identity(self.path)
        db.set_busy_timeout(_PASSIVE_BUSY_TIMEOUT_MS if self.passive else _BUSY_TIMEOUT_MS)
        db.pragma("synchronous", "normal")
        if not db.pragma("schema_version"):
            db.pragma("journal_mode", "wal")
            self._create_tables()
        if db.pragma("user_version") != _USER_VERSION:
            raise apsw.CorruptError("another version wrote it")
        return db

    def _use_memory(self, reason: str, *, copy: bool = True) -> apsw.Connection:
        """Switch to a database in memory. With `copy`, it starts with what the file holds."""
        self._warn(f"The index cannot be updated ({reason}). This answer is current, but slower.")
        db = self._open(":memory:")
        self.in_memory_reason = reason
        if not (copy and self._copy_file_into(db)):
            self._create_tables()
        return db

    def _copy_file_into(self, db: apsw.Connection) -> bool:
        """Copy the index file into `db`, and return whether that was possible."""
        flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
        # Where the folder is read-only, SQLite opens a WAL database only as immutable.
        for option in ("mode=ro", "immutable=1"):
            uri = f"{self.path.as_uri()}?{option}"
            with (
                contextlib.suppress(apsw.Error),
                contextlib.closing(apsw.Connection(uri, flags)) as file,
            ):
                if file.pragma("user_version") == _USER_VERSION:
                    with db.backup("main", file, "main") as backup:
                        backup.step()
                    return True
        return False

    def _open(self, name: str) -> apsw.Connection:
        """Open a database in place of the current one."""
        self.close()
        self.in_memory_reason = ""
        self._db = db = apsw.Connection(name)
        # The file may have come with a clone, so its triggers and views are not trusted.
        db.pragma("trusted_schema", 0)
        if self.private:
            db.execute("pragma secure_delete = on; pragma temp_store = memory").fetchall()
        return db


def loads(text: str) -> Any:
    """Parse JSON that was stored in the index. If it does not parse, the index is damaged."""
    try:
        return json.loads(text)
    except (ValueError, TypeError):
        raise apsw.CorruptError("a row is unreadable") from None


def _create_private_files(path: Path) -> None:
    """Create what is missing of an index's files. SQLite gives its side files the same mode."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    marker = path.with_name(".gitignore")
    if not marker.exists():
        write_atomic(marker, IGNORE_ALL.encode(), mode=0o600)
    for file in (path, path.with_suffix(".db-lock")):
        # One that exists is not opened, as closing it would release SQLite's locks in this process.
        with contextlib.suppress(FileExistsError):
            file.touch(0o600, exist_ok=False)


def _reason(error: OSError | HalflifeError) -> str:
    return getattr(error, "strerror", None) or str(error)
