"""A note's markdown: its headings, paragraphs, code, comments and links, read by markdown-it-py.

Importing the parser takes longer than many a whole command. So it is imported on first use, and
each function first checks whether the text has anything for it to find.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterator
from itertools import accumulate, chain, groupby, pairwise
from typing import TYPE_CHECKING, Literal, NamedTuple
from urllib.parse import unquote

from memory.notes.model import Link
from memory.support.text import fold

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.rules_inline import StateInline
    from markdown_it.token import Token

    InlineRule = Callable[[StateInline, bool], bool]

_MAX_NESTING = 100
FENCE = "```|~~~"
_SPAN_OR_COMMENT = (
    r"(?ms)(?P<span>(?<![`\\])(`++)[^\n]*?\2)|^ *<!--.*?(?:-->\n*|\Z)"
    r"|<!--(?:(?!\n(?:-|#+) ).)*?-->"  # One that starts within a line cannot reach the next item.
    r"|^ *\[[^\]\n]{1,99}\]: (?:#|<>) [^\n]*"  # A link that nothing uses: `[//]: # (a comment)`.
)
_HASH_HEADING = r" {0,3}#{1,6}[ \t]+\S"
WIKILINK = r"\[\[(?! )([^\[\]|#\\\n]{1,300})(?:\\?[|#][^\[\]\n]{0,300})?\]\](?!\(\w+:)"
# CommonMark allows no space in a link's address, but people write them.
LINK_WITH_SPACES = r"\[[^\[\]]{0,300}\]\(([^()<>:#\n]{1,300}\.md)(?:#[^()]{0,300})?\)"
_ATTACHMENT = r"(?i)\.(png|jpe?g|gif|svg|webp|pdf|mp[34]|base|canvas)$"


class Heading(NamedTuple):
    """A heading on the lines from `start` up to but not including `end`, counted from 0."""

    start: int
    end: int
    level: int
    text: str


class Paragraph(NamedTuple):
    """A paragraph or a list item's text, without bullets and quotation marks."""

    start: int
    lines: list[str]
    is_item: bool = False


class Outline(NamedTuple):
    """The blocks of a text. `code` has the lines of each fenced block, its fences included."""

    headings: list[Heading]
    paragraphs: list[Paragraph]
    code: list[range]


class Quotation(NamedTuple):
    """A code span, a link's address, or a line of a code block."""

    kind: Literal["span", "link", "line"]
    text: str
    offset: int
    """Where in the markdown it stands."""
    block: int
    """The first line of the paragraph, table, whole list or code block that holds it."""
    language: str = ""


@functools.lru_cache(maxsize=4)
def outline(text: str) -> Outline:
    """The headings, paragraphs and fenced code of a text. HTML comments are none of these."""
    lines = text.split("\n")
    found = Outline([], [], [])
    tokens = _blocks(_outline_parser(), text, {})
    for position, token in enumerate(tokens):
        start, end = token.map or (0, 0)
        if token.type == "fence":
            found.code.append(range(start, end))
        elif token.type == "html_block":
            if after_comment := token.content.partition("-->")[2].strip():
                found.paragraphs.append(Paragraph(end - 1, [after_comment]))
        elif token.type == "inline":
            opening = tokens[position - 1]
            if opening.type == "heading_open" and _starts_section(opening, lines):
                start, end = opening.map or (0, 0)
                found.headings.append(Heading(start, end, int(opening.tag[1]), token.content))
            else:
                is_item = position > 1 and tokens[position - 2].type == "list_item_open"
                found.paragraphs.append(Paragraph(start, token.content.split("\n"), is_item))
    return found


def _starts_section(heading: Token, lines: list[str]) -> bool:
    """A heading in a quotation does not, and nor does running text above a row of dashes."""
    start, end = heading.map or (0, 0)
    if heading.markup.startswith("#"):
        return bool(re.match(_HASH_HEADING, lines[start]))
    return heading.level == 0 and end - start == 2 and opens_paragraph(lines, start)


def opens_paragraph(lines: list[str], number: int) -> bool:
    """Whether a line follows a blank one and starts with a word, in bold or not."""
    follows_blank = number == 0 or not lines[number - 1].strip()
    return follows_blank and bool(re.match(r"(\*\*)?\w", lines[number]))


def has_fence(text: str) -> bool:
    return re.search(FENCE, text) is not None


