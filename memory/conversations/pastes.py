"""Telling the lines that a person wrote from the logs, code and quotations that they pasted."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memory.text import one_line

_MAX_LINE_LENGTH = 20_000
_MIN_WRAPPED_LENGTH = 50
_MIN_SHARE_OF_LETTERS = 0.6
_MIN_PASTED_LINES_IN_BLOCK = 2

_FENCED = r"(?s)(```|~~~).*?(?:\1|\Z)"
_FENCED_LINE = r"```\w*\n([^\n`]{1,120})\n```"
_BULLET = r"^\s*(?:[-*•]|\d{1,2}[.)]|[a-zA-Z]\))\s+(?=\S)"
_PASTED = (
    # A quotation, a diff, a terminal's drawing, or indented text.
    r"^\s*(?:[>$+|{}<#]|@@|&gt;|//|/\*|---|===|[\u2190-\u27bf])|^\t|^ {4}|\S {4,}\S",
    # A log.
    r"^\W*(?:\d{4}[-/]\d\d|\d\d:\d\d)|^\s*\[[^\]]*\]|\w\.\w+:\d+:",
    r"^\W*(?i:error|warning|warn|fatal|panic|hint|usage|npm err)[:!\[]",
    r"^\W*(?:ERROR|WARN|WARNING|INFO|DEBUG|FAIL|FAILED)\b|^[\w.]+(?:Error|Exception|Warning):",
    # Code, data, or one bare name.
    r"""(?:[{}(\[]|\);)\s*$| := |^\s*"[^"]*":|^\s*[\w.]+ = |^\s*(?=\S*[/._]\w)[!-~]+$""",
)


class Line(NamedTuple):
    text: str
    is_prose: bool
    paragraph: int


def own_lines(message: str) -> Iterator[Line]:
    """The lines of a message, with wrapped ones joined and without its fenced code."""
    message = re.sub(_FENCED, _without_fence, message)
    for number, paragraph in enumerate(re.split(r"\n\s*\n", message)):
        lines = _unwrapped(paragraph)
        pasted = [position for position, line in enumerate(lines) if not _is_prose(line)]
        # Between the lines of a log, a line that reads like a sentence is the log's too.
        block = range(0)
        if len(pasted) >= _MIN_PASTED_LINES_IN_BLOCK:
            block = range(pasted[0], pasted[-1])
        left_out = {*pasted, *block}
        for position, line in enumerate(lines):
            yield Line(one_line(line), position not in left_out, number)


def without_bullet(line: str) -> str:
    return re.sub(_BULLET, "", line)


def _without_fence(fenced: re.Match[str]) -> str:
    """One short line of code as a code span, and any other code as a mark that it is left out."""
    short = re.fullmatch(_FENCED_LINE, fenced[0])
    return f"\n\n`{short[1]}`\n\n" if short else "\n\n[…]\n\n"


def _unwrapped(paragraph: str) -> list[str]:
    lines: list[str] = []
    before = ""
    for line in filter(str.strip, paragraph.splitlines()):
        if _continues(before, line):
            lines[-1] += f" {line.strip()}"
        else:
            lines.append(line.rstrip())
        before = line.strip()
    return lines


def _continues(before: str, line: str) -> bool:
    """Whether a line goes on with a sentence that was wrapped."""
    is_open = len(before) >= _MIN_WRAPPED_LENGTH and before[-1] not in ".!?:"
    return is_open and line.lstrip()[0].islower() and _is_prose(before) and _is_prose(line.lstrip())


def _is_prose(line: str) -> bool:
    if len(line) > _MAX_LINE_LENGTH or re.fullmatch(r"`[^`]+`", line):
        return False
    # What stands in a code span is the person's way of naming something.
    text = re.sub(r"`[^`]+`", "name", without_bullet(line))
    if any(re.search(pattern, text) for pattern in _PASTED):
        return False
    visible = "".join(text.split())
    letters = re.sub(r"[\x00-@\[-`{-\x7f]", "", visible)
    return bool(letters) and len(letters) >= _MIN_SHARE_OF_LETTERS * len(visible)
