"""The one token estimator. It loads no model.

Each character is reduced to a letter for its kind, and short patterns of those kinds are counted.
The weights are a least-squares fit to the default model's tokenizer, on prose in a dozen languages,
code and JSON. The weight for Han is set for simplified Chinese, so traditional Chinese comes out a
fifth too low. No weight is negative, so a longer text never gets a smaller estimate.
"""

import operator
from collections.abc import Callable, Iterable
from typing import TypeVar

_KINDS = {
    b"a": range(0x61, 0x7B),
    b"A": range(0x41, 0x5B),
    b"0": range(0x30, 0x3A),
    b" ": b" \t",
    b"\n": b"\r\n",
    # Beyond ASCII, the first byte of a character's UTF-8 form tells its script.
    b"l": range(0xC3, 0xCD),  # accented Latin
    b"c": range(0xCD, 0xE0),  # Greek, Cyrillic, Hebrew, Arabic
    b"i": range(0xE0, 0xE2),  # Indic, Thai
    b"k": range(0xE3, 0xE4),  # kana
    b"h": range(0xE4, 0xEA),  # Han
    b"g": range(0xEA, 0xEE),  # Hangul
    b"e": range(0xF0, 0x100),  # emoji
}
_KIND_OF = {byte: kind[0] for kind, members in _KINDS.items() for byte in members}
# A table for `bytes.translate`. Any other byte, such as punctuation, has the kind ".".
_BYTE_TO_KIND = bytes(_KIND_OF.get(byte, ord(".")) for byte in range(256))
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))

# What each occurrence of a pattern of kinds costs, in hundredths of a token.
# fmt: off
_ASCII_WEIGHTS = {
    b"a": 8, b"A": 9, b"0": 49, b".": 25, b"\n": 70,
    b" a": 59, b" A": 94, b" 0": 185, b" .": 107,
    b"a.": 67, b"a\n": 175, b".A": 131, b"aA": 88, b"a0": 105, b"0A": 435,
    b"a" * 12: 97, b" " * 32: 40,
}
_WEIGHTS = _ASCII_WEIGHTS | {
    b"l": 128, b"c": 11, b"i": 41, b"k": 72, b"h": 82, b"g": 77, b"e": 221, b" c": 159,
}
# fmt: on

Item = TypeVar("Item")


def estimate_tokens(text: str) -> int:
    """About how many tokens `text` takes: within a fifth, for a paragraph or more."""
    kinds = b" " + text.encode("utf-8", "replace").translate(_BYTE_TO_KIND, _CONTINUATION_BYTES)
    weights = _ASCII_WEIGHTS if text.isascii() else _WEIGHTS
    hundredths: int = sum(map(operator.mul, weights.values(), map(kinds.count, weights)))
    rounded_up = (hundredths + 99) // 100
    return max(rounded_up, 1) if text else 0


class Budget:
    """A number of tokens that is used up item by item."""

    def __init__(self, tokens: int) -> None:
        self.tokens = tokens
        self.used = 0

    def take(self, tokens: int) -> bool:
        """Use up `tokens` if that many are left, and say whether they were."""
        if self.used + tokens > self.tokens:
            return False
        self.used += tokens
        return True

    def fit(
        self, items: Iterable[Item], size: Callable[[Item], int], *, fill_gaps: bool = False
    ) -> list[Item]:
        """Take items in order until one does not fit, so that none gives way to a lesser one.

        An item that is larger than the whole budget stops nothing. With `fill_gaps`, no item does.
        """
        taken = []
        for item in items:
            tokens = size(item)
            if self.take(tokens):
                taken.append(item)
            elif tokens <= self.tokens and not fill_gaps:
                break
        return taken
