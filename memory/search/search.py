"""Searching the notes: rank them, then choose the hits by filter, status and budget."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from memory.embedding.models import Embedder, Vectors
from memory.errors import HalflifeError
from memory.index import passages, vectors
from memory.index.indexer import MAX_PASSIVE_BACKLOG, Indexer
from memory.index.view import View
from memory.language import terms
from memory.language.chunks import WithoutData
from memory.notes.display import NO_STRONG_MATCH
from memory.notes.model import Note, Omission
from memory.search.filters import Names, NoteFilter, make_filter
from memory.search.hits import Hit, SearchResult, snippet
from memory.support.text import one_of, plural, well_formed
from memory.tokens import Budget

if TYPE_CHECKING:
    from memory.embedding.torch_backend import Reranker
    from memory.search.ranking import Candidate, Ranker


MODES = ("hybrid", "semantic", "keyword")
MAX_QUERY_CHARACTERS = 8192
_SEARCH_EMBED_SECONDS = 3.0
"""How long a search may spend on embedding notes that have no vector yet."""
_SIMILAR_SECONDS = 1.0
_PASSIVE_SECONDS = 0.05
_PASSAGES_FOR_NOTE_VECTOR = 8
_RERANK_CANDIDATES = 20
_RERANK_WEIGHT = 0.025


class _Choice(NamedTuple):
    note: Note
    candidate: Candidate
    matched: Note
    """The note whose text matched: `note` itself, or one that it supersedes."""


class Retriever(Indexer):
    """Searches the notes.

    A `passive` retriever never downloads, compiles, waits, or embeds more than a few notes.
    """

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
        """The best `k` notes. With `all`, ended ones are neither left out nor replaced."""
        mode = one_of(mode or MODES[0], MODES, "mode")
        if k < 1 or (budget is not None and budget < 1):
            raise HalflifeError("usage", "`k` and `budget` must be 1 or more.")
        query = well_formed(query[:MAX_QUERY_CHARACTERS]).strip()
        note_filter = make_filter(
            view, types=types, layers=layers, tags=tags, entity=entity, where=where
        )
        reranker = self._reranker if rerank else None

        def work() -> SearchResult:
            warnings: list[str] = []
            embedder = None
            if mode != "keyword":
                embedder = self._prepare_embedder(query, warnings.append, _SEARCH_EMBED_SECONDS)
            vector = self.query_vector(query) if embedder else None
            with self._snapshot(warnings.append):
                # A warning means that vectors are missing, and then every mode needs keywords.
                use_keywords = mode != "semantic" or bool(warnings)
                ranking = self._ranker.rank(query if use_keywords else "", embedder, vector)
                wanted = max(k, _RERANK_CANDIDATES) if reranker else k
                candidates = ranking.candidates(wanted, note_filter.numbers(view))
                choices, omitted = _choose(view, candidates, wanted, note_filter, inactive=all)
                if reranker:
                    choices = self._rerank(reranker, query, choices)[:k]
                # If keywords were not scored, every term counts the same in choosing a snippet.
                weights = ranking.weights or {term: 1.0 for term in terms.for_query(query) if term}
                names = [name.lower() for name in terms.literals(query)]
                hits = tuple(self._hit(choice, weights, names, explain) for choice in choices)
            return SearchResult(hits, tuple(omitted[:k]), tuple(warnings))

        result = self.index.run(work) if query else SearchResult(())
        for warning in result.warnings:
            self.warn(warning)
        if not any(hit.strong for hit in result.hits):
            result = replace(result, warnings=(*result.warnings, NO_STRONG_MATCH))
        return result if budget is None else _within_budget(result, budget)

    def similar(
        self, view: View, text: str, k: int = 3, *, where: Callable[[Note], bool] | None = None
    ) -> list[Note]:
        """Active notes on the subject of `text`. It never downloads, and waits a second at most."""
        text = well_formed(text[:MAX_QUERY_CHARACTERS]).strip()

        def work() -> list[Note]:
            warnings: list[str] = []
            embedder = self._prepare_embedder(text, warnings.append, _SIMILAR_SECONDS, build=False)
            vector = embedder.embed([text])[0] if embedder else None
            with self._snapshot(warnings.append):
                # Keywords are used only if vectors are missing.
                ranking = self._ranker.rank(text if warnings else "", embedder, vector)
                candidates = ranking.same_subject()
                choices, _ = _choose(view, candidates, k, NoteFilter(where=where), inactive=False)
            return [choice.note for choice in choices]

        return self.index.run(work) if text else []

    def nearest(
        self, view: View, note: Note, k: int, *, all: bool = False
    ) -> list[tuple[Note, float]]:
        """The `k` notes that are closest to `note` in meaning, each with its cosine to it."""

        def work() -> list[tuple[Note, float]]:
            embedder = self._prepare_embedder(note.title, self.warn, _SEARCH_EMBED_SECONDS)
            if embedder is None:
                return []
            note_vector = self._note_vector(note)
            title = passages.meaningful_title(note)
            title_vector = self.vectors([title])[0] if title else note_vector
            others = NoteFilter(where=lambda other: other.id != note.id and (all or other.active))
            with self._snapshot():
                ranking = self._ranker.rank_by_contrast(embedder, note_vector + title_vector)
                choices, _ = _choose(view, ranking.candidates(k), k, others, inactive=True)
            related = []
            for other, _, _ in choices:
                cosine = round(float(self._note_vector(other) @ note_vector), 4)
                if cosine >= embedder.calibration.related:
                    related.append((other, cosine))
            return related

        return self.index.run(work)

    def _note_vector(self, note: Note) -> Vectors:
        """The mean direction of the note's first passages, as a unit vector."""
        _, *body = passages.passages_of(note)
        texts = [passage.meaning for passage in body[:_PASSAGES_FOR_NOTE_VECTOR]]
        total: Vectors = self.vectors(texts).sum(axis=0)
        total /= max(float(total @ total) ** 0.5, 1e-9)
        return total

    def all_nearest(self, k: int = 3) -> dict[str, list[tuple[str, float]]]:
        """For each note's id, the ids and cosines of its nearest notes, whatever their status.

        It never downloads the model.
        """
        self.catalog.refresh()

        def work() -> dict[str, list[tuple[str, float]]]:
            embedder = self._prepare_embedder("", self.warn, _SEARCH_EMBED_SECONDS, build=False)
            with self._snapshot(self.warn):
                return self._ranker.all_neighbours(embedder, k) if embedder else {}

        return self.index.run(work)

    def vectors(self, texts: Sequence[str]) -> Vectors:
        """A unit vector for each text, cached in the index. Raises `no_model` without a model."""
        return vectors.cached(self.index, self.embedder(), texts)

    def passage_vectors(self, note_id: str) -> tuple[list[range], Vectors]:
        """The places and vectors of a note's passages. There are none until it is embedded."""
        return vectors.of_note(self.index, self.embedder(), note_id)

    @cached_property
    def _ranker(self) -> Ranker:
        from memory.search.ranking import Ranker

        return Ranker(self.index)

    @cached_property
    def _reranker(self) -> Reranker:
        from memory.embedding.torch_backend import Reranker

        return Reranker(self.warn)

    def _prepare_embedder(
        self, query: str, warn: Callable[[str], None], seconds: float, *, build: bool = True
    ) -> Embedder | None:
        """Load the model, and spend up to `seconds` on embedding notes that have no vector yet.

        It returns `None` if there are no notes or no model. If the model or some vectors are
        missing, it calls `warn`.
        """
        self.update_passages()
        if not self.index.db.execute("select 1 from passages limit 1").get:
            return None
        try:
            embedder = self.embedder(build=build)
        except HalflifeError as error:
            if error.code != "no_model":
                raise
            warn(f"Searched by keywords only. {error.message}")
            return None
        waiting = self.backlog(embedder.key)
        if waiting and (not self.passive or len(waiting) <= MAX_PASSIVE_BACKLOG):
            if len(waiting) > MAX_PASSIVE_BACKLOG:
                with self._snapshot():
                    waiting = self._ranker.likeliest_first(query, waiting)
            time_limit = _PASSIVE_SECONDS if self.passive else seconds
            vectors.embed_backlog(self.catalog, embedder, waiting, seconds=time_limit)
            waiting = self.backlog(embedder.key)
        if waiting:
            count = plural(len(waiting), "note")
            warn(
                f"{count} could be searched by keywords only. Run `memory index` to embed the rest."
            )
        return embedder

    @contextlib.contextmanager
    def _snapshot(self, warn: Callable[[str], None] = lambda _: None) -> Iterator[None]:
        """Open a read transaction in which the passages are up to date with the catalog.

        Another process can change the catalog just before it opens, so this tries three times.
        """
        for tries_left in (2, 1, 0):
            finished = self.update_passages()
            if not finished:
                warn("Some notes are not indexed yet. Run `memory index`.")
            with self.index.db:
                if not finished or tries_left == 0 or self.catalog.is_derived_current("passages"):
                    yield
                    return

    def _extent(self, choice: _Choice) -> tuple[int, int]:
        """Where the matching passage lies in its note's body."""
        sql = "select start, end from passages where id = ?"
        start, end = self.index.db.execute(sql, (choice.candidate.passage,)).get
        return start, end

    def _hit(
        self, choice: _Choice, weights: dict[str, float], names: list[str], explain: bool
    ) -> Hit:
        note, candidate, matched = choice
        via = matched.id if matched.id != note.id else None
        # If a superseded note matched, the passage is in that note and not in this one.
        start, end = (0, 0) if via else self._extent(choice)
        text, line = snippet(note, start, end, weights, names)
        match = "strong" if candidate.strong else "weak"
        explanation = candidate.explanation if explain else None
        return Hit(note, candidate.score, match, text, line, via, explanation)

    def _rerank(self, reranker: Reranker, query: str, choices: list[_Choice]) -> list[_Choice]:
        """Add the reranker's score to that of each choice, and sort them again.

        The scores are added because the reranker alone does worse on short notes.
        """
        if not choices:
            return []
        texts = []
        for choice in choices:
            start, end = self._extent(choice)
            text = WithoutData(choice.matched.body[start:end]).text
            texts.append(f"{choice.matched.title}\n{text or passages.summary(choice.matched)}")
        rescored = []
        for choice, logit in zip(choices, reranker.logits(query, texts), strict=True):
            bonus = round(_RERANK_WEIGHT * logit, 4)
            candidate = choice.candidate._replace(
                score=round(choice.candidate.score + bonus, 4),
                explanation=replace(choice.candidate.explanation, rerank=bonus),
            )
            rescored.append(choice._replace(candidate=candidate))
        return sorted(rescored, key=lambda choice: -choice.candidate.score)


