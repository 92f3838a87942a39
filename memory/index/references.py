"""Which notes a written name means, which notes replace a note, and where that ends.

Each answer is worked out once. A long chain of supersession, or many notes of one name, would
otherwise be read again for each of its notes.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from functools import cache, cached_property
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
        self._with_name = cache(catalog.named)
        self._by_tail = cache(self._group_by_tail)
        self._claimants = cache(self._group_claimants)
        self.referents = cache(self._referents)
        self.resolve = cache(self._resolve)
        self.claimed = Chains(self.successors)
        """The chains of every claim to replace a note, whether it is in force or not."""

    def candidates(self, written: str) -> list[Record]:
        """The notes that a reference may mean, by the closest kind of match that finds any."""
        name = ids.reference(written).removeprefix(fold(self._catalog.store.prefix) + "/")
        return (
            self._with_whole_id(name, written)
            or self._ending_in(name, FILE_NAME)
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

    def _group_by_tail(self, last_part: str, rank: int) -> dict[str, list[Record]]:
        """The notes of one file name or slug, under each tail of their ids.

        `a/b` is under `b`, `a/b` and `/a/b`. For a slug, the id lacks what follows its last dash.
        """
        by_tail = defaultdict(list)
        for record in self._with_name(last_part, rank):
            path = f"/{fold(record.id)}"
            parts = (path.rpartition("-")[0] if rank == SLUG else path).split("/")
            for start in range(len(parts)):
                by_tail["/".join(parts[start:])].append(record)
        return by_tail

    def _referents(self, written: str) -> list[Record]:
        """The notes that a stored reference may mean. If its path is gone, its file name counts."""
        name = ids.reference(written)
        file_name = ids.name_of(name)
        records = self.candidates(written) or self._with_name(file_name, FILE_NAME)
        if records and ids.name_of(fold(records[0].id)) != file_name:
            # The match was not by file name, so notes with this title fit as well.
            return list(dict.fromkeys([*records, *self._with_name(name, TITLE)]))
        return records

    def _resolve(self, written: str) -> Record | None:
        """The note that a stored reference means, or `None` if that is not clear.

        If several notes fit, the oldest wins, so that a new note cannot change what an old
        reference means.
        """
        records = self.referents(written)
        # What one person keeps must not change what the team's references mean.
        shared = [record for record in records if record.store != PERSONAL]
        oldest = sorted(shared or records, key=_creation_time)[:2]
        is_tied = len(oldest) > 1 and _creation_time(oldest[0]) == _creation_time(oldest[1])
        # Two records with one number do not tell which is meant, whatever their age.
        is_tied |= len(oldest) > 1 and all(written in one.placement.names for one in oldest)
        return oldest[0] if oldest and not is_tied else None

    @cached_property
    def _superseded_names(self) -> set[str]:
        """Every name that some note lists under `supersedes`."""
        return set(self._catalog.column("select name from refs where kind = 'supersedes'"))

    def successors(self, record: Record) -> list[Record]:
        """The notes that claim to replace `record`, whether they are active or not."""
        records = [self.resolve(written) for written in record.superseded_by]
        if self._superseded_names:
            names = self._superseded_names.intersection(name for name, _ in names_of(record))
            claimants = [other for name in names for other in self._claimants(name)[record.id]]
            records += sorted(claimants, key=lambda other: (other.id, other.path))
        by_id = {other.id: other for other in records if other and other.id != record.id}
        return list(by_id.values())

    def _group_claimants(self, name: str) -> defaultdict[str, list[Record]]:
        """The notes that list `name` under `supersedes`, by the id of each one they replace."""
        by_target = defaultdict(list)
        where = "number in (select number from refs where kind = 'supersedes' and name = ?)"
        for claimant in self._catalog.select(where, (name,)):
            for target in filter(None, map(self.resolve, claimant.supersedes)):
                by_target[target.id].append(claimant)
        return by_target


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
