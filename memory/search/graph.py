"""The edges that authors wrote between notes: supersession, links and shared entities."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from memory.index.view import View
from memory.notes.model import Note
from memory.text import fold

_ORDER = ("superseded_by", "supersedes", "link", "backlink", "entity")


@dataclass(frozen=True)
class Edge:
    """From a note to the note `id`. `kind` is as in `related`; a link has its target `written`."""

    id: str
    kind: str
    written: str | None = None


class Graph:
    """The edges that some notes state. Each can be followed from both of its ends.

    An `entity` edge leads only to an active note, unless `inactive` is set.
    """

    def __init__(self, view: View, notes: Iterable[Note], *, inactive: bool = False) -> None:
        self._view = view
        self._edges: dict[str, list[Edge]] = defaultdict(list)
        self._entities_by_name: dict[str, set[str]] = defaultdict(set)
        self._ids_by_entity: dict[str, list[str]] = defaultdict(list)
        for note in notes:
            self._add_references(note)
            if note.entity:
                for name in (note.entity, *note.aliases):
                    self._entities_by_name[fold(name)].add(fold(note.entity))
                if inactive or note.active:
                    self._ids_by_entity[fold(note.entity)].append(note.id)

    @classmethod
    def around(cls, view: View, note: Note, *, inactive: bool) -> "Graph":
        """A graph that has all the edges of one note, made without reading every other."""
        same_entity = view.notes_about(note.entity) if note.entity else []
        notes = {other.id: other for other in (note, *view.referrers(note), *same_entity)}
        return cls(view, notes.values(), inactive=inactive)

    def edges(self, note: Note, most_by_entity: int | None = None) -> list[Edge]:
        """A note's edges, each once, with supersession first."""
        edges = list(self._edges[note.id])
        for entity in sorted(self._entities_by_name[fold(note.entity or "")]):
            others = self._ids_by_entity[entity][:most_by_entity]
            edges += [Edge(other, "entity") for other in others]
        distinct = dict.fromkeys(edge for edge in edges if edge.id != note.id)
        return sorted(distinct, key=lambda edge: _ORDER.index(edge.kind))

    def _add_references(self, note: Note) -> None:
        for written in note.superseded_by:
            self._add(note, written, "superseded_by", "supersedes")
        for written in note.supersedes:
            self._add(note, written, "supersedes", "superseded_by")
        for link in note.links:
            self._add(note, link.target, "link", "backlink")

    def _add(self, note: Note, written: str, kind: str, reverse_kind: str) -> None:
        other = self._view.resolve(written)
        if other and not other.broken:
            self._edges[note.id].append(Edge(other.id, kind, written if kind == "link" else None))
            self._edges[other.id].append(Edge(note.id, reverse_kind))
