"""The table of vectors. They are keyed by model and content, so no text is embedded twice."""

import contextlib
import json
import math
import re
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

import apsw
from platformdirs import user_cache_path

from memory.embedding import Embedder
from memory.embedding.models import Vectors
from memory.index import passages
from memory.index.catalog import Catalog
from memory.index.database import FILE_NAME, VERSION, Index, is_free_for_index
from memory.support.files import cache_folder, delete_older_than

Progress = Callable[[int, int], None]
"""A callback that receives the number of notes done and the total."""
Numbered = Iterable[tuple[int, list[passages.IndexedPassage]]]
"""The number of each note, with its passages."""

_KEEP_UNUSED_DAYS = 30
"""How long an unused vector or cache is kept, in case its branch or its version comes back."""
_KEEP_UNUSED_SECONDS = _KEEP_UNUSED_DAYS * 24 * 3600
_MAX_USER_VECTORS = 100_000
"""This many take about 200 MB with the default model. The oldest go first."""
_LACKS_VECTOR = (
    "key is not null and"
    " not exists (select 1 from vectors where model = ? and vectors.key = passages.key)"
)


def backlog(index: Index, model: str) -> list[int]:
    """The numbers of the notes that lack a vector.

    An empty result is recorded, so that later calls skip the query until something changes.
    """
    state = f"{passages.version(index)} {model}"
    if index.get("embedded") == state:
        return []
    rows = index.db.execute(
        f"select distinct id >> {passages.POSITION_BITS} from passages where {_LACKS_VECTOR}",
        (model,),
    )
    waiting = [number for (number,) in rows]
    if not waiting and not index.passive:
        index.put("embedded", state)
    return waiting


def _note_vectors_folder() -> Path:
    """It does not follow `MEMORY_CACHE`, a folder that people copy into images and CI caches."""
    return user_cache_path("halflife", appauthor=False, opinion=False) / f"note-vectors-{VERSION}"


def take_from_other_clones(index: Index, model: str) -> None:
    """Copy the missing vectors that the user's cache has. That is quick enough for a hook."""
    state, file = f"{passages.version(index)} {model}", _note_vectors_folder() / FILE_NAME
    if index.get("vectors taken") == state or not file.exists():
        return
    missing = index.db.execute(f"select distinct key from passages where {_LACKS_VECTOR}", (model,))
    keys = [key for (key,) in missing]
    found = {}
    with (
        contextlib.suppress(apsw.Error),
        contextlib.closing(apsw.Connection(str(file), apsw.SQLITE_OPEN_READONLY)) as kept,
    ):
        found = _read(kept, model, keys)
    with index.write():
        _save(index, model, found)
        index.put("vectors taken", state)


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
    # A hook embeds only a few notes, and must not wait for another process.
    with (
        contextlib.nullcontext()
        if catalog.index.passive
        else _users_vectors(_note_vectors_folder()) as kept
    ):
        return embed_passages(
            catalog.index, embedder, numbered, len(numbers), seconds, progress, kept
        )


def embed_passages(
    index: Index,
    embedder: Embedder,
    numbered: Numbered,
    total: int,
    seconds: float | None,
    progress: Progress | None,
    kept: Index | None = None,
) -> int:
    """Embed the passages of `total` notes or exchanges, and return how many needed it.

    `kept` has the vectors that the user's other clones have made, and gets the new ones.
    """
    deadline = math.inf if seconds is None else time.monotonic() + seconds
    batch_size = 128 if seconds is None else 16
    texts = (
        (notes_done, number, passage.meaning)
        for notes_done, (number, note_passages) in enumerate(numbered)
        for passage in note_passages
        if passage.meaning
    )
    embedded: set[int] = set()
    while batch := list(islice(texts, batch_size)):
        number_by_text = {text: number for _, number, text in batch}
        _, computed = _fetch(index, embedder, list(number_by_text), kept)
        embedded.update(number_by_text[text] for text in computed)
        if progress:
            progress(batch[-1][0], total)
        if time.monotonic() > deadline:
            return len(embedded)
    if progress:
        progress(total, total)
    return len(embedded)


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
    # Two installed versions would otherwise each keep deleting what the other wrote.
    with _users_vectors(cache_folder() / f"vectors-{VERSION}") as index:
        return cached(index, embedder, texts)


@contextlib.contextmanager
def _users_vectors(folder: Path) -> Iterator[Index]:
    """Open one of the user's caches. Afterwards, trim it and delete abandoned ones beside it."""
    index = Index(folder, warn=lambda _: None, private=True)
    with contextlib.closing(index):
        yield index
        delete_oldest = "delete from vectors where rowid <= (select max(rowid) from vectors) - ?"
        index.run(lambda: index.db.execute(delete_oldest, (_MAX_USER_VECTORS,)))
    abandoned = filter(_is_abandoned_cache, folder.parent.glob("*vectors*"))
    delete_older_than(abandoned, _KEEP_UNUSED_DAYS)


def _is_abandoned_cache(folder: Path) -> bool:
    """Whether `folder` is a cache of vectors, of any version, that nobody has opened for long.

    A reader may change no file, but SQLite makes its side files, which changes the folder's time.
    """
    with contextlib.suppress(OSError):
        if re.fullmatch(r"(note-)?vectors(-[0-9]+)?", folder.name) and is_free_for_index(folder):
            return folder.stat().st_mtime < time.time() - _KEEP_UNUSED_SECONDS
    return False


def _fetch(
    index: Index, embedder: Embedder, texts: Sequence[str], kept: Index | None = None
) -> tuple[dict[str, bytes], list[str]]:
    """The vector of each text, and the texts whose vector had to be computed.

    A vector comes from `index`, else from `kept`, else from the model. New ones are saved.
    """
    keys = {text: passages.content_key(text) for text in texts}
    by_key = _read(index.db, embedder.key, list(keys.values()))
    stored = {text: by_key[key] for text, key in keys.items() if key in by_key}
    # The longest texts go first, so that no thread is still busy with a long one at the end.
    missing = sorted(keys.keys() - stored.keys(), key=lambda text: (-len(text), text))
    if not missing:
        return stored, []
    if kept:
        new, computed = kept.run(lambda: _fetch(kept, embedder, missing))
    else:
        rows = zip(missing, embedder.embed(missing), strict=True)
        new, computed = {text: row.tobytes() for text, row in rows}, missing
    _save(index, embedder.key, {keys[text]: vector for text, vector in new.items()})
    return stored | new, computed


def _read(db: apsw.Connection, model: str, keys: list[int]) -> dict[int, bytes]:
    """The stored vector of each key that has an intact one."""
    rows = db.execute(
        "select key, vector, checksum from vectors"
        " where model = ? and key in (select value from json_each(?))",
        (model, json.dumps(keys)),
    )
    return {key: vector for key, vector, checksum in rows if _is_intact(vector, checksum)}


def _save(index: Index, model: str, vectors: Mapping[int, bytes]) -> None:
    rows = [(model, key, zlib.crc32(vector), vector) for key, vector in vectors.items()]
    with index.write() as db:
        db.executemany("insert or replace into vectors values (?, ?, ?, null, ?)", rows)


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
