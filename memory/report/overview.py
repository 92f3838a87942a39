"""The whole store on one day, gathered for someone who wants to look it over."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

from memory.errors import HalflifeError
from memory.index.view import View
from memory.lifecycle import incidents, log, preferences
from memory.notes.dates import days_after
from memory.notes.model import Event, Note
from memory.notes.schema import LAYERS
from memory.review.review import QueuedNote, queue
from memory.search.graph import Edge, Graph
from memory.text import id_word
from memory.workspace import Workspace

RECENT_DAYS = 90
_MAX_SIMILAR_NOTES = 3
_MAX_SAME_ENTITY_EDGES = 8


@dataclass(frozen=True)
class Departure:
    """A note that was archived or deleted, and the `command` that brings it back."""

    event: Event
    command: str


@dataclass(frozen=True)
class Overview:
    """Everything that the report shows.

    `loaded` gives the tokens of each preference in the fullest briefing, by id. `left_out` does the
    same for the preferences that do not fit within `cap` there. `due` is the review queue, and
    `forgotten` is sorted newest first. `half_lives` gives each layer's half-life in days.
    """

    name: str
    today: date
    notes: tuple[Note, ...]
    incidents: tuple[incidents.Incident, ...]
    due: tuple[QueuedNote, ...]
    loaded: Mapping[str, int]
    left_out: Mapping[str, int]
    cap: int
    half_lives: Mapping[str, float]
    forgotten: tuple[Departure, ...]
    edges: Mapping[str, tuple[Edge, ...]]
    unreadable: tuple[str, ...]


def overview(workspace: Workspace) -> Overview:
    nearest = _similar_notes(workspace)
    # The review queue also knows which preferences are due because they exceed the cap.
    due = {note.id: note for note in queue(workspace)}
    view = workspace.view()
    notes = [due.get(note.id, note) for note in view.notes()]
    by_reader = preferences.by_reader(view.active("preference"))
    fullest = max(by_reader, key=lambda briefing: sum(map(preferences.token_count, briefing)))
    loaded = preferences.within_cap(fullest, preferences.cap(view))
    return Overview(
        name=workspace.store.root.name,
        today=view.today,
        notes=tuple(notes),
        incidents=tuple(incidents.find(workspace, view)),
        due=tuple(due.values()),
        loaded={note.id: preferences.token_count(note) for note in loaded},
        left_out={note.id: preferences.token_count(note) for note in fullest if note not in loaded},
        cap=preferences.cap(view),
        half_lives={
            layer: float(workspace.settings[f"layers.{layer}.half_life"]) for layer in LAYERS
        },
        forgotten=_forgotten(workspace, notes),
        edges=_edges(view, notes, nearest),
        unreadable=tuple(record.path for record in view.with_errors() if record.broken),
    )


def _similar_notes(workspace: Workspace) -> dict[str, list[tuple[str, float]]]:
    try:
        workspace.retriever.embedder(build=False)
    except HalflifeError as error:
        workspace.warn(f"Similar notes are left out. {error.message}")
        return {}
    return workspace.retriever.all_nearest(_MAX_SIMILAR_NOTES)


def _forgotten(workspace: Workspace, notes: list[Note]) -> tuple[Departure, ...]:
    """The notes that were archived or deleted lately and have not come back, newest first."""
    statuses = {note.id: note.status for note in notes}
    latest = {}
    for event in log.events(workspace, days_after(workspace.today, -RECENT_DAYS)):
        current_status = statuses.get(event.id, "deleted")
        if event.action in ("archived", "deleted") and event.action == current_status:
            latest[event.id] = event
    events = sorted(latest.values(), key=lambda event: event.at, reverse=True)
    return tuple(Departure(event, f"memory restore {id_word(event.id)}") for event in events)


def _edges(
    view: View, notes: list[Note], nearest: Mapping[str, list[tuple[str, float]]]
) -> dict[str, tuple[Edge, ...]]:
    """Every note's edges, the written ones first."""
    graph = Graph(view, notes)
    known_ids = {note.id for note in notes}
    edges = {}
    for note in notes:
        similar = [Edge(similar_id, "similar") for similar_id, _ in nearest.get(note.id, ())]
        # Without a limit, the edges between an entity's facts would grow with their square.
        candidates = [*graph.edges(note, _MAX_SAME_ENTITY_EDGES), *similar]
        edges[note.id] = tuple(
            edge for edge in candidates if edge.id in known_ids and edge.id != note.id
        )
    return edges
