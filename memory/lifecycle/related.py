"""`related`: the notes around a note, by written edges and by meaning."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from memory.arrival.matching import sharing_anchors
from memory.errors import HalflifeError
from memory.index.view import View
from memory.notes.model import Note
from memory.search.graph import Graph
from memory.search.search import Retriever

MAX_NEIGHBOURS = 200
"""No further note is expanded once this many are found."""


@dataclass(frozen=True)
class Neighbour:
    """A note that is `depth` edges away. The last step was from the note `via`."""

    note: Note
    edges: tuple[str, ...]
    """Of `link`, `backlink`, `entity`, `anchor`, `similar`, and those in `graph.CLAIMS`.

    `supersedes` and `superseded_by` stand only for a supersession that took effect.
    """
    via: str
    depth: int
    cosine: float | None = None

    def as_json(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in ("edges", "via", "depth", "cosine")}
        return self.note.as_json() | fields


def neighbours(
    retriever: Retriever, view: View, start: Note, depth: int, k: int, *, all: bool
) -> list[Neighbour]:
    """The notes within `depth` edges of `start`, breadth first and each only once.

    An edge that an author wrote is followed whatever the status of the note.
    """
    if depth < 1 or k < 0:
        raise HalflifeError("usage", "`depth` must be 1 or more, and `k` 0 or more.")
    found: dict[str, Neighbour] = {}
    queue = [(start, 1)]
    for origin, level in queue:
        if len(found) >= MAX_NEIGHBOURS:
            retriever.warn(f"Stopped after {len(found)} related notes. Use a smaller depth.")
            break
        edges: list[tuple[str, Note, float | None]] = [
            (kind, note, None) for kind, note in _written_edges(view, origin, all=all)
        ]
        if k:
            nearest = retriever.nearest(view, origin, k, all=all)
            edges += [("similar", note, cosine) for note, cosine in nearest]
        for kind, note, cosine in edges:
            neighbour = found.get(note.id)
            if neighbour is None and note.id != start.id:
                found[note.id] = Neighbour(note, (kind,), origin.id, level, cosine)
                if level < depth:
                    queue.append((note, level + 1))
            elif neighbour and neighbour.via == origin.id and kind not in neighbour.edges:
                found[note.id] = replace(neighbour, edges=(*neighbour.edges, kind), cosine=cosine)
    return list(found.values())


def _written_edges(view: View, note: Note, *, all: bool) -> Iterator[tuple[str, Note]]:
    for edge in Graph.around(view, note, inactive=all).edges(note):
        if other := view.get(edge.id):
            yield edge.kind, other
    for other in sharing_anchors(view, note):
        yield "anchor", other
