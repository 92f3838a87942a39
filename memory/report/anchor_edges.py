"""The `anchor` edges that `related` finds for one note, for all notes at once."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import Any

from memory.arrival import anchor_table
from memory.arrival.anchor_table import Row
from memory.arrival.matching import telling_matches
from memory.index.view import View

_MAX_EDGES_PER_ANCHOR = 16


def anchor_edges(view: View) -> dict[str, list[str]]:
    """By a note's id, the other active notes that quote something that it quotes."""
    state = f"{view.catalog.generation} {view.today}"
    edges: dict[str, list[str]] = view.catalog.index.cached_json(
        "anchor edges 1", state, lambda: _find(view)
    )
    return edges


def _find(view: View) -> dict[str, list[str]]:
    numbered: Any = view.catalog.index.db.execute("select number, id from notes")
    ids: dict[int, str] = dict(numbered)
    edges: dict[str, dict[str, None]] = defaultdict(dict)
    for rows in _rows_by_key(view):
        quoting = _quoting_by_meaning(view, rows)
        for row in rows:
            others = (other for other in quoting[_meaning(row)] if other != ids[row.number])
            edges[ids[row.number]] |= dict.fromkeys(islice(others, _MAX_EDGES_PER_ANCHOR))
    return {note_id: list(others) for note_id, others in edges.items() if others}


def _rows_by_key(view: View) -> Iterator[list[Row]]:
    """The anchors under each key that several notes have."""
    catalog = view.catalog
    keys = {row.key for row in anchor_table.paths_and_symbols(catalog)}
    rows = anchor_table.errors(catalog)
    for kind in ("path", "symbol"):
        rows += anchor_table.with_keys(catalog, kind, sorted(keys))
    by_key = defaultdict(list)
    for row in rows:
        if not row.is_listed:
            by_key[row.kind, row.key].append(row)
    return (same for same in by_key.values() if len({row.number for row in same}) > 1)


def _meaning(row: Row) -> str:
    return row.key if row.kind == "error" else row.text


def _quoting_by_meaning(view: View, rows: list[Row]) -> dict[str, list[str]]:
    """For each anchor of one key, the notes that quote it, a tail of it, or what ends in it."""
    exact: dict[str, list[str]] = {_meaning(row): [] for row in rows}
    for match in telling_matches(view, rows):
        exact[_meaning(match.row)].append(match.note.id)
    quoting = {text: list(note_ids) for text, note_ids in exact.items()}
    for text, note_ids in exact.items():
        for tail in (text[start:] for start in range(1, len(text))):
            if tail in exact:
                quoting[text] += exact[tail]
                quoting[tail] += note_ids
    return quoting
