"""What the report's sections share: links, labels, lists, and commands to paste anywhere."""

from collections.abc import Callable, Sequence
from datetime import date
from typing import TypeVar
from urllib.parse import quote, urlencode

from memory.errors import Finding, Reason
from memory.findings.incidents import accepting_steps
from memory.findings.review import QueuedNote
from memory.notes.model import Event, Note
from memory.notes.standing import confirm_command, unexpire_command
from memory.report.overview import Overview
from memory.search.graph import CLAIMS
from memory.support.html_page import Content, Html, tag
from memory.support.text import id_word, shell_word

Item = TypeVar("Item")
_MAX_ROWS = 200


def address(**choices: str) -> str:
    """A link within the page, to open a `note` or set the list's filters. It never leads away."""
    return "#" + urlencode(choices, quote_via=quote, safe="/", errors="replace")


def note_link(note: Note) -> Html:
    return tag("a", note.title, href=address(note=note.id), class_="note")


def list_link(**filters: str) -> Html:
    """A link to the list of notes, with these filters set."""
    return tag("a", "The list has all.", href=address(**filters))


def badge(word: str) -> Html:
    """A coloured label. `word` is also its CSS class, so it must not be a user's text."""
    return tag("span", word.replace("_", " "), class_=f"badge {word}")


def facts(*parts: str | None) -> Html:
    """Small print beside a title. Parts that are empty are left out."""
    return tag("span", " · ".join(filter(None, parts)), class_="muted")


def dated(label: str, day: date | None) -> str | None:
    return f"{label} {day}" if day else None


def event_line(event: Event, reason: str | None = None) -> str:
    who = f" by {event.by}" if event.by else ""
    return f"{event.day} {event.action}{who}" + (f": {reason}" if reason else "")


def section(name: str, title: str, remark: Content, *content: Content) -> Html:
    heading = tag("header", tag("h2", title), tag("p", remark, class_="muted"))
    return tag("section", heading, content, id=name)


def nothing(text: str) -> Html:
    """The card that stands in for an empty list."""
    return tag("p", text, class_="card muted")


def folded(
    items: Sequence[Item], draw: Callable[[Item], Html], shown: int, see_all: Content, class_: str
) -> list[Content]:
    """Draw the first `shown` items, and put more behind a click.

    If there are too many for the page, `see_all` tells the reader where to find them all.
    """
    if not items:
        return []
    content: list[Content] = [tag("div", map(draw, items[:shown]), class_=class_)]
    if len(items) > shown:
        more = tag("div", map(draw, items[shown:_MAX_ROWS]), class_=class_)
        notice = None
        if len(items) > _MAX_ROWS:
            notice = tag("p", f"The first {_MAX_ROWS} are here. ", see_all, class_="muted")
        label = tag("summary", f"{len(items) - shown:,} more" if shown else "Show them")
        content.append(tag("details", label, more, notice))
    return content


def command(overview: Overview, *steps: str, label: str | None = None) -> Html:
    """One line that runs the steps in turn, with a button that copies it."""
    line: list[Content] = []
    for step in steps:
        line += [" && " if line else None, _for_any_folder(overview, step)]
    when = tag("span", label, class_="muted") if label else None
    return tag("p", when, tag("code", line), tag("button", "Copy", class_="copy"), class_="command")


def settling_commands(overview: Overview, finding: Finding) -> list[Html]:
    """A line for each way to settle a finding."""
    return [command(overview, *steps) for steps in finding.ways_to_settle()]


def store_option(overview: Overview) -> str:
    return f"--store {shell_word(str(overview.root))}"


def _for_any_folder(overview: Overview, line: str) -> Content:
    """A command with the store's path, so that it works in any folder."""
    store = tag("span", f" {store_option(overview)}")
    if line.startswith("memory fact set -- "):
        return ["memory fact set", store, line.removeprefix("memory fact set")]
    return [line, store]


def queue_of(note: Note) -> str | None:
    """Why a note waits for a person: `undecided`, `evidence` or `age`. It is shown only there."""
    if note.written_status == note.status == "proposed" or (note.active and note.is_unreviewed):
        return "undecided"
    if isinstance(note, QueuedNote):
        return "evidence" if note.has_evidence else "age"
    return None


def evidence(note: Note) -> list[Reason]:
    return [reason for reason in note.reasons if reason.kind not in ("undecided", "age")]


def verdicts(overview: Overview, note: Note) -> dict[str, Sequence[str]]:
    """The commands that keep a waiting note, and those that end it, each under a label."""
    name = id_word(note.id)
    # Accepting a note ends what it supersedes, which then cannot be confirmed.
    claims = {edge.id for edge in overview.edges[note.id] if edge.kind in CLAIMS["proposed"]}
    rivals = [overview.by_id[rival] for rival in sorted(_conflicting_ids(note) - claims)]
    kept = [note, *rivals]
    steps = [step for one in evidence(note) if one.choices for step in one.choices[0]]
    if note.expired:
        steps.append(unexpire_command(note))
    steps += [step for one in kept if queue_of(one) == "undecided" for step in accepting_steps(one)]
    is_undecided = queue_of(note) == "undecided"
    if evidence(note) or not is_undecided:
        steps.append(confirm_command(*kept))
    verb = "reject" if is_undecided else "forget"
    return {
        "If both hold" if rivals else "If it holds": steps,
        "If it is wrong": [f"memory {verb} {name} --reason 'Found wrong'"],
    }


def _conflicting_ids(note: Note) -> set[str]:
    return {reason.id for reason in note.reasons if reason.kind == "conflict"}
