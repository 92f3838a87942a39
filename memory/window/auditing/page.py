"""An audit as one page: the window's make-up, its growth, and the findings."""

import itertools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from memory.html_page import Content, Html, page, tag, write_page
from memory.text import plural
from memory.window.auditing import wording
from memory.window.auditing.results import Audit, Finding, Turn

_PARTS = {
    "system": "system prompt",
    "tools": "tool definitions",
    "other": "not in the capture",
    "history": "history",
}
_MAX_COLUMNS = 400
_OPEN_FINDINGS = 3
"""This many findings of each kind are shown. The others are folded away."""
_TOP_MARGIN = 22
_PLOT_HEIGHT = 200

_STYLE = """
svg { display: block; width: 100%; overflow: visible; }
svg text { fill: var(--muted); font-size: 12px; }
.system { fill: var(--amber); } .tools { fill: var(--teal); }
.other { fill: var(--grey); } .history { fill: var(--blue); }
.miss { fill: var(--red); } .grid { stroke: var(--rule); }
.compaction { stroke: var(--violet); stroke-width: 2; stroke-dasharray: 4 3; }
.cached { fill: none; stroke: var(--text); stroke-width: 1.5; vector-effect: non-scaling-stroke; }
.chart { padding-left: 2.5rem; }
.legend { display: flex; flex-wrap: wrap; gap: .1rem 1rem; margin: .5rem 0; font-size: .875rem; }
.legend svg { display: inline; width: 12px; height: 12px; margin-right: .35rem; }
.finding h3 span { float: right; color: var(--green); font-size: .875rem; font-weight: normal; }
@media (max-width: 30rem) {
  .card { padding: .6rem; } table { font-size: .8rem; } td { overflow-wrap: normal; }
  .finding h3 span { display: block; float: none; }
}
"""


def write_audit(audit: Audit, path: Path) -> None:
    """Write the page. It works offline and runs no script."""
    body: list[Content] = [
        tag("h1", "Context window audit"),
        tag("p", f"{audit.source}: {wording.headline(audit)}", class_="muted"),
        tag("h2", "Make-up of the last request"),
        tag("div", _make_up(audit), _figures(audit), class_="card"),
    ]
    if audit.turns:
        body += [tag("h2", "Growth, turn by turn"), _growth(audit.turns)]
    heading = "Findings, in the order to fix them" if audit.findings else "No findings"
    body += [tag("h2", heading), _findings(audit.findings)]
    if audit.compactions:
        body += [tag("h2", "Compactions"), _compactions(audit)]
    for remark in (*wording.remarks(audit), *audit.warnings):
        body.append(tag("p", remark, class_="muted"))
    write_page(path, page(f"Audit of {audit.source}", body, style=_STYLE))


def _make_up(audit: Audit) -> Iterator[Content]:
    """A stacked bar for the last request, and another for the earlier capture if there is one."""
    captures = {"now": audit, "earlier": audit.vs} if audit.vs else {"": audit}
    last_turns = {label: capture.turns[-1] for label, capture in captures.items() if capture.turns}
    widest = max([1, *(turn.total for turn in last_turns.values())])
    for label, turn in last_turns.items():
        bars = []
        legend = []
        start = 0
        for part, name in _PARTS.items():
            if size := getattr(turn, part):
                x, width = _percent(start, widest), _percent(size, widest)
                bars.append(tag("rect", class_=part, x=x, width=width, height=28))
                legend.append(_legend_entry(_swatch(part), f"{name} {size / turn.total:.0%}"))
                start += size
        if label:
            yield tag("p", label, class_="muted")
        yield tag("svg", bars, height=28, role="img", aria_label=f"{turn.total:,} tokens")
        yield tag("div", legend, class_="legend")


