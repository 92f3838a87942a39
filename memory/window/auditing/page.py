"""An audit as one page: where the window went, where the cache broke, and what to fix."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from memory.support.html_page import Content, Html, page, tag, with_code, write_page
from memory.support.text import plural
from memory.window.auditing.audit import Audit, Turn, figure, headline
from memory.window.auditing.checks import CAUSES, KINDS, CacheMiss, Finding

_T = TypeVar("_T")

# This many misses, and findings of each kind, are shown. The others are folded away.
_OPEN_MISSES = 20
_OPEN_FINDINGS = 3

_PARTS = {
    "system": "the system prompt",
    "tools": "tool definitions",
    "other": "what the capture leaves out",
    "history": "results, calls and messages",
    "results": "tool results",
    "calls": "tool calls",
    "messages": "messages and reasoning",
    "unknown": "history of an unknown kind",
}
_COLUMN_PARTS = ("system", "tools", "other", "history")
_TOP_MARGIN = 22
_PLOT_HEIGHT = 200

_STYLE = """
svg { display: block; width: 100%; overflow: visible; }
svg text { fill: var(--muted); font-size: 12px; }
.system { fill: var(--amber); } .tools { fill: var(--teal); }
.unknown { fill: var(--muted); } .other { fill: var(--grey); } .history { fill: var(--blue); }
.results { fill: var(--blue); } .calls { fill: var(--violet); } .messages { fill: var(--green); }
.miss { fill: var(--red); } .grid { stroke: var(--rule); }
.compaction { stroke: var(--violet); stroke-width: 2; stroke-dasharray: 4 3; }
.cached { stroke: var(--text); stroke-width: 1.5; }
.chart { padding-left: 2.5rem; }
.legend { display: flex; flex-wrap: wrap; gap: .1rem 1rem; margin: .5rem 0; font-size: .875rem; }
.legend svg, td svg { display: inline; width: 12px; height: 12px; margin-right: .35rem; }
.card > svg { margin: .5rem 0; }
.fixable { color: var(--red); } td p { overflow-wrap: anywhere; }
.finding h3 span { float: right; color: var(--green); font-size: .875rem; font-weight: normal; }
@media (max-width: 30rem) {
  .card { padding: .6rem; } td, th { font-size: .8rem; overflow-wrap: normal; }
  .finding h3 span { display: block; float: none; }
}
"""


def write_audit(audit: Audit, path: Path) -> None:
    """Write the page. It works offline and runs no script."""
    body: list[Content] = [
        tag("h1", "Context window audit"),
        _remark(f"{audit.source}: {headline(audit)}"),
    ]
    if audit.turns:
        body += [tag("h2", "Where the last request’s window went"), _last_request(audit)]
    totals = [tag("p", _totals(audit))]
    if audit.vs:
        totals.append(_remark(f"Earlier: {_totals(audit.vs)}"))
    body += [tag("h2", "All requests together"), tag("div", totals, class_="card")]
    if audit.turns:
        which = "The largest conversation" if audit.conversations > 1 else "The conversation"
        body += [tag("h2", f"{which}, request by request"), _growth(audit.turns)]
    body += [tag("h2", "Where the cache broke"), tag("div", _cache(audit), class_="card")]
    heading = "What to fix, in this order" if audit.findings else "Nothing to fix was found"
    body += [tag("h2", heading), _findings(audit.findings)]
    if audit.compactions:
        body += [tag("h2", "Compactions"), _compactions(audit)]
    if questions := "; ".join(f"whether {KINDS[kind].lower()}" for kind in audit.unchecked):
        body.append(_remark(f"The capture holds too little to check {questions}."))
    body += map(_remark, audit.warnings)
    write_page(path, page(f"Audit of {audit.source}", body, style=_STYLE))


def _remark(text: str) -> Html:
    return tag("p", text, class_="muted")


def _last_request(audit: Audit) -> Html:
    parts = _last_request_parts(audit)
    earlier = _last_request_parts(audit.vs) if audit.vs else {}
    total = sum(parts.values())
    widest = max(total, sum(earlier.values()))
    bars: list[Content] = [_bar(parts, widest)]
    if earlier:
        bars += [_remark("Earlier:"), _bar(earlier, widest)]
    rows: list[list[Content]] = [["", "tokens", "share", *(["earlier"] if earlier else [])]]
    for part in _PARTS:
        if part in parts or part in earlier:
            size = parts.get(part, 0)
            rows.append([_part_label(part), f"~{size:,}", f"{size / max(1, total):.0%}"])
            if earlier:
                rows[-1].append(f"~{earlier.get(part, 0):,}")
    text = f"It held {figure(audit, 'last_request')} tokens."
    if parts:
        largest = max(parts, key=parts.__getitem__)
        text += f" The largest share, {parts[largest] / total:.0%}, went to {_PARTS[largest]}."
    remarks = map(_remark, _window_remarks(audit))
    return tag("div", tag("p", text), bars, _table(rows), remarks, class_="card")


def _last_request_parts(audit: Audit) -> dict[str, int]:
    """The tokens of each of the `_PARTS` that the last request has."""
    if not audit.turns:
        return {}
    turn = audit.turns[-1]
    sizes = {"system": turn.system, "tools": turn.tools, "other": turn.other}
    sizes |= audit.history_parts or {"history": turn.history}
    return {part: size for part, size in sizes.items() if size}


def _window_remarks(audit: Audit) -> Iterator[str]:
    absent = [_PARTS[part] for part in ("system", "tools") if getattr(audit.tokens, part) is None]
    if absent:
        yield f"The capture leaves out {' and '.join(absent)}."
    if audit.tokens.largest_result:
        size = figure(audit, "largest_result")
        yield f"The largest result still in the window has {size} tokens."
    if audit.tokens.since_goal:
        yield f"The goal was last stated {figure(audit, 'since_goal')} tokens ago."
    yield "~ marks an estimate."


def _bar(parts: dict[str, int], widest: int) -> Html:
    shapes = []
    start = 0
    for part, size in parts.items():
        x, width = _percent(start, widest), _percent(size, widest)
        shapes.append(tag("rect", class_=part, x=x, width=width, height=28))
        start += size
    return tag("svg", shapes, height=28, role="img", aria_label=f"{start:,} tokens")


def _table(rows: Iterable[Sequence[Content]], text_columns: int = 1) -> Html:
    """A table with a header. The columns after the first `text_columns` hold numbers."""

    def row(kind: str, cells: Sequence[Content]) -> Html:
        texts = [tag(kind, cell) for cell in cells[:text_columns]]
        return tag("tr", texts, [tag(kind, cell, class_="number") for cell in cells[text_columns:]])

    head, *rest = rows
    return tag("table", row("th", head), [row("td", cells) for cells in rest])


def _totals(audit: Audit) -> str:
    usage = audit.usage
    text = f"{plural(usage.requests, 'request')} sent {figure(audit, 'sent')} tokens."
    if usage.cache_read is None:
        return f"{text} The capture does not say how many came from the cache."
    share = usage.cache_read / max(1, usage.sent)
    return f"{text} Of those, {usage.cache_read:,} ({share:.0%}) came from the cache."


def _cache(audit: Audit) -> Content:
    """Every miss, with its place in the capture."""
    misses = audit.cache_misses
    if not misses and "cache_miss" in audit.unchecked:
        return tag("p", "The capture holds too little to tell.")
    if not misses:
        return tag("p", "Nowhere: no request lost much of what was cached before it.")
    lost = sum(miss.tokens for miss in misses)
    text = f"{plural(len(misses), 'request')} paid again for {lost:,} tokens that were sent before."
    legend = "The cost is that of the request, against one that found the cache."
    return [tag("p", text), _folded(misses, _OPEN_MISSES, _miss_table), _remark(legend)]


def _miss_table(misses: Sequence[CacheMiss]) -> Html:
    rows: list[list[Content]] = [["request", "why", "tokens lost", "cost"]]
    for miss in misses:
        why = [_cause(miss), _remark(miss.place)]
        rows.append([miss.request, why, f"{miss.tokens:,}", f"{miss.cost_multiple}×"])
    return _table(rows, text_columns=2)


def _folded(entries: Sequence[_T], shown: int, draw: Callable[[Sequence[_T]], Content]) -> Content:
    """Draw the first entries, and the others in a part that opens on a click."""
    rest = entries[shown:]
    more = tag("details", tag("summary", f"{len(rest):,} more"), draw(rest)) if rest else None
    return [draw(entries[:shown]), more]


def _cause(miss: CacheMiss) -> Html:
    reason, _ = CAUSES[miss.cause]
    if miss.expected:
        return tag("span", f"{reason.capitalize()}, so a miss is to be expected.")
    where = f", first at {miss.differs_at}" if miss.differs_at else ""
    return tag("span", with_code(reason.capitalize()), f"{where}.", class_="fixable")


def _findings(findings: Sequence[Finding]) -> Iterator[Content]:
    for _, group in itertools.groupby(enumerate(findings, 1), lambda numbered: numbered[1].kind):
        cards = [_finding(number, finding) for number, finding in group]
        yield _folded(cards, _OPEN_FINDINGS, list)


def _finding(number: int, finding: Finding) -> Html:
    saved = finding.tokens_saved
    saves = tag("span", f"saves ~{saved:,} tokens a turn") if saved else None
    return tag(
        "article",
        tag("h3", f"{number}. {KINDS[finding.kind]} ", saves),
        tag("p", with_code(finding.message)),
        tag("pre", finding.detail) if finding.detail else None,
        tag("p", tag("strong", "Fix: "), with_code(finding.fix)),
        _remark(finding.place),
        class_="card finding",
    )


def _compactions(audit: Audit) -> Iterator[Html]:
    for event in audit.compactions:
        lost = tag("ul", [tag("li", sentence) for sentence in event.lost]) if event.lost else None
        yield tag("article", tag("p", str(event)), lost, _remark(event.place), class_="card")


def _growth(turns: Sequence[Turn]) -> Html:
    """A chart of the size of each request.

    Horizontal positions are percentages and text is in pixels, so labels stay legible at any width.
    """
    largest = max(turn.total for turn in turns)
    steps = (digit * 10**power for power in itertools.count() for digit in (1, 2, 5))
    step = next(step for step in steps if step >= largest / 4)
    axis_max = max(1, math.ceil(largest / step)) * step
    # A few columns have gaps between them. Many overlap a little, so that no seams show.
    width = _percent(0.9 if len(turns) <= 60 else 1.1, len(turns))

    shapes: list[Content] = list(_grid(axis_max, step))
    marks: list[Content] = []
    for index, turn in enumerate(turns):
        x, middle, end = (_percent(index + offset, len(turns)) for offset in (0, 0.5, 1))
        shapes.append(_column(turn, index + 1, x, width, axis_max))
        if turn.cache_read is not None:
            y = _y(turn.cache_read, axis_max)
            marks.append(tag("line", class_="cached", x1=x, x2=end, y1=y, y2=y))
        if turn.compacted:
            top, bottom = _TOP_MARGIN - 8, _y(0, axis_max)
            marks.append(tag("line", class_="compaction", x1=x, x2=x, y1=top, y2=bottom))
        if turn.missed:
            marks.append(tag("circle", class_="miss", cx=middle, cy=_TOP_MARGIN - 14, r=3.5))

    height = _TOP_MARGIN + _PLOT_HEIGHT + 20
    shapes.append(tag("text", "request 1", y=height - 2))
    if len(turns) > 1:
        shapes.append(tag("text", f"{len(turns):,}", x="100%", y=height - 2, text_anchor="end"))
    description = f"Tokens in each of {plural(len(turns), 'request')}"
    svg = tag("svg", shapes, marks, height=height, role="img", aria_label=description)
    legend = tag("div", _legend(turns), class_="legend")
    start = _remark(f"It starts at {turns[0].place}.")
    return tag("div", tag("div", svg, class_="chart"), legend, start, class_="card")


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
    for part in _COLUMN_PARTS:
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
    for part in _COLUMN_PARTS:
        if any(getattr(turn, part) for turn in turns):
            yield _part_label(part)
    if any(turn.cache_read is not None for turn in turns):
        yield _labelled("read from cache", "line", class_="cached", x2=12, y1=6, y2=6)
    if missed := sum(turn.missed for turn in turns):
        yield _labelled(f"cache miss ({missed:,})", "circle", class_="miss", cx=6, cy=6, r=4)
    if count := sum(turn.compacted for turn in turns):
        yield _labelled(f"compaction ({count:,})", "line", class_="compaction", x1=6, x2=6, y2=12)


def _labelled(label: str, shape: str, **attributes: str | float) -> Html:
    return tag("span", tag("svg", tag(shape, **attributes), aria_hidden="true"), label)


def _part_label(part: str) -> Html:
    return _labelled(_PARTS[part], "rect", class_=part, width=12, height=12, rx=2)


def _percent(part: float, whole: float) -> str:
    return f"{100 * part / whole:.4f}%"
