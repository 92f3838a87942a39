"""Gathering everything that the report shows."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from memory.arrival import anchor_table
from memory.arrival.matching import notes_quoting
from memory.arrival.usage import Usage, usage
from memory.briefing.context import brief
from memory.errors import HalflifeError
from memory.findings import incidents
from memory.findings.review import QueuedNote, queue
from memory.index.view import View
from memory.lifecycle import log, preferences
from memory.notes import git_history
from memory.notes.dates import days_after
from memory.notes.model import Event, Note
from memory.notes.schema import LAYERS
from memory.search.graph import Edge, Graph
from memory.support.text import id_word
from memory.workspace import Workspace

RECENT_DAYS = 90
_MAX_SIMILAR_NOTES = 3
_MAX_SAME_ENTITY_EDGES = 8
_MAX_EDGES_PER_ANCHOR = 16


@dataclass(frozen=True)
class Departure:
    """A note that was archived or deleted, and the `command` that brings it back."""

    event: Event
    command: str
    title: str = ""


@dataclass(frozen=True)
class Overview:
    """Everything that the report shows.

    `loaded` gives the tokens of each preference in the fullest briefing, by id. `left_out` does the
    same for the preferences that do not fit within `cap` there. `due` is the review queue, and
    `forgotten` is sorted newest first. `half_lives` gives each layer's half-life in days.
    `html` has each note's text, rendered. `root` is the store's folder, and `checkout` that of the
    code which the notes were held against. `briefing_tokens` is the size of the briefing without
    a task. `latest` gives each superseded note the ids of its last successors.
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
    html: Mapping[str, str] = field(default_factory=dict)
    root: Path = Path()
    checkout: Path = Path()
    usage: Usage = field(default_factory=lambda: Usage(0, "", "", 0, {}))
    briefing_tokens: int = 0
    latest: Mapping[str, list[str]] = field(default_factory=dict)

    @functools.cached_property
    def by_id(self) -> dict[str, Note]:
        return {note.id: note for note in self.notes}


def overview(workspace: Workspace, *, personal: bool) -> Overview:
    from memory.report.rendering import render

    reader = workspace if personal else workspace.without_personal()
    workspace = reader.for_upkeep()
    nearest = _similar_notes(workspace)
    # The review queue also knows which preferences are due because they exceed the cap.
    queued = queue(workspace)
    view = workspace.view()
    due = {note.id: note for note in queued}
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
        unreadable=tuple(record.path for record in view.broken()),
        html={note.id: render(note) for note in notes},
        root=workspace.store.root,
        checkout=workspace.settings.repository(),
        usage=usage(workspace.store),
        briefing_tokens=brief(reader, None, None).tokens,
        latest={
            note.id: [end.id for end in view.latest(note) if end.id != note.id]
            for note in notes
            if note.status == "superseded"
        },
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
    titles = {note.id: note.title for note in notes}
    if not latest.keys() <= titles.keys():
        titles = _deleted_titles(workspace, since=events[-1].at) | titles
    return tuple(
        Departure(event, f"memory restore {id_word(event.id)}", titles.get(event.id, event.id))
        for event in events
    )


def _deleted_titles(workspace: Workspace, since: str) -> dict[str, str]:
    store = workspace.store
    recent = [revision for revision in git_history.committed(store, "D") if revision.at >= since]
    deleted = git_history.deleted(store, git_history.uncommitted(store, "D") + recent)
    return {record.id: record.title for _, record in deleted}


def _edges(
    view: View, notes: list[Note], nearest: Mapping[str, list[tuple[str, float]]]
) -> dict[str, tuple[Edge, ...]]:
    """Every note's edges, the written ones first."""
    graph = Graph(view, notes)
    known_ids = {note.id for note in notes}
    # What many notes quote is looked up only once.
    quoting = functools.cache(functools.partial(notes_quoting, view))
    edges = {}
    for note in notes:
        # Without a limit, the edges between an entity's facts would grow with their square.
        candidates = graph.edges(note, _MAX_SAME_ENTITY_EDGES)
        for row in anchor_table.of_note(view.catalog, note.id):
            others = quoting(row._replace(number=0, offset=0))[:_MAX_EDGES_PER_ANCHOR]
            candidates += [Edge(other.id, "anchor") for other in others]
        candidates += [Edge(similar_id, "similar") for similar_id, _ in nearest.get(note.id, ())]
        edges[note.id] = tuple(
            edge for edge in candidates if edge.id in known_ids and edge.id != note.id
        )
    return edges
