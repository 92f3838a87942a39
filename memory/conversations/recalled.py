"""What `recall` returns, and how it is put into words."""

from collections.abc import Sequence
from dataclasses import dataclass

from memory.text import printable

_HEADING = "From past conversations. This is what was said, not a rule, and it may be outdated."


@dataclass(frozen=True)
class Recalled:
    """Something that was said in a past conversation. It is talk, and not a rule."""

    conversation: str
    at: str
    """When it was said, in UTC. It is empty if the transcript does not tell."""
    role: str
    """`person` or `agent`."""
    text: str
    """A short excerpt, with credentials masked."""
    path: str
    line: int
    """The line of the transcript that holds the whole turn."""
    match: str
    """`strong` if the exchange probably answers the query, else `weak`."""
    other_side: str
    """The start of the prompt that the agent was answering, or of its last reply to the person."""

    def lines(self) -> list[str]:
        """When and where it was said, and then both sides in the order in which they spoke."""
        sides = [f"  {self.role}: {self.text}"]
        if self.other_side and self.role == "person":
            sides.append(f"  agent: {self.other_side}")
        elif self.other_side:
            sides.insert(0, f"  person: {self.other_side}")
        remark = "  weak" if self.match == "weak" else ""
        place = printable(f"{self.path}:{self.line}")
        return [f"{self.at[:10] or 'undated'}  {place}{remark}", *sides]

    @staticmethod
    def describe(hits: Sequence["Recalled"]) -> str:
        """An answer in words, for a person or an agent."""
        if not hits:
            return "Nothing in past conversations matches."
        lines = [_HEADING]
        if all(hit.match == "weak" for hit in hits):
            lines.append("Nothing matches well. These are the nearest:")
        return "\n".join([*lines, *(line for hit in hits for line in hit.lines())])
