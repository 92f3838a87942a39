"""The passages of every note, and their keywords in FTS5. These tables follow the catalog.

A passage's id holds its note's number in the high bits and its position in the low ones. Position 0
is the head: the title and the other names. Every note has a head and at least one more passage.
"""

import os
import re
from collections.abc import Sequence
from hashlib import blake2b
from typing import NamedTuple

import apsw

from memory.index.catalog import Catalog
from memory.index.database import Index
from memory.language import chunks, terms
from memory.language.chunks import WithoutData
from memory.notes import ids, markdown
from memory.notes.model import Record
from memory.support.text import fold

POSITION_BITS = 16
_MAX_EXAMPLES = 8
_MAX_CHUNKS = 2**POSITION_BITS - 2
"""Two positions are reserved, for the head and for the passage made from the frontmatter."""


class IndexedPassage(NamedTuple):
    meaning: str
    """The text to embed. It is empty if the passage gets no vector."""
    words: str
    """The text to index for keyword search."""
    start: int = 0
    """Where the passage lies in the body. One made from the frontmatter has 0 for both ends."""
    end: int = 0


def content_key(text: str) -> int:
    """The 64-bit hash under which the vector of `text` is stored."""
    digest = blake2b(text.encode("utf-8", "replace"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def summary(record: Record) -> str:
    """What a note's frontmatter says beyond its title."""
    fact_parts = [part for part in (record.entity, record.attribute, record.value) if part]
    title_states_fact = all(fold(part) in fold(record.title) for part in fact_parts)
    fact = "" if title_states_fact else " ".join(fact_parts)
    return "\n".join(filter(None, [fact, record.description, *record.triggers.get("when", ())]))


def passages_of(record: Record) -> list[IndexedPassage]:
    """A note's head, the chunks of its body and, if needed, a passage for its frontmatter."""
    title = meaningful_title(record)
    head = IndexedPassage(title, _head_words(record))

    offset = markdown.after_title(record.body, record.title)
    body = WithoutData(record.body[offset:])
    passages = []
    for start, end, headings in chunks.split(body.text)[:_MAX_CHUNKS]:
        text = "\n".join([*headings, body.text[start:end].strip()])
        meaning = f"{title}\n{text}".strip()
        start, end = body.span_in_whole(start, end)
        passages.append(IndexedPassage(meaning, text, offset + start, offset + end))
    frontmatter = summary(record)
    if frontmatter or record.aliases or not passages:
        meaning = "\n".join(filter(None, [record.title, *record.aliases, frontmatter]))
        passages.append(IndexedPassage(meaning, frontmatter))
    # Each says by itself when the note is needed. A skill's are compared by its own triggers.
    for example in (
        record.triggers.get("examples", ())[:_MAX_EXAMPLES] if record.type != "skill" else ()
    ):
        passages.append(IndexedPassage(example, example))
    return [head, *passages]


def opening_texts(index: Index, records: Sequence[Record]) -> list[str]:
    """What is embedded for the first passage of each note. Call `update` first.

    The passage's place is read from the index, which is far quicker than cutting the note again.
    """
    first_id = f"(number << {POSITION_BITS}) + 1"
    sql = f"select notes.id, start, end from notes join passages on passages.id = {first_id}"
    places = {note_id: slice(start, end) for note_id, start, end in index.db.execute(sql)}
    texts = []
    for record in records:
        opening = WithoutData(record.body[places.get(record.id, slice(0))]).text.strip()
        texts.append(f"{meaningful_title(record)}\n{opening}".strip())
    return texts


def meaningful_title(record: Record) -> str:
    """The title, unless it is one like `2026-03-02` or `0042`, which has no meaning to embed.

    One with meaning has three letters in a row, or a character from U+2C00 on, as Chinese has.
    """
    return record.title if re.search(r"[^\W\d_]{3}|[^\0-\u2bff]", record.title) else ""


def _head_words(record: Record) -> str:
    """A note's title, aliases and tags, the other words of its path, its owner and its source."""
    names = " ".join([record.title, *record.aliases, *record.tags])
    name_words = set(re.findall(r"[^\W_]+", names.casefold()))
    path_words = re.findall(r"[^\W_]+", f"{_subfolders(record)} {ids.slug_of(record.id)}")
    new_words = [word for word in path_words if word.casefold() not in name_words]
    quote = record.said["quote"] if record.said else ""
    return " ".join([names, *new_words, record.owner or "", record.source or "", quote])


def _subfolders(record: Record) -> str:
    """The folders that an author chose. The top one is left out, as it only gives the type."""
    return " ".join(record.id.split("/")[1:-1])


def version(index: Index) -> str:
    """A value that changes whenever the passages do."""
    return str(index.get("passages"))


def mark_changed(index: Index) -> None:
    index.put("passages", os.urandom(8).hex())


def update(catalog: Catalog) -> bool:
    """Bring the passages up to date with the catalog. False if a hook ran out of time."""
    return catalog.update_derived(
        "passages", _drop_removed, lambda db, number, note: insert(db, number, passages_of(note))
    )


def _drop_removed(index: Index) -> None:
    delete(index.db, f"id >> {POSITION_BITS} not in (select number from notes)")
    mark_changed(index)


def delete(db: apsw.Connection, where: str) -> None:
    """Delete the passages that meet an SQL condition, with their keywords."""
    passage_ids = db.execute(f"delete from passages where {where} returning id").fetchall()
    db.executemany("delete from keywords where rowid = ?", passage_ids)


def insert(db: apsw.Connection, number: int, passages: Sequence[IndexedPassage]) -> None:
    """Add the passages of the note with this number. The first is its head."""
    for position, passage in enumerate(passages):
        passage_id = number << POSITION_BITS | position
        words = terms.for_index(passage.words)
        key = content_key(passage.meaning) if passage.meaning else None
        row = (passage_id, passage.start, passage.end, len(terms.stems(words)), key)
        db.execute("insert into passages values (?, ?, ?, ?, ?)", row)
        db.execute("insert into keywords (rowid, text) values (?, ?)", (passage_id, words))
