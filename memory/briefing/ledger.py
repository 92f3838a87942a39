"""What the hooks know of each conversation, in this machine's private folder.

A conversation has a folder with its ledger, a line for each event, and one small state file for
each of its contexts: its own and its subagents'.
"""

import contextlib
import json
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path

from memory.errors import HalflifeError
from memory.files import SPILL_SUFFIX, delete_untouched, locked, open_private
from memory.notes.model import Event
from memory.notes.store import SPILL_FOLDER, Store
from memory.workspace import Workspace

FOLDER = "conversations"
_LEDGER = "ledger.jsonl"
_PATIENCE = 3.0


class ContextState:
    """One context. Not a dataclass, because making one costs every hook a millisecond."""

    def __init__(self, conversation: str = "", agent: str = "") -> None:
        self.conversation = conversation
        self.agent = agent
        self.loaded: dict[str, str] = {}
        """The notes in this context, each with the statement that a summary would have to keep."""
        self.detailed: list[str] = []
        """Those of them that came with their text, and not as a title alone."""
        self.skipped: list[str] = []
        """Those that matched again, which the ledger says once."""
        self.goal = ""
        self.thread = ""
        self.steps = 0
        self.calling = ""
        """A call under way that is about to set or ask for the goal."""
        self.replaced: dict[str, str] = {}
        """What was loaded before the last compaction."""
        self.compaction_events: list[str] = []
        """Which of a compaction's two events have come. Harnesses differ on their order."""
        self.unbriefed = False
        self.notice = ""
        """A line for the user that waits for an event whose answer is shown."""
        self.ended = False


class Ledger:
    """One context of one conversation."""

    def __init__(self, workspace: Workspace, conversation: str, agent: str = "") -> None:
        self.workspace = workspace
        self.conversation = conversation
        self.agent = agent
        self._events: list[Event] = []

    def peek(self) -> ContextState:
        folder = self.workspace.store.state_path(
            FOLDER, _file_name(self.conversation), create=False
        )
        return _read_state(folder / self._state_name) or ContextState(self.conversation, self.agent)

    @contextlib.contextmanager
    def changing(self) -> Iterator[ContextState]:
        """The state, under the conversation's lock. What `record` is told is saved with it."""
        self.workspace.store.state_path(FOLDER).mkdir(mode=0o700, exist_ok=True)
        folder = self.workspace.store.state_path(FOLDER, _file_name(self.conversation))
        folder.mkdir(mode=0o700, exist_ok=True)
        with locked(folder / "lock", _PATIENCE):
            os.chmod(folder / "lock", 0o600)
            self._events = []
            state = _read_state(folder / self._state_name) or ContextState(
                self.conversation, self.agent
            )
            yield state
            if self._events:
                with open_private(folder / _LEDGER, "a") as file:
                    # The line break comes first, so that a line torn by a crash spoils no other.
                    file.write("".join(f"\n{json.dumps(it.as_json())}" for it in self._events))
            with open_private(folder / "next", "w") as file:
                json.dump(vars(state), file)
            os.replace(folder / "next", folder / self._state_name)

    def record(self, subject: str, action: str, reason: str) -> None:
        """Note an event, inside `changing`. `subject` is a note's id, a tool's name or `goal`."""
        where = f"subagent {self.agent}: " if self.agent else ""
        self._events.append(self.workspace.event(subject, action, where + reason))

    @property
    def _state_name(self) -> str:
        return f"agent-{_file_name(self.agent)}.json" if self.agent else "main.json"


def _file_name(given: str) -> str:
    if re.fullmatch(r"[a-zA-Z0-9][a-zA-Z0-9_-]{0,99}", given):
        return given
    from hashlib import blake2b

    return blake2b(given.encode(errors="replace"), digest_size=12).hexdigest()


def _read_state(path: Path) -> ContextState | None:
    """A file that is damaged, or that another release wrote, gives what it can."""
    state = ContextState()
    try:
        with open_private(path, "r") as file:
            kept = json.load(file)
        for name, blank in vars(ContextState()).items():
            if type(kept.get(name)) is type(blank):
                setattr(state, name, kept[name])
    except (OSError, ValueError, AttributeError):
        return None
    return state if state.conversation else None


def contexts(store: Store, seconds: float = float("inf")) -> list[ContextState]:
    """The contexts that were active in the last `seconds`, the latest first."""
    found = []
    for path in store.state_path(FOLDER, create=False).glob("*/*.json"):
        with contextlib.suppress(OSError):
            changed = path.stat().st_mtime
            if time.time() - changed <= seconds and (state := _read_state(path)):
                found.append((changed, state))
    return [state for _, state in sorted(found, key=lambda it: -it[0])]


def events(workspace: Workspace, given: str) -> list[Event]:
    """The ledger of a conversation, named by its id, the start of that, or `last`."""
    expire(workspace.store)
    known = list(dict.fromkeys(state.conversation for state in contexts(workspace.store)))
    fitting = [it for it in known if it == given] or [it for it in known if it.startswith(given)]
    fitting = known[:1] if given == "last" and given not in known else fitting
    if len(fitting) != 1:
        listed = "".join(f"\n  {it}" for it in (fitting or known)[:10])
        hint = f"The latest are:{listed}" if listed else "`memory setup` installs the hooks."
        problem = "fits several conversations" if fitting else "has no ledger on this machine"
        raise HalflifeError("ambiguous" if fitting else "not_found", f"`{given}` {problem}. {hint}")
    found = []
    path = workspace.store.state_path(FOLDER, _file_name(fitting[0]), _LEDGER, create=False)
    with contextlib.suppress(FileNotFoundError), open_private(path, "r") as file:
        for line in file:
            with contextlib.suppress(ValueError, TypeError):
                found.append(Event(**json.loads(line)))
    return found


def expire(store: Store) -> None:
    """Delete the ledgers and spilled results that nothing has touched for `hooks.keep_days`."""
    ledgers = store.state_path(FOLDER, create=False).glob("*")
    spills = store.state_path(SPILL_FOLDER, create=False).glob(f"*{SPILL_SUFFIX}")
    delete_untouched([*ledgers, *spills], store.settings["hooks.keep_days"])
