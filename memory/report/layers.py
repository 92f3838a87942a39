"""The report's pictures of the layers: how full the first is, and how each has decayed."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator

from memory.html_page import Content, Html, tag
from memory.notes.model import Note
from memory.report.overview import Overview
from memory.report.parts import address, badge, folded, note_link, section
from memory.text import plural

_LEFT, _RIGHT, _TOP, _BOTTOM = 26, 272, 12, 122
_HALF_LIVES = 3
_STEPS = 12
"""Notes within one such part of a half-life share a dot."""


def always_loaded(overview: Overview) -> Html:
    notes, sizes = {it.id: it for it in overview.notes}, {**overview.left_out, **overview.loaded}
    used, cap = sum(overview.loaded.values()), overview.cap
    bar, start = [tag("rect", width="100%", height=14, rx=3, class_="track")], 0.0
    for name, tokens in overview.loaded.items():
        width, label = 100 * tokens / cap, tag("title", f"{notes[name].title}: {tokens} tokens")
        bar.append(tag("rect", label, x=f"{start:.2f}%", width=f"{width:.2f}%", height=14))
        start += width

    def row(name: str) -> Html:
        size = tag("span", plural(sizes[name], "token"), class_="muted")
        word = "left_out" if name in overview.left_out else "pinned" * notes[name].pinned
        return tag("p", note_link(notes[name]), badge(word) if word else None, size, class_="row")

    said = f"{used:,} of {cap:,} tokens"
    count = plural(len(overview.loaded), "preference")
    count += f", and {len(overview.left_out):,} left out" * bool(overview.left_out)
    rest = tag("a", "The list has all.", href=address(type="preference"))
    card = [
        tag("div", tag("h3", said), tag("span", count, class_="muted"), class_="row"),
        tag("svg", bar, height=14, class_="meter", role="img", aria_label=said),
        folded([*sizes], row, min(5, len(overview.left_out)), rest, "stack"),
    ]
    remark = "What every briefing carries."
    return section("loaded", "Always loaded", remark, tag("div", card, class_="card"))


def decay(overview: Overview) -> Html:
    cards = (
        _layer(layer, days, [it for it in overview.notes if it.active and it.layer == layer])
        for layer, days in overview.half_lives.items()
    )
    remark = "Strength halves with each half-life since a note's last review."
    return section("decay", "Decay", remark, tag("div", cards, class_="grid thirds"))


def _state(note: Note) -> str:
    return (
        "overdue" if note.overdue else "undated" if note.strength is None else note.label or "fresh"
    )


def _layer(layer: str, days: float, notes: list[Note]) -> Html:
    counts = Counter(map(_state, notes))
    states = [it for it in ("fresh", "due", "overdue", "undated") if counts[it]]
    said = [f"{counts[it]:,} {it}" for it in states]
    legend = [tag("span", text, class_=f"key {it}") for it, text in zip(states, said, strict=True)]
    label = f"{layer}: {', '.join(said) or 'no notes'}"
    picture = tag("svg", _axes(days), _dots(notes), viewBox="0 0 280 144", aria_label=label)
    count = tag("a", plural(len(notes), "note"), href=address(layer=layer), class_="muted")
    heading = tag("div", tag("h3", layer.capitalize()), count, class_="row")
    return tag("div", heading, picture, tag("p", legend, class_="line"), class_="card curve")


def _point(half_lives: float) -> tuple[float, float]:
    x = _LEFT + (_RIGHT - _LEFT) * half_lives / _HALF_LIVES
    return round(x, 1), round(_BOTTOM - (_BOTTOM - _TOP) * 0.5**half_lives, 1)


def _axes(days: float) -> Iterator[Content]:
    curve = " ".join("{},{}".format(*_point(n / _STEPS)) for n in range(_HALF_LIVES * _STEPS + 1))
    yield tag("polygon", points=f"{curve} {_RIGHT},{_BOTTOM} {_LEFT},{_BOTTOM}", class_="area")
    yield tag("polyline", points=curve)
    for lives, strength in enumerate(("1", "½", "¼")):
        x, y = _point(lives)
        yield tag("path", d=f"M{_LEFT} {y}H{x}V{_BOTTOM}")
        yield tag("text", strength, x=_LEFT - 18, y=y + 4, text_anchor="middle")
        when = f"{lives * days:g} days" if lives else "today"
        yield tag("text", when, x=x, y=_BOTTOM + 16, text_anchor="middle")
    yield tag("text", "older", x=_RIGHT, y=_BOTTOM + 16, text_anchor="end")


def _dots(notes: list[Note]) -> Iterator[Html]:
    """A note with a half-life of its own is placed by its strength, so it is on the curve too."""
    groups: dict[tuple[int, str], list[Note]] = defaultdict(list)
    for note in notes:
        if note.strength is not None:
            lives = -math.log2(max(note.strength, 0.5**_HALF_LIVES))
            groups[int(lives * _STEPS), _state(note)].append(note)
    largest = max([8, *map(len, groups.values())])
    for (step, state), group in sorted(groups.items(), key=lambda it: -len(it[1])):
        x, y = _point(step / _STEPS)
        radius = round(2 + 6 * math.sqrt(len(group) / largest), 1)
        label = tag("title", group[0].title, f" and {len(group) - 1:,} more" * (len(group) > 1))
        dot = tag("circle", label, cx=x, cy=y, r=radius, class_=state)
        yield tag("a", dot, href=address(note=group[0].id), tabindex=-1) if len(group) == 1 else dot
