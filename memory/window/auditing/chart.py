"""The audit page's chart: the size of each request, with cache misses and compactions marked."""

import itertools
import math
from collections.abc import Iterator, Sequence

from memory.support.html_page import Content, Html, tag
from memory.support.text import plural
from memory.window.auditing.results import Turn

_PARTS = {
    "system": "system prompt",
    "tools": "tool definitions",
    "other": "not in the capture",
    "history": "results, calls and messages",
}
_MAX_COLUMNS = 400
_TOP_MARGIN = 22
_PLOT_HEIGHT = 200


def growth(turns: Sequence[Turn]) -> Html:
    """A chart of the size of each request. In a long conversation, several share a column.

    Horizontal positions are percentages and text is in pixels, so labels stay legible at any width.
    """
    largest = max(turn.total for turn in turns)
    step = _round_step(largest / 4)
    axis_max = max(1, math.ceil(largest / step)) * step
    per_column = math.ceil(len(turns) / _MAX_COLUMNS)
    groups = [turns[start : start + per_column] for start in range(0, len(turns), per_column)]
    # A few columns have gaps between them. Many overlap a little, so that no seams show.
    width = percent(0.9 if len(groups) <= 60 else 1.1, len(groups))

    shapes: list[Content] = list(_grid(axis_max, step))
    marks: list[Content] = []
    cache_points = []
    for column, group in enumerate(groups):
        tallest = max(group, key=lambda turn: turn.total)
        number = column * per_column + group.index(tallest) + 1
        x = percent(column, len(groups))
        shapes.append(_column(tallest, number, x, width, axis_max))
        if tallest.cache_read is not None:
            y = _y(tallest.cache_read, axis_max)
            cache_points.append(f"{column},{y} {column + 1},{y}")
        if any(turn.compacted for turn in group):
            top, bottom = _TOP_MARGIN - 8, _y(0, axis_max)
            marks.append(tag("line", class_="compaction", x1=x, x2=x, y1=top, y2=bottom))
        if any(turn.missed for turn in group):
            middle = percent(column + 0.5, len(groups))
            marks.append(tag("circle", class_="miss", cx=middle, cy=_TOP_MARGIN - 14, r=3.5))

    height = _TOP_MARGIN + _PLOT_HEIGHT + 20
    cache_line = tag("polyline", class_="cached", points=" ".join(cache_points))
    view_box = f"0 0 {len(groups)} {height}"
    shapes += [tag("svg", cache_line, viewBox=view_box, preserveAspectRatio="none"), marks]
    shapes.append(tag("text", "request 1", y=height - 2))
    if len(turns) > 1:
        shapes.append(tag("text", f"{len(turns):,}", x="100%", y=height - 2, text_anchor="end"))
    description = f"Tokens in each of {plural(len(turns), 'request')}"
    svg = tag("svg", shapes, height=height, role="img", aria_label=description)
    legend = tag("div", _legend(turns), class_="legend")
    return tag("div", tag("div", svg, class_="chart"), legend, class_="card")


def _y(tokens: float, axis_max: int) -> float:
    """The vertical position of a number of tokens, in pixels from the top of the chart."""
    return round(_TOP_MARGIN + _PLOT_HEIGHT * (1 - min(tokens, axis_max) / axis_max), 1)


def _grid(axis_max: int, step: int) -> Iterator[Html]:
    for level in range(0, axis_max + 1, step):
        label = f"{level / 1000:g}k" if level >= 1000 else str(level)
        y = _y(level, axis_max)
        yield tag("line", class_="grid", x2="100%", y1=y, y2=y)
        yield tag("text", label, x=-6, y=y + 4, text_anchor="end")


def _column(turn: Turn, number: int, x: str, width: str, axis_max: int) -> Html:
    """The stacked bar of one request, with a tooltip."""
    bars = []
    stacked_tokens = 0
    for part in _PARTS:
        if size := getattr(turn, part):
            stacked_tokens += size
            y = _y(stacked_tokens, axis_max)
            height = round(_PLOT_HEIGHT * size / axis_max, 1)
            bars.append(tag("rect", class_=part, x=x, y=y, width=width, height=height))
    tooltip = f"Request {number}: {turn.total:,} tokens"
    if turn.cache_read is not None:
        tooltip += f", {turn.cache_read:,} from the cache"
    return tag("g", tag("title", tooltip), bars, shape_rendering="crispEdges")


def _legend(turns: Sequence[Turn]) -> Iterator[Html]:
    for part, name in _PARTS.items():
        if any(getattr(turn, part) for turn in turns):
            yield _legend_entry(swatch(part), name)
    if any(turn.cache_read is not None for turn in turns):
        yield _legend_entry(tag("line", class_="cached", x2=12, y1=6, y2=6), "read from cache")
    if missed := sum(turn.missed for turn in turns):
        yield _legend_entry(
            tag("circle", class_="miss", cx=6, cy=6, r=4), f"cache miss ({missed:,})"
        )
    if compacted := sum(turn.compacted for turn in turns):
        yield _legend_entry(
            tag("line", class_="compaction", x1=6, x2=6, y2=12), f"compaction ({compacted:,})"
        )


def _legend_entry(shape: Html, label: str) -> Html:
    return tag("span", tag("svg", shape, aria_hidden="true"), label)


def swatch(part: str) -> Html:
    return tag("rect", class_=part, width=12, height=12, rx=2)


def percent(part: float, whole: float) -> str:
    return f"{100 * part / whole:.2f}%"


def _round_step(rough: float) -> int:
    """The first of 1, 2, 5, 10, 20 and so on that is at least `rough`."""
    steps = (digit * int(10**power) for power in itertools.count() for digit in (1, 2, 5))
    return next(step for step in steps if step >= rough)
