"""How a note is put into words: in a listing, in a briefing, by a hook and over MCP."""

from collections.abc import Iterable
from typing import NamedTuple

from memory.notes.markdown import after_title, without_comments
from memory.notes.model import Note
from memory.notes.schema import GLOB_KINDS, KEYS, PERSONAL, TEAM
from memory.support.text import one_line

NO_STRONG_MATCH = "No note matches well."

ALL_KEYS = (
    "path",
    *(name for name, key in KEYS.items() if key.shown != "never"),
    *("strength", "archive_on", "description", "reason"),
)
MAIN_KEYS = (*(name for name, key in KEYS.items() if key.shown == "show and read"), "reason")
_MAX_DOUBT_LENGTH = 200
_MAX_STATEMENT_LENGTH = 300


class Columns(NamedTuple):
    """A note as one row of a listing."""

    id: str
    type: str
    status: str
    date: str
    title: str


def columns(note: Note) -> Columns:
    labels = ", ".join(filter(None, (*_provenance(note), *note.doubts, note.label)))
    status = f"{note.status} ({labels})" if labels else note.status
    return Columns(note.id, note.type, status, str(note.clock or "undated"), note.title)


def doubts(note: Note) -> list[str]:
    """`disputed: …` and `stale: …`, each with its first reason, if the note is so."""
    lines = []
    for kind in note.doubts:
        first, *others = (reason for reason in note.reasons if reason.kind == kind)
        more = f", and {len(others)} more" if others else ""
        lines.append(f"{kind}: {one_line(first.detail, _MAX_DOUBT_LENGTH)}{more}")
    return lines


def _provenance(note: Note) -> list[str]:
    """A note's store, unless that is the team's, and whether only a model vouches for it."""
    labels = []
    if note.store != TEAM:
        labels.append(PERSONAL if note.store == PERSONAL else f"from {note.store}")
    if note.is_unreviewed and note.arrives:
        labels.append("noted by a model")
    return labels


def remarks(note: Note) -> list[str]:
    """What has to be said wherever the note is: whose it is, and any doubt about it."""
    return [*_provenance(note), *doubts(note)]


def quotation(note: Note, max_length: int | None = None) -> str:
    """A person's words as an attributed fact, or "". Worded as a command, they would be doubted."""
    if not note.said:
        return ""
    when = f" on {note.said['date']}" if "date" in note.said else ""
    quote = one_line(note.said["quote"], max_length) if max_length else note.said["quote"]
    return f'{note.said.get("by", "A person")} said{when}: "{quote}"'


def place(note: Note) -> str | None:
    """Where the text of an original's note stands."""
    return f"in {note.path}:{note.body_line}" if note.original else None


def text_of(note: Note) -> str:
    """The body, without comments and without a first line that only repeats the title."""
    return without_comments(note.body[after_title(note.body, note.title) :]).strip()


def key_values(note: Note, keys: Iterable[str]) -> list[tuple[str, str]]:
    """Those of `keys` that have a value, each with that value on one line.

    `reason` is why a note that is not active got its status.
    """
    values: dict[str, object] = {}
    for key in keys:
        if key in GLOB_KINDS:
            values |= {f"{key}.{kind}": items for kind, items in getattr(note, key).items()}
        elif key == "said":
            values[key] = quotation(note)
        elif key == "reason":
            reasons = [event.reason for event in note.history if event.to_status]
            values[key] = reasons[-1] if reasons and not note.active else None
        else:
            values[key] = getattr(note, key)
    return [
        (key, ", ".join(value) if isinstance(value, tuple) else str(value))
        for key, value in values.items()
        if value
    ]


def headline(note: Note, *details: str | None) -> str:
    """A note on one line, whatever its status, as MCP's tools list it."""
    binding = "binding" if note.binding else None
    labels = [note.type, note.status, binding, note.label, str(note.clock or "undated"), *details]
    labels += [place(note), *remarks(note)]
    return f"{note.title} ({', '.join(filter(None, labels))}) [{note.id}]"


def statement(note: Note) -> str:
    """The start of what a note says beyond its title, on one line."""
    return one_line(text_of(note)[: 4 * _MAX_STATEMENT_LENGTH], _MAX_STATEMENT_LENGTH)


def fact_statement(note: Note) -> str:
    return f"{note.entity} {note.attribute}: {note.value}"


def whole_entry(note: Note) -> str:
    """A list item with a note's title and all its text, as the briefing has a preference."""
    return _item(note.title, one_line(text_of(note)))


def short_entry(note: Note, detail: str) -> str:
    """A list item with a note's title, one detail and its id."""
    return f"{with_remarks(_item(note.title, detail), note)} [{note.id}]"


def with_remarks(text: str, note: Note) -> str:
    return f"{text} ({'; '.join(remarks(note))})" if remarks(note) else text


def hook_heading(note: Note, why: str) -> str:
    """The line with which a hook gives a note: what it is, its date, and why it comes."""
    kind = f"binding {note.type}" if note.binding else note.type
    if note.status == "proposed":
        kind = f"{note.type}, not yet accepted"
    # A quotation has its own date and name.
    labels = [kind] if note.said else [f"{kind}, {note.clock or 'undated'}", note.owner]
    labels += [note.label if note.overdue else None, why, place(note), *remarks(note)]
    line = f"- {one_line(note.title, 200)} ({'; '.join(filter(None, labels))}) [{note.id}]"
    if note.said:
        return f"{line}\n  {quotation(note, 240)}"
    return f"{line}: {one_line(note.description, 300)}" if note.description else line


def _item(title: str, detail: str = "") -> str:
    return f"- {title}: {detail}" if detail and detail != title else f"- {title}"
