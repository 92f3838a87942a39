"""What the hooks know of each conversation, in this machine's private folder.

Each conversation has a folder. It holds the ledger, which has a line for each event, and one small
state file for each context: the main agent's and each subagent's.
"""

import contextlib
import json
import os
import re
import shutil
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import blake2b
from pathlib import Path

from memory.errors import HalflifeError
from memory.notes.credentials import masked
from memory.notes.model import Event
from memory.notes.store import SPILL_FOLDER, Store
from memory.support.files import (
    SPILL_SUFFIX,
    delete_older_than,
    locked,
    open_private,
    replace_private,
)
from memory.workspace import Workspace

FOLDER = "conversations"
LEDGER_FILE = "ledger.jsonl"
_MAIN_STATE = "main.json"
_LOCK_TIMEOUT_SECONDS = 3.0


@dataclass(eq=False)
class ContextState:
    """What the hooks remember of one agent's context."""

    conversation: str = ""
    agent: str = ""
    loaded: dict[str, str] = field(default_factory=dict)
    """The notes in this context, each with the statement that a summary would have to keep."""
    detailed: list[str] = field(default_factory=list)
    """The loaded notes that came with their text, and not as a title alone."""
    briefed_in_full: list[str] = field(default_factory=list)
    """The notes whose whole text the briefing had. A prompt does not bring them again."""
    pointed_to: list[str] = field(default_factory=list)
    """The notes on a file that found no place, and were named by a pointer to a list."""
    came_for_error: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """The loaded notes that matched again and were withheld. The ledger records each once."""
    transcript: str = ""
    quoted_transcript: str = ""
    """The transcript whose words the ledger holds, if any. The ledger is deleted with it."""
    goal: str = ""
    thread: str = ""
    steps: int = 0
    calling: str = ""
    """The text of a running tool call that may set or ask for the goal."""
    replaced: dict[str, str] = field(default_factory=dict)
    """What was loaded before the last compaction."""
    compaction_events: list[str] = field(default_factory=list)
    """Which of a compaction's two events have come. Harnesses differ on their order."""
    compactions: int = 0
    summarised: list[str] = field(default_factory=list)
    """The person's statements that the summary kept, if it came before the briefing."""
    restated: list[str] = field(default_factory=list)
    """The person's statements that the briefing gave back, if it came before the summary."""
    unbriefed: bool = False
    """Whether a compaction removed the briefing, and it has not been given again."""
    notice: str = ""
    """A line for the user, held until an event comes whose reply the harness shows."""
    ended: bool = False
    tally: dict[str, dict[str, int]] = field(default_factory=dict)
    """For each note, how often it `arrived`, `refused` or was `briefed`, and its `tokens`."""
    days: list[str] = field(default_factory=list)
    """The first and the last day on which a hook ran."""

    def count(self, note_id: str, what: str, tokens: int = 0) -> None:
        counts = Counter(self.tally.get(note_id, {}))
        counts.update({what: 1, "tokens": tokens})
        self.tally[note_id] = dict(counts)

    def clear_loaded(self) -> None:
        self.loaded = {}
        self.detailed = []
        self.briefed_in_full = []
        self.pointed_to = []
        self.came_for_error = []
        self.skipped = []


class Ledger:
    """Reads and changes the state of one context, and records its events."""

    def __init__(self, workspace: Workspace, conversation: str, agent: str = "") -> None:
        self.workspace = workspace
        self.conversation = conversation
        self.agent = agent
        self._events: list[Event] = []

    def peek(self) -> ContextState:
        """Read the state without taking the lock."""
        saved = _read_state(self._folder / self._state_name)
        return saved or ContextState(self.conversation, self.agent)

    @cached_property
    def _folder(self) -> Path:
        return self.workspace.store.state_path(FOLDER, _file_name(self.conversation), create=False)

    @contextlib.contextmanager
    def changing(self) -> Iterator[ContextState]:
        """Yield the state under the conversation's lock, then save it and the recorded events."""
        self.workspace.store.state_path(FOLDER).mkdir(mode=0o700, exist_ok=True)
        folder = self._folder
        folder.mkdir(mode=0o700, exist_ok=True)
        with locked(folder / "lock", _LOCK_TIMEOUT_SECONDS):
            os.chmod(folder / "lock", 0o600)
            self._events = []
            path = folder / self._state_name
            saved = _read_state(path)
            saved_text = json.dumps(vars(saved)) if saved else ""
            state = saved or ContextState(self.conversation, self.agent)
            yield state
            state.days = [*state.days[:1], str(self.workspace.today)]
            if self._events:
                with open_private(folder / LEDGER_FILE, "a") as file:
                    # The line break comes first, so that a line torn by a crash spoils no other.
                    lines = [f"\n{json.dumps(event.as_json())}" for event in self._events]
                    file.write("".join(lines))
            text = json.dumps(vars(state))
            if text == saved_text:
                os.utime(path)  # Its time shows that the context is alive.
            else:
                replace_private(path, text)

    def record(self, subject: str, action: str, reason: str) -> None:
        """Note an event, inside `changing`. `subject` is a note's id, a tool's name or `goal`."""
        prefix = f"subagent {self.agent}: " if self.agent else ""
        self._events.append(self.workspace.event(subject, action, prefix + masked(reason)))

    @property
    def _state_name(self) -> str:
        return f"agent-{_file_name(self.agent)}.json" if self.agent else _MAIN_STATE


