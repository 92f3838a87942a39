"""`related`: the notes around a note, by written edges and by meaning."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from memory.errors import HalflifeError
from memory.index.view import View
from memory.notes.model import Note
from memory.search.graph import Graph
from memory.search.search import Retriever

MOST_NEIGHBOURS = 200
"""No further note is expanded once this many are found."""


@dataclass(frozen=True)
class Neighbour:
    """A note that is `depth` edges away. The last step was from the note `via`."""

    note: Note
    edges: tuple[str, ...]
    """Each is `link`, `backlink`, `supersedes`, `superseded_by`, `entity` or `similar`."""
    via: str
    depth: int
    cosine: float | None = None

    def as_json(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("edges", "via", "depth", "cosine")}
        return self.note.as_json() | own


def neighbours(
    retriever: Retriever, view: View, start: Note, depth: int, k: int, *, all: bool
) -> list[Neighbour]:
    """Breadth first, each note once. A written edge is followed whatever the note's status."""
    if depth < 1 or k < 0:
        raise HalflifeError("usage", "`depth` must be 1 or more, and `k` 0 or more.")
    found: dict[str, Neighbour] = {}
    queue = [(start, 1)]
    for origin, level in queue:
        if len(found) >= MOST_NEIGHBOURS:
            retriever.warn(f"Stopped after {len(found)} related notes. Use a smaller depth.")
            break
        edges: list[tuple[str, Note, float | None]] = [
            (kind, note, None) for kind, note in _written_edges(view, origin, all=all)
        ]
        if k:
            edges += [("similar", *it) for it in retriever.nearest(view, origin, k, all=all)]
        for kind, note, cosine in edges:
            known = found.get(note.id)
            if known is None and note.id != start.id:
                found[note.id] = Neighbour(note, (kind,), origin.id, level, cosine)
                queue += [(note, level + 1)] if level < depth else []
            elif known and known.via == origin.id and kind not in known.edges:
                found[note.id] = replace(known, edges=(*known.edges, kind), cosine=cosine)
    return list(found.values())


def _written_edges(view: View, note: Note, *, all: bool) -> Iterator[tuple[str, Note]]:
    for edge in Graph.around(view, note, inactive=all).edges(note):
        if other := view.get(edge.id):
            yield edge.kind, other
