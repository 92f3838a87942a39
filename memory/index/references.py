"""Which notes a written name means, which notes replace a note, and where that ends.

Each answer is worked out once. A long chain of supersession, or many notes of one name, would
otherwise be read again for each of its notes.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from functools import cached_property
from typing import Generic, TypeVar

from memory.index.catalog import FILE_NAME, SLUG, TITLE, Catalog, names_of
from memory.notes import ids
from memory.notes.model import Record
from memory.notes.schema import PERSONAL
from memory.support.text import fold

R = TypeVar("R", bound=Record)


def _creation_time(record: Record) -> tuple[date, str]:
    """A sort key for a note's age: its `created` date, then the time of its `created` event."""
    times = (event.at for event in record.history if event.action == "created")
    return record.created or date.min, next(times, "")


class References:
    """Looks names up in one generation of the catalog. Callers must not change the lists."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._named: dict[tuple[str, int], list[Record]] = {}
        self._tails: dict[tuple[str, int], dict[str, list[Record]]] = {}
        self._referents: dict[str, list[Record]] = {}
        self._resolved: dict[str, Record | None] = {}
        self._claims: dict[str, dict[str, list[Record]]] = {}

    def candidates(self, written: str) -> list[Record]:
        """The notes that a reference may mean, by the closest kind of match that finds any."""
        name = ids.reference(written).removeprefix(fold(self._catalog.store.prefix) + "/")
        by_file = self._ending_in(name, FILE_NAME)
        return (
            self._with_whole_id(name, written)
            or by_file
            or self._ending_in(name, SLUG)
            or self._with_name(ids.reference(written), TITLE)
            # A long title's slug is cut short in its file name, and may be typed out in full.
            or [
                record
                for record in self._with_name(ids.slug(name), SLUG)
                if ids.dashed(record.title) == name
            ]
        )

    def _with_whole_id(self, name: str, written: str) -> list[Record]:
        records = self._by_tail(ids.name_of(name), FILE_NAME).get(f"/{name}", [])
        return [record for record in records if record.id == written] or records

    def _ending_in(self, name: str, rank: int) -> list[Record]:
        return self._by_tail(ids.name_of(name), rank).get(name, [])

    def _by_tail(self, last_part: str, rank: int) -> dict[str, list[Record]]:
        """The notes of one file name or slug, under each tail of their ids.

        `a/b` is under `b`, `a/b` and `/a/b`. For a slug, the id lacks what follows its last dash.
        """
        if (last_part, rank) not in self._tails:
            by_tail = defaultdict(list)
            for record in self._with_name(last_part, rank):
                path = f"/{fold(record.id)}"
                parts = (path.rpartition("-")[0] if rank == SLUG else path).split("/")
                for start in range(len(parts)):
                    by_tail["/".join(parts[start:])].append(record)
            self._tails[last_part, rank] = by_tail
        return self._tails[last_part, rank]

    def _with_name(self, name: str, rank: int) -> list[Record]:
        if (name, rank) not in self._named:
            self._named[name, rank] = self._catalog.named(name, rank)
        return self._named[name, rank]

    def referents(self, written: str) -> list[Record]:
        """The notes that a stored reference may mean. If its path is gone, its file name counts."""
        if written not in self._referents:
            name = ids.reference(written)
            file_name = ids.name_of(name)
            records = self.candidates(written) or self._with_name(file_name, FILE_NAME)
            if records and ids.name_of(fold(records[0].id)) != file_name:
                # The match was not by file name, so notes with this title fit as well.
                records = list(dict.fromkeys([*records, *self._with_name(name, TITLE)]))
            self._referents[written] = records
        return self._referents[written]

    def resolve(self, written: str) -> Record | None:
        """The note that a stored reference means, or `None` if that is not clear.

        If several notes fit, the oldest wins, so that a new note cannot change what an old
        reference means.
        """
        if written not in self._resolved:
            records = self.referents(written)
            # What one person keeps must not change what the team's references mean.
            shared = [record for record in records if record.store != PERSONAL]
            oldest = sorted(shared or records, key=_creation_time)[:2]
            is_tied = len(oldest) > 1 and _creation_time(oldest[0]) == _creation_time(oldest[1])
            # Two records with one number do not tell which is meant, whatever their age.
            is_tied |= len(oldest) > 1 and all(written in one.placement.names for one in oldest)
            self._resolved[written] = oldest[0] if oldest and not is_tied else None
        return self._resolved[written]

    @cached_property
    def _superseded_names(self) -> set[str]:
        """Every name that some note lists under `supersedes`."""
        return set(self._catalog.column("select name from refs where kind = 'supersedes'"))

    def successors(self, record: Record) -> list[Record]:
        """The notes that claim to replace `record`, whether they are active or not."""
        records = [self.resolve(written) for written in record.superseded_by]
        if self._superseded_names:
            names = self._superseded_names.intersection(name for name, _ in names_of(record))
            claimants = [other for name in names for other in self._claimants(name, record.id)]
            records += sorted(claimants, key=lambda other: (other.id, other.path))
        by_id = {other.id: other for other in records if other and other.id != record.id}
        return list(by_id.values())

    def _claimants(self, name: str, note_id: str) -> list[Record]:
        """Of the notes that list `name` under `supersedes`, those that replace `note_id`."""
        if name not in self._claims:
            by_target = defaultdict(list)
            where = "number in (select number from refs where kind = 'supersedes' and name = ?)"
            for claimant in self._catalog.select(where, (name,)):
                for target in filter(None, map(self.resolve, claimant.supersedes)):
                    by_target[target.id].append(claimant)
            self._claims[name] = by_target
        return self._claims[name].get(note_id, [])


class Chains(Generic[R]):
    """Follows supersession to its ends and finds its cycles. `successors` gives a note's steps."""

    def __init__(self, successors: Callable[[R], Sequence[R]]) -> None:
        self._successors = successors
        self._steps: dict[str, Sequence[R]] = {}
        self._ends: dict[str, tuple[R, ...]] = {}
        self._cycles: dict[str, frozenset[str]] = {}

    def ends(self, record: R) -> tuple[R, ...]:
        """The notes without a successor that `record` leads to, which may be itself."""
        self._explore(record)
        return self._ends[record.id]

    def cycle(self, record: R) -> frozenset[str]:
        """The ids of the notes that `record` leads to and that lead back to it, and its own."""
        self._explore(record)
        return self._cycles[record.id]

    def _explore(self, start: R) -> None:
        """Find the ends and the cycle of every note that `start` leads to, the last notes first.

        This is the path-based search for strongly connected components. It keeps its own stack,
        because a chain can be longer than Python's.
        """
        if start.id in self._ends:
            return
        unsettled: list[R] = []
        position_of: dict[str, int] = {}
        group_starts: list[int] = []
        path: list[tuple[R, Iterator[R]]] = []

        def enter(record: R) -> None:
            position_of[record.id] = len(unsettled)
            group_starts.append(len(unsettled))
            unsettled.append(record)
            self._steps[record.id] = self._successors(record)
            path.append((record, iter(self._steps[record.id])))

        enter(start)
        while path:
            record, steps = path[-1]
            step = next(steps, None)
            if step is None:
                path.pop()
                if group_starts[-1] == position_of[record.id]:
                    first = group_starts.pop()
                    self._settle(unsettled[first:])
                    del unsettled[first:]
            elif step.id in self._ends:
                continue
            elif step.id in position_of:
                # The step leads back, so all the notes entered since belong to one cycle.
                while group_starts[-1] > position_of[step.id]:
                    group_starts.pop()
            else:
                enter(step)

    def _settle(self, group: list[R]) -> None:
        """Record the ends of one note, or of the notes of one cycle. Those beyond are settled."""
        cycle = frozenset(record.id for record in group)
        ends = {record.id: record for record in group if not self._steps[record.id]}
        for record in group:
            for step in reversed(self._steps[record.id]):
                if step.id not in cycle:
                    ends |= {end.id: end for end in self._ends[step.id]}
        self._ends |= dict.fromkeys(cycle, tuple(ends.values()))
        self._cycles |= dict.fromkeys(cycle, cycle)
