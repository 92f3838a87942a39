"""Search. NumPy and the model load only when a method needs them."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from memory.errors import HalflifeError
from memory.index import passages, vectors
from memory.index.indexer import PASSIVE_NOTES, Indexer
from memory.index.view import View
from memory.language import terms
from memory.notes.display import NO_STRONG_MATCH
from memory.notes.model import Note, Omission
from memory.search.filters import Names, NoteFilter, make_filter
from memory.search.hits import Hit, SearchResult, snippet
from memory.search.selection import Choice, choose, within_budget
from memory.text import one_of, plural, well_formed

if TYPE_CHECKING:
    from memory.embedding.models import Embedder, Vectors
    from memory.embedding.torch_backend import Reranker
    from memory.search.ranking import Ranker, Ranking

MODES = ("hybrid", "semantic", "keyword")
_LONGEST_QUERY = 8192
_SEARCH_SECONDS = 3.0
_SIMILAR_SECONDS = 1.0
_RERANKED = 20
_RERANK_WEIGHT = 0.025


class Retriever(Indexer):
    """A `passive` one never downloads, compiles, waits, or embeds more than a few notes."""

    def search(
        self,
        view: View,
        query: str,
        k: int = 5,
        *,
        types: Names = None,
        layers: Names = None,
        tags: Names = None,
        entity: str | None = None,
        where: Callable[[Note], bool] | None = None,
        all: bool = False,
        budget: int | None = None,
        mode: str = "hybrid",
        rerank: bool = False,
        explain: bool = False,
    ) -> SearchResult:
        """The best `k` notes. With `all`, inactive ones are among them, as themselves."""
        mode = one_of(mode or MODES[0], MODES, "mode")
        if k < 1 or (budget is not None and budget < 1):
            raise HalflifeError("usage", "`k` and `budget` must be 1 or more.")
        query = well_formed(query[:_LONGEST_QUERY]).strip()
        keep = make_filter(view, types=types, layers=layers, tags=tags, entity=entity, where=where)
        reranker = self._reranker if rerank else None

        def work() -> SearchResult:
            warnings: list[str] = []
            embedder = (
                None if mode == "keyword" else self._caught_up(query, warnings, _SEARCH_SECONDS)
            )
            vector = self.query_vector(query) if embedder else None
            with self._snapshot(warnings):
                words = mode != "semantic" or bool(warnings)
                ranking = self._engine.rank(query if words else "", embedder, vector)
                wanted = max(k, _RERANKED) if reranker else k
                picked, omitted = self._choose(view, ranking, wanted, keep, inactive=all)
                if reranker:
                    picked = self._reranked(reranker, query, picked)[:k]
                weights = ranking.weights or dict.fromkeys(
                    filter(None, terms.for_query(query)), 1.0
                )
                names = [name.lower() for name in terms.literals(query)]
                hits = tuple(self._hit(it, weights, names, explain) for it in picked)
            return SearchResult(hits, tuple(omitted[:k]), tuple(warnings))

        result = self.index.run(work) if query else SearchResult(())
        for warning in result.warnings:
            self.warn(warning)
        if not any(hit.strong for hit in result.hits):
            result = replace(result, warnings=(*result.warnings, NO_STRONG_MATCH))
        return result if budget is None else within_budget(result, budget)

    def similar(
        self, view: View, text: str, k: int = 3, *, where: Callable[[Note], bool] | None = None
    ) -> list[Note]:
        """Active notes on the subject of `text`. It never downloads, and waits a second at most."""
        text = well_formed(text[:_LONGEST_QUERY]).strip()

        def work() -> list[Note]:
            missing: list[str] = []
            embedder = self._caught_up(text, missing, _SIMILAR_SECONDS, build=False)
            vector = embedder.embed([text])[0] if embedder else None
            with self._snapshot(missing):
                ranking = self._engine.rank(text if missing else "", embedder, vector)
                found = choose(
                    view, ranking.same_subject(), k, NoteFilter(where=where), inactive=False
                )
            return [it.note for it in found[0]]

        return self.index.run(work) if text else []

    def nearest(
        self, view: View, note: Note, k: int, *, all: bool = False
    ) -> list[tuple[Note, float]]:
        """The notes that share most of what sets `note` apart, each with its cosine to it."""

        def work() -> list[tuple[Note, float]]:
            warnings: list[str] = []
            embedder = self._caught_up(note.title, warnings, _SEARCH_SECONDS)
            for warning in warnings:
                self.warn(warning)
            if embedder is None:
                return []
            whole = self._note_vector(note)
            title = passages.passages_of(note)[0].meaning
            point = whole + (self.vectors([title])[0] if title else whole)
            others = NoteFilter(where=lambda it: it.id != note.id and (all or it.active))
            with self._snapshot(warnings):
                ranking = self._engine.rank_by_contrast(embedder, point)
                found = choose(view, ranking.candidates(k), k, others, inactive=True)[0]
            cosines = [
                (it.note, round(float(self._note_vector(it.note) @ whole), 4)) for it in found
            ]
            return [it for it in cosines if it[1] >= embedder.calibration.related]

        return self.index.run(work)

    def _note_vector(self, note: Note) -> Vectors:
        opening = passages.passages_of(note)[1:9]
        total: Vectors = self.vectors([it.meaning for it in opening]).sum(axis=0)
        total /= max(float(total @ total) ** 0.5, 1e-9)
        return total

    def all_nearest(self, k: int = 3) -> dict[str, list[tuple[str, float]]]:
        """By id, each note's nearest ids and cosines, whatever their status. It never downloads."""

        def work() -> dict[str, list[tuple[str, float]]]:
            warnings: list[str] = []
            embedder = self._caught_up("", warnings, _SEARCH_SECONDS, build=False)
            found: dict[str, list[tuple[str, float]]] = {}
            with self._snapshot(warnings):
                named = dict(self.index.db.execute("select number, id from notes"))
                edges = self._engine.all_neighbours(embedder, k) if embedder else ()
                for note, other, cosine in edges:
                    found.setdefault(named[note], []).append((named[other], cosine))
            for warning in warnings:
                self.warn(warning)
            return found

        return self.index.run(work)

    def vectors(self, texts: Sequence[str]) -> Vectors:
        """One unit row for each text, kept in the index. Without a model it raises `no_model`."""
        return vectors.cached(self.index, self.embedder(), texts)

    @cached_property
    def _engine(self) -> Ranker:
        from memory.search.ranking import Ranker

        return Ranker(self.index)

    @cached_property
    def _reranker(self) -> Reranker:
        from memory.embedding.torch_backend import Reranker

        return Reranker(self.warn)

    def _caught_up(
        self, query: str, warnings: list[str], seconds: float, *, build: bool = True
    ) -> Embedder | None:
        """The model, after it has worked on the backlog for a while. `warnings` says what lacks."""
        self.update_passages()
        if not self.index.db.execute("select 1 from passages limit 1").get:
            return None
        try:
            embedder = self.embedder(build=build)
        except HalflifeError as error:
            if error.code != "no_model":
                raise
            warnings.append(f"Searched by keywords only. {error.message}")
            return None
        waiting = self.backlog(embedder.key)
        if waiting and (not self.passive or len(waiting) <= PASSIVE_NOTES):
            if len(waiting) > PASSIVE_NOTES:
                with self._snapshot([]):
                    waiting = self._engine.likeliest_first(query, waiting)
            allowed = 0.05 if self.passive else seconds
            vectors.embed_backlog(self.catalog, embedder, waiting, seconds=allowed)
            waiting = self.backlog(embedder.key)
        if waiting:
            warnings.append(
                f"{plural(len(waiting), 'note')} could be searched by keywords only. "
                "Run `memory index` to embed the rest."
            )
        return embedder

    @contextlib.contextmanager
    def _snapshot(self, warnings: list[str]) -> Iterator[None]:
        """A read transaction in which the passages are those of the catalog's notes."""
        for tries_left in (2, 1, 0):
            if not (followed := self.update_passages()):
                warnings.append("Some notes are not indexed yet. Run `memory index`.")
            with self.index.db:
                if not followed or not tries_left or passages.is_current(self.index):
                    yield
                    return

    def _choose(
        self, view: View, ranking: Ranking, k: int, keep: NoteFilter, *, inactive: bool
    ) -> tuple[list[Choice], list[Omission]]:
        return choose(view, ranking.candidates(k, keep.numbers(view)), k, keep, inactive=inactive)

    def _extent(self, choice: Choice) -> tuple[int, int]:
        """Where the matching passage lies in its note's body."""
        sql = "select start, end from passages where id = ?"
        start, end = self.index.db.execute(sql, (choice.candidate.passage,)).get
        return start, end

    def _hit(
        self, choice: Choice, weights: dict[str, float], names: list[str], explain: bool
    ) -> Hit:
        note, candidate, matched = choice
        via = matched.id if matched.id != note.id else None
        text, line = snippet(note, *((0, 0) if via else self._extent(choice)), weights, names)
        match = "strong" if candidate.strong else "weak"
        return Hit(
            note, candidate.score, match, text, line, via, candidate.why if explain else None
        )

    def _reranked(self, reranker: Reranker, query: str, picked: list[Choice]) -> list[Choice]:
        """Its opinion is added to the score. Taken alone, it does worse on short entries."""
        texts = []
        for it in picked:
            start, end = self._extent(it)
            text = it.matched.body[start:end] or passages.summary(it.matched)
            texts.append(f"{it.matched.title}\n{text}")
        blended = []
        for it, logit in zip(picked, reranker.logits(query, texts) if texts else [], strict=True):
            added, old = round(_RERANK_WEIGHT * logit, 4), it.candidate
            new = old._replace(
                score=round(old.score + added, 4), why=replace(old.why, rerank=added)
            )
            blended.append(it._replace(candidate=new))
        return sorted(blended, key=lambda it: -it.candidate.score)
