"""The pieces that several sections of the report use."""

from collections.abc import Callable, Sequence
from typing import TypeVar
from urllib.parse import quote, urlencode

from memory.html_page import Content, Html, tag
from memory.notes.model import Note

Item = TypeVar("Item")
MOST_ROWS = 200


def address(**choices: str) -> str:
    """A place within the page: a `note` to open, or the list's filters. It is never a URL."""
    return "#" + urlencode(choices, quote_via=quote, safe="/", errors="replace")


def note_link(note: Note) -> Html:
    return tag("a", note.title, href=address(note=note.id), class_="note")


def badge(word: str) -> Html:
    """`word` is one of Halflife's own, which also picks the colour."""
    return tag("span", word.replace("_", " "), class_=f"badge {word}")


def command(line: str) -> Html:
    return tag("code", line, class_="command")


def section(name: str, title: str, remark: str, *content: Content) -> Html:
    heading = tag("header", tag("h2", title), tag("p", remark, class_="muted"))
    return tag("section", heading, content, id=name)


def nothing(text: str) -> Html:
    return tag("p", text, class_="card muted")


def folded(
    items: Sequence[Item], draw: Callable[[Item], Html], shown: int, rest: Content, class_: str
) -> list[Content]:
    """The first few items, and more behind a click. `rest` says where to find them all."""
    content: list[Content] = [tag("div", map(draw, items[:shown]), class_=class_)]
    if len(items) > shown:
        more = tag("div", map(draw, items[shown:MOST_ROWS]), class_=class_)
        cut = tag("p", f"The first {MOST_ROWS} are here. ", rest, class_="muted")
        label = tag("summary", f"{len(items) - shown:,} more" if shown else "Show them")
        content.append(tag("details", label, more, cut if len(items) > MOST_ROWS else None))
    return content
