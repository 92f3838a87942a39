"""The paths and names that have left the repository, and how each of them went."""

import os
from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from memory.arrival.checkout import Checkout
from memory.findings import presence
from memory.findings.removals import MAX_COMMITS, History, Removal, texts_of
from memory.support.git import GitFailed
from memory.support.patches import FileChange

GIT_SECONDS = 600
_MAX_MOVES = 5


class Gone:
    """Finds what one checkout has lost.

    Reading the history takes seconds, so `cache`, a JSON object, keeps what was found in it.
    """

    def __init__(self, folder: Path, notes_folder: str, cache: dict[str, Any]) -> None:
        self.history = History(folder, notes_folder)
        self._checkout = Checkout(folder, git_seconds=GIT_SECONDS)
        self._notes_folder = notes_folder
        self._cache = cache

    @property
    def blind_before(self) -> int:
        """The time before which the history was not searched, or 0 if all that matters was."""
        return int(self._cache.get("blind before", 0))

    def find(self, head: str, is_shallow: bool, since: Mapping[str, int]) -> dict[str, Removal]:
        """How each key went, if it is missing now. `since` says how far back each one matters."""
        missing_keys = missing_after(self._checkout, self._notes_folder, since, [])
        missing = {key: since[key] for key in sorted(missing_keys)}
        starts = self.history.commits("--max-parents=0") if is_shallow else []
        history_start = starts[0].committed_at if starts else 0
        if history_start != self._cache.get("history start"):
            self._cache |= {"history start": history_start, "blind before": history_start}
            self._cache |= {"head": "", "searched": {}, "committed": {}}
        self._follow(head, missing)
        removals = self._committed(missing) | self.history.uncommitted(missing)
        return {key: self._with_last_move(removal) for key, removal in removals.items()}

    def _follow(self, head: str, missing: Mapping[str, int]) -> None:
        """Update the cache from the last run's commit to `head`, also across a rebase."""
        old_head, committed = self._cache["head"], self._cache["committed"]
        searched = {key: time for key, time in self._cache["searched"].items() if key in missing}
        if searched and old_head != head:
            try:
                dropped = {commit.id for commit in self.history.commits(f"{head}..{old_head}")}
                new_commits = self.history.commits(f"{old_head}..{head}")
            except GitFailed:  # Git has thrown the old commit away.
                searched = {}
            else:
                for key in searched.keys() & committed.keys():
                    if Removal(*committed[key]).commit in dropped:
                        del searched[key]
                committed |= self.history.last_removals(new_commits, searched)
        committed = {key: committed[key] for key in searched if key in committed}
        self._cache |= {"head": head, "searched": searched, "committed": committed}

    def _committed(self, missing: Mapping[str, int]) -> dict[str, Removal]:
        """The removals in commits. The history is read only for the keys that are new."""
        searched, committed = self._cache["searched"], self._cache["committed"]
        new = {key: time for key, time in missing.items() if time < searched.get(key, time + 1)}
        if new:
            commits = self.history.commits(f"--max-age={min(new.values())}")
            if len(commits) == MAX_COMMITS:
                self._cache["blind before"] = commits[-1].committed_at
            committed |= self.history.last_removals(commits, new)
            searched |= new
        return {key: Removal(*fields) for key, fields in committed.items()}

    def _with_last_move(self, removal: Removal) -> Removal:
        """The removal with the place where the file is now, which may be several moves away."""
        moved_to = removal.moved_to
        for _ in range(_MAX_MOVES):
            if not moved_to or (self._checkout.folder / moved_to).exists():
                return removal._replace(moved_to=moved_to)
            later = self.history.next_move(removal.commit or "HEAD", moved_to)
            moved_to = later.moved_to if later else ""
        return removal._replace(moved_to="")


def missing_after(
    checkout: Checkout, notes_folder: str, keys: Collection[str], changes: list[FileChange]
) -> set[str]:
    """The keys that are missing once the changes are made. They may or may not be made already."""
    new_paths = {change.path for change in changes if change.path}
    old_paths = {change.old_path for change in changes} - new_paths
    tails = presence.missing_paths(checkout, texts_of(keys, "path"), new_paths, old_paths)
    names = texts_of(keys, "name")
    for change in changes:
        if names and change.path and presence.is_code(change.path, notes_folder):
            remaining = _lines_after(checkout.folder, change)
            words = presence.words_in(b"\n".join(remaining), {name.encode() for name in names})
            names -= {word.decode() for word in words}
    changed = old_paths | new_paths
    unchanged_code = (
        path
        for path in checkout.paths
        if path not in changed and presence.is_code(path, notes_folder)
    )
    names = presence.missing_names(checkout.folder, unchanged_code, names)
    return {f"path:{tail}" for tail in tails} | {f"name:{name}" for name in names}


def _lines_after(folder: Path, change: FileChange) -> list[bytes]:
    """A file's lines, without those that the change removes and with those that it adds."""
    on_disk = presence.contents(folder, change.path) or presence.contents(folder, change.old_path)
    lines = Counter(line.rstrip() for line in on_disk.split(b"\n"))
    lines -= Counter(map(os.fsencode, change.removed))
    return [*lines, *(os.fsencode(line.text) for line in change.added)]
