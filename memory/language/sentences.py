"""Cutting text into sentences."""

import re
from collections.abc import Iterator

_POSSIBLE_END = re.compile(r"[.!?]\s+|[。！？\n]")
# `e.g.`, `z.B.`, and the commonest abbreviations with one full stop.
_ABBREVIATION = r"(?:\.[^\W\d]|\b(?:vs|etc|cf|approx|bzw))$"
_LONGEST_ABBREVIATION = 8
_LIST_MARK = r"(?:[-*+•]|#+|\d+[.)])\s"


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


def split_sentences(text: str) -> list[str]:
    """The sentences and list items of `text`, without their bullets."""
    spans = (text[start:end].strip() for start, end in sentence_spans(text))
    return [re.sub(rf"^{_LIST_MARK}\s*", "", sentence) for sentence in spans if sentence]


def unwrap(text: str) -> str:
    """`text` with each paragraph and each list item on one line."""
    paragraphs = re.split(rf"\n\s*\n|\n(?=[ \t]*{_LIST_MARK})", text)
    return "\n".join(" ".join(paragraph.split()) for paragraph in paragraphs)
