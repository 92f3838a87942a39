"""Cutting markdown into the sections under its headings, and those into single rules."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from memory.notes import markdown
from memory.notes.frontmatter import frontmatter_text
from memory.notes.markdown import Heading, Paragraph
from memory.support.text import one_line

BLOCK_BEGIN, BLOCK_END = "<!-- halflife:begin -->", "<!-- halflife:end -->"
"""The marks around what `memory setup` writes into an instruction file."""

# A bullet, or the start of a table's row. Markdown does not know `•`, or a list that starts at 2.
_ITEM = re.compile(r"\s*(?:[-*+•]|\d{1,3}[.)])\s+|\s*(?=\|)")
_CHECKBOX = re.compile(r"^\[[ xX]\]\s+")
_NO_WORDS = re.compile(r"[\W_]*")
# A line such as `@AGENTS.md` only imports a file. As a list item, it may well name a person.
_IMPORT = re.compile(r"\s*@\S+\s*")
_MAX_LABEL_LENGTH = 60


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
    rules: list[Rule]


def split_rules(text: str, first_line: int = 1) -> list[Rule]:
    """The rules in a markdown text with `\\n` line ends. Code and comments hold none."""
    return [rule for section in split_sections(text, first_line) for rule in section.rules]


def split_sections(text: str, first_line: int = 1) -> list[Section]:
    """The sections that have text, leaving out the frontmatter and Halflife's own block."""
    text = _users_text(text)
    lines = text.split("\n")
    outline = markdown.outline(text)
    headings = outline.headings or list(_labels(text, lines))
    rules = [rule for paragraph in outline.paragraphs for rule in _rules_in(paragraph)]
    rule_lines = [rule.line for rule in rules]

    sections = []
    above: list[Heading] = []
    start = 0
    for following in [*headings, Heading(len(lines), len(lines), 0, "")]:
        filled = [number for number in range(start, following.start) if lines[number].strip()]
        if filled:
            titles = tuple(heading.text for heading in above)
            own = rules[bisect_left(rule_lines, start) : bisect_left(rule_lines, following.start)]
            own = [Rule(first_line + rule.line, rule.text, *titles[-1:]) for rule in own]
            body = "\n".join(lines[filled[0] : filled[-1] + 1])
            sections.append(Section(first_line + filled[0], titles, body, own))
        above = [heading for heading in above if heading.level < following.level] + [following]
        start = following.end
    return sections


def _users_text(text: str) -> str:
    """`text` with blank lines in place of its frontmatter and of Halflife's own block."""
    frontmatter = frontmatter_text(text)
    text = "\n" * frontmatter.count("\n") + text[len(frontmatter) :]
    if BLOCK_BEGIN not in text:
        return text
    lines = text.split("\n")
    begin = None
    for number, line in markdown.prose_lines(text, 0):
        if line.strip() == BLOCK_BEGIN:
            begin = number
        elif line.strip() == BLOCK_END and begin is not None:
            lines[begin : number + 1] = [""] * (number + 1 - begin)
            begin = None
    return "\n".join(lines)


def _labels(text: str, lines: list[str]) -> Iterator[Heading]:
    """What serves for headings in a file that has none: a few words above a list."""
    for number, line in markdown.prose_lines(text, 0):
        next_line = next(filter(str.strip, lines[number + 1 : number + 3]), "")
        if not _ITEM.match(next_line) or _ITEM.match(line):
            continue
        label = line.strip(" *:")
        is_brief = len(label) <= _MAX_LABEL_LENGTH and not re.search(r"[.,;{(]$|=", label)
        if is_brief and markdown.opens_paragraph(lines, number):
            yield Heading(number, number + 1, 2, label)


def _rules_in(paragraph: Paragraph) -> list[Rule]:
    """A paragraph is one rule, unless it holds table rows or bullets that markdown missed."""
    lines_by_start: dict[int, list[str]] = {}
    current: list[str] | None = None
    for number, line in enumerate(paragraph.lines, paragraph.start):
        if _NO_WORDS.fullmatch(line) or (_IMPORT.fullmatch(line) and not paragraph.is_item):
            current = None
            continue
        item = _ITEM.match(line)
        if item or current is None:
            current = lines_by_start[number] = []
        current.append(line[item.end() :] if item else line)
    return [
        Rule(start, _CHECKBOX.sub("", one_line(" ".join(lines))))
        for start, lines in lines_by_start.items()
    ]
