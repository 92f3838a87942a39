"""An audit as one page: where the window went, where the cache broke, and what to fix."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from memory.support.html_page import Content, Html, page, tag, with_code, write_page
from memory.window.auditing import wording
from memory.window.auditing.chart import growth, percent, swatch
from memory.window.auditing.results import Audit, Finding

_MAX_MISSES = 20
_OPEN_FINDINGS = 3
"""This many findings of each kind are shown. The others are folded away."""

_STYLE = """
svg { display: block; width: 100%; overflow: visible; }
svg text { fill: var(--muted); font-size: 12px; }
.system { fill: var(--amber); } .tools { fill: var(--teal); }
.other { fill: var(--grey); } .history { fill: var(--blue); }
.results { fill: var(--blue); } .calls { fill: var(--violet); } .messages { fill: var(--green); }
.miss { fill: var(--red); } .grid { stroke: var(--rule); }
.compaction { stroke: var(--violet); stroke-width: 2; stroke-dasharray: 4 3; }
.cached { fill: none; stroke: var(--text); stroke-width: 1.5; vector-effect: non-scaling-stroke; }
.chart { padding-left: 2.5rem; }
.legend { display: flex; flex-wrap: wrap; gap: .1rem 1rem; margin: .5rem 0; font-size: .875rem; }
.legend svg, td svg { display: inline; width: 12px; height: 12px; margin-right: .35rem; }
.card > svg { margin: .5rem 0; }
.fixable { color: var(--red); }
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
        tag("p", f"{audit.source}: {wording.headline(audit)}", class_="muted"),
    ]
    if audit.turns:
        body += [tag("h2", "Where the last request’s window went"), _last_request(audit)]
    body += [tag("h2", "All requests together"), _totals(audit)]
    body.append(growth(audit.turns) if audit.turns else None)
    body += [tag("h2", "Where the cache broke"), _cache(audit)]
    heading = "What to fix, in this order" if audit.findings else "Nothing to fix was found"
    body += [tag("h2", heading), _findings(audit.findings)]
    if audit.compactions:
        body += [tag("h2", "Compactions"), _compactions(audit)]
    for remark in filter(None, (wording.unchecked(audit), *audit.warnings)):
        body.append(tag("p", remark, class_="muted"))
    write_page(path, page(f"Audit of {audit.source}", body, style=_STYLE))


def _last_request(audit: Audit) -> Html:
    parts = wording.last_request_parts(audit)
    earlier = wording.last_request_parts(audit.vs) if audit.vs else {}
    total = sum(parts.values())
    widest = max(total, sum(earlier.values()))
    bars: list[Content] = [_bar(parts, widest)]
    if earlier:
        bars += [tag("p", "Earlier:", class_="muted"), _bar(earlier, widest)]
    rows: list[list[Content]] = [["", "tokens", "share", *(["earlier"] if earlier else [])]]
    for part, name in wording.PARTS.items():
        if part in parts or part in earlier:
            size = parts.get(part, 0)
            label = [tag("svg", swatch(part), aria_hidden="true"), name]
            rows.append([label, f"~{size:,}", f"{size / max(1, total):.0%}"])
            if earlier:
                rows[-1].append(f"~{earlier.get(part, 0):,}")
    remarks = [tag("p", remark, class_="muted") for remark in wording.window_remarks(audit)]
    return tag("div", tag("p", wording.window(audit)), bars, _table(rows), remarks, class_="card")


def _bar(parts: dict[str, int], widest: int) -> Html:
    shapes = []
    start = 0
    for part, size in parts.items():
        x, width = percent(start, widest), percent(size, widest)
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


def _totals(audit: Audit) -> Html:
    earlier = tag("p", f"Earlier: {wording.totals(audit.vs)}", class_="muted") if audit.vs else None
    return tag("div", tag("p", wording.totals(audit)), earlier, class_="card")


def _cache(audit: Audit) -> Html:
    """The misses that lost the most, in the order in which they came."""
    misses = audit.cache_misses
    largest = set(sorted(misses, key=lambda miss: -miss.tokens)[:_MAX_MISSES])
    rows: list[list[Content]] = [["request", "why", "tokens lost", "cost"]]
    for miss in filter(largest.__contains__, misses):
        why = tag("span", wording.cause(miss), class_=None if miss.expected else "fixable")
        request = tag("span", miss.request, title=miss.place)
        rows.append([request, why, f"{miss.tokens:,}", f"{miss.cost_multiple}×"])
    content: list[Content] = [tag("p", wording.cache(audit))]
    if misses:
        legend = "The cost is that of the request, against one that found the cache."
        if len(misses) > _MAX_MISSES:
            legend += f" These are the {_MAX_MISSES} largest."
        content += [_table(rows, text_columns=2), tag("p", legend, class_="muted")]
    return tag("div", content, class_="card")


def _findings(findings: Sequence[Finding]) -> Iterator[Content]:
    next_number = 1
    for _, group in itertools.groupby(findings, lambda finding: finding.kind):
        cards = [_finding(number, finding) for number, finding in enumerate(group, next_number)]
        next_number += len(cards)
        yield cards[:_OPEN_FINDINGS]
        if folded := cards[_OPEN_FINDINGS:]:
            yield tag("details", tag("summary", f"{len(folded):,} more like this"), folded)


def _finding(number: int, finding: Finding) -> Html:
    saves = (
        tag("span", f"saves ~{finding.tokens_saved:,} tokens a turn")
        if finding.tokens_saved
        else None
    )
    return tag(
        "article",
        tag("h3", f"{number}. {wording.title(finding.kind)} ", saves),
        tag("p", with_code(finding.message)),
        tag("pre", finding.detail) if finding.detail else None,
        tag("p", tag("strong", "Fix: "), with_code(finding.fix)),
        tag("p", finding.place, class_="muted"),
        class_="card finding",
    )


def _compactions(audit: Audit) -> Iterator[Html]:
    for event in audit.compactions:
        lost = tag("ul", [tag("li", sentence) for sentence in event.lost]) if event.lost else None
        place = tag("p", event.place, class_="muted")
        yield tag("article", tag("p", wording.compaction(event)), lost, place, class_="card")
