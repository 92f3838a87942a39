"""Cutting markdown into passages that follow its headings."""

import math
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate
from typing import NamedTuple

from memory.language.sentences import sentence_spans
from memory.notes import markdown
from memory.notes.markdown import Heading
from memory.tokens import estimate_tokens

CHUNK_TOKENS = 256
_MAX_HEADING_LENGTH = 200
_MAX_TOKENS_ADDED_BY_CUT = 5
"""The estimates of two parts add up to a little more than that of the whole."""

_Headings = tuple[str, ...]


_MIN_BARE_LENGTH = 200
# A `data:` address, or long runs of base64's characters. Either may be wrapped over lines.
_WRAPPED = r"(?:\n[ \t]*+[A-Za-z0-9+/]{60,}+)*+"
_DATA = (
    rf"data:\w+/[\w.+-]+[;,][^\s)\"<>]{{40,}}+{_WRAPPED}"
    rf"|(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{{60,}}+{_WRAPPED}=*"
)


class Chunk(NamedTuple):
    start: int
    """The chunk is `text[start:end]`, so it starts on line `text.count("\\n", 0, start)`."""
    end: int
    headings: tuple[str, ...]
    """The headings that it lies under and does not itself hold."""


class Block(NamedTuple):
    start: int
    end: int
    tokens: int


def split(text: str, size: int = CHUNK_TOKENS) -> list[Chunk]:
    """Chunks of about `size` tokens at most. Short sections share one; empty text has none."""
    if estimate_tokens(text) + _MAX_TOKENS_ADDED_BY_CUT * (text.count("\n") + 1) <= size:
        # A short text is one chunk whatever its headings, so the parser need not be loaded.
        start = text.rfind("\n", 0, len(text) - len(text.lstrip())) + 1
        return [Chunk(start, len(text.rstrip()), ())] if text.strip() else []
    chunks: list[Chunk] = []
    room_in_last_chunk = 0
    for outer_headings, own_headings, blocks in _sections(text, size):
        total = sum(block.tokens for block in blocks)
        if total <= room_in_last_chunk:
            chunks[-1] = chunks[-1]._replace(end=blocks[-1].end)
            room_in_last_chunk -= total
            continue
        # A long section is cut into even parts, because a last scrap would mean nothing alone.
        even_size = total / math.ceil(total / size)
        used = 0
        for block in blocks:
            if not used or used >= even_size or used + block.tokens > size * 1.25:
                headings = outer_headings if block is blocks[0] else outer_headings + own_headings
                chunks.append(Chunk(block.start, block.end, headings))
                used = 0
            chunks[-1] = chunks[-1]._replace(end=block.end)
            used += block.tokens
        room_in_last_chunk = size - used if total <= size else 0
    return chunks


def blocks_of(text: str, size: int) -> list[Block]:
    """Each heading, paragraph and code block. One of over `size` tokens comes in pieces."""
    return [
        block for start, end, _ in _paragraphs(text) for block in _pieces(text, start, end, size)
    ]


def _sections(text: str, size: int) -> Iterator[tuple[_Headings, _Headings, list[Block]]]:
    """Each section's enclosing headings, the headings that open it, and its blocks."""
    titles_by_level: dict[int, str] = {}
    outer: _Headings = ()
    own: _Headings = ()
    blocks: list[Block] = []
    has_text = False
    for start, end, heading in _paragraphs(text):
        if heading:
            titles_by_level = {
                level: title for level, title in titles_by_level.items() if level < heading.level
            }
            if has_text:
                yield outer, own, blocks
                outer = tuple(titles_by_level.values())
                blocks = []
            titles_by_level[heading.level] = heading.text[:_MAX_HEADING_LENGTH]
            own = tuple(titles_by_level.values())[len(outer) :]
        has_text = not heading
        blocks += _pieces(text, start, end, size)
    if blocks:
        yield outer, own, blocks


