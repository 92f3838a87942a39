"""The notes that one event is held against. They are read once, and no sooner than needed."""

import contextlib
from functools import cached_property

from memory.index.view import View
from memory.notes.model import Note
from memory.notes.standing import note_on_date
from memory.workspace import Workspace

_MAX_UNINDEXED_NOTES = 3000
"""More notes than this cannot be parsed well within a hook's deadline."""
_MAX_UNINDEXED_FOR_VIEW = 100
"""Without an index, a view has to parse every note at every call."""
_CONDITION_WORDS = (b"triggers", b"applies", b"forbids")


class CallNotes:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    @cached_property
    def _unindexed_paths(self) -> list[str]:
        has_index = self._workspace.catalog.index.path.exists()
        return [] if has_index else list(self._workspace.store.scan().stamps)

    @cached_property
    def can_load_in_time(self) -> bool:
        """Whether the notes can be loaded within a hook's deadline. If not, this warns."""
        if len(self._unindexed_paths) > _MAX_UNINDEXED_NOTES:
            self._workspace.warn(
                "There is no index, so prompts and tool calls bring up no notes, and no call is "
                "refused. Run `memory index`."
            )
            return False
        return True

    @property
    def is_view_slow(self) -> bool:
        """Whether it pays to look among `likely_with_conditions` first."""
        return len(self._unindexed_paths) > _MAX_UNINDEXED_FOR_VIEW

    @cached_property
    def view(self) -> View:
        return self._workspace.view()

    @cached_property
    def with_conditions(self) -> list[Note]:
        return self.view.with_conditions()

    @cached_property
    def likely_with_conditions(self) -> list[Note]:
        """The notes that may have a condition, and are active unless another supersedes them."""
        workspace, notes = self._workspace, []
        for path in self._unindexed_paths:
            with contextlib.suppress(OSError):
                contents = workspace.store.contents(path)
                # Dropping NUL bytes lets the search below work on UTF-16 files too.
                text = b"".join(contents).replace(b"\0", b"").lower()
                if any(word in text for word in _CONDITION_WORDS):
                    record = workspace.store.parse(path, contents)
                    notes.append(note_on_date(record, (), workspace.today, workspace.settings))
        return [note for note in notes if note.active]
