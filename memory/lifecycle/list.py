"""Choosing notes by their keys."""

from collections.abc import Sequence

from memory.errors import HalflifeError
from memory.index.view import View
from memory.notes.model import Note
from memory.notes.schema import IN_FORCE, LAYER_OF, LAYERS, STATUSES, TYPES, type_named
from memory.text import as_list, fold, suggestion_or_choices


def one_of(word: str, choices: Sequence[str], what: str) -> str:
    if word.lower() in choices:
        return word.lower()
    raise HalflifeError("usage", f"`{word}` is not a {what}.{suggestion_or_choices(word, choices)}")


def checked_type(word: str) -> str:
    return type_named(word) or one_of(word, TYPES, "type of note")


def types_of(layer: str | None) -> tuple[str, ...]:
    """The types of one layer, or of all."""
    name = layer and one_of(layer, LAYERS, "layer")
    return tuple(kind for kind in TYPES if name in (None, LAYER_OF[kind]))


def select(
    view: View,
    *,
    type: str | None = None,
    layer: str | None = None,
    status: str | None = None,
    tags: Sequence[str] = (),
    owner: str | None = None,
    entity: str | None = None,
    everything: bool = False,
) -> list[Note]:
    """The notes that pass every filter. Without `status` or `everything`, only active ones."""
    kinds = [kind for kind in types_of(layer) if not type or kind == checked_type(type)]
    wanted = one_of(status, STATUSES, "status") if status else "active"
    statuses = IN_FORCE if wanted in IN_FORCE else (wanted,)
    labels = set(map(fold, as_list(tags)))
    return [
        note
        for note in (view.about(entity) if entity else view.notes(*kinds))
        if note.type in kinds
        and (note.status in statuses or (everything and not status))
        and labels <= set(map(fold, note.tags))
        and (not owner or fold(owner) == fold(note.owner or ""))
    ]
