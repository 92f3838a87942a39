"""What the engine answers with."""

from dataclasses import dataclass
from typing import NamedTuple

from memory.notes.ids import name_of
from memory.notes.model import Note

MAX_SKILLS = 3
"""This many skills fire on one request at most."""


class Offer(NamedTuple):
    """A note, and why it is called for."""

    note: Note
    why: str
    offset: int = 0
    """The place in its body that matters."""
    path: str = ""
    """The file that calls for it, if one does."""
    is_requested: bool = False
    """Whether a trigger asks for it at this moment. Then it comes even if the harness loads it."""
    is_for_error: bool = False
    """Whether its own error has occurred. Then it comes once more, though it came before."""


@dataclass(frozen=True)
class SkillMatch:
    """A skill that fired. An exact condition scores 1."""

    note: Note
    score: float
    reason: str

    @property
    def name(self) -> str:
        return name_of(self.note.id)

    @property
    def id(self) -> str:
        return self.note.id

    @property
    def path(self) -> str:
        return self.note.path

    @property
    def description(self) -> str:
        return self.note.description or self.note.title

    def as_json(self) -> dict[str, object]:
        names = ("name", "score", "reason", "id", "path", "description")
        return {name: getattr(self, name) for name in names}


class Refusal(NamedTuple):
    """A rule that a tool call would break, and how."""

    rule: Note
    why: str
