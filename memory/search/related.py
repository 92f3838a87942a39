"""The graph around a note: what its authors wrote down, and what the model sees."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from memory.errors import HalflifeError
from memory.index.view import View
from memory.notes.model import Note, Record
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
    older = [view.resolve(it) for it in note.supersedes] + _stamped_as_replaced(view, note)
    records: dict[str, list[Record | None]] = {
        "superseded_by": [*view.successors(note)],
        "supersedes": older,
        "link": [view.resolve(link.target) for link in note.links],
        "backlink": [*view.backlinks(note)],
    }
    for kind, found in records.items():
        yield from ((kind, it) for it in view.as_notes(filter(None, found)))
    same_entity = view.about(note.entity) if note.entity else []
    yield from (("entity", it) for it in same_entity if all or it.active)


def _stamped_as_replaced(view: View, note: Note) -> list[Record]:
    """Supersession may be written on the old note alone."""
    stamped = view.catalog.select("instr(record, '\"superseded_by\"')")
    return [
        old
        for old in stamped
        if any((new := view.resolve(it)) and new.id == note.id for it in old.superseded_by)
    ]
