"""Cutting markdown into the sections under its headings, and those into single rules."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memory.notes.markdown import prose_lines
from memory.text import one_line

_BEGIN, _END = "<!-- halflife:begin -->", "<!-- halflife:end -->"
_FRONTMATTER = re.compile(r"\s*---[ \t]*\n(?=(?:#.*\n|\n)*[\w-]+ *:)(?:.*\n)*?---[ \t]*(?:\n|\Z)")
_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(\S.*)")
_UNDERLINE = re.compile(r" {0,3}(=+|--+)\s*")
_ITEM = re.compile(r"\s*(?:[-*+•]|\d{1,3}[.)])\s+(?:\[[ xX]\]\s+)?|\s*(?=\|)")
_NO_RULE = re.compile(r"[\W_]*|\s*@\S+\s*")
_MAX_LABEL = 60


class Rule(NamedTuple):
    """One list item, table row or paragraph, on one line and without its bullet."""

    line: int
    text: str
    heading: str = ""


class Section(NamedTuple):
    """The text under a heading, as written. `headings` runs from the outermost to its own."""

    line: int
    headings: tuple[str, ...]
    text: str


def split_rules(text: str, first_line: int = 1) -> list[Rule]:
    """The rules in a markdown text with `\\n` line ends. Code and comments hold none."""
    return [
        Rule(line, rule, section.headings[-1] if section.headings else "")
        for section in split_sections(text, first_line)
        for line, rule in _blocks(_without_comments(section.text), section.line)
    ]


def split_sections(text: str, first_line: int = 1) -> list[Section]:
    """The sections that have text, leaving out the frontmatter and Halflife's own block."""
    lines = _users_lines(text)
    headings = list(_headings(lines)) or list(_labels(lines))
    sections = []
    trail: list[tuple[int, str]] = []
    start = 0
    for first, after, level, title in [*headings, (len(lines), 0, 0, "")]:
        if filled := [n for n in range(start, first) if lines[n].strip()]:
            body = "\n".join(lines[filled[0] : filled[-1] + 1])
            sections.append(Section(first_line + filled[0], tuple(it for _, it in trail), body))
        trail = [it for it in trail if it[0] < level] + [(level, title)]
        start = after
    return sections


def _users_lines(text: str) -> list[str]:
    """The text's lines, with blank ones in place of those that are nobody's rules."""
    if found := _FRONTMATTER.match(text):
        text = "\n" * found[0].count("\n") + text[found.end() :]
    lines = text.split("\n")
    begin = None
    for number, line in prose_lines(text, 0) if _BEGIN in text else ():
        if line.strip() == _BEGIN:
            begin = number
        elif line.strip() == _END and begin is not None:
            lines[begin : number + 1] = [""] * (number + 1 - begin)
            begin = None
    return lines


def _headings(lines: list[str]) -> Iterator[tuple[int, int, int, str]]:
    """Each heading's first line, the line after it, its level and its text."""
    for n, line in prose_lines(_without_comments("\n".join(lines)), 0):
        if found := _HEADING.match(line):
            yield n, n + 1, len(found[1]), found[2].rstrip().removesuffix(f" {found[1]}").strip()
        elif n and _UNDERLINE.fullmatch(line) and _stands_alone(lines, n - 1):
            yield n - 1, n + 1, 1 if "=" in line else 2, lines[n - 1].strip()


def _labels(lines: list[str]) -> Iterator[tuple[int, int, int, str]]:
    """What serves for headings in a file that has none: a few words above a list."""
    for n, line in prose_lines("\n".join(lines), 0):
        label = line.strip(" *:")
        following = next(filter(str.strip, lines[n + 1 : n + 3]), "")
        brief = len(label) <= _MAX_LABEL and not re.search(r"[.,;{(]$|=", label)
        if brief and _stands_alone(lines, n) and _ITEM.match(following):
            yield n, n + 1, 2, label


def _stands_alone(lines: list[str], n: int) -> bool:
    starts_paragraph = n == 0 or not lines[n - 1].strip()
    return starts_paragraph and bool(re.match(r"(\*\*)?\w", lines[n])) and not _ITEM.match(lines[n])


def _without_comments(text: str) -> str:
    """`text` with the HTML comments that start a line emptied. The line numbers stay."""
    if "<!--" not in text:
        return text
    lines = text.split("\n")
    inside = False
    for n, line in prose_lines(text, 0):
        if inside or line.lstrip().startswith("<!--"):
            _, closed, lines[n] = line.partition("-->")
            inside = not closed
    return "\n".join(lines)


def _blocks(text: str, first_line: int) -> Iterator[tuple[int, str]]:
    blocks: dict[int, list[str]] = {}
    current: list[str] = []
    last = None
    for number, written in prose_lines(text, first_line):
        line = re.sub(r"^(?:\s*>)+ ?", "", written)
        if _NO_RULE.fullmatch(line):
            continue
        item = _ITEM.match(line)
        if item or last != number - 1:
            current = blocks[number] = []
        current.append(line[item.end() :] if item else line)
        last = number
    return ((number, one_line(" ".join(parts))) for number, parts in blocks.items())
