"""The report's decisions, each with those that it replaces indented below it."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from memory.notes.model import Note
from memory.report.overview import Overview
from memory.report.parts import address, badge, dated, facts, folded, note_link, nothing, section
from memory.support.html_page import Html, tag

_ORDER = ("unknown", "proposed", "accepted", "rejected", "archived", "superseded")
_STEPS = {
    "supersedes": "replaces",
    "would_replace": "would replace",
    "would_have_replaced": "would have replaced",
}
_MAX_INDENT = 4
_MAX_ROWS_PER_TREE = 12


class _Row(NamedTuple):
    """A decision, and the kind of the edge that leads to it from the one `above`."""

    note: Note
    depth: int = 0
    kind: str = ""
    above: Note | None = None


def decisions(overview: Overview) -> Html:
    by_id = {note.id: note for note in overview.notes if note.type == "decision"}
    if not by_id:
        return section("decisions", "Decisions", "", nothing("No decision is recorded."))
    # The order is by status. Then those that replace others come first, and then the newest.
    trees = sorted(
        _trees(overview, by_id), key=lambda tree: str(tree[0].note.created), reverse=True
    )
    trees.sort(key=lambda tree: (_ORDER.index(tree[0].note.status), len(tree) == 1))
    counts = Counter(note.status for note in by_id.values())
    totals = [f"{counts[status]:,} {status}" for status in _ORDER if counts[status]]
    see_all = tag("a", "The list has all.", href=address(type="decision", state="all"))
    content = tag("div", folded(trees, _draw_tree, 8, see_all, "ruled"), class_="card")
    return section("decisions", "Decisions", f"{', '.join(totals)}.", content)


def _draw_tree(rows: list[_Row]) -> Html:
    hidden_count = len(rows) - _MAX_ROWS_PER_TREE
    more = tag("li", f"{hidden_count:,} more", class_="muted") if hidden_count > 0 else None
    return tag("ul", map(_draw_row, rows[:_MAX_ROWS_PER_TREE]), more, class_="tree")


def _draw_row(row: _Row) -> Html:
    note = row.note
    step = None
    if row.above:
        # Where the indentation stops growing, words have to say what replaces it.
        subject = f"“{row.above.title}” " if row.depth > _MAX_INDENT else ""
        step = tag("span", f"{subject}{_STEPS[row.kind]} ", class_="step")
    cells = [
        tag("span", step, note_link(note)),
        facts(note.owner, dated("created", note.created)),
        badge(note.label) if note.label else None,
        badge(note.status),
    ]
    return tag("li", cells, class_=f"row depth-{min(row.depth, _MAX_INDENT)}")


def _trees(overview: Overview, by_id: dict[str, Note]) -> Iterator[list[_Row]]:
    """Yield each decision that nothing has replaced, followed by those below it, depth first."""

    def is_replaced(note_id: str) -> bool:
        edges = overview.edges[note_id]
        return any(edge.kind == "superseded_by" and edge.id in by_id for edge in edges)

    expanded: set[str] = set()
    # Decisions that were replaced are tried too, last, or a cycle of them would not be shown.
    for head in sorted(by_id, key=is_replaced):
        if head in expanded:
            continue
        rows, pending = [], [_Row(by_id[head])]
        while pending:
            row = pending.pop()
            rows.append(row)
            # What a proposal would replace has a tree of its own.
            if row.kind in ("", "supersedes") and row.note.id not in expanded:
                expanded.add(row.note.id)
                pending += [
                    _Row(by_id[edge.id], row.depth + 1, edge.kind, row.note)
                    for edge in reversed(overview.edges[row.note.id])
                    if edge.kind in _STEPS and edge.id in by_id
                ]
        yield rows
