"""The report's review queue: the notes with evidence against them, and then those that are old."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import groupby

from memory.findings.review import QueuedNote
from memory.report.commands import command, keeping_steps
from memory.report.overview import Overview
from memory.report.parts import address, badge, dated, facts, folded, note_link, nothing, section
from memory.support.html_page import Content, Html, tag, with_code
from memory.support.text import id_word, plural

_ROWS_PER_OWNER = 3
_MAX_REASONS = 3
_NOTES_SHOWN_PER_ORIGINAL = 2
_LEFT_BY_IMPORT = "The import names any note that it does not update. Settle those one by one."


def evidence(overview: Overview) -> Html:
    notes = [note for note in overview.due if note.has_evidence]
    content: Content = nothing("No note is disputed, stale or in conflict with another.")
    if notes:
        see_all = tag("a", "The list has all.", href=address(state="evidence"))
        content = folded(
            _by_original(notes), partial(_evidence_card, overview), 5, see_all, "stack"
        )
    remark = "There is evidence against these. Correct, confirm or forget each one."
    return section("evidence", "May be wrong", remark, content)


def old_notes(overview: Overview) -> Html:
    by_owner: dict[str, list[QueuedNote]] = defaultdict(list)
    for note in overview.due:
        if not note.has_evidence:
            by_owner[note.answerable or ""].append(note)
    content: Content = nothing("Nothing is due.")
    if by_owner:
        see_all = tag("a", "The list has all.", href=address(state="age"))
        content = folded(
            list(by_owner.values()), partial(_owner_card, overview), 6, see_all, "grid"
        )
    remark = "Nothing speaks against these but their age. Confirm those that still hold."
    return section("reviews", "Due for review", remark, content)


def _by_original(notes: list[QueuedNote]) -> list[list[QueuedNote]]:
    """The queue has the notes of one imported file next to each other."""
    return [list(group) for _, group in groupby(notes, lambda note: note.original or note.path)]


def _evidence_card(overview: Overview, notes: list[QueuedNote]) -> Html:
    """A note, or several from one file below the command that imports them all again."""
    if len(notes) == 1:
        row = _evidence(overview, notes[0], _imports(overview, notes))
        return tag("div", tag("div", row, class_="ruled"), class_="card")
    heading = tag("h3", f"{len(notes):,} notes from {notes[0].original}")
    see_all = tag("a", "The list has all.", href=address(state="evidence"))
    rows = folded(notes, partial(_evidence, overview), _NOTES_SHOWN_PER_ORIGINAL, see_all, "ruled")
    imports = _imports(overview, notes)
    remark = tag("p", _LEFT_BY_IMPORT, class_="muted") if imports else None
    return tag("div", heading, imports, remark, rows, class_="card")


def _imports(overview: Overview, notes: list[QueuedNote]) -> list[Html]:
    lines = dict.fromkeys(reason.command for note in notes for reason in note.reasons)
    imports = (line for line in lines if line.startswith("memory import"))
    return [command(overview, line, label="To take the new text") for line in imports]


def _evidence(overview: Overview, note: QueuedNote, imports: Sequence[Html] = ()) -> Html:
    reasons = [reason for reason in note.reasons if reason.kind != "age"]
    about = facts(note.answerable, _last_review(note), _deliveries(note))
    lines = [tag("p", note_link(note), about, class_="row")]
    for reason in reasons[:_MAX_REASONS]:
        detail = reason.detail.removesuffix(f"; `{reason.command}` imports it again")
        lines.append(tag("p", badge(reason.kind), tag("span", with_code(detail)), class_="reason"))
    if len(reasons) > _MAX_REASONS:
        more = plural(len(reasons) - _MAX_REASONS, "more reason")
        lines.append(tag("p", tag("a", more, href=address(note=note.id), class_="muted")))
    has_rival = any(reason.kind == "conflict" for reason in reasons)
    holds = "If both hold" if has_rival else "If it still holds"
    forget = f"memory forget {id_word(note.id)} --reason 'Found wrong'"
    lines += imports
    lines.append(command(overview, *keeping_steps(note), label=holds))
    lines.append(command(overview, forget, label="If it is wrong"))
    return tag("div", lines, class_="item")


def _owner_card(overview: Overview, notes: list[QueuedNote]) -> Html:
    owner = notes[0].answerable
    # In the list's filter, a space stands for no owner.
    full_list = address(state="age", owner=owner or " ")
    count = tag("a", plural(len(notes), "note"), href=full_list, class_="muted")
    hidden_count = len(notes) - _ROWS_PER_OWNER
    more = tag("a", f"{hidden_count:,} more", href=full_list) if hidden_count > 0 else None
    heading = tag("div", tag("h3", owner or "No owner"), count, class_="row")
    rows = (_age_row(overview, note) for note in notes[:_ROWS_PER_OWNER])
    return tag("div", heading, tag("div", rows, class_="ruled"), more, class_="card")


def _age_row(overview: Overview, note: QueuedNote) -> Html:
    reason = note.reasons[0]
    heading = tag("p", note_link(note), badge(note.label or "undated"), class_="row")
    why = facts(reason.detail if note.clock else None, note.original, _deliveries(note))
    remedies = [command(overview, *steps) for steps in reason.ways_to_settle()]
    return tag("div", heading, tag("p", why), remedies, class_="item")


def _last_review(note: QueuedNote) -> str | None:
    return dated("reviewed", note.reviewed) or dated("created", note.created)


def _deliveries(note: QueuedNote) -> str | None:
    return f"delivered {note.delivered:,}×" if note.delivered else None
