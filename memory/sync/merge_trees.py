"""Merging two commits or trees.

Inside the store, a unit is merged at a time: a skill's whole folder, or any other file. A move is
followed only if it is proved, because git takes any two short notes for one that was renamed.
Outside the store, a file is taken whole from the side that changed it. `sync` refuses unpushed
code beforehand, so both sides have changed some only where their histories cross.
"""

import contextlib
from collections.abc import Iterable
from functools import cached_property

from memory.notes import identity, ids
from memory.notes.model import Record
from memory.sync.repository import (
    ABSENT,
    Entry,
    Repository,
    TreeChange,
    is_merged_by_key,
    new_entries,
    with_parents,
)

_DELETED = "deleted or moved on one side"


class Conflicts(Exception):
    """A merge failed. `by_path` says for each conflicting path what the two sides disagree on.

    `tree` holds what could be merged.
    """

    def __init__(self, by_path: dict[str, str], tree: str = "") -> None:
        self.by_path = by_path
        self.tree = tree


def merge_commits(repository: Repository, ours: str, theirs: str) -> str:
    """The merged tree of two commits. Raises `Conflicts`.

    Several merge bases are first merged into one, as git does. With none, the base is empty.
    """
    base, *other_bases = repository.try_output("merge-base", "--all", ours, theirs).split() or [""]
    unsettled: dict[str, str] = {}
    for other in other_bases:
        try:
            tree = merge_commits(repository, base, other)
        except Conflicts as conflicts:
            tree = conflicts.tree
            # Where the bases conflict, each side has settled that, and must have done so alike.
            differing = [change.path for change in repository.changes(ours, theirs)]
            for unit, description in conflicts.by_path.items():
                if any(unit in with_parents(path) for path in differing):
                    unsettled[unit] = description
        base = repository.commit(tree, [base, other], "base", final=False)
    return merge_trees(repository, base, ours, theirs, unsettled)


def merge_trees(
    repository: Repository, base: str, ours: str, theirs: str, known: dict[str, str] | None = None
) -> str:
    """The tree that has the changes of both sides since `base`.

    Raises `Conflicts`, with those that are already `known` among them.
    """
    our_changes, their_changes = repository.changes(base, ours), repository.changes(base, theirs)
    notes = _StoreMerge(repository, our_changes, their_changes)
    conflicts = (known or {}) | notes.conflicts
    our_entries, their_entries = new_entries(our_changes), new_entries(their_changes)
    for path in our_entries.keys() & their_entries.keys():
        if not repository.owns(path) and our_entries[path] != their_entries[path]:
            conflicts[path] = "text"
    entries = our_entries | notes.entries
    for path in _files_in_the_way(their_entries | entries):
        conflicts[path] = "a file on one side and a folder on the other"
    tree = repository.tree_with(theirs, entries)
    if conflicts:
        raise Conflicts(conflicts, tree)
    return tree


def _files_in_the_way(entries: dict[str, Entry]) -> set[str]:
    """The files whose path is also the folder of another."""
    files = {path for path, entry in entries.items() if entry != ABSENT}
    folders = {path.rpartition("/")[0] for path in files}
    return files.intersection(parent for folder in folders for parent in with_parents(folder))


class _Side:
    """One side's changes to the store since the base."""

    def __init__(self, repository: Repository, changes: Iterable[TreeChange]) -> None:
        self.repository = repository
        self.changes = {change.path: change for change in changes if repository.owns(change.path)}
        self.units: dict[str, dict[str, TreeChange]] = {}
        """Each unit's changes, by what follows the unit in their paths."""
        for path, change in self.changes.items():
            unit = self._unit_of(path)
            self.units.setdefault(unit, {})[path.removeprefix(unit)] = change

    def _unit_of(self, path: str) -> str:
        return identity.skill_folder(self.repository.knowledge_path, path) or path

    @cached_property
    def contents(self) -> dict[str, bytes]:
        return self.repository.contents(self.changes.values())

    @cached_property
    def _moves(self) -> dict[str, str]:
        return self.repository.moves(list(self.changes.values()))

    def place_of(self, unit: str) -> str | None:
        """Where this side has a unit now, or `None` if it deleted it."""
        files = self.units[unit]
        main = files.get("") or files.get(f"/{ids.SKILL_FILE}")
        if main is None or not main.deleted:
            return unit
        return self._unit_of(self._moves[main.path]) if main.path in self._moves else None

    def possible_places(self, unit: str) -> list[str]:
        """The added notes that have the title or the name of a deleted one, and so may be it."""
        change = self.units[unit].get("")
        if change is None or not change.old.is_file or not self._new_notes:
            return []
        old = identity.parse_file(unit, self.contents[change.old.blob])
        namesakes = self._new_notes.get(old.title, []) + self._new_notes.get(old.id, [])
        return [new.path for new in namesakes if not identity.is_replaced(old, new)]

    @cached_property
    def _new_notes(self) -> dict[str, list[Record]]:
        """The added notes that are not proved to have moved there, by title and by name."""
        targets = set(self._moves.values())
        notes: dict[str, list[Record]] = {}
        for path, old, new in self.changes.values():
            if old == ABSENT and new.is_file and is_merged_by_key(path) and path not in targets:
                note = identity.parse_file(path, self.contents[new.blob])
                for name in {note.title, note.id}:
                    notes.setdefault(name, []).append(note)
        return notes

    def has_replaced(self, unit: str) -> bool:
        """Whether this side put another note under the unit's path."""
        for path, old, new in self.units[unit].values():
            if not (is_merged_by_key(path) and old.is_file and new.is_file):
                continue
            before = identity.parse_file(path, self.contents[old.blob])
            after = identity.parse_file(path, self.contents[new.blob])
            if identity.is_replaced(before, after):
                return True
            is_rewritten = (before.title, before.body) != (after.title, after.body)
            if is_rewritten and self._sources.get(path, path) != path:
                return True
        return False

    @cached_property
    def _sources(self) -> dict[str, str]:
        """Where each changed file came from, which shows a note that was moved over another."""
        changes = self.changes.values()
        old = {path: self.contents[entry.blob] for path, entry, _ in changes if entry.is_file}
        new = {path: self.contents[entry.blob] for path, _, entry in changes if entry.is_file}
        moves = identity.moves(self.repository.knowledge_path, old, new)
        return {target: source for source, target in moves.items()}


