"""Keeping passages and vectors up to date with the notes, and loading the embedding model."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import apsw

from memory import embedding
from memory.embedding import Embedder
from memory.embedding.models import Vectors
from memory.errors import HalflifeError, Problem
from memory.index import passages, vectors
from memory.index.catalog import Catalog, ChangeCounts
from memory.settings import Settings
from memory.support.text import one_line, plural

_DOWNLOAD_RETRY_SECONDS = 600.0
_MAX_KEPT_QUERIES = 32
"""Enough for a long prompt and its sentences."""
MAX_PASSIVE_BACKLOG = 8
"""The largest backlog that a hook embeds by itself."""
_REBUILD = "Run `memory index --rebuild`."


@dataclass(frozen=True)
class IndexResult:
    """Counts of notes. `embedded` counts those with text that the model had not seen before."""

    notes: int
    added: int
    changed: int
    removed: int
    embedded: int


class Indexer:
    """Updates the index. Hooks use a `passive` one, which does only quick work."""

    def __init__(
        self,
        catalog: Catalog,
        settings: Settings,
        *,
        warn: Callable[[str], None],
        passive: bool,
        is_for_agent: Callable[[], bool] = lambda: False,
    ) -> None:
        self._is_for_agent = is_for_agent
        self.catalog = catalog
        self.index = catalog.index
        self.settings = settings
        self.warn = warn
        self.passive = passive
        self._embedder: Embedder | None = None
        self._query_vectors: dict[str, Vectors] = {}

    def embedder(self, *, build: bool = True, for_index: bool = False) -> Embedder:
        """The store's model, or `HalflifeError("no_model")`. `build` allows a first download.

        An agent waits for a download only with `for_index`, which `memory index` sets.
        """
        if self._embedder is None:
            name, backend = self.settings.model, self.settings.backend
            if self.passive and embedding.known_key(name, backend) is None:
                raise HalflifeError("no_model", f"{name} takes too long to load for a hook.")
            try:
                self._embedder = embedding.load(name, backend, build=False)
            except HalflifeError:
                if self.passive or not build or (self._is_for_agent() and not for_index):
                    raise
                self._embedder = self._download_model(name, backend, again=for_index)
        return self._embedder

    def query_vector(self, text: str) -> Vectors:
        """The vector of a query. The latest are kept, as skills and notes ask for the same ones."""
        kept = self._query_vectors
        if text not in kept:
            kept[text] = self.embedder().embed_query(text)
            if len(kept) > _MAX_KEPT_QUERIES:
                del kept[next(iter(kept))]
        return kept[text]

    def _download_model(self, name: str, backend: str, *, again: bool) -> Embedder:
        """Download and load the model.

        Unless `again`, a recent failure stands, so that not every search waits for the hub.
        """
        index, key = self.index, f"download of {name} failed"
        failed_at, _, message = str(index.run(lambda: index.get(key)) or 0).partition(" ")
        if not again and 0 <= time.time() - float(failed_at) < _DOWNLOAD_RETRY_SECONDS:
            raise HalflifeError("no_model", message)
        try:
            return embedding.load(name, backend, notify=self.warn)
        except HalflifeError as error:
            failure = f"{time.time()} {error.message}"
            index.run(lambda: index.put(key, failure))
            raise

    def update_passages(self) -> bool:
        """Bring the keyword index up to date. False if a passive indexer ran out of time."""
        return passages.update(self.catalog)

    def update(
        self, *, rebuild: bool = False, embed: bool = True, progress: vectors.Progress | None = None
    ) -> IndexResult:
        """Index every note and embed what is new. An interrupted run is resumed."""
        model = embedding.known_key(self.settings.model, self.settings.backend)
        changes = (
            self.index.run(lambda: self._rebuild(model)) if rebuild else self.catalog.refresh()
        )
        self.index.run(self.update_passages)
        try:
            embedded = self.index.run(lambda: self._embed_all(model, progress)) if embed else 0
        except HalflifeError as error:
            if error.code != "no_model":
                raise error from None
            message = f"{error.message} Until then, notes are found by keywords only."
            raise HalflifeError(error.code, message) from None
        added, changed, removed = changes["added"], changes["changed"], changes["removed"]
        return IndexResult(self.catalog.count(), added, changed, removed, embedded)

    def _rebuild(self, model: str | None) -> ChangeCounts:
        """Rebuild in one transaction, so that searches see the old index until it is done."""
        self.index.revalidate()
        with self.index.write() as db:
            verdict = db.execute("pragma quick_check(1)").get
            if verdict != "ok":
                raise apsw.CorruptError(one_line(verdict, 80))
            self.catalog.clear()
            changes = self.catalog.refresh()
            db.execute("delete from passages")
            db.execute("insert into keywords (keywords) values ('delete-all')")
            passages.update(self.catalog)
            vectors.tidy(self.index, model)
        return changes

    def _embed_all(self, model: str | None, progress: vectors.Progress | None) -> int:
        if model is None or not embedding.status().ready:
            model = self.embedder(for_index=True).key
        self.update_passages()
        if not (waiting := self.backlog(model)):
            return 0
        embedder = self.embedder(for_index=True)
        embedded = vectors.embed_backlog(self.catalog, embedder, waiting, progress=progress)
        # This records that the backlog is empty, so the next search need not check.
        self.backlog(model)
        return embedded

    def backlog(self, model: str) -> list[int]:
        """The numbers of the notes that `model` has yet to embed. Warns if the model changed."""
        if waiting := vectors.backlog(self.index, model):
            vectors.take_from_other_clones(self.index, model)
            waiting = vectors.backlog(self.index, model)
        previous_model = self.index.get("model")
        if previous_model != model and not self.passive:
            if previous_model and waiting:
                self.warn(
                    f"The model changed from {previous_model} to {model}: "
                    f"embedding {plural(len(waiting), 'note')} again."
                )
            self.index.put("model", model)
        return waiting


def problems(indexer: Indexer) -> list[Problem]:
    path = indexer.index.path.relative_to(indexer.catalog.store.root).as_posix()
    indexer.catalog.refresh()
    faults = indexer.index.run(lambda: list(_faults(indexer)))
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
    own = indexer.catalog.select("store = ? and status != 'broken'", [store.name])
    differing = [one.path for one in own if not one.origin and store.read(one.path) != one]
    if differing:
        count = plural(len(differing), "note")
        yield "error", f"it disagrees with {count}, such as {differing[0]}. {_REBUILD}"
    indexer.update_passages()
    model = embedding.known_key(store.settings.model, store.settings.backend) or index.get("model")
    waiting = vectors.backlog(index, model or "")
    if len(waiting) > MAX_PASSIVE_BACKLOG:
        count = plural(len(waiting), "note")
        yield "warning", f"{count} can be found only by keyword. Run `memory index`."
