"""The briefing that an agent loads: what binds first, then what bears on its task."""

import re
from dataclasses import dataclass
from datetime import date

from memory.briefing.layout import BriefingEntry, BriefingSection, lay_out
from memory.errors import HalflifeError
from memory.index.view import View
from memory.lifecycle import incidents, preferences
from memory.lifecycle.binding import binding
from memory.notes import display
from memory.notes.dates import days_after
from memory.notes.model import Note, Omission
from memory.notes.standing import may_be_archived
from memory.text import fold, one_line
from memory.tokens import estimate_tokens
from memory.workspace import Workspace

WARNING_DAYS = 7
_MOST_NAMED = 5


@dataclass(frozen=True)
class Briefing:
    text: str
    tokens: int
    included: tuple[str, ...]
    omitted: tuple[Omission, ...]


def brief(workspace: Workspace, task: str | None, budget: int | None) -> Briefing:
    limit = workspace.settings["context.max_tokens"] if budget is None else budget
    if limit < 1:
        raise HalflifeError("usage", f"A budget of {limit} holds nothing. Give a number above 0.")
    view = workspace.view()
    wishes = list(filter(workspace.is_for_actor, view.active("preference")))
    # Strengths cross as the days pass, and review dates do not.
    loaded = sorted(preferences.within_cap(wishes, preferences.cap(view)), key=_newest_first)
    kept = {note.id for note in loaded}
    over = [Omission(it.id, preferences.cap_reason(view)) for it in wishes if it.id not in kept]
    relevant = _relevant(workspace, view, task) if task and task.strip() else {}
    rules = sorted(filter(workspace.is_for_actor, binding(view)), key=_newest_first)
    order = {note_id: place for place, note_id in enumerate(relevant)}
    rules.sort(key=lambda note: order.get(note.id, len(order)))
    facts = [entry for note, entry in relevant.values() if note.type == "fact"]
    lessons = [entry for note, entry in relevant.values() if note.type == "lesson"]
    rejections = [entry for note, entry in relevant.values() if note.status == "rejected"]
    caps = {name: workspace.settings.layer(name).max_tokens for name in ("facts", "conventions")}
    sections = [
        BriefingSection(
            "Incidents", 1.0, [_incident(it) for it in incidents.find(workspace, view)]
        ),
        BriefingSection(
            "Preferences", 6.0, [BriefingEntry(it.id, display.whole_entry(it)) for it in loaded]
        ),
        BriefingSection("Binding", 2.0, [_rule(note) for note in rules], caps["conventions"]),
        BriefingSection("Rejected before", 0.4, rejections),
        BriefingSection("Facts", 0.6, facts, caps["facts"]),
        BriefingSection("Lessons", 1.0, lessons, caps["conventions"]),
    ]
    leaving = _leaving_soon(view, wishes, kept)
    text, shown, cut = lay_out(sections, limit, lambda count: _notices(count + len(over), leaving))
    omitted = over + [Omission(it.id, f"{why} ({it.kind})") for it, why in cut]
    if omitted and not text:
        workspace.warn(
            f"Nothing fits a budget of {limit}. `memory context --omitted` lists what was cut."
        )
    included = dict.fromkeys(entry.id for entry in shown if entry.kind == "note")
    return Briefing(text, estimate_tokens(text), tuple(included), tuple(omitted))


def _newest_first(note: Note) -> tuple[bool, int, bool, int]:
    day = (note.clock or date.min).toordinal()
    return not note.pinned, -day, note.type != "decision", preferences.tie_break(note)


def _incident(incident: incidents.Incident) -> BriefingEntry:
    return BriefingEntry(
        incident.id, f"- For {incident.owner}: {one_line(incident.message)}", "incident"
    )


def _rule(note: Note) -> BriefingEntry:
    return BriefingEntry(note.id, display.rule_entry(note))


def _fact(note: Note) -> BriefingEntry:
    return BriefingEntry(note.id, one_line(f"- {display.fact_statement(note)}"))


def _relevant(workspace: Workspace, view: View, task: str) -> dict[str, tuple[Note, BriefingEntry]]:
    """The facts on entities that the task names, then strong matches, best first."""
    from memory.lifecycle.check import check

    text = fold(task)
    found: dict[str, tuple[Note, BriefingEntry]] = {}
    for name in view.entity_names():
        if name in text and re.search(rf"(?<![a-z0-9]){re.escape(name)}(?![a-z0-9])", text):
            facts = (
                note
                for note in view.about(name)
                if note.active and note.type == "fact" and note.value
            )
            found |= {note.id: (note, _fact(note)) for note in facts}
    for bearing in check(workspace, view, task):
        note = bearing.note
        if note.binding:
            found[note.id] = note, _rule(note)
        elif bearing.match == "strong":
            line = display.short_entry(note, bearing.rejection or "no reason given")
            found[note.id] = note, BriefingEntry(note.id, line)
    for hit in workspace.retriever.search(view, task, k=10, types=("fact", "lesson")).hits:
        if hit.match == "strong":
            note, snippet = hit.note, one_line(hit.snippet, 240)
            lesson = BriefingEntry(note.id, display.short_entry(note, snippet))
            found.setdefault(note.id, (note, _fact(note) if note.value else lesson))
    return {
        note.id: (note, entry) for note, entry in found.values() if workspace.is_for_actor(note)
    }


def _leaving_soon(view: View, notes: list[Note], kept: set[str]) -> list[str]:
    horizon = days_after(view.today, WARNING_DAYS)
    fading = [note for note in notes if note.archive_on and note.archive_on <= horizon]
    fading.sort(key=lambda note: note.archive_on or horizon)
    crowded = (note for note in notes if note.id not in kept and may_be_archived(note))
    return list(dict.fromkeys(note.id for note in (*fading, *crowded)))


def _notices(left_out: int, leaving: list[str]) -> list[str]:
    """The opening notice, and ever shorter forms of it for a small budget."""
    omitted = f"{left_out} left out; `memory context --omitted` lists them.\n" if left_out else ""
    soon = "Preferences archived within a week unless confirmed (`memory confirm ID`): "
    more = len(leaving) - _MOST_NAMED
    named = ", ".join(leaving[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
    warnings = [f"{soon}{named}.\n", f"{soon}{len(leaving)}; see `memory review`.\n"]
    forms = [omitted + warning for warning in warnings if leaving]
    return [*forms, omitted, f"{left_out} left out.\n" if left_out else ""]
