"""Checking the index against the files. Everyday use trusts its rows; this does not."""

from collections.abc import Iterator

from memory import embedding
from memory.errors import Problem
from memory.index import vectors
from memory.index.indexer import MAX_PASSIVE_BACKLOG, Indexer
from memory.support.text import one_line, plural

_REBUILD = "Run `memory index --rebuild`."


def problems(indexer: Indexer) -> list[Problem]:
    index = indexer.index
    path = index.path.relative_to(indexer.catalog.store.root).as_posix()
    indexer.catalog.refresh()
    faults = index.run(lambda: list(_faults(indexer)))
    return [Problem(path, None, severity, message) for severity, message in faults]


def _faults(indexer: Indexer) -> Iterator[tuple[str, str]]:
    """The severity and message of each thing that is wrong with the index."""
    index = indexer.index
    store = indexer.catalog.store
    if index.in_memory_reason:
        yield "warning", f"it cannot be updated ({index.in_memory_reason}), so commands are slow."
    verdict = index.db.execute("pragma integrity_check(1)").get
    if verdict != "ok":
        yield "error", f"it is damaged ({one_line(verdict, 80)}). {_REBUILD}"
        return
    records = (record for record in indexer.catalog.select() if not record.broken)
    differing = [record.path for record in records if store.read(record.path) != record]
    if differing:
        count = plural(len(differing), "note")
        yield "error", f"it disagrees with {count}, such as {differing[0]}. {_REBUILD}"
    indexer.update_passages()
    model = embedding.known_key(store.settings.model, store.settings.backend) or index.get("model")
    waiting = vectors.backlog(index, model or "")
    if len(waiting) > MAX_PASSIVE_BACKLOG:
        count = plural(len(waiting), "note")
        yield "warning", f"{count} can be found only by keyword. Run `memory index`."
