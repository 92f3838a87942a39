"""Fitting sections of whole entries into a budget, so that none crowds out another."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from memory.language.budget import Budget
from memory.tokens import estimate_tokens

HEADING = "# Team memory\n"
_NOTICE_SHARE = 0.25
"""The share of the budget that the opening notice may take when entries are shown too."""


class BriefingEntry(NamedTuple):
    id: str
    text: str
    kind: str = "note"


class BriefingSection(NamedTuple):
    """A titled list of entries, the most important first.

    `weight` sets the share of the budget that is reserved for them, and `cap` limits their tokens.
    """

    title: str
    weight: float
    entries: Sequence[BriefingEntry]
    cap: int | None = None


class _Fill(NamedTuple):
    entries: list[BriefingEntry]
    tokens: int


def lay_out(
    sections: Sequence[BriefingSection], budget: int, notices: Callable[[int], list[str]]
) -> tuple[str, list[BriefingEntry], list[tuple[BriefingEntry, str]]]:
    """Return the briefing's text, the entries in it, and each entry that was cut with the reason.

    `notices` takes the number of entries that were cut, and returns the possible wordings of the
    opening notice, longest first.
    """
    sections = [section for section in sections if section.entries]
    total = sum(len(section.entries) for section in sections)
    room = budget
    # The heading and the notice take tokens too, so the room shrinks until the whole text fits.
    while True:
        chosen = _choose(sections, room)
        shown = [entry for entries in chosen for entry in entries]
        allowance = budget * _NOTICE_SHARE if shown else budget
        notice = _fitting_notice(notices(total - len(shown)), allowance)
        text = notice + "".join(map(_render, sections, chosen))
        if shown:
            text = HEADING + text
        excess = estimate_tokens(text) - budget
        if excess <= 0 or not shown:
            break
        room -= excess
    if excess > 0:
        text = ""
    reason = f"no room in the budget of {budget:,} tokens"
    cut = []
    for section, entries in zip(sections, chosen, strict=True):
        included = set(entries)
        cut += [(entry, reason) for entry in section.entries if entry not in included]
    return text, shown, cut


def _fitting_notice(wordings: list[str], max_tokens: float) -> str:
    """The first wording that fits, or the last if none does."""
    for wording in wordings:
        if estimate_tokens(wording) <= max_tokens:
            return wording
    return wordings[-1]


def _render(section: BriefingSection, entries: Sequence[BriefingEntry]) -> str:
    lines = "".join(f"{entry.text}\n" for entry in entries)
    return f"\n## {section.title}\n{lines}" if entries else ""


def _choose(sections: Sequence[BriefingSection], room: int) -> list[list[BriefingEntry]]:
    """The entries to show from each section.

    Each section first fills its own share of `room`. Then they take what is left, in order.
    """
    total_weight = sum(section.weight for section in sections)
    fills = [_fill(section, int(room * section.weight / total_weight)) for section in sections]
    for number, section in enumerate(sections):
        spare = room - sum(fill.tokens for fill in fills)
        fills[number] = _fill(section, fills[number].tokens + spare)
    return [fill.entries for fill in fills]


def _fill(section: BriefingSection, room: int) -> _Fill:
    """The first entries that fit, and the tokens that they take with their heading."""
    heading_tokens = estimate_tokens(f"\n## {section.title}\n")
    budget = Budget(min(room - heading_tokens, section.cap or room))
    entries = budget.fit(section.entries, lambda entry: estimate_tokens(f"{entry.text}\n"))
    if not entries:
        return _Fill([], 0)
    return _Fill(entries, heading_tokens + budget.used)
