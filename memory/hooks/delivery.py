"""Putting offers to an agent: a few at a time, each once in a context, within a budget."""

from collections.abc import Callable, Sequence

from memory.arrival.ledger import ContextState
from memory.findings import conflicts
from memory.hooks.offers import Offer
from memory.hooks.passage import passage
from memory.notes import display
from memory.notes.model import Note
from memory.support.text import id_word, plural, shell_word
from memory.tokens import Budget, estimate_tokens

HEADING = "From the team's memory:"
MAX_NOTES = 3
_MAX_TOKENS = 1200
_MAX_PASSAGE_TOKENS = 220
_MIN_PASSAGE_TOKENS = 30

Recorder = Callable[[str, str, str], None]
"""Hears of a note's id, whether it was `loaded` or `withheld`, and why."""


def deliver(offers: Sequence[Offer], state: ContextState, max_tokens: int, record: Recorder) -> str:
    """The text of the first offers that are new to the context. `state` then has them."""
    new = []
    for offer in offers:
        note_id = offer.note.id
        if note_id not in state.detailed and not (offer.path and note_id in state.pointed_to):
            new.append(offer)
        elif note_id not in state.skipped:
            state.skipped.append(note_id)
            record(note_id, "withheld", "already in this context")
    chosen, surplus = new[:MAX_NOTES], new[MAX_NOTES:]
    footer = [*_conflict_warnings([offer.note for offer in chosen]), _pointer_to_more(surplus)]
    closing = "\n".join(filter(None, footer))
    limit = min(max_tokens, _MAX_TOKENS)
    budget = Budget(limit - _line_tokens(HEADING + closing))
    entries = []
    for position, offer in enumerate(chosen):
        # Of three notes, the first may take half of the room. The last gets all that is left.
        places_left = len(chosen) - position
        share = (budget.tokens - budget.used) * 2 // (places_left + 1)
        wordings = _wordings(offer, share)
        if entry := next((text for text in wordings if budget.take(_line_tokens(text))), None):
            entries.append(entry)
            state.loaded[offer.note.id] = offer.note.title
            state.detailed.append(offer.note.id)
            record(offer.note.id, "loaded", offer.why)
        else:
            reason = f"no room in the budget of {limit:,} tokens ({offer.why})"
            record(offer.note.id, "withheld", reason)
    for offer in surplus:
        record(offer.note.id, "withheld", f"{MAX_NOTES} more specific notes came ({offer.why})")
    if not entries:
        return ""
    # The pointer stands for these. Otherwise a folder's rules would drip in with every edit.
    state.pointed_to += [offer.note.id for offer in surplus if offer.path]
    return "\n".join(filter(None, [HEADING, *entries, closing]))


def _wordings(offer: Offer, max_tokens: int) -> list[str]:
    """A note with the passage that matters, and then without it, should that not fit."""
    head = display.hook_heading(offer.note, offer.why)
    pointer = f"(`memory show {id_word(offer.note.id)}` has the rest)"
    room = min(max_tokens - _line_tokens(head + pointer), _MAX_PASSAGE_TOKENS)
    text, is_whole = passage(offer.note, offer.offset, max(room, _MIN_PASSAGE_TOKENS))
    if is_whole and not text:
        return [head]
    lines = [line for line in text.split("\n") if line.strip()]
    if not is_whole:
        lines.append(pointer)
    return ["\n  ".join([head, *lines]), f"{head} {pointer}"]


def _conflict_warnings(notes: list[Note]) -> list[str]:
    """A line for each two notes that come together and disagree, unless that is settled."""
    if len(notes) < 2:
        return []
    by_id = {note.id: note for note in notes}
    return [
        f"{first} and {second} differ in a {difference}. Check which holds, and dispute the other."
        for first, second, _, _, difference in conflicts.find(notes)
        if not conflicts.is_settled(by_id[first], by_id[second])
    ]


def _pointer_to_more(surplus: Sequence[Offer]) -> str:
    paths = [offer.path for offer in surplus if offer.path]
    if not paths:
        return ""
    command = f"memory list --path {shell_word(paths[0])}"
    return f"{plural(len(paths), 'more note')} on these files: `{command}`"


def _line_tokens(line: str) -> int:
    return estimate_tokens(f"{line}\n")
