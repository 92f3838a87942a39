"""Fitting sections of whole entries into a budget, so that none crowds out another."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from memory.language.budget import Budget
from memory.tokens import estimate_tokens

HEADING = "# Team memory\n"
_NOTICE_SHARE = 0.25


class BriefingEntry(NamedTuple):
    id: str
    text: str
    kind: str = "note"


class BriefingSection(NamedTuple):
    """`entries` come most wanted first. `weight` sets the share that is reserved for them."""

    title: str
    weight: float
    entries: Sequence[BriefingEntry]
    cap: int | None = None


def lay_out(
    sections: Sequence[BriefingSection], budget: int, notices: Callable[[int], list[str]]
) -> tuple[str, list[BriefingEntry], list[tuple[BriefingEntry, str]]]:
    """The text, the entries in it, and those cut, each with the reason.

    `notices` gives the wordings of the opening notice, longest first, for a number of cuts.
    """
    sections = [section for section in sections if section.entries]
    total = sum(len(section.entries) for section in sections)
    room = budget
    while True:
        chosen = _choose(sections, room)
        shown = [entry for entries in chosen for entry in entries]
        allowance = budget * _NOTICE_SHARE if shown else budget
        forms = notices(total - len(shown))
        notice = next((it for it in forms if estimate_tokens(it) <= allowance), forms[-1])
        text = notice + "".join(map(_render, sections, chosen))
        text = HEADING + text if shown else text
        excess = estimate_tokens(text) - budget
        if excess <= 0 or not shown:
            break
        room -= excess
    cut = [
        (entry, f"no room in the budget of {budget:,} tokens")
        for section, entries in zip(sections, chosen, strict=True)
        for present in [set(entries)]
        for entry in section.entries
        if entry not in present
    ]
    return text if excess <= 0 else "", shown, cut


def _render(section: BriefingSection, entries: Sequence[BriefingEntry]) -> str:
    lines = "".join(f"{entry.text}\n" for entry in entries)
    return f"\n## {section.title}\n{lines}" if entries else ""


def _choose(sections: Sequence[BriefingSection], room: int) -> list[list[BriefingEntry]]:
    """Each section fills its own share, and then they take what is left, in order."""
    weights = sum(section.weight for section in sections)
    filled = [_fill(section, int(room * section.weight / weights)) for section in sections]
    for number, section in enumerate(sections):
        spare = room - sum(used for _, used in filled)
        filled[number] = _fill(section, filled[number][1] + spare)
    return [entries for entries, _ in filled]


def _fill(section: BriefingSection, room: int) -> tuple[list[BriefingEntry], int]:
    """The first entries that fit, and the tokens that they take with their heading."""
    heading = estimate_tokens(f"\n## {section.title}\n")
    budget = Budget(min(room - heading, section.cap or room))
    taken = budget.fit(section.entries, lambda entry: estimate_tokens(f"{entry.text}\n"))
    return taken, budget.used + heading if taken else 0
