"""What an answer left out. It is apart from `model`, so that hooks need not define it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Omission:
    """A note that was left out of an answer."""

    id: str
    reason: str
