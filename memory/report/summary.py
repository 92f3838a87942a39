"""The report's header, its incidents, and what was forgotten."""

from memory.findings.incidents import Incident
from memory.report.commands import command
from memory.report.overview import RECENT_DAYS, Departure, Overview
from memory.report.parts import address, badge, code, folded, note_link, nothing, section
from memory.support.html_page import Content, Html, tag, with_code
from memory.support.text import plural


def header(overview: Overview) -> Html:
    incident_count = len(overview.incidents)
    incident_noun = "incident" if incident_count == 1 else "incidents"
    evidence_count = sum(note.has_evidence for note in overview.due)
    decision_count = sum(note.binding for note in overview.notes if note.type == "decision")
    decision_noun = "decision" if decision_count == 1 else "decisions"
    active_count = sum(note.active for note in overview.notes)
    tiles = [
        _tile("incidents", incident_count, incident_noun, "overdue"),
        _tile("evidence", evidence_count, "may be wrong", "overdue"),
        _tile("reviews", len(overview.due) - evidence_count, "due for review", "due"),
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


def incidents(overview: Overview) -> Html:
    known_ids = {note.id for note in overview.notes}

    def row(incident: Incident) -> Html:
        text = incident.message.removesuffix(f": `{incident.command}`")
        link = None
        if incident.id in known_ids:
            link = tag("a", "read the note", href=address(note=incident.id))
        heading = tag("p", badge(incident.kind), tag("b", incident.owner), link, class_="line")
        remedies = [command(overview, *steps) for steps in incident.ways_to_settle()]
        return tag(
            "div", heading, tag("p", with_code(f"{text}:")), remedies, class_="card incident"
        )

    content: Content = nothing("No incidents.")
    if overview.incidents:
        see_all = [code("memory incidents"), " lists all."]
        content = folded(overview.incidents, row, 5, see_all, "stack")
    return section("incidents", "Incidents", "These need a person now.", content)


def unreadable(overview: Overview) -> Html | None:
    if not overview.unreadable:
        return None
    paths = folded(overview.unreadable, lambda path: tag("p", code(path)), 5, None, "stack")
    how = command(overview, "memory lint", label="For the line and the fix")
    remark = "They count for nothing until someone mends them in an editor."
    card = tag("div", paths, how, class_="card incident")
    return section("unreadable", "Unreadable files", remark, card)


def forgotten(overview: Overview) -> Html:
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
        see_all = [code("memory log"), " lists all."]
        content = tag("div", folded(overview.forgotten, row, 5, see_all, "ruled"), class_="card")
    return section("forgotten", "Forgotten lately", f"In the last {RECENT_DAYS} days.", content)
