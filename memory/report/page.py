"""The report's page, and its sections on what needs a person. `contents` has the other sections."""

import os
from collections import defaultdict
from functools import partial
from itertools import groupby
from pathlib import Path

from memory.findings.incidents import Incident
from memory.findings.review import QueuedNote
from memory.notes import display
from memory.notes.model import Note
from memory.report import contents
from memory.report.overview import RECENT_DAYS, Departure, Overview
from memory.report.parts import (
    address,
    badge,
    command,
    dated,
    facts,
    folded,
    keeping_steps,
    list_link,
    note_link,
    nothing,
    section,
    settling_commands,
)
from memory.support.html_page import Content, Html, page, page_file, tag, with_code, write_page
from memory.support.text import id_word, plural

_ROWS_PER_OWNER = 3
_MAX_REASONS = 3
_NOTES_SHOWN_PER_ORIGINAL = 2


def write_report(overview: Overview, path: str | os.PathLike[str]) -> Path:
    """Write the page in one step, so that a web server never sees half of it."""
    target = page_file(path, "--out")
    body = [
        _header(overview),
        _incidents(overview),
        _unreadable(overview),
        _evidence(overview),
        _proposals(overview),
        _old_notes(overview),
        _usage(overview),
        contents.always_loaded(overview),
        contents.decay(overview),
        _forgotten(overview),
        contents.decisions(overview),
        contents.note_list(overview),
    ]
    style, script = (
        Path(__file__).with_name(name).read_text("utf-8") for name in ("report.css", "report.js")
    )
    title = f"{overview.name}: memory report"
    notes = contents.entries(overview)
    write_page(target, page(title, body, style=style, script=script, data=notes))
    return target


def _header(overview: Overview) -> Html:
    incident_count = len(overview.incidents)
    incident_noun = "incident" if incident_count == 1 else "incidents"
    evidence_count = sum(note.has_evidence for note in overview.due)
    old_count = sum(not (note.has_evidence or note.is_undecided) for note in overview.due)
    decision_count = sum(note.binding for note in overview.notes if note.type == "decision")
    decision_noun = "decision" if decision_count == 1 else "decisions"
    active_count = sum(note.active for note in overview.notes)
    tiles = [
        _tile("incidents", incident_count, incident_noun, "overdue"),
        _tile("evidence", evidence_count, "may be wrong", "overdue"),
        _tile("reviews", old_count, "due for review", "due"),
        _tile("decisions", decision_count, f"{decision_noun} in force", ""),
        _tile("notes", active_count, f"active of {plural(len(overview.notes), 'note')}", ""),
    ]
    if overview.unreadable:
        tiles.insert(1, _tile("unreadable", len(overview.unreadable), "unreadable", "overdue"))
    title = [
        tag("p", f"Memory report · {overview.today}", class_="muted"),
        tag("h1", overview.name),
    ]
    return tag("header", tag("div", title), tag("nav", tiles, aria_label="Summary"), id="top")


def _tile(section_id: str, count: int, label: str, class_: str) -> Html:
    """A count that links to its section. `class_` colours it, unless it is zero."""
    figure = tag("b", f"{count:,}", class_=class_ if count else None)
    return tag("a", figure, label, href=f"#{section_id}")


def _incidents(overview: Overview) -> Html:
    known_ids = {note.id for note in overview.notes}

    def row(incident: Incident) -> Html:
        text = incident.message.removesuffix(f": `{incident.command}`")
        link = None
        if incident.id in known_ids:
            link = tag("a", "read the note", href=address(note=incident.id))
        heading = tag("p", badge(incident.kind), tag("b", incident.owner), link, class_="line")
        body = [tag("p", with_code(f"{text}:")), settling_commands(overview, incident)]
        return tag("div", heading, body, class_="card incident")

    see_all = with_code("`memory incidents` lists all.")
    content = folded(overview.incidents, row, 5, see_all, "stack") or nothing("No incidents.")
    return section("incidents", "Incidents", "These need a person now.", content)


def _unreadable(overview: Overview) -> Html | None:
    if not overview.unreadable:
        return None
    paths = folded(overview.unreadable, lambda path: tag("p", tag("code", path)), 5, None, "stack")
    how = command(overview, "memory lint", label="For the line and the fix")
    remark = "They count for nothing until someone mends them in an editor."
    card = tag("div", paths, how, class_="card incident")
    return section("unreadable", "Unreadable files", remark, card)


def _evidence(overview: Overview) -> Html:
    notes = [note for note in overview.due if note.has_evidence]
    # The queue has the notes of one imported file next to each other.
    groups = [
        list(group) for _, group in groupby(notes, lambda note: note.origin_file or note.path)
    ]
    see_all = list_link(state="evidence")
    cards = folded(groups, partial(_evidence_card, overview), 5, see_all, "stack")
    content = cards or nothing("No note is disputed, stale or in conflict with another.")
    remark = "There is evidence against these. Correct, confirm or forget each one."
    return section("evidence", "May be wrong", remark, content)


