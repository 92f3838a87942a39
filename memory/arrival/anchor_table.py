"""The anchors of every note, in the index. The table follows the catalog."""

import json
import re
import time
from collections.abc import Iterable
from typing import Any, NamedTuple

from memory.arrival.anchors import Anchor, mentions
from memory.arrival.errors import Output, fixed_words
from memory.index.catalog import Catalog
from memory.notes.model import Record

_LAYOUT = "7"
"""Raise this when notes get other anchors."""
_PASSIVE_SECONDS = 0.25
_NOTES_PER_TRANSACTION = 2000
_TABLE = """
drop table if exists anchors;
create table anchors (number integer, kind text, key text, text text, offset integer,
    is_listed integer);
create index anchors_key on anchors (kind, key);
create index anchors_number on anchors (number);
"""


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
    if kind == "error":
        return " ".join(fixed_words(text))
    return re.split("/" if kind == "path" else "[.:#]", text)[-1]


def with_keys(catalog: Catalog, kind: str, keys: Iterable[str]) -> list[Row]:
    where = "kind = ? and key in (select value from json_each(?))"
    return _select(catalog, where, kind, json.dumps(list(keys)))


def errors(catalog: Catalog) -> list[Row]:
    return _select(catalog, "kind = 'error'")


def printed_errors(catalog: Catalog, text: str) -> list[Row]:
    """The error anchors that are in a command's output, whatever their notes' status."""
    output = Output(text)
    rows = errors(catalog)
    printed = {key for key in {row.key for row in rows} if output.has_error(key.split())}
    return [row for row in rows if row.key in printed]


def paths_and_symbols(catalog: Catalog) -> list[Row]:
    """Those of the notes that may be in force. A handoff only tells of its own day."""
    notes = "select number from notes where status in ('active', 'accepted') and type != 'handoff'"
    return _select(catalog, f"kind != 'error' and number in ({notes})")


def of_note(catalog: Catalog, note_id: str) -> list[Row]:
    return _select(catalog, "number in (select number from notes where id = ?)", note_id)


def _select(catalog: Catalog, where: str, *bindings: str) -> list[Row]:
    def work() -> list[Row]:
        update(catalog)
        rows = catalog.index.db.execute(f"select * from anchors where {where}", bindings)
        return [Row(*row) for row in rows]

    return catalog.index.run(work)


def update(catalog: Catalog) -> None:
    """Bring the table up to date. A hook does a little of that, and leaves the rest to the next."""
    index = catalog.index
    deadline = time.monotonic() + _PASSIVE_SECONDS if index.passive else float("inf")
    while index.get("anchored") != _state(catalog) and time.monotonic() < deadline:
        with index.write():
            _update_batch(catalog, deadline)


def _state(catalog: Catalog) -> str:
    return f"{_LAYOUT} {catalog.index.get('generation')}"


def _update_batch(catalog: Catalog, deadline: float) -> None:
    """The catalog never uses a number twice, so the highest one read marks the progress."""
    index = catalog.index
    if index.get("anchors layout") != _LAYOUT:
        index.create_tables(_TABLE)
        index.put("anchors layout", _LAYOUT)
        index.put("anchored up to", 0)
    index.db.execute("delete from anchors where number not in (select number from notes)")
    unread: list[Any] = index.db.execute(
        "select number from notes where number > ? and status != 'broken' order by number limit ?",
        (index.get("anchored up to"), _NOTES_PER_TRANSACTION),
    ).fetchall()
    for (number,) in unread:
        for record in catalog.select("number = ?", (number,)):
            rows = [
                Row(
                    number,
                    anchor.kind,
                    key_of(anchor.kind, anchor.text),
                    anchor.text,
                    offset,
                    is_listed,
                )
                for anchor, offset, is_listed in mentions(record)
            ]
            index.db.executemany("insert into anchors values (?, ?, ?, ?, ?, ?)", rows)
        index.put("anchored up to", number)
        if time.monotonic() > deadline:
            return
    if len(unread) < _NOTES_PER_TRANSACTION:
        index.put("anchored", _state(catalog))


def anchors_of(catalog: Catalog, record: "Record") -> list["Anchor"]:
    """A note's anchors. If the table has not reached it, only this note is parsed."""
    index = catalog.index

    def stored() -> list[Anchor] | None:
        number = index.db.execute("select number from notes where path = ?", (record.path,)).get
        is_read = index.get("anchors layout") == _LAYOUT and (number or 0) <= index.get(
            "anchored up to"
        )
        if not is_read:
            return None
        query = "select kind, text from anchors where number = ? order by rowid"
        return [Anchor(*row) for row in index.db.execute(query, (number,))]

    anchors = index.run(stored)
    if anchors is None:
        anchors = [mention.anchor for mention in mentions(record)]
    return anchors
