"""The whole store on one day, gathered for someone who wants to look it over."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from functools import cache

from memory.errors import HalflifeError
from memory.index.view import View
from memory.lifecycle import incidents, log, preferences
from memory.lifecycle.review import due as due_for_review
from memory.notes.dates import days_after
from memory.notes.model import Event, Note
from memory.notes.schema import LAYERS
from memory.text import fold, shell_word
from memory.workspace import Workspace

RECENT_DAYS = 90
_SIMILAR = 3
_SAME_ENTITY = 8


@dataclass(frozen=True)
class Edge:
    """From a note to the note `id`. `kind` is as in `related`; a link has its target `written`."""

    id: str
    kind: str
    written: str | None = None


@dataclass(frozen=True)
class Departure:
    """A note that was archived or deleted, and the `command` that brings it back."""

    event: Event
    command: str


@dataclass(frozen=True)
class Overview:
    """`loaded` has the tokens of each preference in the fullest briefing, by id.

    `left_out` are the preferences that are beyond `cap` there. `due` is weakest first, `forgotten`
    newest first, and `half_lives` by layer.
    """

    name: str
    today: date
    notes: tuple[Note, ...]
    incidents: tuple[incidents.Incident, ...]
    due: tuple[Note, ...]
    loaded: Mapping[str, int]
    left_out: Mapping[str, int]
    cap: int
    half_lives: Mapping[str, float]
    forgotten: tuple[Departure, ...]
    edges: Mapping[str, tuple[Edge, ...]]
    unreadable: tuple[str, ...]


def overview(workspace: Workspace) -> Overview:
    view = workspace.view()
    nearest = _nearest(workspace)
    # The review queue also knows which preferences are due for want of room.
    due = {note.id: note for note in due_for_review(view, layer=None, owner=None)}
    notes = [due.get(note.id, note) for note in view.notes()]
    by_reader = preferences.by_reader(view.active("preference"))
    fullest = max(by_reader, key=lambda readers: sum(map(preferences.size, readers)))
    loaded = preferences.within_cap(fullest, preferences.cap(view))
    return Overview(
        name=workspace.store.root.name,
        today=view.today,
        notes=tuple(notes),
        incidents=tuple(incidents.find(workspace, view)),
        due=tuple(due.values()),
        loaded={note.id: preferences.size(note) for note in loaded},
        left_out={note.id: preferences.size(note) for note in fullest if note not in loaded},
        cap=preferences.cap(view),
        half_lives={it: float(workspace.settings[f"layers.{it}.half_life"]) for it in LAYERS},
        forgotten=_forgotten(workspace, notes),
        edges=_edges(view, notes, nearest),
        unreadable=tuple(record.path for record in view.with_errors() if record.broken),
    )


def _nearest(workspace: Workspace) -> dict[str, list[tuple[str, float]]]:
    try:
        workspace.retriever.embedder(build=False)
    except HalflifeError as error:
        workspace.warn(f"Similar notes are left out. {error.message}")
        return {}
    return workspace.retriever.all_nearest(_SIMILAR)


def _forgotten(workspace: Workspace, notes: list[Note]) -> tuple[Departure, ...]:
    """What has come back since is not forgotten."""
    statuses = {note.id: note.status for note in notes}
    latest = {
        event.id: event
        for event in log.events(workspace, days_after(workspace.today, -RECENT_DAYS))
        if event.action == statuses.get(event.id, "deleted") in ("archived", "deleted")
    }
    events = sorted(latest.values(), key=lambda it: it.at, reverse=True)
    return tuple(Departure(it, f"memory restore {shell_word(it.id)}") for it in events)


def _edges(
    view: View, notes: list[Note], nearest: Mapping[str, list[tuple[str, float]]]
) -> dict[str, tuple[Edge, ...]]:
    """Every note's edges in one pass, the written ones first."""
    edges: dict[str, dict[Edge, None]] = {note.id: {} for note in notes}
    similar = [(name, Edge(other, "similar")) for name in nearest for other, _ in nearest[name]]
    for name, edge in (*_written_edges(view, notes), *_entity_edges(notes), *similar):
        if name in edges and edge.id in edges and edge.id != name:
            edges[name][edge] = None
    return {name: tuple(found) for name, found in edges.items()}


def _written_edges(view: View, notes: list[Note]) -> Iterator[tuple[str, Edge]]:
    @cache
    def resolved(written: str) -> str:
        record = view.resolve(written)
        return record.id if record else ""

    for note in notes:
        pairs = [(note.id, resolved(it)) for it in note.superseded_by]
        for old, new in pairs + [(resolved(it), note.id) for it in note.supersedes]:
            yield old, Edge(new, "superseded_by")
            yield new, Edge(old, "supersedes")
    for note in notes:
        for link in note.links:
            yield note.id, Edge(resolved(link.target), "link", link.target)
            yield resolved(link.target), Edge(note.id, "backlink")


def _entity_edges(notes: list[Note]) -> Iterator[tuple[str, Edge]]:
    """Only a few for each note, or an entity's facts would make their number squared."""
    about: dict[str, list[Note]] = defaultdict(list)
    for note in notes:
        if note.entity:
            about[fold(note.entity)].append(note)
    for group in about.values():
        holding = [note for note in group if note.active][:_SAME_ENTITY]
        yield from ((note.id, Edge(other.id, "entity")) for note in group for other in holding)
