"""Gathering everything that the report shows."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from itertools import islice
from pathlib import Path
from typing import Any

from memory.arrival import anchor_table
from memory.arrival.anchor_table import Row
from memory.arrival.matching import telling_matches
from memory.arrival.usage import Usage, usage
from memory.errors import HalflifeError
from memory.findings import incidents
from memory.findings.review import QueuedNote, queue
from memory.index.catalog import Catalog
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
_NOTES_PER_TRANSACTION = 500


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
    code which the notes were held against.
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


def overview(workspace: Workspace, *, personal: bool) -> Overview:
    workspace = workspace.for_upkeep(personal=personal)
    nearest = _similar_notes(workspace)
    # The review queue also knows which preferences are due because they exceed the cap.
    queued = queue(workspace)
    view = workspace.view()
    due = {note.id: note for note in queued}
    notes = [due.get(note.id, note) for note in view.notes()]
    by_reader = preferences.by_reader(view.active("preference"))
    fullest = max(by_reader, key=lambda briefing: sum(map(preferences.token_count, briefing)))
    loaded = preferences.within_cap(fullest, preferences.cap(view))
    rendered = view.catalog.index.run(lambda: _rendered_texts(view.catalog))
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
        html={note.id: rendered[note.id] for note in notes if note.id in rendered},
        root=workspace.store.root,
        checkout=workspace.settings.repository(),
        usage=usage(workspace.store),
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
    state = f"{view.catalog.generation} {view.today}"
    by_anchor = view.catalog.index.cached_json("anchor edges", state, lambda: _anchor_edges(view))
    edges = {}
    for note in notes:
        similar = [Edge(similar_id, "similar") for similar_id, _ in nearest.get(note.id, ())]
        quoting = [Edge(other_id, "anchor") for other_id in by_anchor.get(note.id, ())]
        # Without a limit, the edges between an entity's facts would grow with their square.
        candidates = [*graph.edges(note, _MAX_SAME_ENTITY_EDGES), *quoting, *similar]
        edges[note.id] = tuple(
            edge for edge in candidates if edge.id in known_ids and edge.id != note.id
        )
    return edges


def _anchor_edges(view: View) -> dict[str, list[str]]:
    """The `anchor` edges of `related`, for all notes at once: those that quote the same thing."""
    numbered: Any = view.catalog.index.db.execute("select number, id from notes")
    ids: dict[int, str] = dict(numbered)
    edges: dict[str, dict[str, None]] = defaultdict(dict)
    for rows in _rows_by_key(view):
        quoting = _notes_quoting(view, rows)
        for row in rows:
            others = (other for other in quoting[_identity(row)] if other != ids[row.number])
            edges[ids[row.number]] |= dict.fromkeys(islice(others, _MAX_EDGES_PER_ANCHOR))
    return {note_id: list(others) for note_id, others in edges.items() if others}


def _rows_by_key(view: View) -> Iterator[list[Row]]:
    """The anchors under each key that several notes have."""
    catalog = view.catalog
    keys = {row.key for row in anchor_table.paths_and_symbols(catalog)}
    rows = anchor_table.errors(catalog)
    for kind in ("path", "symbol"):
        rows += anchor_table.with_keys(catalog, kind, sorted(keys))
    by_key = defaultdict(list)
    for row in rows:
        if not row.is_listed:
            by_key[row.kind, row.key].append(row)
    return (same for same in by_key.values() if len({row.number for row in same}) > 1)


def _identity(row: Row) -> str:
    """What two anchors have in common if they quote the same thing."""
    return row.key if row.kind == "error" else row.text


def _notes_quoting(view: View, rows: list[Row]) -> dict[str, list[str]]:
    """For each anchor of one key, the notes that quote it, a tail of it, or what ends in it."""
    exact: dict[str, list[str]] = {_identity(row): [] for row in rows}
    for match in telling_matches(view, rows):
        exact[_identity(match.row)].append(match.note.id)
    quoting = {text: list(note_ids) for text, note_ids in exact.items()}
    for text, note_ids in exact.items():
        for tail in (text[start:] for start in range(1, len(text))):
            if tail in exact:
                quoting[text] += exact[tail]
                quoting[tail] += note_ids
    return quoting


def _rendered_texts(catalog: Catalog) -> dict[str, str]:
    """The HTML of every readable note, by id. The index keeps it until the note changes."""
    index = catalog.index
    new_numbers = catalog.column(
        "select number from notes where status != 'broken'"
        " and number not in (select number from rendered)"
    )
    orphans = "from rendered where number not in (select number from notes)"
    if index.db.execute(f"select 1 {orphans}").get:
        with index.write() as db:
            db.execute(f"delete {orphans}")
    for start in range(0, len(new_numbers), _NOTES_PER_TRANSACTION):
        from memory.report.rendering import render

        # Rendering comes before the transaction, so that other commands do not wait for it.
        rows = [
            (number, render(record))
            for number in new_numbers[start : start + _NOTES_PER_TRANSACTION]
            for record in catalog.select("number = ?", (number,))
        ]
        with index.write() as db:
            db.executemany("insert or replace into rendered values (?, ?)", rows)
    return dict(index.db.execute("select id, html from rendered join notes using (number)"))
