"""The passages of every note, and their keywords in FTS5. These tables follow the catalog.

A passage's id is its note's number and its position. Position 0 is the head: the title and the
other names. Every note has a head and at least one more passage.
"""

import os
import re
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import apsw

from memory.index.catalog import Catalog
from memory.index.database import Index
from memory.language import terms
from memory.notes import ids
from memory.notes.model import Record
from memory.text import fold

POSITION_BITS = 16
_LAYOUT = "2"
"""Raise this when chunks or terms change. Vectors are kept, because their keys are content."""
_NOTES_A_TRANSACTION = 2000
_TOKENIZER = " ".join(f"'{it}'" for it in terms.TOKENIZER)
_TABLES = f"""
drop table if exists postings; drop table if exists keywords; drop table if exists passages;
create table passages (id integer primary key, start integer, end integer, words integer,
    key integer);
create virtual table keywords using fts5 (text, content = '', contentless_delete = 1,
    tokenize = "{_TOKENIZER}");
create virtual table postings using fts5vocab (keywords, instance);
create table if not exists vectors (model text, key integer, checksum integer,
    unused_since integer, vector blob, unique (model, key));
"""


class IndexedPassage(NamedTuple):
    meaning: str
    """The text to embed, or nothing."""
    words: str
    start: int = 0
    """Where it lies in the body. A passage made from the frontmatter has no extent."""
    end: int = 0


def content_key(text: str) -> int:
    from hashlib import blake2b

    digest = blake2b(text.encode("utf-8", "replace"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def summary(record: Record) -> str:
    """What a note's frontmatter says beyond its title."""
    fact = [it for it in (record.entity, record.attribute, record.value) if it]
    stated = "" if all(fold(it) in fold(record.title) for it in fact) else " ".join(fact)
    return "\n".join(filter(None, [stated, record.description, *record.triggers.get("when", ())]))


def passages_of(record: Record) -> list[IndexedPassage]:
    from memory.language import chunks
    from memory.notes import markdown

    # A title such as `2026-03-02` or `0042` can be looked up, but has no meaning to embed.
    title = record.title if re.search(r"[^\W\d_]{3}|[^\0-\u2bff]", record.title) else ""
    names = " ".join([record.title, *record.aliases, *record.tags])
    place = re.findall(r"[^\W_]+", f"{_folders(record)} {ids.slug_of(record.id)}")
    said = set(re.findall(r"[^\W_]+", names.casefold()))
    labels = [word for word in place if word.casefold() not in said]
    head = " ".join([names, *labels, record.owner or "", record.source or ""])

    skip = markdown.after_title(record.body, record.title)
    found = []
    for start, end, headings in chunks.split(record.body[skip:])[: 2**POSITION_BITS - 2]:
        text = "\n".join([*headings, record.body[skip + start : skip + end].strip()])
        found.append(IndexedPassage(f"{title}\n{text}".strip(), text, skip + start, skip + end))
    if (stated := summary(record)) or record.aliases or not found:
        meaning = "\n".join(filter(None, [record.title, *record.aliases, stated]))
        found.append(IndexedPassage(meaning, stated))
    return [IndexedPassage(title, head), *found]


def _folders(record: Record) -> str:
    """The folders that an author chose. The top one only gives the type."""
    return " ".join(record.id.split("/")[1:-1])


def version(index: Index) -> str:
    """A value that changes whenever the passages do."""
    return str(index.get("passages"))


def is_current(index: Index) -> bool:
    return bool(index.get("followed") == f"{_LAYOUT} {index.get('generation')}")


def create_tables(index: Index, *, afresh: bool = False) -> None:
    """Create the tables, if they are missing or in another layout."""
    if afresh or index.get("passages layout") != _LAYOUT:
        with index.write():
            if afresh or index.get("passages layout") != _LAYOUT:
                index.create_tables(_TABLES)
                index.put("passages layout", _LAYOUT)
                index.put("followed", "")


def update(catalog: Catalog, *, seconds: float | None = None) -> bool:
    """Bring the passages level with the catalog. False if `seconds` were not enough."""
    index = catalog.index
    deadline = None if seconds is None else time.monotonic() + seconds
    while not is_current(index):
        with index.write() as db:
            create_tables(index)
            if _advance(catalog, db, deadline):
                index.put("followed", f"{_LAYOUT} {index.get('generation')}")
                return True
        if deadline is not None and time.monotonic() > deadline:
            return False
    return True


def _advance(catalog: Catalog, db: apsw.Connection, deadline: float | None) -> bool:
    """Do one transaction's share of the work, and say whether that was all."""
    gone = db.execute(
        f"delete from passages where id >> {POSITION_BITS} not in (select number from notes)"
        " returning id"
    ).fetchall()
    db.executemany("delete from keywords where rowid = ?", gone)
    listed = db.execute(
        "select number from notes where status != 'broken' and"
        f" number << {POSITION_BITS} not in (select id from passages) order by number"
    )
    new = [number for (number,) in listed]
    catalog.index.put("passages", os.urandom(8).hex())
    for number, found in numbered_passages(catalog, new[:_NOTES_A_TRANSACTION]):
        insert(db, number, found)
        if deadline is not None and time.monotonic() > deadline:
            return False
    return len(new) <= _NOTES_A_TRANSACTION


def insert(db: apsw.Connection, number: int, passages: Sequence[IndexedPassage]) -> None:
    """Add the passages of the note with this number. The first is its head."""
    for position, passage in enumerate(passages):
        passage_id = number << POSITION_BITS | position
        words = terms.for_index(passage.words)
        key = content_key(passage.meaning) if passage.meaning else None
        row = (passage_id, passage.start, passage.end, len(terms.stems(words)), key)
        db.execute("insert into passages values (?, ?, ?, ?, ?)", row)
        db.execute("insert into keywords (rowid, text) values (?, ?)", (passage_id, words))


def numbered_passages(
    catalog: Catalog, numbers: list[int]
) -> Iterator[tuple[int, list[IndexedPassage]]]:
    for number in numbers:
        for record in catalog.select("number = ?", (number,)):
            yield number, passages_of(record)
