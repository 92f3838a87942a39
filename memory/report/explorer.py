"""The list of notes: its controls, and the data from which the page's script draws it."""

import json
from collections.abc import Iterable, Mapping

from memory.html_page import Html, tag
from memory.notes.model import Note
from memory.notes.schema import LAYERS, TYPES
from memory.report.overview import Overview
from memory.report.parts import command, section
from memory.search.graph import Edge
from memory.text import printable, shell_word

_STATES = ("due", "overdue", "proposed", "rejected", "superseded", "archived")
_DETAILS = ("source", "value", "valid_from", "valid_until", "created", "reviewed", "expires")
_LISTS = ("tags", "aliases", "applies_to", "audience")
_EVENTS = 10


def explorer(overview: Overview) -> Html:
    owners = sorted({note.owner for note in overview.notes if note.owner}, key=str.casefold)
    controls = [
        tag(
            "input", type="search", name="q", placeholder="Filter by any words", aria_label="Words"
        ),
        _menu("state", {"": "Active", "all": "Any status"}, _STATES),
        _menu("layer", {"": "Any layer"}, LAYERS),
        _menu("type", {"": "Any type"}, TYPES),
        _menu("owner", {"": "Any owner", " ": "No owner"}, owners),
    ]
    numbers = {note.id: number for number, note in enumerate(overview.notes)}
    data = [_entry(note, overview.edges[note.id], numbers) for note in overview.notes]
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


def _menu(name: str, first: Mapping[str, str], values: Iterable[str]) -> Html:
    choices = {**first, **{value: value for value in values}}
    options = (tag("option", label, value=value) for value, label in choices.items())
    return tag("select", options, name=name, aria_label=name.capitalize())


def _entry(note: Note, edges: Iterable[Edge], numbers: Mapping[str, int]) -> dict[str, object]:
    """Empty values are left out, which keeps a large store's page small."""
    details = {name: str(getattr(note, name) or "") for name in _DETAILS}
    details |= {name: ", ".join(getattr(note, name)) for name in _LISTS}
    events = (
        f"{it.day} {it.action}" + f" by {it.by}" * bool(it.by) + f": {it.reason}" * bool(it.reason)
        for it in note.history[-_EVENTS:]
    )
    verb = "restore" if note.status == "archived" else "confirm" if note.due else "show"
    entry = {
        **{name: getattr(note, name) for name in ("id", "type", "layer", "status", "label")},
        **{name: getattr(note, name) for name in ("active", "due", "overdue")},
        "title": printable(note.title),
        "owner": printable(note.owner or ""),
        "day": str(note.clock or ""),
        "strength": None if note.strength is None else f"{note.strength:.2f}",
        "text": printable("\n\n".join(filter(None, (note.description, note.body.strip("\n"))))),
        "details": {name: printable(value) for name, value in details.items() if value},
        "events": [*map(printable, events)],
        "command": printable(f"memory {verb} {shell_word(note.id)}"),
        "edges": [[numbers[it.id], it.kind, *filter(None, [it.written])] for it in edges],
    }
    return {name: value for name, value in entry.items() if value}
