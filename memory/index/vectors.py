"""The table of vectors. They are keyed by model and content, so no text is embedded twice."""

import contextlib
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import apsw

from memory.embedding import Embedder
from memory.embedding.models import Vectors
from memory.index import passages
from memory.index.catalog import Catalog
from memory.index.database import Index
from memory.support.files import cache_folder
from memory.support.project import same_folder_in_main_checkout

Progress = Callable[[int, int], None]
"""A callback that receives the number of notes done and the total."""
Numbered = Iterable[tuple[int, list[passages.IndexedPassage]]]
"""The number of each note, with its passages."""

_KEEP_UNUSED_SECONDS = 30 * 24 * 3600
"""How many seconds an unused vector is kept, in case its branch is checked out again."""
_MAX_USER_CACHE_VECTORS = 10_000
_SELECT_VECTOR = "select vector, checksum from vectors where model = ? and key = ?"


def backlog(index: Index, model: str) -> list[int]:
    """The numbers of the notes that lack a vector.

    An empty result is recorded, so that later calls skip the query until something changes.
    """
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
    numbered = (
        (number, passages.passages_of(record))
        for number in numbers
        for record in catalog.select("number = ?", (number,))
    )
    with _main_worktree_index(catalog) as main_index:
        return embed_passages(
            catalog.index, embedder, numbered, len(numbers), seconds, progress, main_index
        )


def embed_passages(
    index: Index,
    embedder: Embedder,
    numbered: Numbered,
    total: int,
    seconds: float | None,
    progress: Progress | None,
    main_index: apsw.Connection | None = None,
) -> int:
    """Embed the passages of `total` notes or exchanges, and return how many needed it."""
    deadline = None if seconds is None else time.monotonic() + seconds
    batch_size = 128 if seconds is None else 16
    embedded: set[int] = set()
    for notes_done, batch in _batches(numbered, total, batch_size):
        number_by_text = {text: number for number, text in batch}
        _, computed = _fetch(index, embedder, list(number_by_text), main_index)
        embedded.update(number_by_text[text] for text in computed)
        if progress:
            progress(notes_done, total)
        if deadline is not None and time.monotonic() > deadline:
            break
    return len(embedded)


def _batches(
    numbered: Numbered, total: int, size: int
) -> Iterator[tuple[int, list[tuple[int, str]]]]:
    """Batches of (note number, text to embed), each with the count of notes finished so far."""
    batch: list[tuple[int, str]] = []
    for notes_done, (number, note_passages) in enumerate(numbered):
        for passage in note_passages:
            if len(batch) == size:
                yield notes_done, batch
                batch = []
            if passage.meaning:
                batch.append((number, passage.meaning))
    yield total, batch


def cached(index: Index, embedder: Embedder, texts: Sequence[str]) -> Vectors:
    """A matrix with the vector of each text. Only texts that the index lacks are embedded."""
    import numpy as np

    vectors, _ = index.run(lambda: _fetch(index, embedder, texts))
    rows = np.frombuffer(bytearray().join(vectors[text] for text in texts), np.float32)
    return rows.reshape(len(texts), embedder.dimensions)


def of_note(index: Index, embedder: Embedder, note_id: str) -> tuple[list[range], Vectors]:
    """Where each of a note's passages lies in its body, and a matrix of their stored vectors."""
    import numpy as np

    sql = (
        "select start, end, vector, checksum"
        " from notes cross join passages cross join vectors using (key)"
        f" where notes.id = ? and model = ? and passages.id > number << {passages.POSITION_BITS}"
        f" and passages.id < (number + 1) << {passages.POSITION_BITS} order by passages.id"
    )
    places, data = [], bytearray()
    for start, end, vector, checksum in index.run(
        lambda: list(index.db.execute(sql, (note_id, embedder.key)))
    ):
        if _is_intact(vector, checksum):
            places.append(range(start, end))
            data += vector
    return places, np.frombuffer(data, np.float32).reshape(-1, embedder.dimensions)


def cached_for_user(embedder: Embedder, texts: Sequence[str]) -> Vectors:
    """A matrix for texts that belong to no store. The user's cache keeps the latest vectors."""
    with contextlib.closing(Index(cache_folder() / "vectors", warn=lambda _: None)) as index:
        rows = cached(index, embedder, texts)
        delete_oldest = "delete from vectors where rowid <= (select max(rowid) from vectors) - ?"
        index.run(lambda: index.db.execute(delete_oldest, (_MAX_USER_CACHE_VECTORS,)))
    return rows


def _fetch(
    index: Index,
    embedder: Embedder,
    texts: Sequence[str],
    main_index: apsw.Connection | None = None,
) -> tuple[dict[str, bytes], list[str]]:
    """The vector of each text, and the texts whose vector had to be computed.

    A vector comes from `index`, else from `main_index`, else from the model. New ones are saved.
    """
    keys = {text: passages.content_key(text) for text in texts}
    stored = _read(index.db, embedder.key, keys)
    new: dict[str, bytes] = {}
    if main_index is not None:
        wanted = {text: keys[text] for text in keys.keys() - stored.keys()}
        with contextlib.suppress(apsw.Error):
            new = _read(main_index, embedder.key, wanted)
    # The longest texts go first, so that no thread is still busy with a long one at the end.
    missing = sorted(keys.keys() - stored.keys() - new.keys(), key=lambda text: (-len(text), text))
    if missing:
        for text, row in zip(missing, embedder.embed(missing), strict=True):
            new[text] = row.tobytes()
    if new:
        with index.write() as db:
            db.executemany(
                "insert or replace into vectors values (?, ?, ?, null, ?)",
                [
                    (embedder.key, keys[text], zlib.crc32(vector), vector)
                    for text, vector in new.items()
                ],
            )
    return stored | new, missing


def _read(db: apsw.Connection, model: str, keys: Mapping[str, int]) -> dict[str, bytes]:
    """The stored vector of each text that has an intact one."""
    vectors = {}
    for text, key in keys.items():
        if row := db.execute(_SELECT_VECTOR, (model, key)).get:
            vector, checksum = row
            if _is_intact(vector, checksum):
                vectors[text] = vector
    return vectors


def _is_intact(vector: object, checksum: object) -> bool:
    return isinstance(vector, bytes) and zlib.crc32(vector) == checksum


def tidy(index: Index, model: str | None) -> None:
    """Drop the vectors that fail their checksum, and those that no note has used for long."""
    with index.write() as db:
        rows = db.execute("select rowid, vector, checksum from vectors")
        damaged = [(rowid,) for rowid, vector, checksum in rows if not _is_intact(vector, checksum)]
        db.executemany("delete from vectors where rowid = ?", damaged)
        used = "model = coalesce(:model, model) and key in (select key from passages where key)"
        db.execute(
            f"update vectors set unused_since = null where unused_since and {used};"
            f"update vectors set unused_since = :now where unused_since is null and not ({used});"
            f"delete from vectors where unused_since < :now - {_KEEP_UNUSED_SECONDS}",
            {"model": model, "now": int(time.time())},
        )


@contextlib.contextmanager
def _main_worktree_index(catalog: Catalog) -> Iterator[apsw.Connection | None]:
    """In a linked git worktree, the index of the main one, which has most vectors already."""
    db = None
    if folder := same_folder_in_main_checkout(catalog.index.path.parent):
        with contextlib.suppress(apsw.Error):
            db = apsw.Connection(str(folder / catalog.index.path.name), apsw.SQLITE_OPEN_READONLY)
            db.pragma("trusted_schema", 0)
    try:
        yield db
    finally:
        if db is not None:
            db.close()
