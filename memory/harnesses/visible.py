"""Giving an agent only what a reviewer of the text can see, inside the harness's frame."""

import re
from collections.abc import Iterator

from memory.harnesses.prompts import HARNESS_TAGS
from memory.notes.markdown import without_comments
from memory.support.text import COLOUR_CODE

_UNSEEN = (
    r"\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u180e\u200b-\u200f\u202a-\u202e"
    r"\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff9-\ufffb\U0001d173-\U0001d17a"
    r"\U000e0000-\U000e0fff"
)
_INVISIBLE = (
    # Scripts and emoji need one joiner or selector after a letter or a picture, and keycaps one.
    rf"(?P<needed>(?<=[^ -~\s{_UNSEEN}])(?:[\ufe0e\ufe0f]\u200d?|[\u200c\u200d])|\ufe0f\u20e3)"
    rf"|{COLOUR_CODE}|[{_UNSEEN}]"
)
# `<Context>` and `<skills>` are ordinary code. A harness's own names have no other use.
_FRAME = (
    rf"<(?=\s?/?\s?(?:{HARNESS_TAGS}|(?i:system(?:[-_]\w+)?|\w+[-_](?:context|notification)"
    r"|(?:function|tool)_(?:calls?|results?|response|output|use_error)))(?:\s[^<>]{0,200})?/?>"
    r"|\|\w+\|>)"
)


def visible(text: str) -> str:
    """`text` without comments and invisible characters, and with `‹` to start a frame's tag."""
    text = without_comments(text)
    if not (text.isascii() and "".join(text.split("\n")).isprintable()):
        text = re.sub(_INVISIBLE, r"\g<needed>", text)
    return re.sub(_FRAME, "‹", text) if "<" in text else text


def find_hidden(text: str) -> Iterator[tuple[int, str]]:
    """Yield where each thing that `visible` changes starts in `text`, and what it is."""
    blanked = without_comments(text, keep_places=True)
    for match in re.finditer(r"<!--|\]:", text):
        if blanked[match.start()] == " ":
            yield match.start(), "a comment"
    for match in re.finditer(_INVISIBLE, text):
        if not match["needed"]:
            yield match.start(), f"the invisible character U+{ord(match[0][0]):04X}"
    yield from ((match.start(), "a tag of a harness") for match in re.finditer(_FRAME, text))
