"""Cutting text into sentences."""

import re
from collections.abc import Iterator

from memory.support.text import one_line
from memory.tokens import estimate_tokens

GAP = "[…]"
"""Marks where some of a quotation is left out."""
_LONGEST_SENTENCE_TOKENS = 300
"""Anything longer is data or a log."""

_POSSIBLE_END = re.compile(r"[.!?]\s+|[。！？\n]")
# `e.g.`, `z.B.`, and the commonest abbreviations with one full stop.
_ABBREVIATION = r"(?:\.[^\W\d]|\b(?:vs|etc|cf|approx|bzw))$"
_LONGEST_ABBREVIATION = 8
_LIST_MARK = r"(?:[-*+•]|#+|\d+[.)])\s"
_WRAP = (
    # The next line starts in lower case, or this one ends in a comma, or is long and has no stop.
    r"(?<=[^.!?:。！？\s]) ?\r?\n *(?=[a-zß-ÿ])"
    rf"|(?:(?<=,)|(?<=[^\n]{{60}}\w)) ?\r?\n(?=[\w`(])(?!{_LIST_MARK})"
)


def sentence_spans(text: str, start: int = 0, end: int | None = None) -> Iterator[tuple[int, int]]:
    """Where each sentence of `text[start:end]` starts and ends. A line's end also ends one.

    The spans leave no gaps, so they include the white space after each sentence.
    """
    end = len(text) if end is None else end
    for mark in _POSSIBLE_END.finditer(text, start, end):
        if mark[0].startswith(".") and "\n" not in mark[0]:
            before = text[max(start, mark.start() - _LONGEST_ABBREVIATION) : mark.start()]
            is_list_number = (
                mark.start() - start < 16 and text[start : mark.start()].strip().isdigit()
            )
            if is_list_number or re.search(_ABBREVIATION, before):
                continue
        yield start, mark.end()
        start = mark.end()
    if start < end:
        yield start, end


def unwrapped_spans(text: str) -> list[tuple[int, int]]:
    """As `sentence_spans`, but a sentence goes on in the next line if that looks wrapped."""
    joined = re.sub(_WRAP, lambda gap: " " * len(gap[0]), text)
    # The number in `### 1. Queue` or `**1. Queue**` ends no sentence.
    return list(sentence_spans(re.sub(r"(?m)^([#*][#* ]*\d+)\.", r"\1 ", joined)))


def excerpt(text: str, tokens: int, position: int = 0) -> str:
    """The whole sentences around `position` that fit in `tokens`, on one line, with gaps marked.

    The sentence at `position` comes even if it does not fit, unless it is too long to be one.
    """

    def fits(start: int, end: int) -> bool:
        return estimate_tokens(one_line(text[start:end])) <= tokens

    spans = unwrapped_spans(text) or [(0, 0)]
    number = sum(end <= position for _, end in spans[:-1])
    start, end = spans[number]
    starts = [span[0] for span in reversed(spans[:number])]
    ends = [span[1] for span in spans[number + 1 :]]
    if estimate_tokens(text[start:end]) > _LONGEST_SENTENCE_TOKENS:
        start, end = position, position + 1
        starts, ends = [], [word.end() for word in re.compile(r"\S{1,40}").finditer(text, end)]
    while True:
        before = start, end
        if ends and fits(start, ends[0]):
            end = ends.pop(0)
        if starts and fits(starts[0], end):
            start = starts.pop(0)
        if (start, end) == before:
            break
    opening, closing = (GAP if rest.strip() else "" for rest in (text[:start], text[end:]))
    return one_line(f"{opening} {text[start:end]} {closing}")


def split_sentences(text: str) -> list[str]:
    """The sentences and list items of `text`, without their bullets."""
    spans = (text[start:end].strip() for start, end in sentence_spans(text))
    return [re.sub(rf"^{_LIST_MARK}\s*", "", sentence) for sentence in spans if sentence]


def unwrap(text: str) -> str:
    """`text` with each paragraph and each list item on one line."""
    paragraphs = re.split(rf"\n\s*\n|\n(?=[ \t]*{_LIST_MARK})", text)
    return "\n".join(" ".join(paragraph.split()) for paragraph in paragraphs)
