"""Finding where a file's frontmatter starts and ends."""

import re
from typing import NamedTuple

from memory.errors import Unreadable
from memory.notes.schema import KEYS, key_name

# A line that starts with a key of one or two words, which may be quoted or follow a `{`.
_KEY_LINE = re.compile(r"""\s*(?:\{\s*)?["']?([\w-]+(?: [\w-]+)?)["']?\s*:""")


class Span(NamedTuple):
    """A range of lines, counted from 0. It does not include `end`."""

    start: int
    end: int


def frontmatter_span(lines: list[str]) -> Span | None:
    """The lines between the `---` marks, or `None` if the file has no frontmatter.

    Marks with ordinary text between them are markdown's horizontal rules, and not frontmatter.
    """
    opening = next((number for number, line in enumerate(lines) if line.strip()), None)
    if opening is None or lines[opening].strip() != "---":
        return None
    closing = _closing_mark(lines, opening + 1)
    content = [line for line in lines[opening + 1 : closing] if line.strip()]
    key_matches = [_KEY_LINE.match(line) for line in content if not line.lstrip().startswith("#")]
    starts_with_key = bool(key_matches and key_matches[0])
    has_known_key = any(match and key_name(match[1]) in KEYS for match in key_matches)
    if closing is None:
        if starts_with_key and has_known_key:
            raise Unreadable(opening + 1, "the frontmatter never ends. Close it with `---`.")
        return None
    if not content or starts_with_key or has_known_key:
        return Span(opening + 1, closing)
    return None


def frontmatter_text(text: str) -> str:
    """The start of `text` up to its closing `---`, or "" if it has no frontmatter that ends."""
    lines = text.split("\n")
    try:
        span = frontmatter_span(lines)
    except Unreadable:
        return ""
    return "\n".join(lines[: span.end + 1]) if span else ""


def _closing_mark(lines: list[str], start: int) -> int | None:
    for number in range(start, len(lines)):
        if lines[number].rstrip() in ("---", "..."):
            return number
    return None
