"""The report's sections on what the store holds: two charts, the decisions and the list of notes.

Python writes only the list's controls. The page's script draws it from `entries`.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from memory.notes import display
from memory.notes.model import Note
from memory.notes.schema import LAYERS, TYPES
from memory.report.overview import Overview
from memory.report.parts import (
    address,
    badge,
    dated,
    event_line,
    evidence,
    facts,
    folded,
    list_link,
    note_link,
    nothing,
    queue_of,
    section,
    store_option,
    verdicts,
)
from memory.support.html_page import Content, Html, tag
from memory.support.text import id_word, plural, printable

# The edges of a decay chart's plot, within its 280 by 144 picture.
_LEFT, _RIGHT, _TOP, _BOTTOM = 26, 272, 12, 122
_HALF_LIVES_SHOWN = 3
_STEPS_PER_HALF_LIFE = 12
"""Notes whose ages fall within the same step share a dot."""

_DECISION_ORDER = ("unknown", "proposed", "accepted", "rejected", "archived", "superseded")
_EDGE_WORDS = {
    "supersedes": "replaces",
    "would_replace": "would replace",
    "would_have_replaced": "would have replaced",
}
_MAX_INDENT = 4
_MAX_ROWS_PER_TREE = 12

_QUEUES = {"undecided": "To decide", "evidence": "May be wrong", "age": "Due for review"}
_STATES = ("due", "overdue", "proposed", "rejected", "superseded", "archived")
_DETAILS = (
    *("source", "value", "valid_from", "valid_until", "created", "reviewed", "expires"),
    *("tags", "aliases", "applies_to", "audience", "forbids"),
)
_MAX_EVENTS = 10
_FILTER_HINT = 'Has all these words, or "this phrase"'


def always_loaded(overview: Overview) -> Html:
    sizes = {**overview.left_out, **overview.loaded}

    def row(note_id: str) -> Html:
        note = overview.by_id[note_id]
        marker = None
        if note_id in overview.left_out:
            marker = badge("left_out")
        elif note.pinned:
            marker = badge("pinned")
        size = tag("span", plural(sizes[note_id], "token"), class_="muted")
        return tag("p", note_link(note), marker, size, class_="row")

    used = sum(overview.loaded.values())
    usage = f"Preferences take {used:,} of their {overview.cap:,} tokens"
    count = plural(len(overview.loaded), "preference")
    if overview.left_out:
        count += f", and {len(overview.left_out):,} left out"
    see_all = list_link(type="preference")
    card = [
        tag("div", tag("h3", usage), facts(count), class_="row"),
        tag("meter", value=used, max=overview.cap, aria_label=usage),
        folded(list(sizes), row, min(5, len(overview.left_out)), see_all, "stack"),
    ]
    size = plural(overview.briefing_tokens, "token")
    remark = f"The briefing has {size} of rules, preferences and incidents."
    return section("loaded", "Always loaded", remark, tag("div", card, class_="card"))


def decay(overview: Overview) -> Html:
    cards = []
    for layer, half_life in overview.half_lives.items():
        notes = [note for note in overview.notes if note.active and note.layer == layer]
        cards.append(_layer_card(layer, half_life, notes))
    remark = "Strength halves with each half-life since a note's last review."
    return section("decay", "Decay", remark, tag("div", cards, class_="grid thirds"))


def _decay_state(note: Note) -> str:
    if note.overdue:
        return "overdue"
    if note.strength is None:
        return "undated"
    return note.label or "fresh"


def _layer_card(layer: str, half_life: float, notes: list[Note]) -> Html:
    counts = Counter(map(_decay_state, notes))
    captions = {
        state: f"{counts[state]:,} {state}"
        for state in ("fresh", "due", "overdue", "undated")
        if counts[state]
    }
    legend = [tag("span", caption, class_=f"key {state}") for state, caption in captions.items()]
    label = f"{layer}: {', '.join(captions.values()) or 'no notes'}"
    picture = tag("svg", _axes(half_life), _dots(notes), viewBox="0 0 280 144", aria_label=label)
    count = tag("a", plural(len(notes), "note"), href=address(layer=layer), class_="muted")
    heading = tag("div", tag("h3", layer.capitalize()), count, class_="row")
    return tag("div", heading, picture, tag("p", legend, class_="line"), class_="card curve")


def _point(half_lives: float) -> tuple[float, float]:
    """The point on the decay curve for a note that is `half_lives` old."""
    x = _LEFT + (_RIGHT - _LEFT) * half_lives / _HALF_LIVES_SHOWN
    y = _BOTTOM - (_BOTTOM - _TOP) * 0.5**half_lives
    return round(x, 1), round(y, 1)


def _axes(half_life: float) -> Iterator[Content]:
    """Draw the decay curve, with labelled guide lines at none, one and two half-lives."""
    steps = range(_HALF_LIVES_SHOWN * _STEPS_PER_HALF_LIFE + 1)
    points = [_point(step / _STEPS_PER_HALF_LIFE) for step in steps]
    curve = " ".join(f"{x},{y}" for x, y in points)
    yield tag("polygon", points=f"{curve} {_RIGHT},{_BOTTOM} {_LEFT},{_BOTTOM}", class_="area")
    yield tag("polyline", points=curve)
    for half_lives, strength in enumerate(("1", "½", "¼")):
        x, y = _point(half_lives)
        yield tag("path", d=f"M{_LEFT} {y}H{x}V{_BOTTOM}")
        yield tag("text", strength, x=_LEFT - 18, y=y + 4, text_anchor="middle")
        age = f"{half_lives * half_life:g} days" if half_lives else "today"
        yield tag("text", age, x=x, y=_BOTTOM + 16, text_anchor="middle")
    yield tag("text", "older", x=_RIGHT, y=_BOTTOM + 16, text_anchor="end")


def _dots(notes: list[Note]) -> Iterator[Html]:
    """Draw a dot for each group of notes of similar strength, the largest dots first.

    Notes are placed by strength and not by age, so one with its own half-life is on the curve too.
    """
    groups: dict[tuple[int, str], list[Note]] = defaultdict(list)
    for note in notes:
        if note.strength is not None:
            half_lives = -math.log2(max(note.strength, 0.5**_HALF_LIVES_SHOWN))
            groups[int(half_lives * _STEPS_PER_HALF_LIFE), _decay_state(note)].append(note)
    # A group needs at least 8 notes for a dot of full size.
    largest = max([8, *map(len, groups.values())])
    for step, state in sorted(groups, key=lambda key: -len(groups[key])):
        group = groups[step, state]
        x, y = _point(step / _STEPS_PER_HALF_LIFE)
        radius = round(2 + 6 * math.sqrt(len(group) / largest), 1)
        tooltip = group[0].title
        if len(group) > 1:
            tooltip += f" and {len(group) - 1:,} more"
        dot = tag("circle", tag("title", tooltip), cx=x, cy=y, r=radius, class_=state)
        if len(group) == 1:
            yield tag("a", dot, href=address(note=group[0].id), tabindex=-1)
        else:
            yield dot


class _TreeRow(NamedTuple):
    """A decision, and the kind of the edge that leads to it from the one `above`."""

    note: Note
    depth: int = 0
    kind: str = ""
    above: Note | None = None


def decisions(overview: Overview) -> Html:
    """Each decision, with those that it replaces indented below it."""
    by_id = {note.id: note for note in overview.notes if note.type == "decision"}
    if not by_id:
        return section("decisions", "Decisions", "", nothing("No decision is recorded."))
    # The order is by status. Then those that replace others come first, and then the newest.
    trees = sorted(
        _trees(overview, by_id), key=lambda tree: str(tree[0].note.created), reverse=True
    )
    trees.sort(key=lambda tree: (_DECISION_ORDER.index(tree[0].note.status), len(tree) == 1))
    counts = Counter(note.status for note in by_id.values())
    totals = [f"{counts[status]:,} {status}" for status in _DECISION_ORDER if counts[status]]
    see_all = list_link(type="decision", state="all")
    content = tag("div", folded(trees, _draw_tree, 8, see_all, "ruled"), class_="card")
    return section("decisions", "Decisions", f"{', '.join(totals)}.", content)


def _draw_tree(rows: list[_TreeRow]) -> Html:
    return tag("div", folded(rows, _draw_tree_row, _MAX_ROWS_PER_TREE, None, "tree"))


def _draw_tree_row(row: _TreeRow) -> Html:
    note = row.note
    step = None
    if row.above:
        # Where the indentation stops growing, words have to say what replaces it.
        subject = f"“{row.above.title}” " if row.depth > _MAX_INDENT else ""
        step = tag("span", f"{subject}{_EDGE_WORDS[row.kind]} ", class_="step")
    cells = [
        tag("span", step, note_link(note)),
        facts(note.owner, dated("created", note.created)),
        badge(note.label) if note.label else None,
        badge(note.status),
    ]
    return tag("p", cells, class_=f"row depth-{min(row.depth, _MAX_INDENT)}")


def _trees(overview: Overview, by_id: dict[str, Note]) -> Iterator[list[_TreeRow]]:
    """Yield each decision that nothing has replaced, followed by those below it, depth first."""

    def is_replaced(note_id: str) -> bool:
        edges = overview.edges[note_id]
        return any(edge.kind == "superseded_by" and edge.id in by_id for edge in edges)

    expanded: set[str] = set()
    # Decisions that were replaced are tried too, last, or a cycle of them would not be shown.
    for head in sorted(by_id, key=is_replaced):
        if head in expanded:
            continue
        rows, pending = [], [_TreeRow(by_id[head])]
        while pending:
            row = pending.pop()
            rows.append(row)
            # What a proposal would replace has a tree of its own.
            if row.kind in ("", "supersedes") and row.note.id not in expanded:
                expanded.add(row.note.id)
                pending += [
                    _TreeRow(by_id[edge.id], row.depth + 1, edge.kind, row.note)
                    for edge in reversed(overview.edges[row.note.id])
                    if edge.kind in _EDGE_WORDS and edge.id in by_id
                ]
        yield rows


def note_list(overview: Overview) -> Html:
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
        tag("noscript", "This list needs scripts. ", tag("code", "memory list"), " prints it."),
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
    details = dict(display.key_values(note, _DETAILS))
    if note.original:
        details["imported_from"] = note.original
    entry = {
        "id": note.id,
        "type": note.type,
        "layer": note.layer,
        "status": note.status,
        "label": note.label,
        "queue": queue_of(note),
        "said": printable(display.quotation(note)),
        "evidence": [(reason.kind, printable(reason.detail)) for reason in evidence(note)],
        "active": note.active,
        "due": note.due,
        "overdue": note.overdue,
        "title": printable(note.title),
        "owner": printable(note.answerable or ""),
        "day": str(note.clock or ""),
        "strength": None if note.strength is None else f"{note.strength:.2f}",
        "html": overview.html.get(note.id),
        "details": {name: printable(value) for name, value in details.items()},
        "events": [
            printable(event_line(event, event.reason)) for event in note.history[-_MAX_EVENTS:]
        ],
        "commands": [list(map(printable, steps)) for steps in _commands(overview, note)],
        "edges": [
            (positions[edge.id], edge.kind, edge.written or "") for edge in overview.edges[note.id]
        ],
        "latest": [positions[end] for end in overview.latest.get(note.id, ()) if end in positions],
    }
    return {name: value for name, value in entry.items() if value}


def _commands(overview: Overview, note: Note) -> Iterable[Sequence[str]]:
    if queue_of(note) == "age":
        return note.reasons[0].ways_to_settle()
    if queue_of(note):
        return verdicts(overview, note).values()
    return [[f"memory {'restore' if note.status == 'archived' else 'show'} {id_word(note.id)}"]]
