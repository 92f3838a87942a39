"""Keeping passages and vectors level with the notes, and holding the model that does it."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import apsw

from memory import embedding
from memory.errors import HalflifeError
from memory.index import passages, vectors
from memory.index.catalog import Catalog, ChangeCounts
from memory.settings import Settings
from memory.text import one_line, plural

if TYPE_CHECKING:
    from memory.embedding import Embedder
    from memory.embedding.models import Vectors

_RETRY_DOWNLOAD_AFTER = 60.0
_PASSIVE_SECONDS = 0.25
PASSIVE_NOTES = 8
"""The largest backlog that a hook embeds by itself."""


@dataclass(frozen=True)
class IndexResult:
    """Counts of notes. `embedded` are those with text that the model had not seen."""

    notes: int
    added: int
    changed: int
    removed: int
    embedded: int


class Indexer:
    def __init__(
        self, catalog: Catalog, settings: Settings, *, warn: Callable[[str], None], passive: bool
    ) -> None:
        self.catalog = catalog
        self.index = catalog.index
        self.settings = settings
        self.warn = warn
        self.passive = passive
        self._embedder: Embedder | None = None
        self._last_query: tuple[str, Vectors] | None = None
        self._failure: tuple[float, HalflifeError] | None = None

    def embedder(self, *, build: bool = True) -> Embedder:
        """The store's model, or `HalflifeError("no_model")`. `build` allows a first download."""
        if self._embedder is None:
            name, backend = self.settings.model, self.settings.backend
            if self.passive and embedding.known_key(name, backend) is None:
                raise HalflifeError("no_model", f"{name} takes too long to load for a hook.")
            try:
                self._embedder = embedding.load(name, backend, build=False)
            except HalflifeError:
                if self.passive or not build:
                    raise
                self._embedder = self._set_up(name, backend)
        return self._embedder

    def query_vector(self, text: str) -> Vectors:
        """A hook puts one prompt to the skills and to the notes, and embeds it once."""
        if not self.passive or self._last_query is None or self._last_query[0] != text:
            self._last_query = text, self.embedder().embed_query(text)
        return self._last_query[1]

    def _set_up(self, name: str, backend: str) -> Embedder:
        """Offline, a long-lived process does not wait for the hub at every search."""
        if self._failure and time.monotonic() < self._failure[0]:
            raise self._failure[1]
        try:
            return embedding.load(name, backend, notify=self.warn)
        except HalflifeError as error:
            self._failure = (time.monotonic() + _RETRY_DOWNLOAD_AFTER, error)
            raise

    def update_passages(self) -> bool:
        """Bring the keyword index up to date. Only a passive indexer may give up."""
        return passages.update(self.catalog, seconds=_PASSIVE_SECONDS if self.passive else None)

    def update(
        self, *, rebuild: bool = False, embed: bool = True, progress: vectors.Progress | None = None
    ) -> IndexResult:
        """Index every note, embedding what is new. It takes up where an interrupted run ended."""
        self._failure = None
        key = embedding.known_key(self.settings.model, self.settings.backend)
        changes = self.index.run(lambda: self._rebuild(key) if rebuild else self.catalog.refresh())
        self.index.run(self.update_passages)
        try:
            embedded = self.index.run(lambda: self._embed_all(key, progress)) if embed else 0
        except HalflifeError as error:
            message = f"{error.message} Until then, notes are found by keywords only."
            raise (
                HalflifeError(error.code, message) if error.code == "no_model" else error
            ) from None
        return IndexResult(self.catalog.count(), *changes, embedded)

    def _rebuild(self, model: str | None) -> ChangeCounts:
        """One transaction, so that searches see the old index until the new one is whole."""
        self.index.revalidate()
        with self.index.write() as db:
            if (found := db.execute("pragma quick_check(1)").get) != "ok":
                raise apsw.CorruptError(one_line(found, 80))
            changes = self.catalog.refresh(rebuild=True)
            passages.create_tables(self.index, afresh=True)
            passages.update(self.catalog)
            vectors.tidy(self.index, model)
        return changes

    def _embed_all(self, model: str | None, progress: vectors.Progress | None) -> int:
        if model is None or not embedding.status().ready:
            model = self.embedder().key
        self.update_passages()
        embedded = 0
        if waiting := self.backlog(model):
            embedded = vectors.embed_backlog(
                self.catalog, self.embedder(), waiting, progress=progress
            )
            self.backlog(model)  # Finding it empty spares the next search the look.
        return embedded

    def backlog(self, model: str) -> list[int]:
        """The notes that wait for `model`. A change of model is announced here."""
        waiting = vectors.backlog(self.index, model)
        before = self.index.get("model")
        if before != model and not self.passive:
            if before and waiting:
                self.warn(
                    f"The model changed from {before} to {model}: "
                    f"embedding {plural(len(waiting), 'note')} again."
                )
            with self.index.write():
                self.index.put("model", model)
        return waiting
