"""The report's lists: incidents, reviews, what was forgotten, and decisions."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from memory.html_page import Content, Html, tag
from memory.lifecycle.incidents import Incident
from memory.notes.model import Note
from memory.report.overview import RECENT_DAYS, Departure, Overview
from memory.report.parts import address, badge, command, folded, note_link, nothing, section
from memory.text import plural

_DECISION_ORDER = ("unknown", "proposed", "accepted", "rejected", "archived", "superseded")


def header(overview: Overview) -> Html:
    notes, due, found = overview.notes, len(overview.due), len(overview.incidents)
    decided = sum(note.binding for note in notes if note.type == "decision")
    figures = [
        ("incidents", found, "incident" if found == 1 else "incidents", "overdue"),
        ("reviews", due, "due for review", "due"),
        ("decisions", decided, f"{'decision' if decided == 1 else 'decisions'} in force", ""),
        (
            "notes",
            sum(note.active for note in notes),
            f"active of {plural(len(notes), 'note')}",
            "",
        ),
    ]
    tiles = (
        tag("a", tag("b", f"{n:,}", class_=look if n else None), label, href=f"#{name}")
        for name, n, label, look in figures
    )
    title = [
        tag("p", f"Memory report · {overview.today}", class_="muted"),
        tag("h1", overview.name),
    ]
    return tag("header", tag("div", title), tag("nav", tiles, aria_label="Summary"), id="top")


def incidents(overview: Overview) -> Html:
    known = {note.id for note in overview.notes}

    def row(it: Incident) -> Html:
        text = it.message.removesuffix(f": `{it.command}`")
        opener = tag("a", "read the note", href=address(note=it.id)) if it.id in known else None
        who = tag("p", badge(it.kind), tag("b", it.owner), opener, class_="line")
        return tag("div", who, tag("p", f"{text}:"), command(it.command), class_="card incident")

    rest = [command("memory incidents"), " lists all."]
    content = folded(overview.incidents, row, 5, rest, "stack") if overview.incidents else None
    broken = None
    if paths := overview.unreadable:
        text = f"{plural(len(paths), 'file')} cannot be read, such as {paths[0]}. See why with "
        broken = tag("p", text, command("memory lint"), class_="card incident")
    quiet = None if content or broken else nothing("No incidents.")
    return section("incidents", "Incidents", "These need a person now.", content, broken, quiet)


def reviews(overview: Overview) -> Html:
    by_owner: dict[str, list[Note]] = defaultdict(list)
    for note in overview.due:
        by_owner[note.owner or ""].append(note)

    def row(note: Note) -> Html:
        since = tag("span", str(note.clock or ""), class_="muted")
        return tag("p", note_link(note), badge(note.label or "undated"), since, class_="row")

    def card(owner: str) -> Html:
        notes = by_owner[owner]
        listed = address(state="due", owner=owner or " ")
        count = tag("a", plural(len(notes), "note"), href=listed, class_="muted")
        more = tag("a", f"{len(notes) - 4:,} more", href=listed) if len(notes) > 4 else None
        heading = tag("div", tag("h3", owner or "No owner"), count, class_="row")
        return tag("div", heading, map(row, notes[:4]), more, class_="card")

    rest = [command("memory review"), " lists all."]
    content = folded([*by_owner], card, 6, rest, "grid") if by_owner else nothing("Nothing is due.")
    return section("reviews", "Reviews due", "Confirm, edit or forget each one.", content)


def forgotten(overview: Overview) -> Html:
    notes = {note.id: note for note in overview.notes}

    def row(it: Departure) -> Html:
        event = it.event
        name = note_link(notes[event.id]) if event.id in notes else event.id
        when = f"{event.action} {event.day}" + (f" by {event.by}" if event.by else "")
        heading = tag("p", name, tag("span", when, class_="muted"), class_="row")
        why = tag("p", event.reason or "No reason was given.", class_="muted")
        return tag("div", heading, why, command(it.command))

    content: Content = nothing("Nothing was archived or deleted.")
    if overview.forgotten:
        rest = [command("memory log"), " lists all."]
        content = tag("div", folded(overview.forgotten, row, 5, rest, "ruled"), class_="card")
    return section("forgotten", "Forgotten lately", f"In the last {RECENT_DAYS} days.", content)


def decisions(overview: Overview) -> Html:
    found = {note.id: note for note in overview.notes if note.type == "decision"}
    chains = sorted(_chains(overview, found), key=lambda it: str(it[0].created), reverse=True)
    chains.sort(key=lambda it: (len(it) == 1, _DECISION_ORDER.index(it[0].status)))

    def step(note: Note) -> Html:
        about = " · ".join(filter(None, (note.owner, str(note.created or ""))))
        decayed = badge(note.label) if note.label else None
        cells = [note_link(note), tag("span", about, class_="muted"), decayed, badge(note.status)]
        return tag("li", cells, class_=f"row {note.status}")

    def chain(notes: list[Note]) -> Html:
        return tag("ol", map(step, notes), class_="chain")

    counts = Counter(note.status for note in found.values())
    remark = ", ".join(f"{counts[it]:,} {it}" for it in _DECISION_ORDER if counts[it])
    rest = tag("a", "The list has all.", href=address(type="decision", state="all"))
    if not chains:
        return section("decisions", "Decisions", "", nothing("No decision is recorded."))
    content = tag("div", folded(chains, chain, 8, rest, "ruled"), class_="card")
    return section(
        "decisions", "Decisions", f"{remark}. Each stands above what it replaces.", content
    )


def _chains(overview: Overview, found: dict[str, Note]) -> Iterator[list[Note]]:
    """Each decision that nothing claims to replace, followed by those before it."""

    def joined(name: str, kind: str) -> list[str]:
        return [it.id for it in overview.edges[name] if it.kind == kind and it.id in found]

    shown: set[str] = set()
    # The members of a cycle all have a successor, and must still be shown.
    for head in sorted(found, key=lambda name: bool(joined(name, "superseded_by"))):
        if head not in shown:
            chain = [head]
            for name in chain:
                chain += [it for it in joined(name, "supersedes") if it not in chain]
            shown.update(chain)
            yield [found[name] for name in chain]
