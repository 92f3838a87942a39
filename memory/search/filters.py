"""Which notes a search may return."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from memory.errors import HalflifeError
from memory.index.view import View
from memory.notes.model import Note
from memory.notes.schema import LAYER_OF, LAYERS, TYPES
from memory.text import as_list, fold, suggestion

Names = str | Iterable[str] | None


@dataclass(frozen=True)
class NoteFilter:
    types: frozenset[str] | None = None
    tags: frozenset[str] = frozenset()
    ids: frozenset[str] | None = None
    where: Callable[[Note], bool] | None = None

    def admits(self, note: Note) -> bool:
        return (
            (self.types is None or note.type in self.types)
            and (self.ids is None or note.id in self.ids)
            and self.tags <= set(map(_tag, note.tags))
            and (self.where is None or self.where(note))
        )

    def numbers(self, view: View) -> str | None:
        """The catalog numbers worth ranking, joined by commas, or `None` for all of them."""
        clauses, bindings = [], []
        for column, allowed in (("type", self.types), ("id", self.ids)):
            if allowed is not None:
                clauses.append(f"{column} in (select value from json_each(?))")
                bindings.append(json.dumps(sorted(allowed)))
        if self.tags:
            clauses.append("instr(record, '\"tags\"')")
        # SQLite folds only ASCII, so other tags are left to `admits`.
        for tag in filter(str.isascii, filter(str.isalnum, self.tags)):
            clauses.append("instr(lower(record), ?)")
            bindings.append(tag)
        if not clauses:
            return None
        sql = f"select group_concat(number) from notes where {' and '.join(clauses)}"
        return str(view.catalog.index.db.execute(sql, bindings).get or "")


def make_filter(
    view: View,
    types: Names = None,
    layers: Names = None,
    tags: Names = None,
    entity: str | None = None,
    where: Callable[[Note], bool] | None = None,
) -> NoteFilter:
    """A note must have one of the types, lie in one of the layers, and have all the tags."""
    kinds, tiers = chosen(types, TYPES, "type"), chosen(layers, LAYERS, "layer")
    both = frozenset(it for it in kinds or TYPES if not tiers or LAYER_OF[it] in tiers)
    about = view.about(entity) if entity else None
    return NoteFilter(
        both if kinds or tiers else None,
        frozenset(map(_tag, as_list(tags or None))),
        None if about is None else frozenset(note.id for note in about),
        where,
    )


def chosen(given: Names, choices: tuple[str, ...], what: str) -> list[str]:
    """Names from a fixed set, in any letter case, singular or plural."""
    spelled = {choice.removesuffix("s"): choice for choice in choices}
    names = as_list(given or None)
    for name in names:
        if fold(name).removesuffix("s") not in spelled:
            raise HalflifeError(
                "usage",
                f"There is no {what} `{name}`.{suggestion(name, choices)} "
                f"Use one of: {', '.join(choices)}.",
            )
    return [spelled[fold(name).removesuffix("s")] for name in names]


def _tag(tag: str) -> str:
    return fold(tag).lstrip("#")
