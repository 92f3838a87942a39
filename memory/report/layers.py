"""The report's charts: how full the preferences' cap is, and how each layer has decayed."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator

from memory.notes.model import Note
from memory.report.overview import Overview
from memory.report.parts import address, badge, folded, note_link, section
from memory.support.html_page import Content, Html, tag
from memory.support.text import plural

# The edges of a decay chart's plot, within its 280 by 144 picture.
_LEFT, _RIGHT, _TOP, _BOTTOM = 26, 272, 12, 122
_HALF_LIVES_SHOWN = 3
_STEPS_PER_HALF_LIFE = 12
"""Notes whose ages fall within the same step share a dot."""


def always_loaded(overview: Overview) -> Html:
    notes = {note.id: note for note in overview.notes}
    sizes = {**overview.left_out, **overview.loaded}

    def row(note_id: str) -> Html:
        note = notes[note_id]
        marker = None
        if note_id in overview.left_out:
            marker = badge("left_out")
        elif note.pinned:
            marker = badge("pinned")
        size = tag("span", plural(sizes[note_id], "token"), class_="muted")
        return tag("p", note_link(note), marker, size, class_="row")

    usage = f"{sum(overview.loaded.values()):,} of {overview.cap:,} tokens"
    count = plural(len(overview.loaded), "preference")
    if overview.left_out:
        count += f", and {len(overview.left_out):,} left out"
    see_all = tag("a", "The list has all.", href=address(type="preference"))
    bars = _meter_bars(overview, notes)
    card = [
        tag("div", tag("h3", usage), tag("span", count, class_="muted"), class_="row"),
        tag("svg", bars, height=14, class_="meter", role="img", aria_label=usage),
        folded(list(sizes), row, min(5, len(overview.left_out)), see_all, "stack"),
    ]
    remark = "What every briefing carries."
    return section("loaded", "Always loaded", remark, tag("div", card, class_="card"))


def _meter_bars(overview: Overview, notes: dict[str, Note]) -> list[Html]:
    """A track as wide as the cap, and on it one bar for each preference that is loaded."""
    bars = [tag("rect", width="100%", height=14, rx=3, class_="track")]
    start = 0.0
    for note_id, tokens in overview.loaded.items():
        width = 100 * tokens / overview.cap
        tooltip = tag("title", f"{notes[note_id].title}: {tokens} tokens")
        bars.append(tag("rect", tooltip, x=f"{start:.2f}%", width=f"{width:.2f}%", height=14))
        start += width
    return bars


def decay(overview: Overview) -> Html:
    cards = []
    for layer, half_life in overview.half_lives.items():
        notes = [note for note in overview.notes if note.active and note.layer == layer]
        cards.append(_layer_card(layer, half_life, notes))
    remark = "Strength halves with each half-life since a note's last review."
    return section("decay", "Decay", remark, tag("div", cards, class_="grid thirds"))


def _state(note: Note) -> str:
    if note.overdue:
        return "overdue"
    if note.strength is None:
        return "undated"
    return note.label or "fresh"


def _layer_card(layer: str, half_life: float, notes: list[Note]) -> Html:
    counts = Counter(map(_state, notes))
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
            groups[int(half_lives * _STEPS_PER_HALF_LIFE), _state(note)].append(note)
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
