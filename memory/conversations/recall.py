"""Finding what was said in past conversations, by the ranking that notes have."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from memory.conversations import recall_index
from memory.conversations.recall_read import HEADING
from memory.conversations.sources import transcripts
from memory.embedding import Embedder
from memory.errors import HalflifeError
from memory.harnesses import conversations_in_environment
from memory.harnesses.transcripts import Transcript
from memory.index.database import Index, loads
from memory.index.vectors import Progress
from memory.language import terms
from memory.language.sentences import excerpt
from memory.search.hits import excerpt_of
from memory.search.search import MAX_QUERY_CHARACTERS
from memory.support.text import plural, printable, well_formed
from memory.workspace import Workspace

if TYPE_CHECKING:
    from memory.search.ranking import Candidate, Ranking

__all__ = ["IndexedConversations", "Recalled", "index_all", "recall"]

READ_ON = "`memory recall --read CONVERSATION QUERY`"
_READ_SECONDS = 3.0
_EMBED_SECONDS = 2.0
_HIT_TOKENS = 120
_REPLY_TOKENS = 30
"""For the agent's reply to a person's words that matched."""


@dataclass(frozen=True)
class Recalled:
    """Something that was said in a past conversation. It is talk, and not a rule."""

    conversation: str
    at: str
    """When it was said, in UTC. It is empty if the transcript does not tell."""
    role: str
    """`person` or `agent`."""
    text: str
    """The turn, or whole sentences of it with `[…]` for the rest. Credentials are masked."""
    path: str
    line: int
    """The line of the transcript that holds the whole turn."""
    match: str
    """`strong` if the exchange probably answers the query, else `weak`."""
    other_side: str
    """The start of the prompt that the agent was answering, or of its last reply to the person."""

    def lines(self) -> list[str]:
        """When and where it was said, and then both sides in the order in which they spoke."""
        sides = [f"  {self.role}: {self.text}"]
        if self.other_side and self.role == "person":
            sides.append(f"  agent: {self.other_side}")
        elif self.other_side:
            sides.insert(0, f"  person: {self.other_side}")
        remark = "  weak" if self.match == "weak" else ""
        place = printable(f"{self.path}:{self.line}")
        return [f"{self.at[:10] or 'undated'}  {self.conversation}  {place}{remark}", *sides]

    @staticmethod
    def describe(hits: Sequence[Recalled], read_on: str = READ_ON) -> str:
        """An answer in words, for a person or an agent. `read_on` is how they ask for more."""
        if not hits:
            return "Nothing in past conversations matches."
        lines = [HEADING]
        if all(hit.match == "weak" for hit in hits):
            lines.append("Nothing matches well. These are the nearest:")
        lines += [line for hit in hits for line in hit.lines()]
        return "\n".join([*lines, f"For the talk around a hit, and what came of it: {read_on}."])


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
        update = recall_index.update(index, found, workspace.warn, _READ_SECONDS)
        numbers = recall_index.numbers_in(index, update.files)
        embedder = _embedder(workspace) if numbers else None
        waiting = recall_index.without_vectors(index, embedder, numbers) if embedder else []
        # Keywords for all come before vectors for any.
        if embedder and waiting and not update.unread:
            recall_index.embed(index, embedder, waiting, _EMBED_SECONDS)
            waiting = recall_index.without_vectors(index, embedder, waiting)
        _warn_of_backlog(workspace, sources, update.unread, len(waiting))
        if numbers:
            vector = embedder.embed_query(query) if embedder else None
            ranker = Ranker(index, Source("exchanges", "char(10) || said"))
            with index.db:
                ranking = ranker.rank(query, embedder, vector)
                return choose(index, ranking, query, k, update.files, numbers)
        return []

    with recall_index.opened(workspace.store, workspace.warn) as index:
        return index.run(lambda: work(index))


def index_all(
    workspace: Workspace, sources: Sequence[str], progress: Progress | None = None
) -> IndexedConversations:
    """Index and embed all that is new. An interrupted run is resumed."""
    found = _transcripts(workspace, sources)

    def work(index: Index) -> IndexedConversations:
        update = recall_index.update(index, found, workspace.warn)
        numbers = recall_index.numbers_in(index, update.files)
        embedded = 0
        if numbers:
            embedder = workspace.retriever.embedder()
            waiting = recall_index.without_vectors(index, embedder, numbers)
            embedded = recall_index.embed(index, embedder, waiting, progress=progress)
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


class _Place(NamedTuple):
    """An exchange as one transcript holds it."""

    conversation: str
    path: bytes
    is_open: bool
    turns: str
    """The line and the time of each turn, as JSON."""
    opening: int


def choose(
    index: Index, ranking: Ranking, query: str, k: int, files: list[int], numbers: list[int]
) -> list[Recalled]:
    """The best exchange of each of the best `k` conversations.

    If fewer conversations match well, their next exchanges come before weak ones of others.
    """
    names = [name.lower() for name in terms.literals(query)]
    candidates = ranking.candidates(k, ",".join(map(str, numbers)))
    firsts: dict[str, tuple[Candidate, _Place]] = {}
    seconds: dict[str, tuple[Candidate, _Place]] = {}
    for candidate, place in _placed_once(index, candidates, set(files)):
        if place.conversation not in firsts:
            firsts[place.conversation] = candidate, place
        elif candidate.strong:
            seconds.setdefault(place.conversation, (candidate, place))
        if len(firsts) == k:
            break
    chosen = list(firsts.values())
    after_strong = max((rank for rank, (hit, _) in enumerate(chosen, 1) if hit.strong), default=1)
    chosen[after_strong:after_strong] = seconds.values()
    return [_hit(index, *choice, ranking.weights, names) for choice in chosen[:k]]


def _placed_once(
    index: Index, candidates: Iterator[Candidate], files: set[int]
) -> Iterator[tuple[Candidate, _Place]]:
    """Each candidate with the first of `files` that holds it.

    Left out are other versions of an exchange that came already, and the one that the calling agent
    is in: that holds the very question, and would come first.
    """
    callers = set(conversations_in_environment())
    seen = set()
    for candidate in candidates:
        rows = index.db.execute(
            "select file, conversation, path, is_open, turns, opening"
            " from exchanges join places using (number) join files on file = files.id"
            " where number = ? order by file",
            (candidate.number,),
        )
        places = [_Place(*columns) for file, *columns in rows if file in files]
        if any(place.is_open and place.conversation in callers for place in places):
            continue
        if places and places[0].opening not in seen:
            seen.add(places[0].opening)
            yield candidate, places[0]


def _hit(
    index: Index,
    candidate: Candidate,
    place: _Place,
    weights: Mapping[str, float],
    names: list[str],
) -> Recalled:
    said, spans_json, start, end = index.db.execute(
        "select said, spans, start, end from exchanges, passages where number = ? and id = ?",
        (candidate.number, candidate.passage),
    ).get
    spans = loads(spans_json)
    _, begin = excerpt_of(said, start, end, weights, names)
    position = max(position for position, span in enumerate(spans) if span[1] <= begin)
    role, turn_start, turn_end = spans[position]
    text = excerpt(said[turn_start:turn_end], _HIT_TOKENS, begin - turn_start)
    line, at = loads(place.turns)[position]
    other_role, other_start, other_end = spans[-1] if role == "person" else spans[0]
    other_side = "" if other_role == role else said[other_start:other_end]
    other_tokens = _HIT_TOKENS if other_role == "person" else _REPLY_TOKENS
    return Recalled(
        conversation=printable(place.conversation),
        at=at,
        role=role,
        text=printable(text),
        path=well_formed(os.fsdecode(place.path)),
        line=line,
        match="strong" if candidate.strong else "weak",
        other_side=printable(excerpt(other_side, other_tokens)),
    )
