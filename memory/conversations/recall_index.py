"""Opening the index of conversations, and deleting from it so that no trace stays.

It holds exchanges where the notes' index holds notes. Each is stored once, and stays for as long as
some transcript has it.
"""

import contextlib
import os
import shutil
from collections.abc import Callable
from typing import Any

import apsw

from memory.conversations import sightings
from memory.errors import HalflifeError
from memory.index import passages
from memory.index.database import FILE_NAME, Index
from memory.index.passages import POSITION_BITS
from memory.notes.store import Store

_FOLDER = "recall"


def opened(store: Store, warn: Callable[[str], None]) -> contextlib.AbstractContextManager[Index]:
    """The index, which is created if there is none."""
    return contextlib.closing(Index(store.state_path(_FOLDER), warn=warn, private=True))


def forget_missing(store: Store, *, passive: bool = False) -> None:
    """Delete what is kept of transcripts that are gone, or everything if conversations are off.

    It reads no transcript and creates no index. If `passive`, it leaves a busy index for later.
    """
    folder = store.state_path(_FOLDER, create=False)
    if folder.is_dir() and not store.settings["conversations.enabled"]:
        shutil.rmtree(folder)
    if not (folder / FILE_NAME).exists():
        return
    index = Index(folder, warn=lambda _: None, passive=passive, private=True)

    def work() -> None:
        drop_missing(index)
        sweep(index)

    with contextlib.closing(index), contextlib.suppress(HalflifeError):
        index.run(work)


def drop_missing(index: Index) -> int:
    """Delete the transcripts that are gone, and return how many they were. Then call `sweep`."""
    rows = index.db.execute("select id, path, size from files")
    missing = [(file,) for file, path, size in rows if _is_gone(path, size)]
    if missing:
        with index.write() as db:
            numbers = [number for (file,) in missing for number in clear_places(db, file)]
            db.executemany("delete from files where id = ?", missing)
            drop_unplaced(index, numbers)
            mark_for_erasing(index)
    return len(missing)


def _is_gone(path: bytes, size: int) -> bool:
    """Whether a transcript is gone or has shrunk, as it does if someone takes words out of it."""
    try:
        return os.stat(path).st_size < size
    except OSError:
        return True


def clear_places(db: apsw.Connection, file: int) -> list[int]:
    """Forget which exchanges a transcript holds, and return their numbers."""
    rows = db.execute("delete from places where file = ? returning number", (file,))
    return [number for (number,) in rows]


def drop_unplaced(index: Index, numbers: list[int]) -> list[tuple[int, str]]:
    """Delete those of the exchanges that no file holds, and return their openings and texts."""
    dropped: list[Any] = []
    for number in numbers:
        rows = index.db.execute(
            "delete from exchanges where number = :number"
            " and not exists (select 1 from places where number = :number) returning opening, said",
            {"number": number},
        ).fetchall()
        if rows:
            dropped += rows
            first_id, next_id = number << POSITION_BITS, (number + 1) << POSITION_BITS
            passages.delete(index.db, f"id >= {first_id} and id < {next_id}")
    if dropped:
        passages.mark_changed(index)
        index.put("has unused vectors", 1)
    return dropped


def mark_for_erasing(index: Index) -> None:
    """Record that deleted text has left traces, so that they go even if this process is killed."""
    index.put("has traces", 1)
    index.put("has unused vectors", 1)


def drop_unused_vectors(index: Index) -> None:
    with index.write() as db:
        db.execute("delete from vectors where key not in (select key from passages where key)")
        index.put("has unused vectors", 0)


def sweep(index: Index) -> None:
    """Remove what deleted exchanges leave behind: vectors, keywords, and pages in SQLite's log."""
    if index.get("has unused vectors"):
        drop_unused_vectors(index)
    if index.get("has traces"):
        with index.write() as db:
            # FTS5 only marks a row as deleted, and keeps its words until it merges its segments.
            db.execute("insert into keywords (keywords) values ('optimize')")
            index.put("has traces", 0)
            index.put("has old log", 1)
    if index.get("has old log"):
        is_busy, _, _ = index.db.execute("pragma wal_checkpoint(truncate)").get
        if not is_busy:
            index.put("has old log", 0)


def forget_deleted(store: Store, *, passive: bool = False) -> None:
    """Delete the expired sightings, and what the index keeps of transcripts that are gone."""
    sightings.expire(store)
    forget_missing(store, passive=passive)
