"""What this user's model has read, in any clone, and how the last run went. It holds no talk."""

import contextlib
import json
import os
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from memory.errors import HalflifeError, Problem
from memory.notes.store import STATE_FOLDER, Store, personal_root
from memory.settings import FILE_NAME, Settings
from memory.support.files import locked, replace_private
from memory.support.json_records import mapping, parsed

_FILE = "learned.json"
_KEEP_SECONDS = 400 * 86400
"""How long a turn counts as read. A transcript that is still there and unchanged stays read."""


class Progress:
    def __init__(self) -> None:
        self._path = personal_root() / STATE_FOLDER / _FILE
        saved = {}
        with contextlib.suppress(OSError):
            saved = mapping(parsed(self._path.read_text("utf-8", "replace")))
        self.turns: dict[str, int] = mapping(saved.get("turns"))
        """When each turn was read, by its hash. A resumed or forked copy has the same."""
        self._sizes: dict[str, dict[str, int]] = mapping(saved.get("sizes"))
        """For each transcript that was read to its end, and each project, its size then."""
        self.failure: str = saved.get("failure", "")

    def has_read(self, transcript: Path, project: str) -> bool:
        with contextlib.suppress(OSError):
            known = self._sizes.get(str(transcript.absolute()), {})
            return known.get(project) == transcript.stat().st_size
        return True

    def mark_turns(self, keys: Iterable[str]) -> None:
        self.turns |= dict.fromkeys(keys, int(time.time()))

    def mark_transcript(self, transcript: Path, project: str, size: int) -> None:
        self._sizes.setdefault(str(transcript.absolute()), {})[project] = size

    def save(self, failure: str = "") -> None:
        turns = {key: at for key, at in self.turns.items() if at > time.time() - _KEEP_SECONDS}
        sizes = {path: size for path, size in self._sizes.items() if os.path.exists(path)}
        replace_private(
            self._path, json.dumps({"turns": turns, "sizes": sizes, "failure": failure})
        )


@contextlib.contextmanager
def only_run(personal: Store) -> Iterator[None]:
    """Hold the lock that keeps two runs from paying for the same conversations."""
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(locked(personal.state_path("learn.lock"), timeout=0))
        except HalflifeError as error:
            raise HalflifeError(error.code, "Another `memory learn` is running.") from None
        yield


def problems(settings: Settings) -> list[Problem]:
    """For `doctor`."""
    found = []
    if settings.root != personal_root() and any(
        key.startswith("learn.") for key in settings.values
    ):
        message = f"[learn] is ignored here. Only you can set it, in {personal_root() / FILE_NAME}."
        found.append(Problem(FILE_NAME, None, "warning", message))
    if failure := Progress().failure:
        found.append(Problem("learn", None, "error", f"the last run stopped. {failure}"))
    return found
