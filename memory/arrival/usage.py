"""Whether the notes earn their keep: what this machine's hooks did with each.

It is counted in the ledgers that are still kept, and restarts no note's clock.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from memory.arrival.ledger import contexts
from memory.notes.store import Store
from memory.support.text import plural

_MIN_CONVERSATIONS = 10
"""With fewer, a note that came in most of them may only have met a week of one kind of work."""


@dataclass(frozen=True)
class NoteUsage:
    """`arrived` counts prompts and calls, and `conversations` those in which it did."""

    arrived: int = 0
    refused: int = 0
    briefed: int = 0
    conversations: int = 0
    tokens: int = 0

    def __str__(self) -> str:
        counts = {"arrived": self.arrived, "refused": self.refused, "briefed": self.briefed}
        parts = [f"{what} {count:,}×" for what, count in counts.items() if count]
        return ", ".join([*parts, f"{self.tokens:,} tokens"]) if parts else "never arrived"


@dataclass(frozen=True)
class Usage:
    """`notes` has, by id, each note that was given at all. The days are empty if no hook ran."""

    conversations: int
    first_day: str
    last_day: str
    tokens: int
    notes: Mapping[str, NoteUsage]

    def of(self, note_id: str) -> NoteUsage:
        return self.notes.get(note_id, NoteUsage())

    def is_in_most(self, note_id: str) -> bool:
        is_enough = self.conversations >= _MIN_CONVERSATIONS
        return is_enough and self.of(note_id).conversations > self.conversations / 2

    def __str__(self) -> str:
        if not self.conversations:
            return "No hook has run on this machine lately."
        conversations = plural(self.conversations, "conversation")
        span = f"from {self.first_day} to {self.last_day}"
        return f"In {conversations} on this machine, {span}, notes took {self.tokens:,} tokens."


def usage(store: Store) -> Usage:
    states = contexts(store)
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    arrived_in = defaultdict(set)
    for state in states:
        for note_id, counts in state.tally.items():
            totals[note_id].update(counts)
            if counts.get("arrived"):
                arrived_in[note_id].add(state.conversation)
    notes = {
        note_id: NoteUsage(**counts, conversations=len(arrived_in[note_id]))
        for note_id, counts in totals.items()
    }
    days = sorted(day for state in states for day in state.days) or [""]
    tokens = sum(note.tokens for note in notes.values())
    return Usage(len({state.conversation for state in states}), days[0], days[-1], tokens, notes)