def _file_name(identifier: str) -> str:
    """An id as it is, if that is a safe file name, or else a hash of it."""
    if re.fullmatch(r"[a-zA-Z0-9][a-zA-Z0-9_-]{0,99}", identifier):
        return identifier
    return blake2b(identifier.encode(errors="replace"), digest_size=12).hexdigest()


def _read_state(path: Path) -> ContextState | None:
    """The state in a file, or `None` if it is missing or damaged."""
    try:
        with open_private(path, "r") as file:
            return ContextState(**json.load(file))
    except (OSError, ValueError, TypeError):
        return None


def contexts(store: Store, seconds: float = float("inf")) -> list[ContextState]:
    """The contexts that were active in the last `seconds`, the latest first."""
    modified_at = {}
    for path in store.state_path(FOLDER, create=False).glob("*/*.json"):
        with contextlib.suppress(OSError):
            modified = path.stat().st_mtime
            if time.time() - modified > seconds:
                continue
            if state := _read_state(path):
                modified_at[state] = modified
    return sorted(modified_at, key=lambda state: -modified_at[state])


def events(workspace: Workspace, reference: str) -> list[Event]:
    """The ledger of a conversation, named by its id, the start of its id, or `last`."""
    expire(workspace.store)
    conversation = _find_conversation(workspace.store, reference)
    path = workspace.store.state_path(FOLDER, _file_name(conversation), LEDGER_FILE, create=False)
    recorded = []
    with contextlib.suppress(FileNotFoundError), open_private(path, "r") as file:
        for line in file:
            with contextlib.suppress(ValueError, TypeError):
                recorded.append(Event(**json.loads(line)))
    return recorded


def _find_conversation(store: Store, reference: str) -> str:
    """The id of the one conversation that `reference` means."""
    known = list(dict.fromkeys(state.conversation for state in contexts(store)))
    if reference in known:
        return reference
    if reference == "last":
        matches = known[:1]
    else:
        matches = [conversation for conversation in known if conversation.startswith(reference)]
    if len(matches) == 1:
        return matches[0]
    id_lines = "".join(f"\n  {conversation}" for conversation in (matches or known)[:10])
    hint = f"The latest are:{id_lines}" if id_lines else "`memory setup` installs the hooks."
    if matches:
        raise HalflifeError("ambiguous", f"`{reference}` fits several conversations. {hint}")
    raise HalflifeError("not_found", f"`{reference}` has no ledger on this machine. {hint}")


def expire(store: Store) -> None:
    """Delete the ledgers and spilled results that nothing has touched for `hooks.keep_days`.

    A ledger that quotes a transcript also goes with it, or when `conversations.enabled` is off.
    """
    ledgers = list(store.state_path(FOLDER, create=False).glob("*"))
    spills = store.state_path(SPILL_FOLDER, create=False).glob(f"*{SPILL_SUFFIX}")
    delete_older_than([*ledgers, *spills], store.settings["hooks.keep_days"])
    may_quote = store.settings["conversations.enabled"]
    for folder in ledgers:
        state = _read_state(folder / _MAIN_STATE)
        if (
            state
            and state.quoted_transcript
            and not (may_quote and os.path.exists(state.quoted_transcript))
        ):
            shutil.rmtree(folder, ignore_errors=True)
