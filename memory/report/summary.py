"""The report's lists: incidents, what was forgotten, and decisions."""

from collections import Counter
from collections.abc import Iterator

from memory.html_page import Content, Html, tag
from memory.lifecycle.incidents import Incident
from memory.notes.model import Note
from memory.report.overview import RECENT_DAYS, Departure, Overview
from memory.report.parts import address, badge, command, folded, note_link, nothing, section
from memory.text import plural

_DECISION_ORDER = ("unknown", "proposed", "accepted", "rejected", "archived", "superseded")


def header(overview: Overview) -> Html:
    incident_count = len(overview.incidents)
    incident_noun = "incident" if incident_count == 1 else "incidents"
    decision_count = sum(note.binding for note in overview.notes if note.type == "decision")
    decision_noun = "decision" if decision_count == 1 else "decisions"
    active_count = sum(note.active for note in overview.notes)
    tiles = [
        _tile("incidents", incident_count, incident_noun, "overdue"),
        _tile("reviews", len(overview.due), "due for review", "due"),
        _tile("decisions", decision_count, f"{decision_noun} in force", ""),
        _tile("notes", active_count, f"active of {plural(len(overview.notes), 'note')}", ""),
    ]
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
        remedy = command(incident.command)
        return tag("div", heading, tag("p", f"{text}:"), remedy, class_="card incident")

    content: list[Content] = []
    if overview.incidents:
        see_all = [command("memory incidents"), " lists all."]
        content += folded(overview.incidents, row, 5, see_all, "stack")
    if paths := overview.unreadable:
        text = f"{plural(len(paths), 'file')} cannot be read, such as {paths[0]}. See why with "
        content.append(tag("p", text, command("memory lint"), class_="card incident"))
    if not content:
        content.append(nothing("No incidents."))
    return section("incidents", "Incidents", "These need a person now.", content)


def forgotten(overview: Overview) -> Html:
    notes = {note.id: note for note in overview.notes}

    def row(departure: Departure) -> Html:
        event = departure.event
        name = note_link(notes[event.id]) if event.id in notes else event.id
        when = f"{event.action} {event.day}"
        if event.by:
            when += f" by {event.by}"
        heading = tag("p", name, tag("span", when, class_="muted"), class_="row")
        why = tag("p", event.reason or "No reason was given.", class_="muted")
        return tag("div", heading, why, command(departure.command))

    content: Content = nothing("Nothing was archived or deleted.")
    if overview.forgotten:
        see_all = [command("memory log"), " lists all."]
        content = tag("div", folded(overview.forgotten, row, 5, see_all, "ruled"), class_="card")
    return section("forgotten", "Forgotten lately", f"In the last {RECENT_DAYS} days.", content)


def decisions(overview: Overview) -> Html:
    by_id = {note.id: note for note in overview.notes if note.type == "decision"}
    if not by_id:
        return section("decisions", "Decisions", "", nothing("No decision is recorded."))
    # Chains of several decisions come first. Then the order is by status, and then newest first.
    chains = sorted(_chains(overview, by_id), key=lambda chain: str(chain[0].created), reverse=True)
    chains.sort(key=lambda chain: (len(chain) == 1, _DECISION_ORDER.index(chain[0].status)))

    def row(note: Note) -> Html:
        about = " · ".join(filter(None, (note.owner, str(note.created or ""))))
        decayed = badge(note.label) if note.label else None
        cells = [note_link(note), tag("span", about, class_="muted"), decayed, badge(note.status)]
        return tag("li", cells, class_=f"row {note.status}")

    def draw_chain(chain: list[Note]) -> Html:
        return tag("ol", map(row, chain), class_="chain")

    counts = Counter(note.status for note in by_id.values())
    totals = [f"{counts[status]:,} {status}" for status in _DECISION_ORDER if counts[status]]
    remark = f"{', '.join(totals)}. Each stands above what it replaces."
    see_all = tag("a", "The list has all.", href=address(type="decision", state="all"))
    content = tag("div", folded(chains, draw_chain, 8, see_all, "ruled"), class_="card")
    return section("decisions", "Decisions", remark, content)


def _chains(overview: Overview, by_id: dict[str, Note]) -> Iterator[list[Note]]:
    """Yield each decision that nothing claims to replace, followed by those that it replaces."""

    def linked_decisions(note_id: str, kind: str) -> list[str]:
        edges = overview.edges[note_id]
        return [edge.id for edge in edges if edge.kind == kind and edge.id in by_id]

    def has_successor(note_id: str) -> bool:
        return bool(linked_decisions(note_id, "superseded_by"))

    shown: set[str] = set()
    # Decisions that have a successor are tried too, last, or a cycle of them would not be shown.
    for head in sorted(by_id, key=has_successor):
        if head in shown:
            continue
        chain = [head]
        # The loop also visits the ids that it appends.
        for note_id in chain:
            replaced_ids = linked_decisions(note_id, "supersedes")
            chain += [replaced_id for replaced_id in replaced_ids if replaced_id not in chain]
        shown.update(chain)
        yield [by_id[note_id] for note_id in chain]
