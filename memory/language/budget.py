"""Fitting whole items into a budget of tokens. No item is ever cut."""

from collections.abc import Callable, Iterable
from typing import TypeVar

Item = TypeVar("Item")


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