def prose_lines(text: str, first_line: int = 1) -> Iterator[tuple[int, str]]:
    """The lines outside fenced code, each with its number."""
    code = set(chain(*outline(text).code)) if has_fence(text) else set()
    for position, line in enumerate(text.split("\n")):
        if position not in code:
            yield first_line + position, line


def without_comments(text: str, *, keep_places: bool = False) -> str:
    """`text` without the comments that a reader does not see. Those in code stay.

    With `keep_places`, spaces stand in for them, so that offsets and lines stay the same.
    """
    if not any(start in text for start in ("<!--", "]: # ", "]: <> ")):
        return text

    def kept(match: re.Match[str]) -> str:
        return match["span"] or (re.sub(".", " ", match[0]) if keep_places else "")

    code = {
        number
        for block in blocks(text)
        if block.type in ("fence", "code_block")
        for number in range(*block.map or (0, 0))
    }
    numbered = enumerate(re.findall(r".*\n|.+", text))
    parts = []
    for is_code, lines in groupby(numbered, lambda numbered_line: numbered_line[0] in code):
        part = "".join(line for _, line in lines)
        parts.append(part if is_code else re.sub(_SPAN_OR_COMMENT, kept, part))
    return "".join(parts)


def excerpt(text: str, start: int, end: int) -> str:
    """`text[start:end]`, with the fence that it lacks if it starts or ends inside a code block."""
    lines = [text[start:end].strip("\n").rstrip()]
    first, last = text.count("\n", 0, start), text.count("\n", 0, len(text[:end].rstrip()))
    for block in outline(text).code if has_fence(text) else ():
        if block.start < first < block.stop:
            lines.insert(0, "```")
        if block.start <= last < block.stop - 1:
            lines.append("```")
    return "\n".join(lines)


def without_code(message: str) -> str:
    """A typed message without its fenced code. A fence that is never closed takes the rest."""
    return re.sub(r"(?s)```.*?(?:```|\Z)", "", message)


def first_heading(text: str) -> str | None:
    """The first heading that is marked with `#` or underlined with `===`."""
    candidate = re.search(rf"(?m)^(?:{_HASH_HEADING}|={{3}}).*", text)
    if candidate is None:
        return None
    # It is nearly always the first candidate, and then the rest need not be parsed.
    return _first_heading(text[: candidate.end()]) or _first_heading(text)


def _first_heading(text: str) -> str | None:
    lines = text.split("\n")
    for opening, content in pairwise(_blocks(_outline_parser(), text, {})):
        if opening.type != "heading_open" or not opening.map:
            continue
        if re.match(rf"{_HASH_HEADING}|={{3}}", lines[opening.map[1] - 1]):
            return content.content.rpartition("\n")[2].strip()
    return None


def after_title(body: str, title: str) -> int:
    """Where a body goes on after a first line that only repeats the title, or else 0."""
    first = re.match(r"\s*(.*)(?:\n={3,}[ \t]*(?=\n|\Z))?", body)
    assert first is not None
    spellings = (first[1], first[1].lstrip("#"), first[1].rstrip().strip("#"))
    return first.end() if fold(title) in map(fold, spellings) else 0


def links(text: str, first_line: int = 1) -> tuple[Link, ...]:
    """The `[[wikilinks]]` and the links to markdown files, outside code and comments."""
    if "[[" not in text and not re.search(r"\][(:]\s*[^:\n]{0,300}\.md", text):
        return ()
    parser = _link_parser()
    environment: dict[str, object] = {}  # The parser collects `[name]: address` lines here.
    found = []
    for block in _blocks(parser, text, environment):
        if block.type != "inline" or not block.map or "[" not in block.content:
            continue
        line, offset = first_line + block.map[0], 0
        for token in parser.inline.parse(block.content, parser, environment, []):
            if target := link_target(token):
                line += block.content.count("\n", offset, token.meta["offset"])
                offset = max(offset, token.meta["offset"])
                found.append(Link(target, line))
    return tuple(found)


def link_target(token: Token) -> str | None:
    if token.type == "wikilink":
        name = token.content.strip()
        return None if re.search(_ATTACHMENT, name) else name
    address = token.content if token.type == "link_with_spaces" else token.attrGet("href")
    path = str(address or token.attrGet("src") or "").partition("#")[0]
    return unquote(path).strip() if path.endswith(".md") and ":" not in path else None


