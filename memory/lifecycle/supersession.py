"""One note replacing another: who may do it, and what is written into the old note."""

from collections.abc import Iterable
from dataclasses import replace

from memory.errors import HalflifeError
from memory.index.view import View
from memory.notes import ids
from memory.notes.model import Event, Note, Record
from memory.notes.schema import KEYS, PERSONAL, RULE_TYPES
from memory.support.text import fold
from memory.workspace import Workspace


def predecessors(view: View, note_type: str, references: Iterable[str], store: str) -> list[Note]:
    """The notes that `references` name. Raise if a note of `note_type` may not supersede one."""
    notes = list({note.id: note for note in map(view.find, references)}.values())
    for note in notes:
        refuse_naming(note, store)
        if note.type == "decision" and note_type != "decision":
            message = f"{note.id} is a decision, and only a decision can supersede one."
            raise HalflifeError("not_allowed", f"{message} Use `memory add decision`.")
    return notes


def needs_person(workspace: Workspace, *notes: Record) -> bool:
    """Whether an agent is calling, and one of the notes is a rule that it may not end or change."""
    return workspace.is_agent and any(
        note.type in RULE_TYPES and note.status not in ("proposed", "archived") for note in notes
    )


def require_person(workspace: Workspace, verb: str, *notes: Record) -> None:
    for note in notes:
        if needs_person(workspace, note):
            raise HalflifeError(
                "not_allowed",
                f"{note.id} is a {note.type} ({note.status}), which only a person can {verb}. "
                "Tell the user. You can dispute it, or propose a new one in its place.",
            )


def refuse_naming(note: Note, store: str) -> None:
    """Raise if a file of `store` would give away the name of a personal note."""
    if note.store == PERSONAL != store:
        message = f"{note.id} is personal, so the team's notes cannot name it. Nothing was written."
        raise HalflifeError("not_allowed", f"{message} `memory share` it first.")


def stamp_predecessors(
    workspace: Workspace, successor: Note, replaced: Iterable[Note]
) -> list[Event]:
    """Record in the old notes' files that `successor` has superseded them.

    `replaced` holds the old notes as they were before `successor` was written. The successor's
    file is enough to supersede them and is written first, so a crash in between loses nothing.
    """
    events: list[Event] = []
    ended = []
    for position, old in enumerate(replaced):
        if position == 0:
            workspace.reread(successor)  # It may have been written without the workspace.
        with workspace.skipping_on_failure(old):
            events += _stamp(workspace, successor, old)
        if old.forbids and old.binding and not workspace.reread(old).binding:
            ended.append(old)
    if ended:
        _pass_on_refusals(workspace, successor, ended)
    return events


def lost_refusals(old: Note, new: Note) -> str:
    """What `new` no longer refuses that `old` did, as the rest of a sentence, or else ""."""
    kept = new.forbids if new.type in RULE_TYPES else {}
    lost = [
        one for part, globs in old.forbids.items() for one in globs if one not in kept.get(part, ())
    ]
    if lost:
        return f"does not forbid `{'`, `'.join(lost)}`"
    before, after = set(old.applies_to), set(new.applies_to)
    # A glob that starts with `!` takes paths away, and no other glob at all stands for every path.
    was, now = ({glob for glob in globs if glob[:1] != "!"} for globs in (before, after))
    if "code" in kept and (after - now - before or (now and not (was and was <= now))):
        return f"applies only to `{', '.join(new.applies_to)}`"
    if new.audience and not (old.audience and set(old.audience) <= set(new.audience)):
        return f"holds only for {', '.join(new.audience)}"
    return "holds in other projects" if new.projects and new.projects != old.projects else ""


def _pass_on_refusals(workspace: Workspace, successor: Note, ended: list[Note]) -> None:
    """Give a rule that states no `forbids` those of the rules that it ends, and say what holds."""
    heir = workspace.reread(successor)
    if heir.binding and not heir.forbids:
        globs = {
            part: tuple(dict.fromkeys(glob for old in ended for glob in old.forbids.get(part, ())))
            for part in KEYS["forbids"].parts
        }
        fields: dict[str, object] = {"forbids": {part: one for part, one in globs.items() if one}}
        # Without the paths, the code would be refused everywhere.
        if globs["code"] and not heir.applies_to and all(old.applies_to for old in ended):
            fields["applies_to"] = tuple(
                dict.fromkeys(one for old in ended for one in old.applies_to)
            )
        names = ", ".join(old.id for old in ended)
        workspace.change_note(heir, "edited", f"inherited from {names}", fields=fields)
        heir = workspace.reread(heir)
        workspace.warn(f"{heir.id} inherits `{'` and `'.join(fields)}` from {names}.")
    for old in ended:
        if lost := lost_refusals(old, heir):
            workspace.warn(f"The refusals of {old.id} end, and its successor {lost}.")


def _stamp(workspace: Workspace, successor: Note, old: Note) -> list[Event]:
    if old.store != successor.store:
        workspace.warn(f"{old.id} stays: a {successor.store} note can only dispute it.")
        return []
    current = workspace.reread(old)
    if current.status != "superseded" or successor.id not in current.superseded_by:
        return []
    fields: dict[str, object] = {"superseded_by": current.superseded_by}
    if current.valid_until:
        fields["valid_until"] = current.valid_until
    status = None if old.status == "superseded" else "superseded"
    reason = f"replaced by {successor.id}"
    # The event tells of the status that the note had before its successor was written.
    before = replace(current, status=old.status)
    return [workspace.change_note(before, "superseded", reason, status=status, fields=fields)]


def check_agents_titles(
    workspace: Workspace, view: View, *titles: str, proposal: bool = False
) -> None:
    """Refuse an agent a title that would change what a rule's hand-written supersession means."""
    slugs = set(map(ids.slug, titles))
    for holder in view.with_supersession() if slugs and workspace.is_agent else ():
        for written in (*holder.supersedes, *holder.superseded_by):
            reference = ids.reference(written)
            spellings = (reference, ids.name_of(reference), ids.slug_of(reference))
            fits = slugs.intersection(map(ids.slug, spellings))
            if fits and _would_matter(view, holder, written, proposal):
                raise HalflifeError(
                    "not_allowed",
                    f"{holder.id} names `{written}` in a supersession, so a note called that "
                    "would change what binds. Nothing was written. Choose another title.",
                )


def _would_matter(view: View, holder: Record, written: str, proposal: bool) -> bool:
    """Whether a new note that `written` could refer to would change the standing of a rule."""
    target = view.resolve(written)
    if target is None:
        # The rule names a successor that does not exist yet, so the new note would end the rule.
        return not proposal and holder.type in RULE_TYPES and written in holder.superseded_by
    # A title or a slug would then fit two notes. A file name stays unique.
    by_file_name = fold(ids.name_of(target.id)) == ids.reference(written).rpartition("/")[2]
    return not by_file_name and (holder.type in RULE_TYPES or target.type in RULE_TYPES)
