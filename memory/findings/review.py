"""`review`: the notes that someone should look at again, evidence before age.

A note's deliveries are those of this machine's hooks in the last `hooks.keep_days`.
"""

from collections import defaultdict
from dataclasses import dataclass, fields, replace
from itertools import permutations
from typing import Any

from memory.arrival.usage import usage
from memory.errors import Reason
from memory.findings.conflicts import is_settled
from memory.findings.evidence import known_conflicts, update_stale
from memory.findings.incidents import age_reason
from memory.index.view import View
from memory.lifecycle import fact, preferences
from memory.notes import display
from memory.notes.model import Note, Record, extend
from memory.notes.schema import PERSONAL, TEAM
from memory.notes.standing import confirm_command, may_be_archived
from memory.search.filters import Names, make_filter
from memory.support.text import fold, id_word
from memory.workspace import Workspace

_KINDS = ("disputed", "stale", "conflict", "frequent", "undecided", "age")
"""The kinds of reason, the most pressing first."""


@dataclass(frozen=True, repr=False, eq=False)
class QueuedNote(Note):
    """A note in the review queue. Its `reasons` also have its conflicts and its age."""

    delivered: int = 0
    """How often this machine's hooks gave it to an agent, in the ledgers that are still kept."""

    @property
    def has_evidence(self) -> bool:
        return any(reason.kind not in ("undecided", "age") for reason in self.reasons)

    @property
    def is_undecided(self) -> bool:
        return any(reason.kind == "undecided" for reason in self.reasons)

    def __eq__(self, other: object) -> bool:
        """Compare as notes, ignoring what the queue has added."""
        names = (field.name for field in fields(Note) if field.name != "reasons")
        return isinstance(other, Note) and all(
            getattr(self, name) == getattr(other, name) for name in names
        )

    __hash__ = Record.__hash__

    def as_json(self, *, whole: bool = False) -> dict[str, Any]:
        added = {name: getattr(self, name) for name in ("answerable", "delivered")}
        added["original"] = self.origin_file or None
        return super().as_json(whole=whole) | added


def queue(
    workspace: Workspace, *, layer: Names = None, owner: str | None = None
) -> list[QueuedNote]:
    """The notes with evidence against them, the most delivered first, and then the weakest."""
    view = workspace.for_upkeep().view()
    wanted = make_filter(view, layers=layer)
    for blind_spot in update_stale(workspace, view):
        workspace.warn(blind_spot)
    view = view.anew()  # This one has the new labels.
    undecided = [note for note in view.proposals() if note.said or note.is_unreviewed]
    active = {note.id: note for note in (*view.active(), *undecided)}
    conflict_reasons = _conflict_reasons(view, active)
    over_cap = {note.id for note in preferences.beyond_cap(view) if may_be_archived(note)}
    used = usage(workspace.store)
    queued = []
    for note in active.values():
        if not wanted.admits(note) or (owner and fold(owner) != fold(note.answerable or "")):
            continue
        name = id_word(note.id)
        reasons = [*note.reasons, *conflict_reasons.get(note.id, ())]
        if note.status == "proposed" or note.is_unreviewed:
            detail = display.quotation(note) or "a model noted it, without anybody's words"
            reasons.append(Reason("undecided", detail, f"memory accept {name}"))
        own = used.of(note.id)
        if used.is_in_most(note.id) and not note.pinned:
            detail = (
                f"it arrived in {own.conversations} of {used.conversations} conversations; narrow "
                "what it quotes or its triggers, or pin it if it should"
            )
            pin = [(f"memory edit {name} --pinned",)]
            reasons.append(Reason("frequent", detail, f"memory show {name}", choices=pin))
        if note.id in over_cap:
            note = replace(note, due=True, archive_on=view.today)
            # Confirming it would only push out another.
            command = f"memory forget {name} --reason 'Over the cap'"
            reasons.append(Reason("age", preferences.cap_reason(view), command))
        elif note.due and note.store in (TEAM, PERSONAL):
            reasons.append(age_reason(note))
        if reasons:
            added = {"reasons": tuple(reasons), "delivered": own.arrived + own.briefed}
            queued.append(extend(note, QueuedNote, **added))
    return _with_imports_together(sorted(queued, key=_most_pressing_first))


def _most_pressing_first(note: QueuedNote) -> tuple[object, ...]:
    """A sort key. Undated notes have no strength, and come last."""
    rank = min(_KINDS.index(reason.kind) for reason in note.reasons)
    exposure = note.delivered if note.has_evidence else 0
    return rank, -exposure, not note.overdue, note.strength is None, note.strength or 0


def _conflict_reasons(view: View, active: dict[str, Note]) -> dict[str, list[Reason]]:
    reasons = defaultdict(list)
    for first_id, second_id, first_text, second_text, difference in known_conflicts(view):
        first, second = active.get(first_id), active.get(second_id)
        if first and second and not is_settled(first, second):
            command = confirm_command(first, second)
            for note, other, text in ((first, second, second_text), (second, first, first_text)):
                detail = f'{other.id} differs in a {difference}: "{text}"'
                reasons[note.id].append(Reason("conflict", detail, command, id=other.id))
    for rivals in fact.conflicts(view.contested_facts()):
        for note, other in permutations(rivals, 2):
            if note.store != other.store and note.id not in reasons and not is_settled(note, other):
                detail = f'the {other.store} note {other.id} has another value: "{other.value}"'
                command = confirm_command(note, other)
                reasons[note.id].append(Reason("conflict", detail, command, id=other.id))
    return reasons


def _with_imports_together(notes: list[QueuedNote]) -> list[QueuedNote]:
    """Move the notes of one imported file up to the first of them, but never ahead of evidence."""
    groups: dict[tuple[bool, str], list[QueuedNote]] = defaultdict(list)
    for note in notes:
        groups[note.has_evidence, note.origin_file or note.path].append(note)
    return [note for group in groups.values() for note in group]
