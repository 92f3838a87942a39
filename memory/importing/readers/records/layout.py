"""A page as a tree of sections with lines and tables. Code and comments are left out."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from memory.notes import markdown

_MAX_LINE_LENGTH = 1000


class Paragraph(NamedTuple):
    """`depth` counts the lists around the paragraph."""

    lines: list[str]
    depth: int = 0
    is_quoted: bool = False


class Table(NamedTuple):
    """The cells of each row, the header first. Its rows begin two lines below `start`."""

    rows: list[list[str]]
    start: int


@dataclass(eq=False)
class Section:
    """The lines from `start` up to `end`. `blocks` are those above the first of its `children`."""

    heading: str = ""
    level: int = 0
    start: int = 0
    end: int = 0
    blocks: list[Paragraph | Table] = field(default_factory=list)
    children: list["Section"] = field(default_factory=list)

    def descendants(self) -> Iterator["Section"]:
        for child in self.children:
            yield child
            yield from child.descendants()


@functools.lru_cache(maxsize=2)
def read_layout(text: str) -> Section:
    """The section without a heading that holds the whole of `text`."""
    line_count = text.count("\n") + 1
    open_sections = [Section(end=line_count)]
    nesting = {"list_item": 0, "blockquote": 0}
    tokens = markdown.blocks(text)
    for position, token in enumerate(tokens):
        blocks = open_sections[-1].blocks
        start = token.map[0] if token.map else 0
        kind = token.type.rpartition("_")[0]
        if kind in nesting:
            nesting[kind] += token.nesting
        elif token.type == "table_open":
            table = Table([], start)
            blocks.append(table)
        elif token.type == "tr_open":
            table.rows.append([])
        elif token.type in ("inline", "html_block"):
            opening = tokens[position - 1]
            lines = _lines(token.content)
            if opening.type in ("th_open", "td_open"):
                table.rows[-1].append("\n".join(lines))
            elif opening.type == "heading_open" and _is_heading(opening.markup, lines, nesting):
                section = Section(_heading(lines), int(opening.tag[1]), start, line_count)
                _open_section(section, open_sections)
            elif lines:
                blocks.append(Paragraph(lines, nesting["list_item"], nesting["blockquote"] > 0))
    return open_sections[0]


def _lines(content: str) -> list[str]:
    visible = re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", content)
    lines = (line.strip().removesuffix("\\") for line in re.split(r"\n|<br ?/?>", visible))
    return [line[:_MAX_LINE_LENGTH] for line in lines if line]


def _heading(lines: list[str]) -> str:
    return re.sub(r"^\*\*([^*]+)\*\*$", r"\1", " ".join(lines))


def _is_heading(markup: str, lines: list[str], nesting: dict[str, int]) -> bool:
    """Labelled lines above a row of dashes are a heading to the parser, but not to their author."""
    if any(nesting.values()) or not lines:
        return False
    return markup != "-" or (len(lines) == 1 and ":" not in lines[0])


def _open_section(section: Section, open_sections: list[Section]) -> None:
    while open_sections[-1].level >= section.level:
        open_sections.pop().end = section.start
    open_sections[-1].children.append(section)
    open_sections.append(section)