def _choose(
    view: View, candidates: Iterable[Candidate], k: int, note_filter: NoteFilter, *, inactive: bool
) -> tuple[list[_Choice], list[Omission]]:
    """The best `k` notes, and the strong matches that were left out because they are not active.

    A superseded note is replaced by its latest successors, unless `inactive` is set.
    """
    chosen: dict[str, _Choice] = {}
    omitted = []
    for matched, candidate in _in_order(view, candidates):
        if inactive or _is_open(view, matched):
            if note_filter.admits(matched):
                chosen.setdefault(matched.id, _Choice(matched, candidate, matched))
        else:
            for note in view.latest(matched):
                if _is_open(view, note) and note_filter.admits(note):
                    chosen.setdefault(note.id, _Choice(note, candidate, matched))
            if candidate.strong and note_filter.admits(matched):
                omitted.append(Omission(matched.id, _why_inactive(view, matched)))
        if len(chosen) >= k:
            break
    return list(chosen.values())[:k], omitted


def _is_open(view: View, note: Note) -> bool:
    """Whether a note is in force or waits for a decision. A fact that begins later does neither."""
    return note.active or (note.status == note.written_status == "proposed" and not view.as_of)


def _in_order(view: View, candidates: Iterable[Candidate]) -> Iterator[tuple[Note, Candidate]]:
    """Each candidate with its note. Among equal scores, active and then stronger notes go first."""
    for _, tied in groupby(candidates, lambda candidate: candidate.score):
        by_note = [(note, one) for one in tied if (note := view.numbered(one.number))]
        yield from sorted(by_note, key=_tie_break)


def _tie_break(pair: tuple[Note, Candidate]) -> tuple[bool, float, str]:
    note, _ = pair
    return not note.active, -(note.strength or 0), note.id


def _why_inactive(view: View, note: Note) -> str:
    if view.as_of and note.status == "proposed" and note.created and note.created > view.as_of:
        return "not written yet"
    if note.status == "superseded" and note.superseded_by:
        return f"superseded by {', '.join(note.superseded_by)}"
    return note.status


def _within_budget(result: SearchResult, budget: int) -> SearchResult:
    """Keep whole hits, best first, for as long as they fit. The rest are listed as omitted."""
    fitting = Budget(budget).fit(result.hits, lambda hit: hit.tokens)
    fitting_ids = {hit.note.id for hit in fitting}
    cut_ids = [hit.note.id for hit in result.hits if hit.note.id not in fitting_ids]
    omitted = (*result.omitted, *(Omission(note_id, "over the budget") for note_id in cut_ids))
    return replace(result, hits=tuple(fitting), omitted=omitted)
