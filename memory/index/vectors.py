"""The table of vectors. They are keyed by model and content, so no text is embedded twice."""

from __future__ import annotations

import contextlib
import time
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import apsw

from memory.files import cache_folder
from memory.index import passages
from memory.index.catalog import Catalog
from memory.index.database import Index
from memory.project import repository_of

if TYPE_CHECKING:
    from memory.embedding import Embedder
    from memory.embedding.models import Vectors

Progress = Callable[[int, int], None]
"""Hears how many notes are done, and of how many."""

_KEEP_UNUSED = 30 * 24 * 3600
"""Seconds. Long enough for a branch to be checked out again."""
_KEEP_FOR_USER = 10_000
_ONE = "select vector, checksum from vectors where model = ? and key = ?"


def backlog(index: Index, model: str) -> list[int]:
    """The numbers of the notes that lack a vector. If none does, later calls need not look."""
    state = f"{passages.version(index)} {model}"
    if index.get("embedded") == state:
        return []
    rows = index.db.execute(
        f"select distinct id >> {passages.POSITION_BITS} from passages where key is not null and"
        " not exists (select 1 from vectors where model = ? and vectors.key = passages.key)",
        (model,),
    )
    waiting = [number for (number,) in rows]
    if not waiting and not index.passive:
        with index.write():
            index.put("embedded", state)
    return waiting


def embed_backlog(
    catalog: Catalog,
    embedder: Embedder,
    numbers: list[int],
    *,
    seconds: float | None = None,
    progress: Progress | None = None,
) -> int:
    """Embed these notes in order, and return how many needed it. Each batch is saved at once."""
    deadline = None if seconds is None else time.monotonic() + seconds
    batch_size = 128 if seconds is None else 16
    embedded: set[int] = set()
    with _main_worktree(catalog) as donor:
        for done, batch in _batches(catalog, numbers, batch_size):
            owners = {text: number for number, text in batch}
            made = fetch(catalog.index, embedder, list(owners), donor)[1]
            embedded.update(owners[text] for text in made)
            if progress:
                progress(done, len(numbers))
            if deadline is not None and time.monotonic() > deadline:
                break
    return len(embedded)


def _batches(
    catalog: Catalog, numbers: list[int], size: int
) -> Iterator[tuple[int, list[tuple[int, str]]]]:
    batch: list[tuple[int, str]] = []
    for done, (number, found) in enumerate(passages.numbered_passages(catalog, numbers)):
        for passage in found:
            if len(batch) == size:
                yield done, batch
                batch = []
            batch += [(number, passage.meaning)] if passage.meaning else []
    yield len(numbers), batch


def cached(index: Index, embedder: Embedder, texts: Sequence[str]) -> Vectors:
    """One row for each text. Only the texts that the index has not seen are embedded."""
    import numpy as np

    def read() -> bytes:
        passages.create_tables(index)
        found, _ = fetch(index, embedder, texts)
        return b"".join(found[text] for text in texts)

    rows = np.frombuffer(bytearray(index.run(read)), np.float32)
    return rows.reshape(len(texts), embedder.dimensions)


def cached_for_user(embedder: Embedder, texts: Sequence[str]) -> Vectors:
    """As `cached`, for texts that belong to no store. The user's cache keeps the latest ones."""
    with contextlib.closing(Index(cache_folder() / "vectors", warn=lambda _: None)) as index:
        rows = cached(index, embedder, texts)
        oldest = "delete from vectors where rowid <= (select max(rowid) from vectors) - ?"
        index.run(lambda: index.db.execute(oldest, (_KEEP_FOR_USER,)))
    return rows


def fetch(
    index: Index, embedder: Embedder, texts: Sequence[str], donor: apsw.Connection | None = None
) -> tuple[dict[str, bytes], list[str]]:
    """The vector of each text, and which of them had to be computed."""
    keys = {text: passages.content_key(text) for text in texts}
    kept = _read(index.db, embedder.key, keys)
    new: dict[str, bytes] = {}
    if donor is not None:
        with contextlib.suppress(apsw.Error):
            new = _read(donor, embedder.key, {it: keys[it] for it in keys.keys() - kept.keys()})
    # The longest go first, so that no thread is left with one at the end.
    missing = sorted(keys.keys() - kept.keys() - new.keys(), key=lambda it: (-len(it), it))
    if missing:
        new |= {it: row.tobytes() for it, row in zip(missing, embedder.embed(missing), strict=True)}
    if new:
        with index.write() as db:
            db.executemany(
                "insert or replace into vectors values (?, ?, ?, null, ?)",
                [(embedder.key, keys[text], zlib.crc32(it), it) for text, it in new.items()],
            )
    return kept | new, missing


def _read(db: apsw.Connection, model: str, keys: Mapping[str, int]) -> dict[str, bytes]:
    rows = ((text, db.execute(_ONE, (model, key)).get) for text, key in keys.items())
    return {text: row[0] for text, row in rows if row and _sound(*row)}


def _sound(vector: object, checksum: object) -> bool:
    return isinstance(vector, bytes) and zlib.crc32(vector) == checksum


def tidy(index: Index, model: str | None) -> None:
    """Drop the vectors that fail their checksum, and those that no note has used for long."""
    with index.write() as db:
        rows = db.execute("select rowid, vector, checksum from vectors")
        damaged = [(rowid,) for rowid, *stored in rows if not _sound(*stored)]
        db.executemany("delete from vectors where rowid = ?", damaged)
        used = "model = coalesce(:model, model) and key in (select key from passages where key)"
        db.execute(
            f"update vectors set unused_since = null where unused_since and {used};"
            f"update vectors set unused_since = :now where unused_since is null and not ({used});"
            f"delete from vectors where unused_since < :now - {_KEEP_UNUSED}",
            {"model": model, "now": int(time.time())},
        )


@contextlib.contextmanager
def _main_worktree(catalog: Catalog) -> Iterator[apsw.Connection | None]:
    """In a linked git worktree, the index of the main one, which has most vectors already."""
    db = None
    top = repository_of(catalog.store.root)
    if top and (top / ".git").is_file():
        from memory.git import Git

        shared = Path(top, Git(top).try_output("rev-parse", "--git-common-dir"))
        with contextlib.suppress(apsw.Error, ValueError):
            path = shared.parent / catalog.index.path.relative_to(top)
            if shared.name == ".git":
                db = apsw.Connection(str(path), apsw.SQLITE_OPEN_READONLY)
                db.pragma("trusted_schema", 0)
    try:
        yield db
    finally:
        if db is not None:
            db.close()