def _evidence_card(overview: Overview, notes: list[QueuedNote]) -> Html:
    """A note, or several from one file."""
    if len(notes) == 1:
        row = _evidence_row(overview, notes[0])
        return tag("div", tag("div", row, class_="ruled"), class_="card")
    heading = tag("h3", f"{len(notes):,} notes from {notes[0].origin_file}")
    see_all = list_link(state="evidence")
    rows = folded(
        notes, partial(_evidence_row, overview), _NOTES_SHOWN_PER_ORIGINAL, see_all, "ruled"
    )
    return tag("div", heading, rows, class_="card")


def _evidence_row(overview: Overview, note: QueuedNote) -> Html:
    reasons = [reason for reason in note.reasons if reason.kind != "age"]
    last_review = dated("reviewed", note.reviewed) or dated("created", note.created)
    about = facts(note.answerable, last_review, _deliveries(note))
    lines = [tag("p", note_link(note), about, class_="row")]
    for reason in reasons[:_MAX_REASONS]:
        detail = tag("span", with_code(reason.detail))
        lines.append(tag("p", badge(reason.kind), detail, class_="reason"))
    if len(reasons) > _MAX_REASONS:
        more = plural(len(reasons) - _MAX_REASONS, "more reason")
        lines.append(tag("p", tag("a", more, href=address(note=note.id), class_="muted")))
    has_rival = any(reason.kind == "conflict" for reason in reasons)
    holds = "If both hold" if has_rival else "If it still holds"
    forget = f"memory forget {id_word(note.id)} --reason 'Found wrong'"
    lines.append(command(overview, *keeping_steps(note), label=holds))
    lines.append(command(overview, forget, label="If it is wrong"))
    return tag("div", lines, class_="item")


def _proposals(overview: Overview) -> Html | None:
    def card(note: Note) -> Html:
        name = id_word(note.id)
        heading = tag("p", note_link(note), facts(note.type, *display.remarks(note)), class_="row")
        words = tag("p", display.quotation(note)) if note.said else None
        says = tag("p", with_code(display.statement(note)), class_="muted")
        accept = command(overview, f"memory accept {name}", label="If it holds")
        reject = command(overview, f"memory reject {name} --reason 'Not agreed'", label="If not")
        return tag("div", heading, words, says, accept, reject, class_="card")

    waiting = [
        note
        for note in overview.notes
        if note.written_status == note.status == "proposed" or (note.active and note.is_unreviewed)
    ]
    waiting.sort(key=lambda note: not note.arrives)
    cards = folded(waiting, card, 5, list_link(state="proposed"), "stack")
    remark = (
        "Proposals, and lessons that a model noted. Those with a person's words arrive already."
    )
    return section("proposals", "To decide", remark, cards) if cards else None


def _usage(overview: Overview) -> Html | None:
    def row(note: Note) -> Html:
        return tag("p", note_link(note), facts(str(used.of(note.id))), class_="row")

    used = overview.usage
    if not used.conversations:
        return None
    given = [note for note in overview.notes if note.id in used.notes]
    given.sort(key=lambda note: -used.of(note.id).tokens)
    never = [note for note in overview.notes if note.arrives and note.id not in used.notes]
    see_all = with_code("`memory list --usage` has all.")
    cards = [
        tag(
            "div",
            tag("h3", f"{title}: {len(notes):,}"),
            folded(notes, row, shown, see_all, "ruled"),
            class_="card",
        )
        for title, notes, shown in (("Given to agents", given, 8), ("Never given", never, 0))
    ]
    return section("usage", "What agents got", str(used), tag("div", cards, class_="stack"))


def _old_notes(overview: Overview) -> Html:
    by_owner: dict[str, list[QueuedNote]] = defaultdict(list)
    for note in overview.due:
        if not note.has_evidence and not note.is_undecided:
            by_owner[note.answerable or ""].append(note)
    see_all = list_link(state="age")
    cards = folded(list(by_owner.values()), partial(_owner_card, overview), 6, see_all, "grid")
    remark = "Nothing speaks against these but their age. Confirm those that still hold."
    return section("reviews", "Due for review", remark, cards or nothing("Nothing is due."))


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
    why = facts(reason.detail if note.clock else None, note.origin_file, _deliveries(note))
    return tag("div", heading, tag("p", why), settling_commands(overview, reason), class_="item")


def _deliveries(note: QueuedNote) -> str | None:
    return f"delivered {note.delivered:,}×" if note.delivered else None


def _forgotten(overview: Overview) -> Html:
    notes = {note.id: note for note in overview.notes}

    def row(departure: Departure) -> Html:
        event = departure.event
        name = note_link(notes[event.id]) if event.id in notes else tag("span", departure.title)
        when = f"{event.action} {event.day}"
        if event.by:
            when += f" by {event.by}"
        heading = tag("p", name, tag("span", when, class_="muted"), class_="row")
        # The log starts a deletion's reason with the title, which stands above it here.
        why = (event.reason or "No reason was given.").removeprefix(f'"{departure.title}": ')
        return tag(
            "div", heading, tag("p", why, class_="muted"), command(overview, departure.command)
        )

    content: Content = nothing("Nothing was archived or deleted.")
    if overview.forgotten:
        see_all = with_code("`memory log` lists all.")
        content = tag("div", folded(overview.forgotten, row, 5, see_all, "ruled"), class_="card")
    return section("forgotten", "Forgotten lately", f"In the last {RECENT_DAYS} days.", content)
