"""Bringing the index of conversations up to date with transcripts. Only what is new is added."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from memory.conversations import recall_index
from memory.index import passages, vectors
from memory.index.database import Index, loads
from memory.notes.scan import is_stamp_reliable, stamp_of
from memory.transcripts.json_records import Warn

if TYPE_CHECKING:
    from memory.conversations.exchanges import Exchange
    from memory.embedding import Embedder
    from memory.transcripts.turns import Transcript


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
        return stamp_of(self.stat)


def update(
    index: Index, transcripts: Sequence[Transcript], warn: Warn, seconds: float | None = None
) -> Update:
    """Drop the transcripts that are gone, and read those given that changed, newest first."""
    recall_index.create_tables(index)
    removed = recall_index.drop_missing(index)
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
    recall_index.sweep(index)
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
    from memory.conversations.exchanges import exchanges_of

    exchanges = list(exchanges_of(file.transcript.turns(commands=False)))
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
        earlier = recall_index.clear_places(db, file_id)
        added, is_complete = _place(index, file_id, exchanges, deadline)
        grown = {exchange.opening: exchange.stored[0] for exchange in added}
        for opening, said in recall_index.drop_unplaced(index, earlier):
            # An exchange that has only grown leaves no word behind that is not in the index anyway.
            if not grown.get(opening, "").startswith(said):
                recall_index.mark_for_erasing(index)
        if is_complete and is_stamp_reliable(file.stamp, file.looked_ns):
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
    from memory.conversations.exchanges import passages_of

    said, spans = exchange.stored
    number: int = index.db.execute(
        "insert into exchanges values (null, ?, ?, ?, ?, ?) returning number",
        (exchange.identity, exchange.opening, exchange.turns[0].at, json.dumps(spans), said),
    ).get
    passages.insert(index.db, number, passages_of(said, spans))
    recall_index.mark_changed(index)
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
    recall_index.drop_unused_vectors(index)
    return count


def _numbered_passages(index: Index, numbers: list[int]) -> vectors.Numbered:
    from memory.conversations.exchanges import Span, passages_of

    for number in numbers:
        find = "select said, spans from exchanges where number = ?"
        if row := index.db.execute(find, (number,)).get:
            said, spans = row
            yield number, passages_of(said, [Span(*span) for span in loads(spans)])
