"""Cutting a typed message into the statements that are the person's own, word for word."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import islice, takewhile
from typing import NamedTuple

from memory.conversations import cues
from memory.language.sentences import sentence_spans, split_sentences
from memory.support.text import one_line

_MAX_SENTENCES_TOGETHER = 3
_MAX_WHOLE_LIST_LENGTH = 320
_MAX_BARE_ITEMS = 6
_MAX_BARE_LIST_LENGTH = 160
_MIN_BYTES_ALONE = 20
"""A shorter sentence is judged with its neighbours. Not every script has words to count."""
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


class Statement(NamedTuple):
    """A sentence, with the neighbours that it cannot do without."""

    text: str
    parts: tuple[str, ...]
    """What to judge it by. It is as lasting as the most lasting of these."""


def statements(message: str) -> Iterator[Statement]:
    """The statements of a message, in order. Code, logs, quotations and questions are left out."""
    lines = deque(own_lines(message))
    while lines:
        line = lines.popleft()
        groups = _groups(without_bullet(line.text)) if line.is_prose else []
        if not groups:
            continue
        lead_in = " ".join(groups.pop()) if line.text.endswith(":") else ""
        for group in groups:
            yield from _statement(" ".join(group), group)
        if lead_in:
            yield from _list(lead_in, _take_items(lead_in, lines))


def _take_items(lead_in: str, lines: deque[Line]) -> list[str]:
    """Take the list that follows a lead-in. Under a rule, a few bare names are a list as well."""
    items = []
    while lines and without_bullet(lines[0].text) != lines[0].text:
        items.append(lines.popleft().text)
    if items or not lines or not cues.states_rule(lead_in):
        return items
    paragraph = lines[0].paragraph
    following = takewhile(lambda line: line.paragraph == paragraph, lines)
    names = [line.text for line in islice(following, _MAX_BARE_ITEMS + 1)]
    if len(names) > _MAX_BARE_ITEMS or len(" ".join(names)) > _MAX_BARE_LIST_LENGTH:
        return []
    return [lines.popleft().text for _ in names]


def _groups(line: str) -> list[list[str]]:
    """The sentences of a line. One that leans on the sentence before it is in the same group."""
    groups: list[list[str]] = []
    for start, end in sentence_spans(line):
        sentence = one_line(line[start:end])
        if not re.search(r"\w", sentence):
            continue
        if groups and len(groups[-1]) < _MAX_SENTENCES_TOGETHER and _leans(sentence):
            groups[-1].append(sentence)
        else:
            groups.append([sentence])
    return groups


def _leans(sentence: str) -> bool:
    """Whether a sentence points back at the one before it, or only gives its reason."""
    if _is_question(sentence):
        return False
    if cues.find("leaning", sentence):
        return True
    return bool(cues.find("reason", sentence)) and not cues.states_rule(sentence)


def _is_question(sentence: str) -> bool:
    """Whether a sentence asks. "Can you stop using mocks from now on?" does not."""
    if cues.find("request", sentence):
        return not (cues.find("prohibition", sentence) or cues.find("scope", sentence))
    return bool(re.search(r"[?？]\W*$", sentence) or cues.find("question", sentence))


def _list(lead_in: str, items: list[str]) -> Iterator[Statement]:
    """A short list as one statement, or each item of a long one with the lead-in."""
    whole = " ".join([lead_in, *items])
    if not items:
        # What it leads up to was pasted, but "Never push to main, see:" holds by itself.
        if cues.states_rule(lead_in):
            yield from _statement(lead_in, [lead_in])
    elif len(whole) <= _MAX_WHOLE_LIST_LENGTH:
        yield from _statement(whole, [lead_in, *map(without_bullet, items)])
    else:
        for item in items:
            text = f"{lead_in} {item}"
            parts = [text] if cues.states_rule(lead_in) else split_sentences(item)
            yield from _statement(text, parts)


def _statement(text: str, sentences: list[str]) -> Iterator[Statement]:
    """The statement that these sentences make, unless they only ask."""
    told = [sentence for sentence in sentences if not _is_question(sentence)]
    if len(told) < len(sentences) and not any(map(cues.states_rule, told)):
        return  # The rest only explains the question.
    parts = [sentence for sentence in told if len(sentence.encode()) >= _MIN_BYTES_ALONE]
    if len(parts) < len(told):
        parts.append(" ".join(told))
    if parts:
        yield Statement(text, tuple(parts))
