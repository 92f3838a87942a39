"""What an agent may not do alone: make a rule binding, or end one that is."""

from collections.abc import Sequence

from memory.api import Memory
from memory.errors import HalflifeError
from memory.notes import ids
from memory.notes.model import Note
from memory.notes.schema import RULES
from memory.text import fold

_MAY_HOLD_SUPERSESSION = (
    "type in ('decision', 'convention')"
    " or number in (select number from refs where kind = 'supersedes')"
)


def status_of_new(kind: str, replaced: Sequence[Note]) -> str:
    """Any type can supersede a convention, so it is what a note replaces that counts too."""
    kinds = {kind, *(it.type for it in replaced)}
    return "proposed" if kinds & {*RULES} else "active"


def refuse_meaningful_name(memory: Memory, name: str, *, proposal: bool = False) -> None:
    """Refuse a name that would change what a supersession of a rule, written by hand, refers to.

    A note named as a successor that does not exist yet would end the rule. And a second note with
    the title or slug by which a supersession names one would make it ambiguous.
    """
    view, slug = memory._workspace.view(), ids.slug(name)
    for holder in view.catalog.select(_MAY_HOLD_SUPERSESSION):
        for written in (*holder.supersedes, *holder.superseded_by):
            whole = ids.reference(written)
            file_name = whole.rpartition("/")[2]
            if slug not in map(ids.slug, (whole, file_name, ids.slug_of(whole))):
                continue
            if meant := view.resolve(written):
                by_file = fold(meant.id.rpartition("/")[2]) == file_name
                matters = not by_file and bool({holder.type, meant.type} & {*RULES})
            else:
                matters = not proposal and holder.type in RULES and written in holder.superseded_by
            if matters:
                raise HalflifeError(
                    "not_allowed",
                    f"{holder.id} names `{written}` in a supersession, so a note called that "
                    "would change what binds. Nothing was written. Choose another title.",
                )


def forgettable(memory: Memory, reference: str) -> str:
    """The id of the note, unless it is a rule on which a person has given a verdict."""
    note = memory.show(reference)
    if note.type in RULES and note.status not in ("proposed", "archived"):
        raise HalflifeError(
            "not_allowed",
            f"{note.id} is a {note.type} ({note.status}), which only a person can forget. "
            f"To propose a change, record a {note.type} that supersedes it.",
        )
    return note.id
