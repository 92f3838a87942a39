"""The list of notes: its controls, and the data from which the page's script draws it."""

import json
from collections.abc import Iterable, Mapping

from memory.html_page import Html, tag
from memory.notes import display
from memory.notes.model import Event, Note
from memory.notes.schema import LAYERS, TYPES
from memory.report.overview import Overview
from memory.report.parts import command, section
from memory.search.graph import Edge
from memory.text import id_word, printable

_STATES = ("due", "overdue", "proposed", "rejected", "superseded", "archived")
_SCALAR_DETAILS = ("source", "value", "valid_from", "valid_until", "created", "reviewed", "expires")
_LIST_DETAILS = ("tags", "aliases", "applies_to", "audience")
_MAX_EVENTS = 10


def explorer(overview: Overview) -> Html:
    owners = sorted(
        {note.answerable for note in overview.notes if note.answerable}, key=str.casefold
    )
    controls = [
        tag(
            "input", type="search", name="q", placeholder="Filter by any words", aria_label="Words"
        ),
        _menu("state", {"": "Active", "all": "Any status"}, _STATES),
        _menu("layer", {"": "Any layer"}, LAYERS),
        _menu("type", {"": "Any type"}, TYPES),
        _menu("owner", {"": "Any owner", " ": "No owner"}, owners),
    ]
    positions = {note.id: position for position, note in enumerate(overview.notes)}
    data = [_entry(note, overview.edges[note.id], positions) for note in overview.notes]
    # Without a `<`, nothing in the data can end its element or start another.
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
    return section(
        "notes",
        "Notes",
        "",
        tag("div", controls, id="filters", role="search"),
        tag("p", id="count", class_="muted", aria_live="polite"),
        tag("noscript", "This list needs scripts. ", command("memory list"), " prints it."),
        tag("div", id="list", class_="card"),
        tag("button", "Show more", id="more", hidden=""),
        tag("dialog", id="reader", aria_labelledby="reading"),
        tag("script", Html(text), type="application/json", id="data"),
    )


def _menu(name: str, first_choices: Mapping[str, str], values: Iterable[str]) -> Html:
    """A drop-down filter. `first_choices` maps values to labels; `values` are their own labels."""
    choices = {**first_choices, **{value: value for value in values}}
    options = (tag("option", label, value=value) for value, label in choices.items())
    return tag("select", options, name=name, aria_label=name.capitalize())


def _entry(note: Note, edges: Iterable[Edge], positions: Mapping[str, int]) -> dict[str, object]:
    """One note's data for the script. Empty values are left out to keep the page small."""
    details = {name: str(getattr(note, name) or "") for name in _SCALAR_DETAILS}
    for kind in dict.fromkeys(reason.kind for reason in note.reasons if reason.kind != "age"):
        details[kind] = "; ".join(reason.detail for reason in note.reasons if reason.kind == kind)
    details |= dict(display.key_values(note, ["forbids"]))
    details |= {name: ", ".join(getattr(note, name)) for name in _LIST_DETAILS}
    entry = {
        "id": note.id,
        "type": note.type,
        "layer": note.layer,
        "status": note.status,
        "label": note.label,
        "doubts": note.doubts,
        "active": note.active,
        "due": note.due,
        "overdue": note.overdue,
        "title": printable(note.title),
        "owner": printable(note.answerable or ""),
        "day": str(note.clock or ""),
        "strength": None if note.strength is None else f"{note.strength:.2f}",
        "text": printable("\n\n".join(filter(None, (note.description, note.body.strip("\n"))))),
        "details": {name: printable(value) for name, value in details.items() if value},
        "events": [printable(_event_line(event)) for event in note.history[-_MAX_EVENTS:]],
        "command": printable(f"memory {_suggested_command(note)} {id_word(note.id)}"),
        "edges": [_edge_entry(edge, positions) for edge in edges],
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
    if note.status == "archived":
        return "restore"
    return "confirm" if note.due or note.reasons else "show"


def _edge_entry(edge: Edge, positions: Mapping[str, int]) -> list[int | str]:
    """The target's position in the list, the edge's kind and, for a link, its written target."""
    entry: list[int | str] = [positions[edge.id], edge.kind]
    if edge.written:
        entry.append(edge.written)
    return entry
