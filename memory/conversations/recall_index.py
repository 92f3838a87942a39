"""The index of conversations: keeping it up to date, and deleting from it so that no trace stays.

It holds exchanges where the notes' index holds notes. Each is stored once, and stays for as long as
some transcript has it.
"""

import contextlib
import json
import os
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import apsw

from memory.conversations import sightings
from memory.conversations.exchanges import Exchange, Span, exchanges_of, passages_of
from memory.embedding import Embedder
from memory.errors import HalflifeError
from memory.harnesses.transcripts import Transcript
from memory.index import passages, vectors
from memory.index.database import FILE_NAME, Index, loads
from memory.index.passages import POSITION_BITS
from memory.notes.store import Store, is_stamp_reliable, stamp_of
from memory.support.json_records import Warn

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


class Update(NamedTuple):
    files: list[int]
    """The ids of the transcripts that are to be searched."""
    added: int
    """How many exchanges are new to the index."""
    removed: int
    """How many transcripts were gone."""
    unread: int
    """How many transcripts there was no time for."""


class _File(NamedTuple):
    transcript: Transcript
    path: bytes
    stat: os.stat_result
    looked_ns: int
    """A time just before `stat` was taken."""

    @property
    def stamp(self) -> str:
        """It also changes with the folders whose turns count."""
        project = self.transcript.only_in
        return stamp_of(self.stat) + (ascii(sorted(project.roots)) if project else "")


def update(
    index: Index, transcripts: Sequence[Transcript], warn: Warn, seconds: float | None = None
) -> Update:
    """Drop the transcripts that are gone, and read those given that changed, newest first."""
    removed = drop_missing(index)
    deadline = float("inf") if seconds is None else time.monotonic() + seconds
    stamps = dict(index.db.execute("select path, stamp from files"))
    files = sorted(_files(transcripts, warn), key=lambda file: -file.stat.st_mtime_ns)
    changed = [file for file in files if stamps.get(file.path) != file.stamp]
    added, unread = 0, len(changed)
    for file in changed:
        count, is_complete = _read(index, file, deadline)
        added += count
        if is_complete:
            unread -= 1
        if time.monotonic() > deadline:
            break
    # This comes last, so that a transcript which was moved keeps its vectors.
    sweep(index)
    ids = dict(index.db.execute("select path, id from files"))
    return Update([ids[file.path] for file in files if file.path in ids], added, removed, unread)


def _files(transcripts: Sequence[Transcript], warn: Warn) -> Iterator[_File]:
    for transcript in transcripts:
        path, now = os.fsencode(transcript.path.absolute()), time.time_ns()
        try:
            yield _File(transcript, path, os.stat(path), now)
        except OSError as error:
            warn(f"{transcript.path} could not be read: {error.strerror}.")


def _read(index: Index, file: _File, deadline: float) -> tuple[int, bool]:
    """Index one transcript. Return how many exchanges were new, and whether time sufficed."""
    exchanges = list(exchanges_of(file.transcript))
    with index.write() as db:
        file_id = db.execute(
            "insert into files values (null, :path, :size, '', :conversation) on conflict (path)"
            " do update set size = :size, stamp = '', conversation = :conversation returning id",
            {
                "path": file.path,
                "size": file.stat.st_size,
                "conversation": file.transcript.conversation,
            },
        ).get
        earlier = clear_places(db, file_id)
        added, is_complete = _place(index, file_id, exchanges, deadline)
        grown = {exchange.opening: exchange.stored[0] for exchange in added}
        for opening, said in drop_unplaced(index, earlier):
            # An exchange that has only grown leaves no word behind that is not in the index anyway.
            if not grown.get(opening, "").startswith(said):
                mark_for_erasing(index)
        if is_complete and is_stamp_reliable(stamp_of(file.stat), file.looked_ns):
            db.execute("update files set stamp = ? where id = ?", (file.stamp, file_id))
    return len(added), is_complete


def _place(
    index: Index, file_id: int, exchanges: list[Exchange], deadline: float
) -> tuple[list[Exchange], bool]:
    """Record where a file holds each exchange. Return the new ones, and whether time sufficed."""
    added: list[Exchange] = []
    is_complete = True
    for exchange in reversed(exchanges):
        find = "select number from exchanges where identity = ?"
        number = index.db.execute(find, (exchange.identity,)).get
        if number is None:
            if added and time.monotonic() > deadline:
                is_complete = False
                continue
            number = _insert(index, exchange)
            added.append(exchange)
        turns = json.dumps([(turn.line, turn.at) for turn in exchange.turns])
        index.db.execute(
            "insert or replace into places values (?, ?, ?, ?)",
            (file_id, number, exchange.is_open, turns),
        )
    return added, is_complete


def _insert(index: Index, exchange: Exchange) -> int:
    said, spans = exchange.stored
    number: int = index.db.execute(
        "insert into exchanges values (null, ?, ?, ?, ?, ?) returning number",
        (exchange.identity, exchange.opening, exchange.turns[0].at, json.dumps(spans), said),
    ).get
    passages.insert(index.db, number, passages_of(said, spans))
    passages.mark_changed(index)
    return number


def numbers_in(index: Index, files: list[int]) -> list[int]:
    """The numbers of the exchanges that these transcripts hold, newest first."""
    rows = index.db.execute(
        "select number from exchanges where number in (select number from places"
        " where file in (select value from json_each(?))) order by at desc, number",
        (json.dumps(files),),
    )
    return [number for (number,) in rows]


def without_vectors(index: Index, embedder: Embedder, numbers: list[int]) -> list[int]:
    """Those of the exchanges that the model has yet to embed, in the same order."""
    waiting = set(vectors.backlog(index, embedder.key))
    return [number for number in numbers if number in waiting]


def embed(
    index: Index,
    embedder: Embedder,
    numbers: list[int],
    seconds: float | None = None,
    progress: vectors.Progress | None = None,
) -> int:
    """Embed these exchanges in order, and return how many needed it."""
    numbered = _numbered_passages(index, numbers)
    count = vectors.embed_passages(index, embedder, numbered, len(numbers), seconds, progress)
    # Another process may have deleted an exchange while this one was embedding it.
    drop_unused_vectors(index)
    return count


def _numbered_passages(index: Index, numbers: list[int]) -> vectors.Numbered:
    for number in numbers:
        find = "select said, spans from exchanges where number = ?"
        if row := index.db.execute(find, (number,)).get:
            said, spans = row
            yield number, passages_of(said, [Span(*span) for span in loads(spans)])
