"""The obvious script, to compare with: sentence-transformers and sqlite-vec, as they come.

    python benchmarks/baseline.py index DATABASE NOTES   prints the seconds spent embedding
    python benchmarks/baseline.py search DATABASE QUERY

To save minutes, `index` embeds only a sample of the notes, and repeats those vectors.
"""

import sys
import time
from pathlib import Path

import apsw

from memory.embedding.models import DEFAULT_MODEL, DEFAULT_REVISION, silence_telemetry

BATCH = 32


def sample(paths):
    """Every tenth of the batches that a full run would make, so that it pads no more."""
    by_length = sorted(paths, key=lambda path: path.stat().st_size)
    chosen = [path for position, path in enumerate(by_length) if position // BATCH % 10 == 4]
    return chosen or by_length


def main(action, database, given):
    silence_telemetry()
    import sqlite_vec
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(DEFAULT_MODEL, revision=DEFAULT_REVISION, local_files_only=True)
    db = apsw.Connection(database)
    db.enable_load_extension(True)
    sqlite_vec.load(db)
    if action == "search":
        nearest = "select path from notes where vector match ? and k = 5"
        print(db.execute(nearest, [model.encode(given).tobytes()]).fetchall())
        return
    paths = sorted(Path(given).rglob("*.md"))
    started = time.perf_counter()
    vectors = model.encode([path.read_text() for path in sample(paths)], batch_size=BATCH)
    print(time.perf_counter() - started)
    with db:
        db.execute(
            f"create virtual table notes using vec0(vector float[{vectors.shape[1]}], +path text)"
        )
        rows = [
            (vectors[position % len(vectors)].tobytes(), str(path))
            for position, path in enumerate(paths)
        ]
        db.executemany("insert into notes (vector, path) values (?, ?)", rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
