"""Turning the originals' claims of supersession into note ids, in a way that `lint` accepts."""

from collections import defaultdict
from collections.abc import Mapping

from memory.importing.drafts import Draft
from memory.importing.links import Links
from memory.notes.model import Record


def resolve_supersession(
    drafts: Mapping[str, Draft], stored: Mapping[str, Record], links: Links
) -> None:
    """Replace the references in each draft's `supersedes` and `superseded_by` with note ids.

    Both mappings are by id. A reference that is not allowed moves from the key to the text.
    """
    types = {note_id: draft.fields["type"] for note_id, draft in drafts.items()}
    types |= {note_id: note.type for note_id, note in stored.items()}
    successors = _successors(stored)

    def objection(old_id: str, new_id: str) -> str | None:
        if types[old_id] == "decision" and types[new_id] != "decision":
            return "only a decision can supersede a decision"
        if old_id in drafts and drafts[old_id].partly_superseded:
            return "the older record says that only a part of it is superseded"
        if _is_reachable(successors, new_id, old_id):
            return "it would close a cycle"
        return None

    for note_id, draft in drafts.items():
        for key in ("supersedes", "superseded_by"):
            resolved_ids = []
            for written in draft.fields.pop(key, ()):
                target = links.find(written, draft.file)
                if target is None:
                    draft.keep_in_text(key, written, "it leads to no imported note")
                    continue
                if key == "supersedes":
                    old_id, new_id = target.id, note_id
                else:
                    old_id, new_id = note_id, target.id
                if reason := objection(old_id, new_id):
                    draft.keep_in_text(key, written, reason)
                else:
                    successors[old_id].add(new_id)
                    resolved_ids.append(target.id)
            if resolved_ids:
                draft.fields[key] = tuple(dict.fromkeys(resolved_ids))
    for note_id, draft in drafts.items():
        if not successors.get(note_id):
            _report_missing_successor(draft)


def _successors(notes: Mapping[str, Record]) -> dict[str, set[str]]:
    """For each id, the ids of the notes that supersede it."""
    successors: dict[str, set[str]] = defaultdict(set)
    for note_id, note in notes.items():
        successors[note_id].update(note.superseded_by)
        for old_id in note.supersedes:
            successors[old_id].add(note_id)
    return successors


def _report_missing_successor(draft: Draft) -> None:
    is_superseded = (
        draft.fields["type"] == "decision" and draft.fields.get("status") == "superseded"
    )
    if is_superseded and "superseded_by" not in draft.unmapped:
        draft.unmapped["superseded_by"] = "no successor was found; the record stays out of force"


def _is_reachable(successors: Mapping[str, set[str]], start: str, goal: str) -> bool:
    seen = {start}
    pending = [start]
    while pending:
        unseen = successors.get(pending.pop(), set()) - seen
        seen |= unseen
        pending += unseen
    return goal in seen
