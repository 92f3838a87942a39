"""The report's review queue: the notes with evidence against them, and then those that are old."""

from collections import defaultdict
from itertools import groupby

from memory.html_page import Content, Html, tag
from memory.report.overview import Overview
from memory.report.parts import address, badge, command, folded, note_link, nothing, section
from memory.review.review import QueuedNote
from memory.text import plural

_ROWS_PER_OWNER = 4
_MAX_REASONS = 3
_MAX_NOTES_PER_ORIGINAL = 20


def reviews(overview: Overview) -> Html:
    with_evidence = [note for note in overview.due if note.has_evidence]
    old_by_owner: dict[str, list[QueuedNote]] = defaultdict(list)
    for note in overview.due:
        if not note.has_evidence:
            old_by_owner[note.answerable or ""].append(note)
    see_all = [command("memory review"), " lists all."]
    content: list[Content] = []
    if with_evidence:
        content += folded(_by_original(with_evidence), _evidence_card, 5, see_all, "stack")
    if old_by_owner:
        content += folded(list(old_by_owner.values()), _owner_card, 6, see_all, "grid")
    remark = "Confirm, edit or forget each one."
    return section("reviews", "Reviews due", remark, content or nothing("Nothing is due."))


def _by_original(notes: list[QueuedNote]) -> list[list[QueuedNote]]:
    """The queue has the notes of one imported file next to each other."""
    return [list(group) for _, group in groupby(notes, lambda note: note.original or note.path)]


def _evidence_card(notes: list[QueuedNote]) -> Html:
    shown, hidden = notes[:_MAX_NOTES_PER_ORIGINAL], notes[_MAX_NOTES_PER_ORIGINAL:]
    heading = tag("h3", f"From {notes[0].original}") if notes[0].original else None
    more = tag("p", f"{len(hidden):,} more", class_="muted") if hidden else None
    return tag(
        "div", heading, tag("div", map(_evidence, shown), class_="ruled"), more, class_="card"
    )


def _evidence(note: QueuedNote) -> Html:
    reasons = [reason for reason in note.reasons if reason.kind != "age"]
    about = " · ".join(filter(None, (note.answerable, _deliveries(note))))
    heading = tag("p", note_link(note), tag("span", about, class_="muted"), class_="row")
    lines = [tag("p", badge(reason.kind), " ", reason.detail) for reason in reasons[:_MAX_REASONS]]
    if len(reasons) > _MAX_REASONS:
        lines.append(tag("p", f"{len(reasons) - _MAX_REASONS} more", class_="muted"))
    return tag("div", heading, lines, command(reasons[0].command), class_="evidence")


def _owner_card(notes: list[QueuedNote]) -> Html:
    owner = notes[0].answerable
    # In the list's filter, a space stands for no owner.
    full_list = address(state="due", owner=owner or " ")
    count = tag("a", plural(len(notes), "note"), href=full_list, class_="muted")
    groups = _by_original(notes)
    hidden_count = sum(map(len, groups[_ROWS_PER_OWNER:]))
    more = tag("a", f"{hidden_count:,} more", href=full_list) if hidden_count else None
    heading = tag("div", tag("h3", owner or "No owner"), count, class_="row")
    return tag("div", heading, map(_age_row, groups[:_ROWS_PER_OWNER]), more, class_="card")


def _age_row(notes: list[QueuedNote]) -> Html:
    """A note, or all those that were imported from one file."""
    note = notes[0]
    name = note_link(note)
    if len(notes) > 1:
        label = f"{plural(len(notes), 'note')} from {note.original}"
        name = tag("a", label, href=address(state="due", q=str(note.original)), class_="note")
    about = " · ".join(filter(None, (str(note.clock or ""), _deliveries(*notes))))
    age = badge(note.label or "undated")
    return tag("p", name, age, tag("span", about, class_="muted"), class_="row")


def _deliveries(*notes: QueuedNote) -> str:
    count = sum(note.delivered for note in notes)
    return f"delivered {count:,}×" if count else ""
