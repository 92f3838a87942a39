"""The index file: one SQLite database that can always be made again from the notes.

Because it is disposable, no fault of it may fail a command. A damaged or outdated file is
replaced, and one that cannot be written is copied into memory and used there.
"""

import contextlib
import json
import os
import zlib
from _thread import RLock  # `threading` only wraps it, and would slow every hook.
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import apsw

from memory.errors import HalflifeError
from memory.support.files import IGNORE_ALL, file_identity, ignored_folder, locked, write_atomic

T = TypeVar("T")

FILE_NAME = "memory.db"
VERSION = 1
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

    A `passive` index never creates or replaces the file, and does not wait for a lock. A `private`
    one is readable by its owner alone, and overwrites what it deletes.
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
        self.epoch = 0
        """Counts the connections opened. When it grows, data cached from the index is stale."""
        self.in_memory = False
        self.in_memory_reason = ""
        """Why the index is in memory, or an empty string if it is not."""
        self.on_reset: Callable[[], object] = lambda: None
        """Refills the index after a fault, before the failed work is tried again."""
        self._warn = warn
        self._db: apsw.Connection | None = None
        self._identity: tuple[int, int] | None = None
        self._retry_file = False
        self._lock = RLock()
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

    def close(self) -> None:
        with self._lock:
            if self._db is not None:
                with contextlib.suppress(apsw.Error):
                    self._db.close(True)
                self._db = None

    def revalidate(self) -> None:
        """Close the connection if it is stale, so that the next use opens the file again.

        It is stale if the file was deleted or replaced, or if it is an in-memory copy that was
        made because the file was locked.
        """
        stale = self._retry_file or file_identity(self.path) != self._identity
        if self._db is not None and stale and not self._db.in_transaction:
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
        for attempt in range(1, _MAX_ATTEMPTS + 1):
            try:
                if fault is not None:
                    self._recover(fault, is_last_attempt=attempt == _MAX_ATTEMPTS)
                    self.on_reset()
                return work()
            except apsw.Error as error:
                if not isinstance(error, _UNWRITABLE_ERRORS) and not self._is_damage(error):
                    raise
                fault = error
        raise HalflifeError("index", f"The index failed ({fault}). Delete {self.path.parent}.")

    def _recover(self, fault: apsw.Error, *, is_last_attempt: bool) -> None:
        if is_last_attempt or self.passive or self.in_memory:
            self._use_memory(f"it failed: {fault}", copy=False)
        elif isinstance(fault, _UNWRITABLE_ERRORS):
            self._use_memory(str(fault), retry=isinstance(fault, apsw.BusyError))
        else:
            self._warn(f"The index was damaged or outdated, and is being rebuilt ({fault}).")
            self.discard()

    def discard(self) -> None:
        """Delete the file, unless another process has replaced it already."""
        self.close()
        try:
            with locked(self.path.with_suffix(".db-lock")):
                if file_identity(self.path) == self._identity:
                    for suffix in ("-wal", "-shm", "-journal", ""):
                        Path(f"{self.path}{suffix}").unlink(missing_ok=True)
        except OSError as error:
            self._use_memory(error.strerror or str(error), copy=False)

    @contextlib.contextmanager
    def write(self) -> Iterator[apsw.Connection]:
        """Start a write transaction, or join the open one. Readers see all of it or none."""
        if self.db.in_transaction:
            yield self.db
            return
        try:
            self.db.execute("begin immediate")
        except (apsw.BusyError, apsw.ReadOnlyError) as error:
            self._use_memory(str(error), retry=isinstance(error, apsw.BusyError))
            self.db.execute("begin immediate")
        db = self.db
        try:
            yield db
            db.execute("commit")
        finally:
            if db.in_transaction:
                db.execute("rollback")

    def create_tables(self, sql: str) -> None:
        """Run statements that create or drop tables, and store a checksum of the new schema."""
        with self.write() as db:
            if self.get("tables") not in (None, self._tables_checksum()):
                raise apsw.CorruptError("something else has changed its tables")
            db.execute(sql)
            self.put("tables", self._tables_checksum())

    def _tables_checksum(self) -> int:
        query = (
            "select cast(sql as blob) from sqlite_schema"
            " where name not like 'sqlite%' and sql not null order by name"
        )
        return zlib.crc32(b"".join(sql for (sql,) in self.db.execute(query)))

    def _is_damage(self, error: apsw.Error) -> bool:
        """Whether `error` means that the file is damaged.

        A mistake in our own SQL must not count, or the file would be deleted with its vectors.
        """
        if not isinstance(error, apsw.SQLError):
            return isinstance(error, apsw.CorruptError | apsw.NotADBError)
        # "No such column" is a typo if the tables are as we made them, and damage if they are not.
        try:
            return "file format" in str(error) or self.get("tables") != self._tables_checksum()
        except apsw.Error:
            return True

    def get(self, key: str) -> Any:
        """The value under `key` in the `meta` table, or `None`."""
        return self.db.execute("select value from meta where key = ?", (key,)).get

    def put(self, key: str, value: str | int) -> None:
        self.db.execute("insert or replace into meta values (?, ?)", (key, value))

    def cached_json(self, name: str, key: str, compute: Callable[[], Any]) -> Any:
        """The JSON value that `compute` returns, cached under `name` until `key` changes."""

        def work() -> Any:
            cached_key, _, value_json = (self.get(name) or "").partition("\n")
            if cached_key != key:
                value_json = json.dumps(compute())
                with self.write():
                    self.put(name, f"{key}\n{value_json}")
            return loads(value_json)

        return self.run(work)

    def _connect(self) -> apsw.Connection:
        self._identity = file_identity(self.path)
        if not is_free_for_index(self.path.parent):
            reason = f"{self.path.parent} is not Halflife's; set `paths.index` to a new folder"
            return self._use_memory(reason, copy=False)
        if self.passive and self._identity is None:
            return self._use_memory("there is none yet; run `memory index`", copy=False)
        try:
            if self.private:
                _create_private_files(self.path)
            ignored_folder(self.path.parent)
            return self._open_file()
        except (OSError, HalflifeError) as error:
            return self._use_memory(getattr(error, "strerror", None) or str(error))

    def _open_file(self) -> apsw.Connection:
        db = self._adopt(apsw.Connection(str(self.path)), in_memory=False)
        self._identity = file_identity(self.path)
        db.set_busy_timeout(_PASSIVE_BUSY_TIMEOUT_MS if self.passive else _BUSY_TIMEOUT_MS)
        if db.pragma("user_version") == 0 and not self.passive:
            # SQLite does not wait when two connections both switch to WAL.
            with locked(self.path.with_suffix(".db-lock")):
                if db.pragma("user_version") == 0:
                    db.pragma("journal_mode", "wal")
                    _create_meta_table(db)
        if db.pragma("user_version") != VERSION:
            raise apsw.CorruptError("another version wrote it")
        db.pragma("synchronous", "normal")
        return db

    def _use_memory(
        self, reason: str, *, copy: bool = True, retry: bool = False
    ) -> apsw.Connection:
        """Switch to an in-memory database.

        With `copy`, it starts as a copy of the file if that can be read. With `retry`, the file is
        tried again after the next `revalidate`.
        """
        self._warn(f"The index cannot be updated ({reason}). This answer is current, but slower.")
        self.close()
        db = self._adopt(apsw.Connection(":memory:"), in_memory=True)
        self._retry_file = retry
        self.in_memory_reason = reason
        if copy and self._copy_file_into(db):
            return db
        _create_meta_table(db)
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
                if file.pragma("user_version") == VERSION:
                    with db.backup("main", file, "main") as backup:
                        backup.step()
                    return True
        return False

    def _adopt(self, db: apsw.Connection, *, in_memory: bool) -> apsw.Connection:
        """Make `db` the current connection."""
        # The file may have come with a clone, so its triggers and views are not trusted.
        db.pragma("trusted_schema", 0)
        if self.private:
            db.execute("pragma secure_delete = on; pragma temp_store = memory").fetchall()
        self._db = db
        self.in_memory = in_memory
        self.in_memory_reason = ""
        self._retry_file = False
        self.epoch += 1
        return db


def loads(text: str) -> Any:
    """Parse JSON that was stored in the index. If it does not parse, the index is damaged."""
    try:
        return json.loads(text)
    except (ValueError, TypeError):
        raise apsw.CorruptError("a row is unreadable") from None


def _create_private_files(path: Path) -> None:
    """Create what is missing of an index's files. SQLite gives its side files the same mode."""
    path.parent.mkdir(mode=0o700, exist_ok=True)
    marker = path.with_name(".gitignore")
    if not marker.exists():
        write_atomic(marker, IGNORE_ALL.encode(), mode=0o600)
    for file in (path, path.with_suffix(".db-lock")):
        # One that exists is not opened, as closing it would release SQLite's locks in this process.
        with contextlib.suppress(FileExistsError):
            file.touch(0o600, exist_ok=False)


def _create_meta_table(db: apsw.Connection) -> None:
    db.execute(
        "begin immediate; create table if not exists meta (key text primary key, value);"
        f"pragma user_version = {VERSION}; commit"
    )
