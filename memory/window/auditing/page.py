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
_COLUMNS = 400
_OPEN_FINDINGS = 3
_TOP, _HEIGHT = 22, 200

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
        [tag("h2", "Growth, turn by turn"), _growth(audit.turns)] if audit.turns else None,
        tag("h2", "Findings, in the order to fix them" if audit.findings else "No findings"),
        _findings(audit.findings),
        [tag("h2", "Compactions"), _compactions(audit)] if audit.compactions else None,
        [tag("p", it, class_="muted") for it in (*wording.remarks(audit), *audit.warnings)],
    ]
    write_page(path, page(f"Audit of {audit.source}", body, style=_STYLE))


def _make_up(audit: Audit) -> Iterator[Content]:
    audits = {"now": audit, "earlier": audit.vs} if audit.vs else {"": audit}
    last = {label: it.turns[-1] for label, it in audits.items() if it.turns}
    widest = max([1, *(turn.total for turn in last.values())])
    for label, turn in last.items():
        bars, keys, start = [], [], 0
        for part, name in _PARTS.items():
            if size := getattr(turn, part):
                x, width = _percent(start, widest), _percent(size, widest)
                bars.append(tag("rect", class_=part, x=x, width=width, height=28))
                keys.append(_key(_swatch(part), f"{name} {size / turn.total:.0%}"))
                start += size
        yield tag("p", label, class_="muted") if label else None
        yield tag("svg", bars, height=28, role="img", aria_label=f"{turn.total:,} tokens")
        yield tag("div", keys, class_="legend")


def _figures(audit: Audit) -> Content:
    def row(kind: str, cells: list[str]) -> Html:
        numbers = [tag(kind, cell, class_="number") for cell in cells[1:]]
        return tag("tr", tag(kind, cells[0]), numbers)

    head, *rows = wording.figures(audit)
    table = tag("table", row("th", head), [row("td", cells) for cells in rows])
    return [table, tag("p", wording.LEGEND, class_="muted")]


def _growth(turns: Sequence[Turn]) -> Html:
    """Positions are percentages and text is in pixels, so labels stay legible at any width."""
    step = _round_step(max(turn.total for turn in turns) / 4)
    top = max(1, math.ceil(max(turn.total for turn in turns) / step)) * step
    span = math.ceil(len(turns) / _COLUMNS)
    groups = [turns[at : at + span] for at in range(0, len(turns), span)]

    def y(tokens: float) -> float:
        return round(_TOP + _HEIGHT * (1 - min(tokens, top) / top), 1)

    shapes: list[Content] = []
    for level in range(0, top + 1, step):
        label = f"{level / 1000:g}k" if level >= 1000 else str(level)
        shapes.append(tag("line", class_="grid", x2="100%", y1=y(level), y2=y(level)))
        shapes.append(tag("text", label, x=-6, y=y(level) + 4, text_anchor="end"))
    marks: list[Content] = []
    line = []
    for column, group in enumerate(groups):
        offset, turn = max(enumerate(group), key=lambda pair: pair[1].total)
        x, middle = _percent(column, len(groups)), _percent(column + 0.5, len(groups))
        width = _percent(0.9 if len(groups) <= 60 else 1.1, len(groups))
        stack, base = [], 0
        for part in _PARTS:
            if size := getattr(turn, part):
                base, height = base + size, round(_HEIGHT * size / top, 1)
                stack.append(tag("rect", class_=part, x=x, y=y(base), width=width, height=height))
        told = f"Request {column * span + offset + 1}: {turn.total:,} tokens"
        if turn.cache_read is not None:
            told += f", {turn.cache_read:,} from the cache"
            line.append(f"{column},{y(turn.cache_read)} {column + 1},{y(turn.cache_read)}")
        shapes.append(tag("g", tag("title", told), stack, shape_rendering="crispEdges"))
        if any(it.compacted for it in group):
            marks.append(tag("line", class_="compaction", x1=x, x2=x, y1=_TOP - 8, y2=y(0)))
        if any(it.missed for it in group):
            marks.append(tag("circle", class_="miss", cx=middle, cy=_TOP - 14, r=3.5))
    height = _TOP + _HEIGHT + 20
    cached = tag("polyline", class_="cached", points=" ".join(line))
    box = f"0 0 {len(groups)} {height}"
    shapes += [tag("svg", cached, viewBox=box, preserveAspectRatio="none"), marks]
    shapes.append(tag("text", "request 1", y=height - 2))
    if len(turns) > 1:
        shapes.append(tag("text", f"{len(turns):,}", x="100%", y=height - 2, text_anchor="end"))
    about = f"Tokens in each of {plural(len(turns), 'request')}"
    chart = tag(
        "div", tag("svg", shapes, height=height, role="img", aria_label=about), class_="chart"
    )
    return tag("div", chart, tag("div", _legend(turns), class_="legend"), class_="card")


def _legend(turns: Sequence[Turn]) -> Iterator[Html]:
    for part, name in _PARTS.items():
        if any(getattr(turn, part) for turn in turns):
            yield _key(_swatch(part), name)
    if any(turn.cache_read is not None for turn in turns):
        yield _key(tag("line", class_="cached", x2=12, y1=6, y2=6), "read from cache")
    if missed := sum(turn.missed for turn in turns):
        yield _key(tag("circle", class_="miss", cx=6, cy=6, r=4), f"cache miss ({missed:,})")
    if compacted := sum(turn.compacted for turn in turns):
        yield _key(
            tag("line", class_="compaction", x1=6, x2=6, y2=12), f"compaction ({compacted:,})"
        )


def _findings(findings: Sequence[Finding]) -> Iterator[Content]:
    numbered = enumerate(findings, 1)
    for kind, group in itertools.groupby(numbered, lambda pair: pair[1].kind):
        cards = [_finding(*pair) for pair in group]
        yield cards[:_OPEN_FINDINGS]
        if rest := cards[_OPEN_FINDINGS:]:
            yield tag("details", tag("summary", f"{len(rest):,} more {kind}"), rest)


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
        lost = tag("ul", [tag("li", it) for it in event.lost]) if event.lost else None
        place = tag("p", event.place, class_="muted")
        yield tag("article", tag("p", wording.compaction(event)), lost, place, class_="card")


def _with_code(text: str) -> Content:
    return [tag("code", it) if at % 2 else it for at, it in enumerate(text.split("`"))]


def _key(shape: Html, label: str) -> Html:
    return tag("span", tag("svg", shape, aria_hidden="true"), label)


def _swatch(part: str) -> Html:
    return tag("rect", class_=part, width=12, height=12, rx=2)


def _percent(part: float, whole: float) -> str:
    return f"{100 * part / whole:.2f}%"


def _round_step(rough: float) -> int:
    """The first of 1, 2, 5, 10, 20 and so on that is at least `rough`."""
    steps = (digit * int(10**power) for power in itertools.count() for digit in (1, 2, 5))
    return next(step for step in steps if step >= rough)
