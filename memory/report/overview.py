"""The whole store on one day, gathered for someone who wants to look it over."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

from memory.errors import HalflifeError
from memory.index.view import View
from memory.lifecycle import incidents, log, preferences
from memory.lifecycle.review import due as due_for_review
from memory.notes.dates import days_after
from memory.notes.model import Event, Note
from memory.notes.schema import LAYERS
from memory.search.graph import Edge, Graph
from memory.text import shell_word
from memory.workspace import Workspace

RECENT_DAYS = 90
_SIMILAR = 3
_SAME_ENTITY = 8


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
    """Every note's edges, the written ones first."""
    graph = Graph(view, notes)
    known = {note.id for note in notes}
    edges = {}
    for note in notes:
        similar = [Edge(other, "similar") for other, _ in nearest.get(note.id, ())]
        # Without a limit, the edges between an entity's facts would grow with their square.
        found = [*graph.edges(note, _SAME_ENTITY), *similar]
        edges[note.id] = tuple(edge for edge in found if edge.id in known and edge.id != note.id)
    return edges
