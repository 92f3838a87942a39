"""The report's page, and its sections on what needs a person. `contents` has the other sections."""

import os
from collections import Counter, defaultdict
from functools import partial
from itertools import groupby
from pathlib import Path

from memory.errors import Reason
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
    event_line,
    evidence,
    facts,
    folded,
    list_link,
    note_link,
    nothing,
    queue_of,
    section,
    settling_commands,
    verdicts,
)
from memory.support.html_page import Content, Html, page, page_file, tag, with_code, write_page
from memory.support.text import plural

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
    waiting = Counter(map(queue_of, overview.notes))
    decision_count = sum(note.binding for note in overview.notes if note.type == "decision")
    decision_noun = "decision" if decision_count == 1 else "decisions"
    active_count = sum(note.active for note in overview.notes)
    tiles = [
        _tile("incidents", incident_count, incident_noun, "overdue"),
        _tile("evidence", waiting["evidence"], "may be wrong", "overdue"),
        _tile("reviews", waiting["age"], "due for review", "due"),
        _tile("decisions", decision_count, f"{decision_noun} in force", ""),
        _tile("notes", active_count, f"active of {plural(len(overview.notes), 'note')}", ""),
    ]
    if waiting["undecided"]:
        tiles.insert(2, _tile("proposals", waiting["undecided"], "to decide", "due"))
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
    def row(incident: Incident) -> Html:
        text = incident.message.removesuffix(f": `{incident.command}`")
        link = None
        if incident.id in overview.by_id:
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
    notes = [note for note in overview.due if queue_of(note) == "evidence"]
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
    heading = None
    if len(notes) > 1:
        heading = tag("h3", f"{len(notes):,} notes from {notes[0].origin_file}")
    see_all = list_link(state="evidence")
    rows = folded(notes, partial(_case, overview), _NOTES_SHOWN_PER_ORIGINAL, see_all, "ruled")
    return tag("div", heading, rows, class_="card")


def _case(overview: Overview, note: Note) -> Html:
    """A note to judge: what speaks for it and against it, and the command for either verdict."""

    def reason_line(reason: Reason) -> Html:
        return tag("p", badge(reason.kind), tag("span", with_code(reason.detail)), class_="reason")

    review = "noted by a model" if note.is_unreviewed else dated("reviewed", note.reviewed)
    about = facts(note.type, note.answerable, review, _deliveries(note))
    lines: list[Content] = [tag("p", note_link(note)), tag("p", about)]
    if queue_of(note) == "undecided":
        lines.append(tag("blockquote", display.quotation(note)))
        lines.append(tag("p", with_code(display.statement(note))))
    for edge in overview.edges[note.id]:
        if edge.kind == "would_replace":
            lines.append(tag("p", "Replaces: ", note_link(overview.by_id[edge.id]), class_="muted"))
    lines += folded(evidence(note), reason_line, _MAX_REASONS, None, "stack")
    for label, steps in verdicts(overview, note).items():
        lines.append(command(overview, *steps, label=label))
    return tag("div", lines, class_="item case")


def _proposals(overview: Overview) -> Html | None:
    waiting = [note for note in overview.notes if queue_of(note) == "undecided"]
    waiting.sort(key=lambda note: (not evidence(note), not note.arrives))
    rows = folded(waiting, partial(_case, overview), 5, list_link(state="undecided"), "ruled")
    remark = "Proposals, and lessons that a model noted. Those with a quotation arrive already."
    card = tag("div", rows, class_="card")
    return section("proposals", "To decide", remark, card) if waiting else None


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
        if queue_of(note) == "age":
            by_owner[note.answerable or ""].append(note)
    see_all = list_link(state="age")
    cards = folded(list(by_owner.values()), partial(_owner_card, overview), 6, see_all, "grid")
    remark = "Nothing speaks against these but their age. Confirm those that still hold."
    return section("reviews", "Due for review", remark, cards or nothing("Nothing is due."))


def _owner_card(overview: Overview, notes: list[QueuedNote]) -> Html:
    owner = notes[0].answerable
    # In the list's filter, a space stands for no owner.
    full_list = address(state="age", owner=owner or " ")
    label = (
        f"See all {len(notes):,}" if len(notes) > _ROWS_PER_OWNER else plural(len(notes), "note")
    )
    count = tag("a", label, href=full_list, class_="muted")
    heading = tag("div", tag("h3", owner or "No owner"), count, class_="row")
    rows = (_age_row(overview, note) for note in notes[:_ROWS_PER_OWNER])
    return tag("div", heading, tag("div", rows, class_="ruled"), class_="card")


def _age_row(overview: Overview, note: QueuedNote) -> Html:
    reason = note.reasons[0]
    heading = tag("p", note_link(note), badge(note.label or "undated"), class_="row")
    why = facts(reason.detail if note.clock else None, note.origin_file, _deliveries(note))
    return tag("div", heading, tag("p", why), settling_commands(overview, reason), class_="item")


def _deliveries(note: Note) -> str | None:
    count = note.delivered if isinstance(note, QueuedNote) else 0
    return f"delivered {count:,}×" if count else None


def _forgotten(overview: Overview) -> Html:
    """A card for what went together, so that one large prune hides nothing else."""

    def row(departure: Departure) -> Html:
        note = overview.by_id.get(departure.event.id)
        name = tag("p", note_link(note) if note else tag("span", departure.title), class_="row")
        # The log starts a deletion's reason with the title, which stands above it here.
        why = (departure.event.reason or "No reason given.").removeprefix(f'"{departure.title}": ')
        return tag("div", name, tag("p", facts(why)), command(overview, departure.command))

    def card(departures: list[Departure]) -> Html:
        event = departures[0].event
        when = event_line(event)
        see_all = list_link(state="archived", q=f'"{when}"') if event.action == "archived" else log
        rows = folded(departures, row, 2, see_all, "ruled")
        return tag("div", tag("h3", when), rows, class_="card")

    together = defaultdict(list)
    for departure in overview.forgotten:
        event = departure.event
        together[event.day, event.action, event.by, event.cause].append(departure)
    log = with_code("`memory log` lists all.")
    cards = folded(list(together.values()), card, 5, log, "stack")
    content = cards or nothing("Nothing was archived or deleted.")
    archive = tag("a", "Filter the archive.", href=address(state="archived"))
    remark = [f"In the last {RECENT_DAYS} days. ", archive]
    return section("forgotten", "Forgotten lately", remark, content)
