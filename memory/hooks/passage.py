"""The part of a note that a hook gives: whole paragraphs from the place that matters."""

import re

from memory.language import chunks
from memory.notes import markdown
from memory.notes.model import Note
from memory.tokens import estimate_tokens

_FENCE = r"(?m)^[ \t]*(?:```|~~~)"
_NEARBY_CHARACTERS = 20_000


def passage(note: Note, offset: int, max_tokens: int) -> tuple[str, bool]:
    """The text around `offset` in the note's body, and whether that is all of its text.

    What follows the place comes before what precedes it, because a fix follows its error.
    """
    start = markdown.after_title(note.body, note.title)
    text = _without_comments(note.body[start : offset + _NEARBY_CHARACTERS])
    if estimate_tokens(text.strip()) <= max_tokens:
        return text.strip(), offset + _NEARBY_CHARACTERS >= len(note.body)
    offset = len(_without_comments(note.body[start : max(start, offset)]))
    blocks = chunks.blocks_of(text, max_tokens)
    is_heading = [bool(re.match(r"#{1,6} ", text[block.start : block.end])) for block in blocks]
    # A heading says nothing by itself, so the passage grows from the first text at or after it.
    candidates = (
        index for index, block in enumerate(blocks) if block.end > offset and not is_heading[index]
    )
    first = last = next(candidates, 0)
    room = max_tokens - blocks[first].tokens
    while last + 1 < len(blocks) and not is_heading[last + 1] and blocks[last + 1].tokens <= room:
        last += 1
        room -= blocks[last].tokens
    while first > 0 and not is_heading[first] and blocks[first - 1].tokens <= room:
        first -= 1
        room -= blocks[first].tokens
    return _with_fences(text, blocks[first].start, blocks[last].end), False


def _without_comments(text: str) -> str:
    return re.sub(r"(?ms)^<!--.*?(?:-->\n*|\Z)", "", text)


def _with_fences(text: str, start: int, end: int) -> str:
    """`text[start:end]`, with the fence that it lacks if it starts or ends inside a code block."""
    lines = [text[start:end].strip("\n").rstrip()]
    if len(re.findall(_FENCE, text[:start])) % 2:
        lines.insert(0, "```")
    if len(re.findall(_FENCE, text[:end])) % 2:
        lines.append("```")
    return "\n".join(lines)
