"""The index file: one SQLite database that can always be made again from the notes.

Because it is disposable, no fault of it may fail a command. A damaged or outdated file is
replaced, and one that cannot be written is copied into memory and used there.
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
from memory.files import IGNORE_ALL, ignored_folder, locked

T = TypeVar("T")

FILE_NAME = "memory.db"
VERSION = 1
_UNWRITABLE = (
    *(apsw.BusyError, apsw.ReadOnlyError, apsw.CantOpenError, apsw.PermissionsError),
    *(apsw.FullError, apsw.IOError, apsw.ProtocolError),
)


def is_free_for_index(folder: Path) -> bool:
    """Whether `folder` is free to be the index: absent, empty, or made by us."""
    try:
        names = os.listdir(folder)
    except OSError:
        return not folder.is_file()
    if any((folder / name).is_symlink() for name in names):
        return False
    with contextlib.suppress(OSError):
        if (folder / ".gitignore").read_bytes()[:18] == IGNORE_ALL.encode()[:18]:
            return True
    return all(name.startswith(FILE_NAME) or name.endswith("-tmp") for name in names)


class Index:
    """A connection to the index. Use it inside `run`, and change it inside `write`.

    A `passive` index never creates or replaces the file, and does not wait for a lock.
    """

    def __init__(self, folder: Path, *, warn: Callable[[str], None], passive: bool = False) -> None:
        self.path = folder / FILE_NAME
        self.passive = passive
        self.epoch = 0
        """Grows whenever the connection is a new one, so that what was kept of the old is void."""
        self.in_memory = False
        self.stand_in_because = ""
        """Why the index is in memory, if it is."""
        self.on_reset: Callable[[], object] = lambda: None
        """Called to fill the index again before work that met a fault is retried."""
        self._warn = warn
        self._db: apsw.Connection | None = None
        self._identity: tuple[int, int] | None = None
        self._retry_file = False
        self._guard = threading.RLock()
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
        with self._guard:
            if self._db is not None:
                with contextlib.suppress(apsw.Error):
                    self._db.close(True)
                self._db = None

    def revalidate(self) -> None:
        """Let go of a file that was deleted or replaced, or of a stand-in for a locked one."""
        stale = self._retry_file or self._file_identity() != self._identity
        if self._db is not None and stale and not self._db.in_transaction:
            self.close()

    def run(self, work: Callable[[], T]) -> T:
        """Do `work`, and do it again on a sound index if this one fails. Calls may nest."""
        with self._guard:
            if self._running:
                return work()
            self._running = True
            try:
                return self._attempt(work)
            finally:
                self._running = False

    def _attempt(self, work: Callable[[], T]) -> T:
        fault: apsw.Error | None = None
        for attempt in range(4):
            try:
                if fault is not None:
                    self._recover(fault, last=attempt == 3)
                    self.on_reset()
                return work()
            except apsw.Error as error:
                if not isinstance(error, _UNWRITABLE) and not self._is_damage(error):
                    raise
                fault = error
        raise HalflifeError("index", f"The index failed ({fault}). Delete {self.path.parent}.")

    def _recover(self, fault: apsw.Error, *, last: bool) -> None:
        if last or self.passive or self.in_memory:
            self._use_memory(f"it failed: {fault}", copy=False)
        elif isinstance(fault, _UNWRITABLE):
            self._use_memory(str(fault), retry=isinstance(fault, apsw.BusyError))
        else:
            self._warn(f"The index was damaged or outdated, and is being rebuilt ({fault}).")
            self.discard()

    def discard(self) -> None:
        """Delete the file, unless another process has replaced it already."""
        self.close()
        try:
            with locked(self.path.with_suffix(".db-lock")):
                if self._file_identity() == self._identity:
                    for suffix in ("-wal", "-shm", "-journal", ""):
                        Path(f"{self.path}{suffix}").unlink(missing_ok=True)
        except OSError as error:
            self._use_memory(error.strerror or str(error), copy=False)

    @contextlib.contextmanager
    def write(self) -> Iterator[apsw.Connection]:
        """A transaction, or part of the one under way. Readers see all of it or none."""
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
        """Run statements that create or drop tables, and record what the tables then are."""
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
        """Whether the file is at fault. A mistake in our own SQL must not cost the vectors."""
        if not isinstance(error, apsw.SQLError):
            return isinstance(error, apsw.CorruptError | apsw.NotADBError)
        # "No such column" is a typo if the tables are as we made them, and damage if they are not.
        try:
            return "file format" in str(error) or self.get("tables") != self._tables_checksum()
        except apsw.Error:
            return True

    def get(self, key: str) -> Any:
        return self.db.execute("select value from meta where key = ?", (key,)).get

    def put(self, key: str, value: str | int) -> None:
        self.db.execute("insert or replace into meta values (?, ?)", (key, value))

    def remember(self, name: str, key: str, compute: Callable[[], Any]) -> Any:
        """The JSON value that `compute` gives, kept for as long as `key` stays the same."""

        def work() -> Any:
            kept_key, _, kept = (self.get(name) or "").partition("\n")
            if kept_key != key:
                kept = json.dumps(compute())
                with self.write():
                    self.put(name, f"{key}\n{kept}")
            return loads(kept)

        return self.run(work)

    def _file_identity(self) -> tuple[int, int] | None:
        try:
            seen = os.stat(self.path)
        except OSError:
            return None
        return seen.st_dev, seen.st_ino

    def _connect(self) -> apsw.Connection:
        self._identity = self._file_identity()
        if not is_free_for_index(self.path.parent):
            why = f"{self.path.parent} is not Halflife's; set `paths.index` to a new folder"
            return self._use_memory(why, copy=False)
        if self.passive and self._identity is None:
            return self._use_memory("there is none yet; run `memory index`", copy=False)
        try:
            ignored_folder(self.path.parent)
            return self._open_file()
        except (OSError, HalflifeError) as error:
            return self._use_memory(getattr(error, "strerror", None) or str(error))

    def _open_file(self) -> apsw.Connection:
        db = self._adopt(apsw.Connection(str(self.path)), in_memory=False)
        self._identity = self._file_identity()
        db.set_busy_timeout(50 if self.passive else 15_000)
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

    def _use_memory(self, why: str, *, copy: bool = True, retry: bool = False) -> apsw.Connection:
        self._warn(f"The index cannot be updated ({why}). This answer is current, but slower.")
        self.close()
        db = self._adopt(apsw.Connection(":memory:"), in_memory=True)
        self._retry_file, self.stand_in_because = retry, why
        # Where the folder is read-only, SQLite opens a WAL database only as immutable.
        for how in ("mode=ro", "immutable=1") if copy else ():
            flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
            with (
                contextlib.suppress(apsw.Error),
                contextlib.closing(apsw.Connection(f"{self.path.as_uri()}?{how}", flags)) as file,
            ):
                if file.pragma("user_version") == VERSION:
                    with db.backup("main", file, "main") as backup:
                        backup.step()
                    return db
        _create_meta_table(db)
        return db

    def _adopt(self, db: apsw.Connection, *, in_memory: bool) -> apsw.Connection:
        # The file may have come with a clone, so its triggers and views get no powers.
        db.pragma("trusted_schema", 0)
        self._db, self.in_memory, self._retry_file = db, in_memory, False
        self.stand_in_because = ""
        self.epoch += 1
        return db


def loads(text: str) -> Any:
    """JSON that was kept in the index. If it does not parse, the index is damaged."""
    try:
        return json.loads(text)
    except (ValueError, TypeError):
        raise apsw.CorruptError("a row is unreadable") from None


def _create_meta_table(db: apsw.Connection) -> None:
    db.execute(
        "begin immediate; create table if not exists meta (key text primary key, value);"
        f"pragma user_version = {VERSION}; commit"
    )
