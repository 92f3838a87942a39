"""The edges that authors wrote between notes: supersession, links and shared entities."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from memory.index.view import View
from memory.notes.model import Note, Record
from memory.support.text import fold

CLAIMS = {
    "effective": ("superseded_by", "supersedes"),
    "proposed": ("replacement_proposed", "would_replace"),
    "rejected": ("replacement_rejected", "would_have_replaced"),
    "void": ("replacement_claimed", "claims_to_replace"),
}
"""For each outcome of a claim to replace a note, the kinds of its edge and of the edge back."""
_ORDER = (*(kind for kinds in CLAIMS.values() for kind in kinds), "link", "backlink", "entity")


@dataclass(frozen=True)
class Edge:
    """An edge to the note `id`. For a link, `written` is its target as the author wrote it."""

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
        self._notes = {note.id: note for note in notes}
        for note in list(self._notes.values()):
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
            if successor := self._resolve(written):
                self._add_claim(note, self._as_note(successor))
        for written in note.supersedes:
            if predecessor := self._resolve(written):
                self._add_claim(self._as_note(predecessor), note)
        for link in note.links:
            if other := self._resolve(link.target):
                self._edges[note.id].append(Edge(other.id, "link", link.target))
                self._edges[other.id].append(Edge(note.id, "backlink"))

    def _add_claim(self, old: Note, new: Note) -> None:
        forward, backward = CLAIMS[_outcome(old, new)]
        self._edges[old.id].append(Edge(new.id, forward))
        self._edges[new.id].append(Edge(old.id, backward))

    def _resolve(self, written: str) -> Record | None:
        record = self._view.resolve(written)
        return record if record and not record.broken else None

    def _as_note(self, record: Record) -> Note:
        if record.id not in self._notes:
            self._notes[record.id] = self._view.as_note(record)
        return self._notes[record.id]


def _outcome(old: Note, new: Note) -> str:
    """What became of the claim that `new` replaces `old`."""
    if new.status in ("proposed", "rejected"):
        return new.status
    has_ended = old.status in ("superseded", "archived", "rejected")
    return "effective" if has_ended and new.id in old.superseded_by else "void"
