"""Keeping a note's history within the frontmatter's limit. Git still has what is left out."""

from dataclasses import replace

from memory.notes.frontmatter import Document
from memory.notes.import_marks import import_marks
from memory.notes.model import Event, Note
from memory.notes.schema import MAX_FRONTMATTER_BYTES, key_name
from memory.notes.values import read_value

_ROUTINE_ACTIONS = ("confirmed", "edited")
_ROOMY_BYTES = MAX_FRONTMATTER_BYTES * 3 // 4
"""Routine events go from this size on, which leaves room for a merge of two clones' events."""


def trim_history(document: Document, note: Note, max_events: int) -> None:
    """Drop the oldest routine events and, if that is not enough, the oldest reasons."""
    entries = document.fields["history"]
    surplus_events = len(entries) - max_events
    surplus_bytes = document.frontmatter_size - _ROOMY_BYTES
    if surplus_events <= 0 and surplus_bytes <= 0:
        return
    sizes = document.item_sizes("history")
    dropped: dict[int, object] = {}
    for position, event in _old_events(document, note).items():
        if len(dropped) >= surplus_events and surplus_bytes <= 0:
            break
        if event.action in _ROUTINE_ACTIONS and not (event.from_status or event.to_status):
            dropped[position] = None
            surplus_bytes -= sizes[position]
    document.replace_items("history", dropped)
    if document.frontmatter_size > MAX_FRONTMATTER_BYTES:
        _drop_reasons(document, note)


def _drop_reasons(document: Document, note: Note) -> None:
    """Standing depends on the events that are left, but not on the reasons given for them."""
    entries = document.fields["history"]
    surplus_bytes = document.frontmatter_size - _ROOMY_BYTES
    shortened: dict[int, object] = {}
    for position, event in _old_events(document, note).items():
        if event.reason and surplus_bytes > 0:
            entry = entries[position]
            shortened[position] = {key: entry[key] for key in entry if key_name(key) != "reason"}
            surplus_bytes -= len(event.reason.encode())
    document.replace_items("history", shortened)


def _old_events(document: Document, note: Note) -> dict[int, Event]:
    """The events that may be dropped or shortened, by their position in the history.

    The others stay as they are: an entry that cannot be read, a dispute, the latest event of each
    action, and the last mark of an import.
    """
    events = {}
    for position, entry in enumerate(document.fields["history"]):
        try:
            (events[position],) = read_value("history", [entry])
        except ValueError:
            continue
    marks = import_marks(replace(note, history=tuple(events.values())))
    last_mark = marks[-1].event if marks else None
    latest = {event.action: position for position, event in events.items()}
    return {
        position: event
        for position, event in events.items()
        if position != latest[event.action]
        and event is not last_mark
        and event.action != "disputed"
    }
