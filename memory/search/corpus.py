"""One version of the passages as arrays, which a long-lived process keeps between searches."""

from __future__ import annotations

import importlib.util
import json
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import apsw
import numpy as np

from memory.index import passages
from memory.index.database import Index
from memory.index.passages import POSITION_BITS

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Integers = NDArray[np.int64]
    Floats = NDArray[np.floating]

POSITION_MASK = 2**POSITION_BITS - 1
_WITH_VECTOR = "passages p cross join vectors v on v.model = :model and v.key = p.key"


def integers(joined: str | None) -> Integers:
    """The numbers of a `group_concat`, which is far quicker than a Python row for each."""
    try:
        return np.fromstring(joined or "", np.int64, sep=",")
    except ValueError:
        raise apsw.CorruptError("a row of the passages is unreadable") from None


class Corpus:
    """A *note* here is an index into `numbers`, and a *row* is a passage other than a head."""

    def __init__(self, index: Index) -> None:
        self.index = index
        self.version = passages.version(index)
        listed = index.db.execute("select group_concat(id), group_concat(words) from passages").get
        ids, words = map(integers, listed)
        head = ids & POSITION_MASK == 0
        self.numbers: Integers = ids[head] >> POSITION_BITS
        self.ids: Integers = ids[~head]
        self.note_of: Integers = (np.cumsum(head) - 1)[~head]
        self.sizes: Integers = np.bincount(self.note_of, minlength=len(self.numbers))
        self.first: Integers = np.cumsum(self.sizes) - self.sizes
        if len(ids) != len(words) or not self.sizes.all():
            raise apsw.CorruptError("a note's passages are missing")
        self.row_words: Integers = words[~head] + words[head][self.note_of]
        self.note_words = np.bincount(self.note_of, words[~head], len(self.numbers)) + words[head]

    def notes(self, numbers: Integers) -> tuple[Integers, NDArray[np.bool_]]:
        """The notes with these catalog numbers, and which of the numbers exist at all."""
        return _find(self.numbers, numbers)

    def rows(self, notes: Integers) -> tuple[Integers, Integers]:
        """The rows of these notes, and where in that list each note's begin."""
        sizes = self.sizes[notes]
        starts = np.cumsum(sizes) - sizes
        return np.repeat(self.first[notes] - starts, sizes) + np.arange(sizes.sum()), starts

    def best(self, by_row: Floats) -> Floats:
        """Each note's highest value."""
        found: Floats = by_row[self.first]
        np.fmax.at(found, self.note_of, by_row)
        return found

    def vectors(self, model: str, dimensions: int, ids: Integers) -> NDArray[np.float32]:
        """The vectors of these passages, with NaN for those that have none."""
        found = np.full((len(ids), dimensions), np.nan, np.float32)
        for start in range(0, len(ids), 4096):
            rows: list[Any] = self.index.db.execute(
                f"select j.key, v.vector from json_each(:ids) j cross join {_WITH_VECTOR}"
                " where p.id = j.value",
                {"ids": json.dumps(ids[start : start + 4096].tolist()), "model": model},
            ).fetchall()
            try:
                block = np.frombuffer(b"".join(row[1] for row in rows), np.float32)
                found[start:][[row[0] for row in rows]] = block.reshape(len(rows), dimensions)
            except (TypeError, ValueError):
                raise apsw.CorruptError("a vector is unreadable") from None
        return found


class VectorScanner:
    """Compares a query with every row, to choose candidates.

    A process that searches once lets sqlite-vec stream through the file. One that searches again
    keeps the vectors in a matrix, which is several times as fast.
    """

    def __init__(self) -> None:
        self._scans = 0
        self._holds: tuple[tuple[str, int], str] | None = None
        self._keys: Integers = np.empty(0, np.int64)
        self._matrix: NDArray[np.float32] = np.empty((0, 0), np.float32)
        self._missing: Integers = np.empty(0, np.int64)

    def cosines(self, corpus: Corpus, model: str, query: NDArray[np.float32]) -> Floats:
        """One for each row: NaN where it has no vector yet."""
        self._scans += 1
        if self._scans == 1 and (streamed := self._stream(corpus, model, query)) is not None:
            return streamed
        source = (model, corpus.index.epoch)
        if self._holds != (source, corpus.version):
            self._carry_over(corpus, source, len(query))
        for part in _parts(self._missing):
            self._matrix[part] = corpus.vectors(model, len(query), corpus.ids[part])
        self._missing = self._missing[np.isnan(self._matrix[self._missing, 0])]
        # Not `@`: its threads stall on a busy machine, and gain little on a quiet one.
        found: Floats = np.vecdot(self._matrix, query)
        return found

    def _carry_over(self, corpus: Corpus, source: tuple[str, int], dimensions: int) -> None:
        """Keep the vectors of the passages that did not change."""
        keys = integers(
            corpus.index.db.execute(
                f"select group_concat(key) from passages where id & {POSITION_MASK}"
            ).get
        )
        if len(keys) != len(corpus.ids):
            raise apsw.CorruptError("a passage has no key")
        matrix = np.empty((len(keys), dimensions), np.float32)
        matrix[:, 0] = np.nan
        if self._holds and self._holds[0] == source:
            order = np.argsort(self._keys)
            places, known = _find(self._keys[order], keys)
            for part in _parts(np.flatnonzero(known)):
                matrix[part] = self._matrix[order[places[part]]]
        self._holds, self._keys, self._matrix = (source, corpus.version), keys, matrix
        self._missing = np.flatnonzero(np.isnan(matrix[:, 0]))

    @staticmethod
    def _stream(corpus: Corpus, model: str, query: NDArray[np.float32]) -> Floats | None:
        db = corpus.index.db
        if not _load_sqlite_vec(db):
            return None
        try:
            listed = db.execute(
                "select group_concat(p.id), group_concat("
                " cast(coalesce(vec_distance_cosine(v.vector, :query), 1) * 1e9 as integer))"
                f" from {_WITH_VECTOR} where p.id & {POSITION_MASK}",
                {"query": query.tobytes(), "model": model},
            ).get
        except apsw.SQLError as error:
            # sqlite-vec reports a vector that it cannot read as an error in the SQL.
            if str(error).lower().startswith(("vector ", "error reading")):
                raise apsw.CorruptError(str(error)) from None
            raise
        ids, distances = map(integers, listed)
        found = np.full(len(corpus.ids), np.nan, np.float32)
        found[np.searchsorted(corpus.ids, ids)] = 1 - distances / 1e9
        return found


def _load_sqlite_vec(db: apsw.Connection) -> bool:
    """False where its binary does not suit the machine. NumPy then gives the same answer."""
    spec = importlib.util.find_spec("sqlite_vec")
    if spec is None or spec.origin is None:
        return False
    try:
        db.enable_load_extension(True)
        db.load_extension(os.path.join(os.path.dirname(spec.origin), "vec0"))
    except apsw.ExtensionLoadingError:
        return False
    finally:
        db.enable_load_extension(False)
    return True


def _parts(rows: Integers) -> Sequence[Integers]:
    """Copying in parts keeps the peak of memory near the size of the matrix."""
    return [rows[start : start + 4096] for start in range(0, len(rows), 4096)]


def _find(ascending: Integers, wanted: Integers) -> tuple[Integers, NDArray[np.bool_]]:
    if not len(ascending):
        return np.zeros(len(wanted), np.int64), np.zeros(len(wanted), bool)
    places = np.minimum(np.searchsorted(ascending, wanted), len(ascending) - 1)
    return places, ascending[places] == wanted