def quotations(text: str) -> Iterator[Quotation]:
    """All that a text quotes exactly, outside comments."""
    if not re.search(r"`|~~~|\][(:]|^(?: {4}|\t)", text, re.MULTILINE):
        return
    parser = _link_parser()
    environment: dict[str, object] = {}
    line_offsets = list(accumulate((len(line) + 1 for line in text.split("\n")), initial=0))
    outer_line = 0
    for block in _blocks(parser, text, environment):
        if not block.map:
            continue
        first_line = block.map[0]
        if block.level == 0:
            outer_line = first_line
        if block.type in ("fence", "code_block"):
            language = block.info.strip().partition(" ")[0].lower()
            start = first_line + 1 if block.type == "fence" else first_line
            for line, offset in zip(
                block.content.split("\n"), line_offsets[start : block.map[1]], strict=False
            ):
                yield Quotation("line", line.strip(), offset, first_line, language)
        elif block.type == "inline" and ("`" in block.content or "[" in block.content):
            offset, end = line_offsets[first_line], line_offsets[block.map[1]]
            for token in parser.inline.parse(block.content, parser, environment, []):
                if token.type in ("code_inline", "link_open"):
                    quoted = str(token.attrGet("href") or token.content)
                    offset = max(offset, text.find(quoted, offset, end))
                    kind: Literal["span", "link"] = "link" if token.attrs else "span"
                    yield Quotation(kind, quoted.strip(), offset, outer_line)


def conflict_line(text: str) -> int | None:
    """The line of an unresolved merge conflict. Markers shown in fenced code are not one."""
    if "<<<<<<<" not in text or not re.search(r"(?m)^>{7}( |$)", text):
        return None
    markers = (number for number, line in prose_lines(text) if re.match(r"<{7}( |$)", line))
    return next(markers, None)


def blocks(text: str) -> list[Token]:
    """The parser's tokens for the blocks of a text, tables among them."""
    return _blocks(_table_parser(), text, {})


@functools.cache
def _table_parser() -> MarkdownIt:
    return _new_parser().enable("table")


def _blocks(parser: MarkdownIt, text: str, environment: dict[str, object]) -> list[Token]:
    """The block tokens alone. Parsing what is inside a paragraph takes most of the time."""
    tokens: list[Token] = []
    parser.block.parse(text + "\n", parser, environment, tokens)
    return tokens


def _new_parser() -> MarkdownIt:
    """CommonMark, except that only a comment is an HTML block.

    Rule files often wrap markdown in tags such as `<instructions>`, and it still counts there.
    """
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import html_block

    def comment(state: StateBlock, start: int, end: int, silent: bool) -> bool:
        is_comment = state.src.startswith("<!--", state.bMarks[start] + state.tShift[start])
        return is_comment and html_block(state, start, end, silent)

    parser = MarkdownIt("commonmark", {"maxNesting": _MAX_NESTING})
    parser.block.ruler.at("html_block", comment, {"alt": ["paragraph", "reference", "blockquote"]})
    return parser


@functools.cache
def _outline_parser() -> MarkdownIt:
    """Indented lines and `[name]: value` lines stay text, because people write rules that way."""
    return _new_parser().disable(["code", "reference"])


@functools.cache
def _link_parser() -> MarkdownIt:
    from markdown_it.rules_inline import image, link

    parser = _new_parser().disable("emphasis")
    rules = parser.inline.ruler
    rules.before("link", "wikilink", _located(pattern_rule("wikilink", WIKILINK)))
    rules.at("link", _located(link))
    rules.after("link", "spaces", _located(pattern_rule("link_with_spaces", LINK_WITH_SPACES)))
    rules.at("image", _located(image))
    return parser


def pattern_rule(token_type: str, pattern: str) -> InlineRule:
    """A rule that makes a token of each match, with the match's first group as its content."""
    compiled = re.compile(pattern)

    def rule(state: StateInline, silent: bool) -> bool:
        match = compiled.match(state.src, state.pos, state.posMax)
        if match is None:
            return False
        if not silent:
            token = state.push(token_type, "", 0)
            token.markup, token.content = match[0], match[1]
        state.pos = match.end()
        return True

    return rule


def _located(rule: InlineRule) -> InlineRule:
    """`rule`, but recording where its tokens start. The parser does that only for blocks."""

    def located_rule(state: StateInline, silent: bool) -> bool:
        offset, count = state.pos, len(state.tokens)
        matched = rule(state, silent)
        for token in state.tokens[count:]:
            token.meta.setdefault("offset", offset)
        return matched

    return located_rule
