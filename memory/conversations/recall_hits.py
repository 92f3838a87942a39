"""Choosing the hits from the ranked exchanges, and the few words that each one shows."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from memory.conversations.recalled import Recalled
from memory.harnesses import conversations_in_environment
from memory.index.database import Index, loads
from memory.language import terms
from memory.search.hits import excerpt_of
from memory.text import one_line, printable, well_formed

if TYPE_CHECKING:
    from memory.search.ranking import Candidate, Ranking

_OTHER_SIDE_LENGTH = 70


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
    text, begin = excerpt_of(said, start, end, weights, names)
    position = max(position for position, span in enumerate(spans) if span[1] <= begin)
    role = spans[position][0]
    line, at = loads(place.turns)[position]
    other_role, other_start, other_end = spans[-1] if role == "person" else spans[0]
    other_side = "" if other_role == role else said[other_start:other_end]
    return Recalled(
        conversation=printable(place.conversation),
        at=at,
        role=role,
        text=printable(text),
        path=well_formed(os.fsdecode(place.path)),
        line=line,
        match="strong" if candidate.strong else "weak",
        other_side=printable(one_line(other_side, _OTHER_SIDE_LENGTH)),
    )
