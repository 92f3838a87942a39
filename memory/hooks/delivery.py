"""Wording the engine's answers for an agent: a few notes at a time, each once, within a budget."""

import re
from collections.abc import Callable, Sequence

from memory.arrival.ledger import ContextState
from memory.arrival.offer import Offer, Refusal
from memory.findings import conflicts
from memory.language import chunks
from memory.notes import display, markdown
from memory.notes.credentials import masked
from memory.notes.model import Note
from memory.support.text import id_word, plural, shell_word
from memory.tokens import Budget, estimate_tokens

HEADING = "From the team's memory:"
MAX_NOTES = 3
_MAX_TOKENS = 1200
_MAX_PASSAGE_TOKENS = 220
_MAX_WHOLE_TOKENS = 320
"""A note that is no longer than this comes whole. Half a rule can be worse than none."""
_MIN_PASSAGE_TOKENS = 30
_MAX_REASON_TOKENS = 150
_NEARBY_CHARACTERS = 20_000

Recorder = Callable[[str, str, str], None]
"""Hears of a note's id, whether it was `loaded` or `withheld`, and why."""


def deliver(offers: Sequence[Offer], state: ContextState, max_tokens: int, record: Recorder) -> str:
    """The text of the first offers that are new to the context. `state` then has them."""
    new = []
    for offer in offers:
        note_id = offer.note.id
        is_known = note_id in state.detailed or (offer.path and note_id in state.pointed_to)
        if not is_known or (offer.is_for_error and note_id not in state.came_for_error):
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
            state.came_for_error += [offer.note.id] if offer.is_for_error else []
            state.count(offer.note.id, "arrived", _line_tokens(entry))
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
    """A short note whole, then with the passage that matters, then without it."""
    head = display.hook_heading(offer.note, offer.why)
    pointer = f"(`memory show {id_word(offer.note.id)}` has the rest)"
    room = min(max_tokens - _line_tokens(head + pointer), _MAX_PASSAGE_TOKENS)
    text, is_whole = _passage(offer.note, offer.offset, max(room, _MIN_PASSAGE_TOKENS))
    if is_whole and not text:
        return [head]
    lines = [line for line in text.split("\n") if line.strip()]
    if not is_whole:
        lines.append(pointer)
    wordings = ["\n  ".join([head, *lines]), f"{head} {pointer}"]
    whole, is_short = _passage(offer.note, 0, _MAX_WHOLE_TOKENS)
    lines = [line for line in whole.split("\n") if line.strip()]
    return ["\n  ".join([head, *lines]), *wordings] if is_short else wordings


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


def refusal_text(refused: list[Refusal]) -> str:
    lines = ["This call was refused by the team's memory:"]
    for rule, why in refused[:MAX_NOTES]:
        reason, _ = _passage(rule, 0, _MAX_REASON_TOKENS)
        lines.append(display.hook_heading(rule, masked(why)))
        lines += [f"  {line}" for line in reason.split("\n") if line.strip()]
    first_id = id_word(refused[0].rule.id)
    lines.append(
        "Do it in a way that the rule allows. If the rule is wrong here, tell the user, "
        f"and say why with `memory dispute {first_id} --reason TEXT`."
    )
    return "\n".join(lines)


def _passage(note: Note, offset: int, max_tokens: int) -> tuple[str, bool]:
    """The text around `offset` in the note's body, and whether that is all of its text.

    What follows the place comes before what precedes it, because a fix follows its error.
    """
    start = markdown.after_title(note.body, note.title)
    text = markdown.without_comments(note.body[start : offset + _NEARBY_CHARACTERS])
    if estimate_tokens(text.strip()) <= max_tokens:
        return text.strip(), offset + _NEARBY_CHARACTERS >= len(note.body)
    offset = len(markdown.without_comments(note.body[start : max(start, offset)]))
    blocks = chunks.blocks_of(text, max_tokens)
    is_heading = [bool(re.match(r"#{1,6} ", text[block.start : block.end])) for block in blocks]
    # A heading says nothing by itself, so the passage grows from the first text at or after it.
    candidates = (
        index for index, block in enumerate(blocks) if block.end > offset and not is_heading[index]
    )
    first = last = next(candidates, 0)
    room = max_tokens - blocks[first].tokens
    while last + 1 < len(blocks) and not is_heading[last + 1] and blocks[last + 1].tokens <= room:
        last += 1
        room -= blocks[last].tokens
    while first > 0 and not is_heading[first] and blocks[first - 1].tokens <= room:
        first -= 1
        room -= blocks[first].tokens
    return markdown.excerpt(text, blocks[first].start, blocks[last].end), False
