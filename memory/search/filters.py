"""Choosing notes by their keys. `search`, `list` and `review` all filter through this."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from memory.index.view import View
from memory.notes.model import Note, tag_key
from memory.notes.schema import LAYER_OF, LAYERS, TYPES
from memory.support.text import as_list, fold, one_of

Names = str | Iterable[str] | None


@dataclass(frozen=True)
class NoteFilter:
    """What a note must be to pass. `None` lets every note pass."""

    types: frozenset[str] | None = None
    tags: frozenset[str] = frozenset()
    ids: frozenset[str] | None = None
    owner: str | None = None
    where: Callable[[Note], bool] | None = None

    def admits(self, note: Note) -> bool:
        return (
            (self.types is None or note.type in self.types)
            and (self.ids is None or note.id in self.ids)
            and self.tags <= set(map(tag_key, note.tags))
            and (not self.owner or fold(self.owner) == fold(note.owner or ""))
            and (self.where is None or self.where(note))
        )

    def notes(self, view: View) -> list[Note]:
        """Every note that passes, whatever its status."""
        records = view.catalog.select(*self._condition())
        return [note for note in view.as_notes(records) if self.admits(note)]

    def numbers(self, view: View) -> str | None:
        """The catalog numbers worth ranking, joined by commas, or `None` for all of them."""
        condition, bindings = self._condition()
        if not bindings:
            return None
        sql = f"select group_concat(number) from notes where {condition}"
        return view.catalog.column(sql, bindings)[0] or ""

    def _condition(self) -> tuple[str, list[str]]:
        """As much of the filter as SQL can test, which spares reading the other notes."""
        clauses, bindings = ["true"], []
        for column, allowed in (("type", self.types), ("id", self.ids)):
            if allowed is not None:
                clauses.append(f"{column} in (select value from json_each(?))")
                bindings.append(json.dumps(sorted(allowed)))
        for tag in self.tags:
            clauses.append("number in (select number from refs where kind = 'tag' and name = ?)")
            bindings.append(tag)
        return " and ".join(clauses), bindings


def make_filter(
    view: View,
    *,
    types: Names = None,
    layers: Names = None,
    tags: Names = None,
    entity: str | None = None,
    owner: str | None = None,
    where: Callable[[Note], bool] | None = None,
) -> NoteFilter:
    """A filter for the notes that have one of the types, one of the layers and all the tags."""
    wanted_types = {one_of(name, TYPES, "type") for name in as_list(types or None)}
    wanted_layers = {one_of(name, LAYERS, "layer") for name in as_list(layers or None)}
    allowed = frozenset(
        note_type
        for note_type in wanted_types or TYPES
        if not wanted_layers or LAYER_OF[note_type] in wanted_layers
    )
    return NoteFilter(
        types=allowed if wanted_types or wanted_layers else None,
        tags=frozenset(map(tag_key, as_list(tags or None))),
        ids=frozenset(note.id for note in view.notes_about(entity)) if entity else None,
        owner=owner,
        where=where,
    )
