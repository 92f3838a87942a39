"""What the report's sections share: links, labels, lists, and commands to paste anywhere."""

import shlex
from collections.abc import Callable, Sequence
from datetime import date
from typing import TypeVar
from urllib.parse import quote, urlencode

from memory.errors import Finding
from memory.notes.model import Note
from memory.notes.standing import unexpire_command
from memory.report.overview import Overview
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


def section(name: str, title: str, remark: str, *content: Content) -> Html:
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


def keeping_steps(note: Note) -> list[str]:
    """The commands that confirm a note, with those that it conflicts with: a pair needs both."""
    words = [id_word(note.id)]
    for reason in note.reasons:
        if reason.kind == "conflict":
            words += map(shell_word, shlex.split(reason.command)[2:])
    confirming = " ".join(["memory confirm", *dict.fromkeys(words)])
    return [unexpire_command(note), confirming] if note.expired else [confirming]


def _for_any_folder(overview: Overview, line: str) -> Content:
    """A command with the store's path, so that it works in any folder."""
    store = tag("span", f" {store_option(overview)}")
    if line.startswith("memory fact set -- "):
        return ["memory fact set", store, line.removeprefix("memory fact set")]
    return [line, store]
