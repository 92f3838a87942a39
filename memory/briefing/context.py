"""`context`: the briefing that an agent loads, with what binds and what bears on its task.

Without a task, its bytes change only when a note or its standing does, so that it can sit in a
cached prompt prefix.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date

from memory.arrival import anchor_table
from memory.briefing import entries
from memory.briefing.layout import BriefingEntry, BriefingSection, lay_out
from memory.errors import HalflifeError
from memory.findings import incidents
from memory.harnesses.visible import visible
from memory.index.view import View
from memory.lifecycle import preferences
from memory.lifecycle.check import check
from memory.lifecycle.list import binding
from memory.notes import display
from memory.notes.dates import days_after
from memory.notes.model import Note, Omission
from memory.notes.standing import may_be_archived
from memory.support.text import first_few, fold, one_line
from memory.tokens import estimate_tokens
from memory.workspace import Workspace

WARNING_DAYS = 7
_FEW_DECISIONS = 20
_MAX_IDS_IN_NOTICE = 5
_BINDING = "Binding"
_TOPICS = "Topics (`memory show ID` prints one)"

_RelevantNotes = dict[str, tuple[Note, str]]
"""The notes that bear on a task, by id and best first, each with its entry unless it binds."""


@dataclass(frozen=True)
class Briefing:
    text: str
    tokens: int
    included: tuple[str, ...]
    omitted: tuple[Omission, ...]


def brief(
    workspace: Workspace,
    task: str | None,
    budget: int | None,
    *,
    leave_out: Callable[[Note], bool] | None = None,
) -> Briefing:
    """`leave_out` picks the notes that the harness loads from their originals."""
    limit = workspace.settings["context.max_tokens"] if budget is None else budget
    if limit < 1:
        raise HalflifeError("usage", f"A budget of {limit} holds nothing. Give a number above 0.")
    view = workspace.view()
    own_preferences = list(filter(workspace.is_for_actor, view.active("preference")))
    loaded = preferences.within_cap(own_preferences, preferences.cap(view))
    loaded_ids = {note.id for note in loaded}
    over_cap = [
        Omission(note.id, preferences.cap_reason(view))
        for note in own_preferences
        if note.id not in loaded_ids
    ]
    relevant = _relevant_notes(workspace, view, task) if task and task.strip() else {}
    rules = list(filter(workspace.is_for_actor, binding(view)))
    candidates = {note.id: note for note in (*loaded, *rules)}
    candidates |= {note.id: note for note, _ in relevant.values()}
    known_ids = {
        note.id
        for note in candidates.values()
        if note.placement.is_left_to_harness
        or workspace.is_actors_own(note)
        or (leave_out and leave_out(note))
    }
    tied_ids = _arriving_with_code(view, rules) - relevant.keys() - known_ids
    sections = _sections(workspace, view, loaded, rules, relevant, known_ids | tied_ids)
    leaving = _leaving_soon(view, own_preferences, loaded_ids)
    text, shown = lay_out(
        sections,
        limit,
        lambda cut_count: _notices(cut_count + len(over_cap) + len(tied_ids), leaving),
    )
    has_room = set(shown)
    omitted = over_cap + [
        Omission(entry.id, f"no room in the budget of {limit:,} tokens ({entry.kind})")
        for section in sections
        for entry in section.entries
        if entry not in has_room
    ]
    if omitted and not text:
        workspace.warn(
            f"Nothing fits a budget of {limit}. `memory context --omitted` lists what was cut."
        )
    omitted += [
        Omission(note_id, "the harness loads its original") for note_id in sorted(known_ids)
    ]
    omitted += [Omission(note_id, "it arrives with its code") for note_id in sorted(tied_ids)]
    included = dict.fromkeys(entry.id for entry in shown if entry.kind == "note")
    text = visible(text)
    return Briefing(text, estimate_tokens(text), tuple(included), tuple(omitted))


def _arriving_with_code(view: View, rules: list[Note]) -> set[str]:
    """Among many decisions, the ids of those that are tied to particular files."""
    decisions = [rule for rule in rules if rule.type == "decision"]
    if len(decisions) <= _FEW_DECISIONS:
        return set()
    return {
        note.id
        for note in decisions
        if not note.pinned
        and (
            not entries.applies_everywhere(note)
            or note.triggers.get("paths")
            or any(
                row.kind == "path" and "/" in row.text and not row.is_listed
                for row in anchor_table.of_note(view.catalog, note.id)
            )
        )
    }


def _sections(
    workspace: Workspace,
    view: View,
    loaded_preferences: list[Note],
    rules: list[Note],
    relevant: _RelevantNotes,
    elsewhere: set[str],
) -> list[BriefingSection]:
    """The briefing's sections, in the order in which they are given room.

    They have every entry that is to be shown, which leaves out the notes with an id in `elsewhere`.
    """
    lines = [
        ("preference", note, entries.preference_entry(note))
        for note in sorted(loaded_preferences, key=_newest_first)
    ]
    for note in _in_order(rules, relevant):
        text, is_pointer = entries.rule_entry(note)
        lines.append((_rule_group(note, is_pointer, relevant), note, text))
    for note, text in relevant.values():
        if not note.binding:
            lines.append(("rejected" if note.status == "rejected" else note.type, note, text))
    groups = defaultdict(list)
    for group, note, text in lines:
        if note.id not in elsewhere:
            groups[group].append(BriefingEntry(note.id, text))
    if not groups["for the task"]:
        # The conventions for everywhere then get what the decisions leave of their share.
        groups["decision"] += groups.pop("everywhere", [])
    incident_entries = [
        BriefingEntry(found.id, f"- For {found.owner}: {one_line(found.message)}", "incident")
        for found in incidents.find(workspace, view)
    ]
    cap = workspace.settings.layer("conventions").max_tokens
    return [
        BriefingSection("Incidents", 1.0, incident_entries),
        BriefingSection("Preferences", 6.0, groups["preference"]),
        BriefingSection(_BINDING, 2.0, groups["decision"], cap),
        BriefingSection(_BINDING, 1.0, groups["for the task"], cap),
        BriefingSection(_BINDING, 0, groups["everywhere"], cap),
        BriefingSection("Rejected before", 0.4, groups["rejected"]),
        BriefingSection("Facts", 0.6, groups["fact"], workspace.settings.layer("facts").max_tokens),
        BriefingSection("Lessons", 1.0, groups["lesson"], cap),
        BriefingSection(_TOPICS, 0, groups["topic"], cap),
        BriefingSection(_BINDING, 0, groups["scoped"], cap),
        BriefingSection(_TOPICS, 0, groups["scoped topic"], cap),
    ]


def _rule_group(note: Note, is_pointer: bool, relevant: _RelevantNotes) -> str:
    if note.type == "decision":
        return "decision"
    if not entries.applies_everywhere(note):
        return "scoped topic" if is_pointer else "scoped"
    if is_pointer:
        return "topic"
    return "for the task" if note.id in relevant and not note.origin else "everywhere"


def _in_order(rules: list[Note], relevant: _RelevantNotes) -> list[Note]:
    """The rules that bear on the task, best first, and then the pinned and the newest.

    The sections of one imported file stay together, in the place of the first of them.
    """
    ranks = {note_id: rank for rank, note_id in enumerate(relevant)}
    file_places: dict[str, int] = {}
    keys = {}
    for place, note in enumerate(sorted(rules, key=_newest_first)):
        file = note.origin_file
        shared_place = file_places.setdefault(file, place) if file else place
        keys[note.id] = ranks.get(note.id, len(ranks)), not note.pinned, shared_place, note.title
    return sorted(rules, key=lambda note: (keys[note.id], note.id))


def _newest_first(note: Note) -> tuple[bool, int, bool, int]:
    """A sort key that puts pinned notes first, and then the most recently reviewed.

    It uses review dates because their order stays the same from day to day, unlike strengths.
    """
    day = (note.clock or date.min).toordinal()
    return not note.pinned, -day, note.type != "decision", preferences.tie_break(note)


def _relevant_notes(workspace: Workspace, view: View, task: str) -> _RelevantNotes:
    """The facts on entities that the task names, then strong matches, best first."""
    found = [(note, entries.fact_entry(note)) for note in _facts_on_named_entities(view, task)]
    for bearing in check(workspace, view, task):
        note = bearing.note
        if note.binding:
            found.append((note, ""))
        elif bearing.match == "strong" and note.status == "rejected":
            found.append((note, display.short_entry(note, bearing.rejection or "no reason given")))
    for hit in workspace.retriever.search(view, task, k=10, types=("fact", "lesson")).hits:
        note = hit.note
        if hit.strong and note.active:
            text = (
                entries.fact_entry(note) if note.value else entries.lesson_entry(note, hit.snippet)
            )
            found.append((note, text))
    return {note.id: (note, text) for note, text in found if workspace.is_for_actor(note)}


def _facts_on_named_entities(view: View, task: str) -> Iterator[Note]:
    """The active facts on each entity whose name or alias is a whole word in `task`."""
    text = fold(task)
    for name in view.entity_names():
        if name in text and re.search(rf"(?<![a-z0-9]){re.escape(name)}(?![a-z0-9])", text):
            for note in view.notes_about(name):
                if note.active and note.type == "fact" and note.value:
                    yield note


def _leaving_soon(view: View, notes: list[Note], loaded_ids: set[str]) -> list[str]:
    """The ids of the preferences that will soon be archived, for their age or for the cap."""
    horizon = days_after(view.today, WARNING_DAYS)
    fading = [note for note in notes if note.archive_on and note.archive_on <= horizon]
    fading.sort(key=lambda note: note.archive_on or horizon)
    over_cap = (note for note in notes if note.id not in loaded_ids and may_be_archived(note))
    return list(dict.fromkeys(note.id for note in (*fading, *over_cap)))


def _notices(left_out: int, leaving: list[str]) -> list[str]:
    """The opening notice, and ever shorter forms of it for a small budget."""
    omitted = f"{left_out} left out; `memory context --omitted` lists them.\n" if left_out else ""
    shortest = f"{left_out} left out.\n" if left_out else ""
    if not leaving:
        return [omitted, shortest]
    warning = "Preferences archived within a week unless confirmed (`memory confirm ID`): "
    return [
        f"{omitted}{warning}{first_few(leaving, _MAX_IDS_IN_NOTICE)}.\n",
        f"{omitted}{warning}{len(leaving)}; see `memory review`.\n",
        omitted,
        shortest,
    ]
