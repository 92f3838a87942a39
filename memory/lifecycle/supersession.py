"""One note replacing another: who may do it, and what is written into the old note."""

from collections.abc import Iterable

from memory.errors import HalflifeError
from memory.index.view import View
from memory.notes import ids
from memory.notes.model import Event, Note, Record
from memory.notes.schema import RULES
from memory.text import fold
from memory.workspace import Workspace


def predecessors(view: View, kind: str, references: Iterable[str]) -> list[Note]:
    notes = list({note.id: note for note in map(view.find, references)}.values())
    for note in notes:
        if note.type == "decision" and kind != "decision":
            message = f"{note.id} is a decision, and only a decision can supersede one."
            raise HalflifeError("not_allowed", f"{message} Use `memory add decision`.")
    return notes


def stamp_predecessors(
    workspace: Workspace, successor: Note, replaced: Iterable[Note]
) -> list[Event]:
    """Write into the old notes what their successor has already made true.

    `replaced` stand as they did before. The successor is written first, so a crash between the
    two writes loses nothing.
    """
    events = []
    for old in replaced:
        now = workspace.reread(old)
        if now.status == "superseded" and successor.id in now.superseded_by:
            fields = {"superseded_by": now.superseded_by, "valid_until": now.valid_until}
            status = None if old.status == "superseded" else "superseded"
            reason = f"replaced by {successor.id}"
            given = {name: value for name, value in fields.items() if value}
            events.append(
                workspace.change_note(old, "superseded", reason, status=status, fields=given)
            )
    return events


def check_title(view: View, title: str, *, proposal: bool) -> None:
    """Refuse a title that would change what a hand-written supersession of a rule refers to."""
    slug = ids.slug(title)
    for holder in view.with_supersession():
        for written in (*holder.supersedes, *holder.superseded_by):
            reference = ids.reference(written)
            spellings = (reference, reference.rpartition("/")[2], ids.slug_of(reference))
            if slug in map(ids.slug, spellings) and _would_matter(view, holder, written, proposal):
                raise HalflifeError(
                    "not_allowed",
                    f"{holder.id} names `{written}` in a supersession, so a note called that "
                    "would change what binds. Nothing was written. Choose another title.",
                )


def _would_matter(view: View, holder: Record, written: str, proposal: bool) -> bool:
    """Whether a new note that answers to `written` would change the standing of a rule."""
    meant = view.resolve(written)
    if meant is None:
        # The rule names a successor that does not exist yet, so the new note would end the rule.
        return not proposal and holder.type in RULES and written in holder.superseded_by
    # A title or a slug would then fit two notes. A file name stays unique.
    by_file_name = fold(ids.name_of(meant.id)) == ids.reference(written).rpartition("/")[2]
    return not by_file_name and (holder.type in RULES or meant.type in RULES)
