"""Following supersession to its ends, each step once, however many notes are asked about."""

from collections.abc import Callable, Iterator, Sequence
from typing import Generic, TypeVar

from memory.notes.model import Record

R = TypeVar("R", bound=Record)


class Chains(Generic[R]):
    """Where the notes lead, if `successors` gives the next steps from each."""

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
        """Settle all that `start` leads to, the last notes first.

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
