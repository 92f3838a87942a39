"""One version of the passages as arrays, which a long-lived process keeps between searches."""

import importlib.util
import json
import os
from typing import Any

import apsw
import numpy as np
from numpy.typing import NDArray

from memory.index import passages
from memory.index.database import Index
from memory.index.passages import POSITION_BITS

Integers = NDArray[np.int64]
Floats = NDArray[np.floating]

POSITION_MASK = 2**POSITION_BITS - 1
_BATCH_ROWS = 4096
_STREAMED_SCANS = 2
_PASSAGES_WITH_VECTORS = "passages p cross join vectors v on v.model = :model and v.key = p.key"


def integers(joined: str | None) -> Integers:
    """Parse the result of `group_concat`, which is far quicker than fetching a row per number."""
    try:
        return np.fromstring(joined or "", np.int64, sep=",")
    except ValueError:
        raise apsw.CorruptError("a row of the passages is unreadable") from None


class Corpus:
    """The ids and lengths of all passages.

    Here a *note* is an index into `numbers`, which holds the notes' catalog numbers. A *row* is an
    index into `ids`, which holds the id of every passage that is not a head.
    """

    def __init__(self, index: Index) -> None:
        self.index = index
        self.version = passages.version(index)
        columns = index.db.execute("select group_concat(id), group_concat(words) from passages").get
        ids, words = map(integers, columns)
        is_head = ids & POSITION_MASK == 0
        self.numbers: Integers = ids[is_head] >> POSITION_BITS
        self.ids: Integers = ids[~is_head]
        self.note_of: Integers = (np.cumsum(is_head) - 1)[~is_head]
        """For each row, the note that it belongs to."""
        self.row_counts: Integers = np.bincount(self.note_of, minlength=len(self.numbers))
        """For each note, how many rows it has."""
        self.first_rows: Integers = np.cumsum(self.row_counts) - self.row_counts
        """For each note, its first row."""
        if len(ids) != len(words) or not self.row_counts.all():
            raise apsw.CorruptError("a note's passages are missing")
        head_words, body_words = words[is_head], words[~is_head]
        self.row_words: Integers = body_words + head_words[self.note_of]
        """For each row, its length in words, counting the head of its note."""
        self.note_words = np.bincount(self.note_of, body_words, len(self.numbers)) + head_words
        """For each note, its length in words."""

    def notes(self, numbers: Integers) -> tuple[Integers, NDArray[np.bool_]]:
        """The notes with these catalog numbers, and a mask of the numbers that exist."""
        if not len(self.numbers):
            return np.zeros(len(numbers), np.int64), np.zeros(len(numbers), bool)
        notes = np.minimum(np.searchsorted(self.numbers, numbers), len(self.numbers) - 1)
        return notes, self.numbers[notes] == numbers

    def rows(self, notes: Integers) -> tuple[Integers, Integers]:
        """The rows of these notes in one array, and the position where each note's rows start."""
        counts = self.row_counts[notes]
        starts = np.cumsum(counts) - counts
        return np.repeat(self.first_rows[notes] - starts, counts) + np.arange(counts.sum()), starts

    def max_by_note(self, by_row: Floats) -> Floats:
        """For each note, the highest value among its rows. NaN is ignored where possible."""
        highest: Floats = by_row[self.first_rows]
        np.fmax.at(highest, self.note_of, by_row)
        return highest

    def vectors(self, model: str, dimensions: int, ids: Integers) -> NDArray[np.float32]:
        """The vectors of these passages, with NaN for those that have none."""
        matrix = np.full((len(ids), dimensions), np.nan, np.float32)
        for start in range(0, len(ids), _BATCH_ROWS):
            stored: list[Any] = self.index.db.execute(
                f"select j.key, v.vector from json_each(:ids) j cross join {_PASSAGES_WITH_VECTORS}"
                " where p.id = j.value",
                {"ids": json.dumps(ids[start : start + _BATCH_ROWS].tolist()), "model": model},
            ).fetchall()
            positions = [position for position, _ in stored]
            try:
                block = np.frombuffer(b"".join(vector for _, vector in stored), np.float32)
                matrix[start:][positions] = block.reshape(len(stored), dimensions)
            except (TypeError, ValueError):
                raise apsw.CorruptError("a vector is unreadable") from None
        return matrix


class VectorScanner:
    """Compares a query with every row, to choose candidates.

    For its first searches, a process lets sqlite-vec stream through the file. One that goes on
    searching keeps the vectors in a matrix, which takes longer to fill and is then much faster.
    """

    def __init__(self) -> None:
        self._scan_count = 0
        self._source: tuple[str, Corpus] | None = None
        """The model and the passages that the matrix was read for."""
        self._matrix: NDArray[np.float32] = np.empty((0, 0), np.float32)
        self._missing_rows: Integers = np.empty(0, np.int64)

    def cosines(self, corpus: Corpus, model: str, query: NDArray[np.float32]) -> Floats:
        """The cosine of `query` with each row, or NaN where a row has no vector yet."""
        self._scan_count += 1
        if self._scan_count <= _STREAMED_SCANS:
            streamed = self._stream(corpus, model, query)
            if streamed is not None:
                return streamed
        if self._source != (model, corpus):
            self._matrix = corpus.vectors(model, len(query), corpus.ids)
            self._missing_rows = np.flatnonzero(np.isnan(self._matrix[:, 0]))
            self._source = model, corpus
        elif len(missing := self._missing_rows):
            self._matrix[missing] = corpus.vectors(model, len(query), corpus.ids[missing])
            self._missing_rows = missing[np.isnan(self._matrix[missing, 0])]
        # `@` is avoided: its threads stall on a busy machine, and gain little on a quiet one.
        cosines: Floats = np.vecdot(self._matrix, query)
        return cosines

    @staticmethod
    def _stream(corpus: Corpus, model: str, query: NDArray[np.float32]) -> Floats | None:
        """The cosines as computed by sqlite-vec, or `None` if it cannot be loaded."""
        db = corpus.index.db
        if not _load_sqlite_vec(db):
            return None
        try:
            # The distances are scaled to whole numbers, so that `integers` can parse them.
            columns = db.execute(
                "select group_concat(p.id), group_concat("
                " cast(coalesce(vec_distance_cosine(v.vector, :query), 1) * 1e9 as integer))"
                f" from {_PASSAGES_WITH_VECTORS} where p.id & {POSITION_MASK}",
                {"query": query.tobytes(), "model": model},
            ).get
        except apsw.SQLError as error:
            # sqlite-vec reports a vector that it cannot read as an error in the SQL.
            if str(error).lower().startswith(("vector ", "error reading")):
                raise apsw.CorruptError(str(error)) from None
            raise
        ids, distances = map(integers, columns)
        cosines = np.full(len(corpus.ids), np.nan, np.float32)
        cosines[np.searchsorted(corpus.ids, ids)] = 1 - distances / 1e9
        return cosines


def _load_sqlite_vec(db: apsw.Connection) -> bool:
    """Load the sqlite-vec extension, and return whether that worked.

    It fails where its binary does not suit the machine. NumPy then gives the same answer.
    """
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
