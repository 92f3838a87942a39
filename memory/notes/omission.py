"""A note that an answer left out. It is apart from `model`, which every hook must load."""

from dataclasses import dataclass

from memory.errors import Problem as Problem


@dataclass(frozen=True)
class Omission:
    """A note that was left out of an answer."""

    id: str
    reason: str
