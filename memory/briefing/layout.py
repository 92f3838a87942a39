"""Fitting sections of whole entries into a budget, so that none crowds out another."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from memory.tokens import Budget, estimate_tokens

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
    With a weight of 0, they get only what the sections before them leave. Sections with the same
    title are shown as one, and share their cap.
    """

    title: str
    weight: float
    entries: Sequence[BriefingEntry]
    cap: int | None = None


class _Fill(NamedTuple):
    """The entries chosen from a section, and the tokens that they take without a heading."""

    title: str
    entries: list[BriefingEntry]
    tokens: int


def lay_out(
    sections: Sequence[BriefingSection], budget: int, notices: Callable[[int], list[str]]
) -> tuple[str, list[BriefingEntry]]:
    """Return the briefing's text, and the entries that are in it.

    `notices` takes the number of entries that were cut, and returns the possible wordings of the
    opening notice, longest first.
    """
    titles = [section.title for section in sections]
    sections = [section for section in sections if section.entries]
    total = sum(len(section.entries) for section in sections)
    room = budget
    # The heading and the notice take tokens too, so the room shrinks until the whole text fits.
    while True:
        chosen = _choose(sections, room)
        shown = [entry for entries in chosen for entry in entries]
        allowance = budget * _NOTICE_SHARE if shown else budget
        *longer, shortest = notices(total - len(shown))
        notice = next((one for one in longer if estimate_tokens(one) <= allowance), shortest)
        by_title = dict.fromkeys(titles, "")
        for section, entries in zip(sections, chosen, strict=True):
            by_title[section.title] += "".join(f"{entry.text}\n" for entry in entries)
        body = "".join(_heading(title) + lines for title, lines in by_title.items() if lines)
        text = HEADING + notice + body if shown else notice
        excess = estimate_tokens(text) - budget
        if excess <= 0:
            return text, shown
        if not shown:
            return "", []
        room -= excess


def _heading(title: str) -> str:
    return f"\n## {title}\n"


def _choose(sections: Sequence[BriefingSection], room: int) -> list[list[BriefingEntry]]:
    """The entries to show from each section.

    Each section first fills its own share of `room`. Then they take what is left, in order, and
    those without a share come last.
    """
    total_weight = sum(section.weight for section in sections)
    fills = [_Fill(section.title, [], 0) for section in sections]
    numbers = sorted(range(len(sections)), key=lambda number: not sections[number].weight)
    for within_share in (True, False):
        for number in numbers:
            section = sections[number]
            others = fills[:number] + fills[number + 1 :]
            if not within_share:
                fills[number] = _fill(section, room - _total_tokens(others), others)
            elif section.weight:
                fills[number] = _fill(section, int(room * section.weight / total_weight), others)
    return [fill.entries for fill in fills]


def _total_tokens(fills: list[_Fill]) -> int:
    titles = {fill.title for fill in fills if fill.entries}
    heading_tokens = sum(estimate_tokens(_heading(title)) for title in titles)
    return heading_tokens + sum(fill.tokens for fill in fills)


def _fill(section: BriefingSection, room: int, others: list[_Fill]) -> _Fill:
    """The first entries that fit `room`, with their heading unless one of `others` has it."""
    used_under_title = sum(fill.tokens for fill in others if fill.title == section.title)
    if not used_under_title:
        room -= estimate_tokens(_heading(section.title))
    budget = Budget(min(room, section.cap - used_under_title) if section.cap else room)
    entries = budget.fit(section.entries, lambda entry: estimate_tokens(f"{entry.text}\n"))
    return _Fill(section.title, entries, budget.used)
