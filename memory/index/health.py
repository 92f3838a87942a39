"""Checking the index against the files. Everyday use trusts its rows; this does not."""

from collections.abc import Iterator

from memory import embedding
from memory.errors import Problem
from memory.index import vectors
from memory.index.indexer import PASSIVE_NOTES, Indexer
from memory.text import one_line, plural

_REBUILD = "Run `memory index --rebuild`."


def problems(indexer: Indexer) -> list[Problem]:
    index, store = indexer.index, indexer.catalog.store
    path = index.path.relative_to(store.root).as_posix()
    indexer.catalog.refresh()
    found = index.run(lambda: list(_faults(indexer)))
    return [Problem(path, None, severity, message) for severity, message in found]


def _faults(indexer: Indexer) -> Iterator[tuple[str, str]]:
    index, store = indexer.index, indexer.catalog.store
    if index.stand_in_because:
        yield "warning", f"it cannot be updated ({index.stand_in_because}), so commands are slow."
    if (verdict := index.db.execute("pragma integrity_check(1)").get) != "ok":
        yield "error", f"it is damaged ({one_line(verdict, 80)}). {_REBUILD}"
        return
    records = (record for record in indexer.catalog.select() if not record.broken)
    if differing := [record.path for record in records if store.read(record.path) != record]:
        count = plural(len(differing), "note")
        yield "error", f"it disagrees with {count}, such as {differing[0]}. {_REBUILD}"
    indexer.update_passages()
    model = embedding.known_key(store.settings.model, store.settings.backend) or index.get("model")
    if len(waiting := vectors.backlog(index, model or "")) > PASSIVE_NOTES:
        count = plural(len(waiting), "note")
        yield "warning", f"{count} can be found only by keyword. Run `memory index`."
