"""Turning the originals' claims of supersession into ids that `lint` has no quarrel with."""

from collections import defaultdict
from collections.abc import Mapping

from memory.importing.drafts import Draft
from memory.importing.links import Links
from memory.notes.model import Record


def resolve_supersession(
    drafts: Mapping[str, Draft], known: Mapping[str, Record], links: Links
) -> None:
    """Both mappings are by id. A claim that cannot stand moves from the key to the text."""
    types = {name: note.type for name, note in known.items()}
    types = {name: draft.fields["type"] for name, draft in drafts.items()} | types
    successors: dict[str, set[str]] = defaultdict(set)
    for name, note in known.items():
        successors[name].update(note.superseded_by)
        for old in note.supersedes:
            successors[old].add(name)

    def objection(old: str, new: str) -> str | None:
        if types[old] == "decision" and types[new] != "decision":
            return "only a decision can supersede a decision"
        if old in drafts and drafts[old].partly_superseded:
            return "the older record says that only a part of it is superseded"
        return "it would close a cycle" if _leads(successors, new, old) else None

    for name, draft in drafts.items():
        for key in ("supersedes", "superseded_by"):
            kept = []
            for written in draft.fields.pop(key, ()):
                target = links.find(written, draft.file)
                other = target.id if target else ""
                old, new = (other, name) if key == "supersedes" else (name, other)
                if why := objection(old, new) if other else "it leads to no imported note":
                    draft.unmapped[key] = f"`{written}`: {why}; kept in the text"
                    draft.body += f"\n\n{key}: {written}" * (written not in draft.body)
                else:
                    successors[old].add(new)
                    kept.append(other)
            if kept:
                draft.fields[key] = tuple(dict.fromkeys(kept))


def _leads(successors: Mapping[str, set[str]], start: str, goal: str) -> bool:
    seen, pending = {start}, [start]
    while pending:
        later = successors.get(pending.pop(), set()) - seen
        seen |= later
        pending += later
    return goal in seen
