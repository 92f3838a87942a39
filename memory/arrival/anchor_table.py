"""The anchors of every note, in the index. The table follows the catalog."""

import json
import re
from collections.abc import Iterable
from typing import NamedTuple

import apsw

from memory.arrival.anchors import NAMES, mentions
from memory.arrival.errors import Output, fixed_words
from memory.index.catalog import Catalog
from memory.index.database import Index
from memory.notes.model import Record

_PASSIVE_SECONDS = 0.6


class Row(NamedTuple):
    number: int
    """The note's number in the catalog."""
    kind: str
    key: str
    text: str
    offset: int
    is_listed: bool


def key_of(kind: str, text: str) -> str:
    """What an anchor is looked up by: a file's name, a symbol's last part, or an error's words."""
    if kind not in NAMES:
        return " ".join(fixed_words(text))
    return re.split("/" if kind == "path" else "[.:#]", text)[-1]


def with_keys(catalog: Catalog, kind: str, keys: Iterable[str]) -> list[Row]:
    where = "kind = ? and key in (select value from json_each(?))"
    return _select(catalog, where, kind, json.dumps(list(keys)))


def errors(catalog: Catalog, *, with_messages: bool = False) -> list[Row]:
    return _select(catalog, "kind in ('error', ?)", "message" if with_messages else "error")


def printed_errors(catalog: Catalog, text: str, *, failed: bool = False) -> list[Row]:
    """The errors in a command's output that some note quotes, whatever its status."""
    output = Output(text)
    rows = errors(catalog, with_messages=failed)
    return [
        row
        for row in rows
        if output.has_error(row.text, row.key.split(), exactly=row.kind == "message")
    ]


def paths_and_symbols(catalog: Catalog) -> list[Row]:
    """The paths and symbols of the active notes, except handoffs, which are never kept current."""
    notes = "select number from notes where status in ('active', 'accepted') and type != 'handoff'"
    return _select(catalog, f"kind in {NAMES} and number in ({notes})")


def of_note(catalog: Catalog, note_id: str) -> list[Row]:
    return _select(catalog, "number in (select number from notes where id = ?)", note_id)


def _select(catalog: Catalog, where: str, *bindings: str) -> list[Row]:
    def work() -> list[Row]:
        update(catalog)
        rows = catalog.index.db.execute(f"select * from anchors where {where}", bindings)
        return [Row(*row) for row in rows]

    return catalog.index.run(work)


def update(catalog: Catalog) -> bool:
    """Bring the table up to date. False if a hook had to leave some of that to the next."""
    return catalog.update_derived("anchors", _drop_removed, _add_note, _PASSIVE_SECONDS)


def _drop_removed(index: Index) -> None:
    index.db.execute("delete from anchors where number not in (select number from notes)")


def _add_note(db: apsw.Connection, number: int, record: Record) -> None:
    for anchor, offset, is_listed in mentions(record):
        key = key_of(anchor.kind, anchor.text)
        row = Row(number, anchor.kind, key, anchor.text, offset, is_listed)
        db.execute("insert into anchors values (?, ?, ?, ?, ?, ?)", row)