def _paragraphs(text: str) -> list[tuple[int, int, Heading | None]]:
    """The start and end of each heading, and of each run of lines between blank ones.

    A blank line inside fenced code does not end a run.
    """
    lines = text.split("\n")
    outline = markdown.outline(text)
    headings = {
        heading.start: heading
        for heading in outline.headings
        if not _may_be_divider(heading, lines)
    }
    after_headings = {heading.end for heading in headings.values()}
    code = {number for block in outline.code for number in block}
    runs: list[tuple[int, int, Heading | None]] = []
    in_run = False
    offset = 0
    for number, line in enumerate(lines):
        if number in headings or number in after_headings:
            in_run = False
        if line.strip():
            start, _, heading = runs.pop() if in_run else (offset, 0, headings.get(number))
            runs.append((start, offset + len(line), heading))
            in_run = True
        elif number not in code:
            in_run = False
        offset += len(line) + 1
    return runs


def _may_be_divider(heading: Heading, lines: list[str]) -> bool:
    """Whether a heading has an underline of another length than its text.

    Pasted logs and mails have such rows as dividers. A false heading would be added to every chunk
    below it, which does more harm than missing a true one. `markdown.outline` is less strict,
    because a note's title and an import's sections must not be lost to an uneven underline.
    """
    is_underlined = heading.end - heading.start > 1
    return is_underlined and len(lines[heading.end - 1].strip()) != len(heading.text)


def _pieces(text: str, start: int, end: int, size: int, level: int = 0) -> Iterator[Block]:
    """A block, cut at ever finer places until each piece fits."""
    tokens = estimate_tokens(text[start : end + 1])
    if tokens <= size or level == len(_CUTS):
        if text[start:end].strip():
            yield Block(start, end, tokens)
        return
    for cut in [*_CUTS[level](text, start, end), end]:
        yield from _pieces(text, start, cut, size, level + 1)
        start = cut


def _after_each(pattern: str, text: str, start: int, end: int) -> list[int]:
    return [match.end() for match in re.compile(pattern).finditer(text, start, end)]


def _sentence_ends(text: str, start: int, end: int) -> list[int]:
    return [sentence_end for _, sentence_end in sentence_spans(text, start, end)]


# Where to cut a block that is too long, best first: lines, sentences, words, anywhere.
_CUTS: tuple[Callable[[str, int, int], list[int]], ...] = (
    partial(_after_each, r"\n"),
    _sentence_ends,
    partial(_after_each, r"\s+"),
    partial(_after_each, r"(?s).{32}"),
)


class WithoutData:
    """A text with its embedded data left out, and the way back to places in the whole."""

    def __init__(self, whole: str) -> None:
        spans = [match.span() for match in re.finditer(_DATA, whole) if _is_data(match[0])]
        starts = [0, *(end for _, end in spans)]
        ends = [*(start for start, _ in spans), len(whole)]
        parts = [whole[start:end] for start, end in zip(starts, ends, strict=True)]
        self.text = "".join(parts)
        self._starts_in_whole = starts
        self._starts_in_text = list(accumulate(map(len, parts[:-1]), initial=0))

    def span_in_whole(self, start: int, end: int) -> tuple[int, int]:
        """Where `text[start:end]`, which is not empty, lies in the whole."""
        return self._offset_in_whole(start), self._offset_in_whole(end - 1) + 1

    def _offset_in_whole(self, offset: int) -> int:
        part = bisect_right(self._starts_in_text, offset) - 1
        return self._starts_in_whole[part] + offset - self._starts_in_text[part]


def _is_data(run: str) -> bool:
    """Checksums, which have one letter case, and lists of long paths stay searchable."""
    if run.startswith("data:"):
        return True
    is_mixed = all(re.search(kind, run) for kind in ("[a-z]", "[A-Z]", "[0-9]"))
    return len(run) >= _MIN_BARE_LENGTH and is_mixed and run.count("/") < len(run) / 20
