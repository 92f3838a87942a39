"""The list of notes: its controls, and the data from which the page's script draws it."""

from collections.abc import Iterable, Mapping

from memory.findings.review import QueuedNote
from memory.notes import display
from memory.notes.model import Event, Note
from memory.notes.schema import LAYERS, TYPES
from memory.report.commands import keeping_steps, store_option
from memory.report.overview import Overview
from memory.report.parts import code, section
from memory.search.graph import Edge
from memory.support.html_page import Html, tag
from memory.support.text import id_word, printable

_QUEUES = {"evidence": "May be wrong", "age": "Due for review"}
_STATES = ("due", "overdue", "proposed", "rejected", "superseded", "archived")
_SCALAR_DETAILS = ("source", "value", "valid_from", "valid_until", "created", "reviewed", "expires")
_LIST_DETAILS = ("tags", "aliases", "applies_to", "audience")
_MAX_EVENTS = 10
_FILTER_HINT = 'Has all these words, or "this phrase"'


def explorer(overview: Overview) -> Html:
    owners = sorted(
        {note.answerable for note in overview.notes if note.answerable}, key=str.casefold
    )
    controls = [
        tag("input", type="search", name="q", placeholder=_FILTER_HINT, aria_label="Words"),
        _menu("state", {"": "Active", "all": "Any status", **_QUEUES}, _STATES),
        _menu("layer", {"": "Any layer"}, LAYERS),
        _menu("type", {"": "Any type"}, TYPES),
        _menu("owner", {"": "Any owner", " ": "No owner"}, owners),
    ]
    return section(
        "notes",
        "Notes",
        "",
        tag("div", controls, id="filters", role="search"),
        tag("p", id="count", class_="muted", aria_live="polite"),
        tag("noscript", "This list needs scripts. ", code("memory list"), " prints it."),
        tag("div", id="list", class_="card"),
        tag("button", "Show more", id="more", hidden=""),
        tag("dialog", id="reader", aria_labelledby="reading", data_store=store_option(overview)),
    )


def _menu(name: str, first_choices: Mapping[str, str], values: Iterable[str]) -> Html:
    """A drop-down filter. `first_choices` maps values to labels; `values` are their own labels."""
    choices = {**first_choices, **{value: value for value in values}}
    options = (tag("option", label, value=value) for value, label in choices.items())
    return tag("select", options, name=name, aria_label=name.capitalize())


def entries(overview: Overview) -> list[dict[str, object]]:
    positions = {note.id: position for position, note in enumerate(overview.notes)}
    return [_entry(overview, note, positions) for note in overview.notes]


def _entry(overview: Overview, note: Note, positions: Mapping[str, int]) -> dict[str, object]:
    """One note's data for the script. Empty values are left out to keep the page small."""
    evidence = [reason for reason in note.reasons if reason.kind != "age"]
    details = {name: str(value) for name in _SCALAR_DETAILS if (value := getattr(note, name))}
    details |= {name: ", ".join(items) for name in _LIST_DETAILS if (items := getattr(note, name))}
    if note.forbids:
        details |= dict(display.key_values(note, ["forbids"]))
    queue = None
    if isinstance(note, QueuedNote):
        queue = "evidence" if evidence else "age"
        if original := note.original:
            details["imported_from"] = original
    entry = {
        "id": note.id,
        "type": note.type,
        "layer": note.layer,
        "status": note.status,
        "label": note.label,
        "queue": queue,
        "evidence": [(reason.kind, printable(reason.detail)) for reason in evidence],
        "active": note.active,
        "due": note.due,
        "overdue": note.overdue,
        "title": printable(note.title),
        "owner": printable(note.answerable or ""),
        "day": str(note.clock or ""),
        "strength": None if note.strength is None else f"{note.strength:.2f}",
        "html": overview.html.get(note.id),
        "details": {name: printable(value) for name, value in details.items()},
        "events": [printable(_event_line(event)) for event in note.history[-_MAX_EVENTS:]],
        "command": printable(_suggested_command(note)),
        "edges": [_edge_entry(edge, positions) for edge in overview.edges[note.id]],
    }
    return {name: value for name, value in entry.items() if value}


def _event_line(event: Event) -> str:
    line = f"{event.day} {event.action}"
    if event.by:
        line += f" by {event.by}"
    if event.reason:
        line += f": {event.reason}"
    return line


def _suggested_command(note: Note) -> str:
    if note.active and (note.due or note.reasons):
        return keeping_steps(note)[0]
    return f"memory {'restore' if note.status == 'archived' else 'show'} {id_word(note.id)}"


def _edge_entry(edge: Edge, positions: Mapping[str, int]) -> list[int | str]:
    """The target's position in the list, the edge's kind and, for a link, its written target."""
    entry: list[int | str] = [positions[edge.id], edge.kind]
    if edge.written:
        entry.append(edge.written)
    return entry