class _StoreMerge:
    """Merges the store's files. `entries` has the outcome for the units that both changed."""

    def __init__(
        self, repository: Repository, ours: list[TreeChange], theirs: list[TreeChange]
    ) -> None:
        self.repository = repository
        self.ours = _Side(repository, ours)
        self.theirs = _Side(repository, theirs)
        self.entries: dict[str, Entry] = {}
        self.conflicts: dict[str, str] = {}
        places = {
            unit: (self.ours.place_of(unit), self.theirs.place_of(unit))
            for unit in self.ours.units
            if unit in self.theirs.units
        }
        targets = {place for unit, both in places.items() for place in both if place != unit}
        for unit, (our_place, their_place) in places.items():
            if unit not in targets:
                self._merge_unit(unit, our_place, their_place)

    def _merge_unit(self, unit: str, our_place: str | None, their_place: str | None) -> None:
        if our_place is None and their_place is None:
            # If one side only moved it, the deletion would be undone or the note doubled.
            for side, other in ((self.ours, self.theirs), (self.theirs, self.ours)):
                for path in side.possible_places(unit):
                    if path not in other.changes:
                        self.conflicts[unit] = f"gone on both sides, but perhaps moved to {path}"
            return
        if our_place is None or their_place is None:
            self.conflicts[unit] = _DELETED
            return
        if our_place == their_place == unit and self.ours.units[unit] == self.theirs.units[unit]:
            return
        place = their_place if our_place == unit else our_place
        if their_place not in (unit, place):
            self.conflicts[unit] = f"moved to {our_place} and to {their_place}"
        elif self.ours.has_replaced(unit) or self.theirs.has_replaced(unit):
            self.conflicts[unit] = "replaced by another note on one side"
        elif our_place != their_place and self._is_taken(place):
            self.conflicts[unit] = f"moved to {place}, where the other side added a file"
        else:
            self._merge_files(unit, our_place, their_place, place)

    def _is_taken(self, place: str) -> bool:
        """Whether both sides added different files there. A checkout may have begun the move."""
        ours, theirs = self.ours.units.get(place, {}), self.theirs.units.get(place, {})
        return any(ours[name] != theirs[name] for name in ours.keys() & theirs.keys())

    def _merge_files(self, unit: str, our_place: str, their_place: str, place: str) -> None:
        changes = self.ours.units[unit] | self.theirs.units[unit]
        base = {name: change.old for name, change in changes.items()}
        ours, theirs = (
            _files_at(side, unit, side_place, base)
            for side, side_place in ((self.ours, our_place), (self.theirs, their_place))
        )
        if ours is None or theirs is None:
            self.conflicts[unit] = "moved only in part on one side"
            return
        for name in base | ours | theirs:
            versions = (files.get(name, ABSENT) for files in (base, ours, theirs))
            self.entries[unit + name] = ABSENT
            self.entries[place + name] = self._merge_file(unit + name, *versions)

    def _merge_file(self, path: str, base: Entry, ours: Entry, theirs: Entry) -> Entry:
        from memory.sync.merge_driver import merge_file
        from memory.sync.merge_note import Conflict, pick_changed

        with contextlib.suppress(Conflict):
            return pick_changed(base, ours, theirs)
        if not ours.is_file or not theirs.is_file:
            self.conflicts[path] = _DELETED
            return theirs
        merged = merge_file(
            path,
            self.ours.contents[base.blob] if base.is_file else b"",
            self.ours.contents[ours.blob],
            self.theirs.contents[theirs.blob],
        )
        if merged.conflicts:
            self.conflicts[path] = ", ".join(merged.conflicts)
            return theirs
        blob = self.repository.output("hash-object", "-w", "--stdin", stdin=merged.data)
        we_changed_mode = base.is_file and base.mode != ours.mode
        return Entry(ours.mode if we_changed_mode else theirs.mode, blob)


def _files_at(
    side: _Side, unit: str, place: str, base: dict[str, Entry]
) -> dict[str, Entry] | None:
    """A side's version of a unit's files. It is `None` if a move left a changed one behind."""
    changed = {name: change.new for name, change in side.units[place].items()}
    if place == unit:
        return base | changed
    return changed if all(change.deleted for change in side.units[unit].values()) else None
