"""Cutting markdown into passages that follow its headings."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from memory.tokens import estimate_tokens

CHUNK_TOKENS = 256

_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(.*)")
_FENCE = re.compile(r"[ \t]*(`{3,}|~{3,})")
# Where to cut a block that is too long, best first: lines, sentences, words, anywhere.
_CUTS = (r"\n", r"[.!?]\s+|[。！？]", r"\s+", r"(?s).{32}")


class Chunk(NamedTuple):
    start: int
    """The chunk is `text[start:end]`, so it starts on line `text.count("\\n", 0, start)`."""
    end: int
    headings: tuple[str, ...]
    """The headings that it lies under and does not itself hold."""


class _Block(NamedTuple):
    start: int
    end: int
    tokens: int


def split(text: str, size: int = CHUNK_TOKENS) -> list[Chunk]:
    """Chunks of about `size` tokens at most. Short sections share one; empty text has none."""
    chunks: list[Chunk] = []
    room = 0
    for headings, own, blocks in _sections(text, size):
        total = sum(block.tokens for block in blocks)
        if total <= room:
            chunks[-1] = chunks[-1]._replace(end=blocks[-1].end)
            room -= total
            continue
        # Even parts, because a last scrap of a few words would mean nothing alone.
        share = total / math.ceil(total / size)
        used = 0
        for block in blocks:
            if not used or used >= share or used + block.tokens > size * 1.25:
                above = headings if block is blocks[0] else headings + own
                chunks.append(Chunk(block.start, block.end, above))
                used = 0
            chunks[-1] = chunks[-1]._replace(end=block.end)
            used += block.tokens
        room = size - used if total <= size else 0
    return chunks


def _sections(
    text: str, size: int
) -> Iterator[tuple[tuple[str, ...], tuple[str, ...], list[_Block]]]:
    """Each section's enclosing headings, its own heading if any, and its blocks."""
    trail: dict[int, str] = {}
    above: tuple[str, ...] = ()
    own: tuple[str, ...] = ()
    blocks: list[_Block] = []
    has_text = False
    for start, end, heading in _paragraphs(text):
        if heading:
            level, title = len(heading[1]), heading[2].strip("# \t\r")[:200]
            trail = {depth: it for depth, it in trail.items() if depth < level}
            if has_text:
                yield above, own, blocks
                above, own, blocks = tuple(trail.values()), (), []
            trail[level] = title
            own = tuple(trail.values())[len(above) :]
        has_text = not heading
        blocks += _pieces(text, start, end, size)
    if blocks:
        yield above, own, blocks


def _paragraphs(text: str) -> Iterator[tuple[int, int, re.Match[str] | None]]:
    """Headings, and runs of lines between blank ones. Fenced code holds neither."""
    start: int | None = None
    position = end = 0
    fence = ""
    for line in text.split("\n"):
        heading = None if fence else _HEADING.match(line)
        if start is not None and not fence and (heading or not line.strip()):
            yield start, end, None
            start = None
        if heading:
            yield position, position + len(line), heading
        elif line.strip():
            start, end = position if start is None else start, position + len(line)
            if mark := _FENCE.match(line):
                rest = line[mark.end() :].strip()
                if not fence:
                    fence = "" if "`" in rest else mark[1]
                elif mark[1].startswith(fence) and not rest:
                    fence = ""
        position += len(line) + 1
    if start is not None:
        yield start, end, None


def _pieces(text: str, start: int, end: int, size: int, level: int = 0) -> Iterator[_Block]:
    tokens = estimate_tokens(text[start : end + 1])
    if tokens <= size or level == len(_CUTS):
        if text[start:end].strip():
            yield _Block(start, end, tokens)
        return
    cuts = [found.end() for found in re.compile(_CUTS[level]).finditer(text, start, end)]
    for cut in [*cuts, end]:
        yield from _pieces(text, start, cut, size, level + 1)
        start = cut
