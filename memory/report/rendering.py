"""A note's markdown as HTML in which nothing runs or loads.

A link to a note keeps its target as written, in `data-note`. The page's script resolves that.
"""

import functools
import re
from collections.abc import Sequence
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_block import StateBlock, reference
from markdown_it.rules_inline import StateInline, newline
from markdown_it.token import Token

from memory.notes.markdown import LINK_WITH_SPACES, WIKILINK, after_title, link_target, pattern_rule
from memory.notes.model import Record
from memory.support.text import printable

_NARROWEST_WRAP = 60
_FOOTNOTE = r"\[\^([^\[\]\s]{1,100})\]:?"
_COMMAND = r"\$ |[a-z./~][\w./~-]* (?:.* )?(?:--?[a-zA-Z]|&&|\| )"
_END_OF_SENTENCE = r"\S[.,:;!?。][\"'’”)*_]*(?:\s|$)"


def render(record: Record) -> str:
    """A skill's description and the body, without a first line that only repeats the title."""
    body = record.body[after_title(record.body, record.title) :]
    text = "\n\n".join(filter(None, (record.description, body)))
    # The page's policy forbids `style` attributes, so a table's cells are aligned by a class.
    return printable(_parser().render(text).strip().replace('style="text-align:', 'class="'))


@functools.cache
def _parser() -> MarkdownIt:
    # CommonMark with tables and strikethrough, and no raw HTML.
    parser = MarkdownIt("js-default", {"tasklists": True, "alerts": True})
    parser.block.ruler.at("reference", _reference)
    parser.inline.ruler.at("newline", _line_break)
    parser.inline.ruler.before("link", "wikilink", pattern_rule("wikilink", WIKILINK))
    parser.inline.ruler.after("link", "spaced", pattern_rule("link_with_spaces", LINK_WITH_SPACES))
    parser.inline.ruler.after("spaced", "footnote", pattern_rule("footnote", _FOOTNOTE))
    for token_type in ("wikilink", "link_with_spaces"):
        parser.add_render_rule(token_type, _render_named_link)
    parser.add_render_rule("footnote", _render_footnote)
    parser.add_render_rule("link_open", _render_link)
    parser.add_render_rule("image", _render_image)
    return parser


def _line_break(state: StateInline, silent: bool) -> bool:
    """Keep each line break, except where an editor only wrapped running text."""
    position = state.pos
    if not newline(state, silent):
        return False
    if not silent and not _is_wrapping(state.src, position):
        state.tokens[-1].type = "hardbreak"
    return True


def _is_wrapping(paragraph: str, position: int) -> bool:
    """Whether the next word had no room before this break, and both lines are prose."""
    before = paragraph[paragraph.rfind("\n", 0, position) + 1 : position].strip()
    end = paragraph.find("\n", position + 1)
    after = paragraph[position + 1 : end if end >= 0 else None].strip()
    next_word = re.match(r"\[[^\]]*\]\S*|\S*", after)  # Editors keep a link in one piece.
    assert next_word is not None
    if len(before) + len(next_word[0]) < _NARROWEST_WRAP or after.startswith("[^"):
        return False
    return _is_prose(paragraph) and not _is_command(before) and not _is_command(after)


@functools.lru_cache(maxsize=1)
def _is_prose(paragraph: str) -> bool:
    return not paragraph[0].islower() or bool(re.search(_END_OF_SENTENCE, paragraph))


def _is_command(line: str) -> bool:
    is_code_span = re.fullmatch(r"`[^` ]+ [^`]+`", line)
    return bool(is_code_span or re.match(_COMMAND, line.partition("`")[0]))


def _reference(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """A link's definition. A footnote of one word would pass for one, and vanish."""
    is_footnote = state.src.startswith("[^", state.bMarks[line] + state.tShift[line])
    return not is_footnote and reference(state, line, end, silent)


def _render_footnote(_: RendererHTML, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    return f"<sup>{escape(tokens[index].content)}</sup>"


def _render_named_link(_: RendererHTML, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    token = tokens[index]
    label = token.markup.lstrip("[").partition("]")[0]
    if token.type == "wikilink":
        label = label.partition("|")[2] or label
    return f"{_opening(token, token.content)}{escape(label)}</a>"


def _render_link(_: RendererHTML, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    token = tokens[index]
    address = str(token.attrGet("href"))
    if address.lower().startswith(("http://", "https://")):
        return f'<a href="{escape(address)}">'
    return _opening(token, address)


def _opening(token: Token, address: str) -> str:
    """The start of a link to a note, or else of one that only tells its address."""
    if target := link_target(token):
        return f'<a data-note="{escape(target)}">'
    return f'<a title="{escape(address)}">'


def _render_image(renderer: RendererHTML, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    token = tokens[index]
    words = renderer.renderInlineAsText(token.children, *rest) or str(token.attrGet("src"))
    return f'<span class="image">{escape(words)}</span>'
