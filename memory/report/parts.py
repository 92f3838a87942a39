"""The pieces that several sections of the report use."""

from collections.abc import Callable, Sequence
from datetime import date
from typing import TypeVar
from urllib.parse import quote, urlencode

from memory.notes.model import Note
from memory.support.html_page import Content, Html, tag

Item = TypeVar("Item")
_MAX_ROWS = 200


def address(**choices: str) -> str:
    """A link within the page, to open a `note` or set the list's filters. It never leads away."""
    return "#" + urlencode(choices, quote_via=quote, safe="/", errors="replace")


def note_link(note: Note) -> Html:
    return tag("a", note.title, href=address(note=note.id), class_="note")


def badge(word: str) -> Html:
    """A coloured label. `word` is also its CSS class, so it must not be a user's text."""
    return tag("span", word.replace("_", " "), class_=f"badge {word}")


def code(line: str) -> Html:
    return tag("code", line)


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
    content: list[Content] = [tag("div", map(draw, items[:shown]), class_=class_)]
    if len(items) > shown:
        more = tag("div", map(draw, items[shown:_MAX_ROWS]), class_=class_)
        notice = None
        if len(items) > _MAX_ROWS:
            notice = tag("p", f"The first {_MAX_ROWS} are here. ", see_all, class_="muted")
        label = tag("summary", f"{len(items) - shown:,} more" if shown else "Show them")
        content.append(tag("details", label, more, notice))
    return content
