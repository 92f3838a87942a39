"""Finding what was said in past conversations, by the ranking that notes have."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from memory.conversations import recall_hits, recall_index, recall_update
from memory.conversations.recalled import Recalled
from memory.conversations.sources import transcripts
from memory.errors import HalflifeError
from memory.index.database import Index
from memory.index.vectors import Progress
from memory.search.search import MAX_QUERY_CHARACTERS
from memory.text import plural, well_formed
from memory.workspace import Workspace

if TYPE_CHECKING:
    from memory.embedding import Embedder
    from memory.transcripts.turns import Transcript

__all__ = ["IndexedConversations", "Recalled", "index_all", "recall"]

_READ_SECONDS = 3.0
_EMBED_SECONDS = 2.0


@dataclass(frozen=True)
class IndexedConversations:
    """`added` and `embedded` count exchanges, and `removed` the transcripts that were gone."""

    conversations: int
    exchanges: int
    added: int
    removed: int
    embedded: int


def recall(workspace: Workspace, query: str, k: int, sources: Sequence[str]) -> list[Recalled]:
    """The best `k` exchanges. It first spends a few seconds at most on what is not indexed yet."""
    from memory.search.keywords import Source
    from memory.search.ranking import Ranker

    found = _transcripts(workspace, sources)
    if k < 1:
        raise HalflifeError("usage", "`k` must be 1 or more.")
    query = well_formed(query[:MAX_QUERY_CHARACTERS]).strip()
    if not query or not found:
        recall_index.forget_missing(workspace.store)
        return []

    def work(index: Index) -> list[Recalled]:
        update = recall_update.update(index, found, workspace.warn, _READ_SECONDS)
        numbers = recall_update.numbers_in(index, update.files)
        embedder = _embedder(workspace) if numbers else None
        waiting = recall_update.without_vectors(index, embedder, numbers) if embedder else []
        # Keywords for all come before vectors for any.
        if embedder and waiting and not update.unread:
            recall_update.embed(index, embedder, waiting, _EMBED_SECONDS)
            waiting = recall_update.without_vectors(index, embedder, waiting)
        _warn_of_backlog(workspace, sources, update.unread, len(waiting))
        if numbers:
            vector = embedder.embed_query(query) if embedder else None
            ranker = Ranker(index, Source("exchanges", "char(10) || said", has_names=False))
            with index.db:
                ranking = ranker.rank(query, embedder, vector)
                return recall_hits.choose(index, ranking, query, k, update.files, numbers)
        return []

    with recall_index.opened(workspace.store, workspace.warn) as index:
        return index.run(lambda: work(index))


def index_all(
    workspace: Workspace, sources: Sequence[str], progress: Progress | None = None
) -> IndexedConversations:
    """Index and embed all that is new. An interrupted run is resumed."""
    found = _transcripts(workspace, sources)

    def work(index: Index) -> IndexedConversations:
        update = recall_update.update(index, found, workspace.warn)
        numbers = recall_update.numbers_in(index, update.files)
        embedded = _embed_all(workspace, index, numbers, progress) if numbers else 0
        conversations = {transcript.conversation for transcript in found}
        return IndexedConversations(
            len(conversations), len(numbers), update.added, update.removed, embedded
        )

    with recall_index.opened(workspace.store, workspace.warn) as index:
        return index.run(lambda: work(index))


def _transcripts(workspace: Workspace, sources: Sequence[str]) -> list[Transcript]:
    """Those to search. If conversations are turned off, this deletes the index and raises."""
    if not workspace.settings["conversations.enabled"]:
        recall_index.forget_missing(workspace.store)
    found = [each for each in transcripts(workspace, sources) if not each.is_subagent]
    if not found and not sources:
        workspace.warn("No transcript of this repository was found. Name some with --from.")
    return found


def _embedder(workspace: Workspace) -> Embedder | None:
    try:
        return workspace.retriever.embedder()
    except HalflifeError as error:
        if error.code != "no_model":
            raise
        workspace.warn(f"Searched by keywords only. {error.message}")
        return None


def _embed_all(
    workspace: Workspace, index: Index, numbers: list[int], progress: Progress | None
) -> int:
    try:
        embedder = workspace.retriever.embedder()
    except HalflifeError as error:
        if error.code != "no_model":
            raise
        message = f"{error.message} Until then, conversations are found by keywords only."
        raise HalflifeError(error.code, message) from None
    waiting = recall_update.without_vectors(index, embedder, numbers)
    return recall_update.embed(index, embedder, waiting, progress=progress) if waiting else 0


def _warn_of_backlog(
    workspace: Workspace, sources: Sequence[str], unread: int, unembedded: int
) -> None:
    lacks = []
    if unread:
        lacks.append(f"{plural(unread, 'transcript')} could not be read in time.")
    if unembedded:
        lacks.append(f"{plural(unembedded, 'exchange')} could be searched by keywords only.")
    if lacks:
        same_sources = ", with the same --from," if sources else ""
        remedy = f"Run `memory index --conversations`{same_sources} to do the rest."
        workspace.warn(" ".join([*lacks, remedy]))