def _figures(audit: Audit) -> Content:
    def row(kind: str, cells: list[str]) -> Html:
        numbers = [tag(kind, cell, class_="number") for cell in cells[1:]]
        return tag("tr", tag(kind, cells[0]), numbers)

    head, *rows = wording.figures(audit)
    table = tag("table", row("th", head), [row("td", cells) for cells in rows])
    return [table, tag("p", wording.LEGEND, class_="muted")]


def _growth(turns: Sequence[Turn]) -> Html:
    """A chart of the size of each request. In a long conversation, several share a column.

    Horizontal positions are percentages and text is in pixels, so labels stay legible at any width.
    """
    largest = max(turn.total for turn in turns)
    step = _round_step(largest / 4)
    axis_max = max(1, math.ceil(largest / step)) * step
    per_column = math.ceil(len(turns) / _MAX_COLUMNS)
    groups = [turns[start : start + per_column] for start in range(0, len(turns), per_column)]
    # A few columns have gaps between them. Many overlap a little, so that no seams show.
    width = _percent(0.9 if len(groups) <= 60 else 1.1, len(groups))

    shapes: list[Content] = list(_grid(axis_max, step))
    marks: list[Content] = []
    cache_points = []
    for column, group in enumerate(groups):
        tallest = max(group, key=lambda turn: turn.total)
        number = column * per_column + group.index(tallest) + 1
        x = _percent(column, len(groups))
        shapes.append(_column(tallest, number, x, width, axis_max))
        if tallest.cache_read is not None:
            y = _y(tallest.cache_read, axis_max)
            cache_points.append(f"{column},{y} {column + 1},{y}")
        if any(turn.compacted for turn in group):
            top, bottom = _TOP_MARGIN - 8, _y(0, axis_max)
            marks.append(tag("line", class_="compaction", x1=x, x2=x, y1=top, y2=bottom))
        if any(turn.missed for turn in group):
            middle = _percent(column + 0.5, len(groups))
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
            yield _legend_entry(_swatch(part), name)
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


def _findings(findings: Sequence[Finding]) -> Iterator[Content]:
    next_number = 1
    for kind, group in itertools.groupby(findings, lambda finding: finding.kind):
        cards = [_finding(number, finding) for number, finding in enumerate(group, next_number)]
        next_number += len(cards)
        yield cards[:_OPEN_FINDINGS]
        if folded := cards[_OPEN_FINDINGS:]:
            yield tag("details", tag("summary", f"{len(folded):,} more {kind}"), folded)


def _finding(number: int, finding: Finding) -> Html:
    saves = tag("span", f"saves ~{finding.tokens_saved:,} a turn") if finding.tokens_saved else None
    return tag(
        "article",
        tag("h3", f"{number}. {finding.kind} ", saves),
        tag("p", _with_code(finding.message)),
        tag("pre", finding.detail) if finding.detail else None,
        tag("p", tag("strong", "Fix: "), _with_code(finding.fix)),
        tag("p", finding.place, class_="muted"),
        class_="card finding",
    )


def _compactions(audit: Audit) -> Iterator[Html]:
    for event in audit.compactions:
        lost = tag("ul", [tag("li", sentence) for sentence in event.lost]) if event.lost else None
        place = tag("p", event.place, class_="muted")
        yield tag("article", tag("p", wording.compaction(event)), lost, place, class_="card")


def _with_code(text: str) -> Content:
    """Mark up the parts of `text` that are in backticks as code."""
    return [tag("code", part) if index % 2 else part for index, part in enumerate(text.split("`"))]


def _legend_entry(shape: Html, label: str) -> Html:
    return tag("span", tag("svg", shape, aria_hidden="true"), label)


def _swatch(part: str) -> Html:
    return tag("rect", class_=part, width=12, height=12, rx=2)


def _percent(part: float, whole: float) -> str:
    return f"{100 * part / whole:.2f}%"


def _round_step(rough: float) -> int:
    """The first of 1, 2, 5, 10, 20 and so on that is at least `rough`."""
    steps = (digit * int(10**power) for power in itertools.count() for digit in (1, 2, 5))
    return next(step for step in steps if step >= rough)
