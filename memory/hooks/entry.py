"""One call of the hook, from its payload to the text to print. The service runs it too."""

import contextlib
import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path

from memory.arrival.engine import Engine
from memory.arrival.ledger import ContextState
from memory.errors import HalflifeError
from memory.harnesses import HARNESSES, read_hook
from memory.harnesses.event import Event
from memory.harnesses.harness import PLAIN_TEXT, Harness
from memory.hooks.context import fit_briefing
from memory.hooks.hook import respond
from memory.notes.store import find_root
from memory.setup.hook_failures import log_failure
from memory.setup.our_hooks import installed_commands
from memory.support.json_records import parsed
from memory.support.text import decode
from memory.sync.repository import open_store
from memory.workspace import Workspace

_OPTIONS = ("--store", "--today", "--json", "--spill")
_FAULTS_OF_SETTINGS = ("bad_settings", "newer_format", "outside_store")
# From the third search on, the vectors are kept in memory and the folders are watched.
_WARM_UP_EVENTS = (
    Event("person", "Why does the nightly build time out?"),
    Event("person", "Add an index to the table of orders."),
    Event("person", "Explain how a release is deployed."),
    Event("call", command="git status | cat notes.txt"),
    Event("result", "fatal: no such file", command="git status", failed=True),
)


class HookCall:
    """`options` are those on the hook's command line, each with its value or ""."""

    def __init__(self, options: Mapping[str, str]) -> None:
        self._options = options
        self._folder = ""
        self._recorded: set[str] = set()

    def answer(
        self, data: bytes, served: tuple[Path, Callable[[], Workspace]] | None = None
    ) -> str | None:
        """The text to print for a payload.

        A service passes its store's folder and a way to get that store, which it keeps open. An
        event for another store then gets `None`.
        """
        silence = ""
        try:
            installed_for = self._options.get("--harness", "")
            known = installed_for if installed_for in HARNESSES else None
            harness, event = read_hook(parsed(decode(data)), known)
            self._folder, silence = event.folder, harness.silence
            if served and self._store_folder() != served[0]:
                return None
            self._report_ignored_options()
            if event.kind == "other" or _is_answered_by_own_hook(harness, event, known):
                return silence
            with contextlib.ExitStack() as stack:
                workspace = served[1]() if served else self._open(stack)
                workspace.reset(self._options.get("--today"), self.record_failure)
                reply = respond(workspace, harness, event, spill="--spill" in self._options)
            if PLAIN_TEXT in reply:
                return f"{reply[PLAIN_TEXT]}\n"
            return json.dumps(reply, ensure_ascii=False) + "\n" if reply else silence
        except Exception as error:
            self.record_failure(getattr(error, "message", f"{type(error).__name__}: {error}"))
            if getattr(error, "code", "") in _FAULTS_OF_SETTINGS and event.kind == "start":
                line = f"Halflife gives no notes and refuses nothing. {error}"
                return json.dumps(harness.notice(line)) + "\n"
            return silence

    def record_failure(self, message: str) -> None:
        """Record a failure for `doctor` to show. A repeated message is recorded once."""
        if message not in self._recorded:
            self._recorded.add(message)
            with contextlib.suppress(Exception):
                log_failure(self._store_folder(), self._folder, message)

    def _report_ignored_options(self) -> None:
        for name, value in self._options.items():
            is_known = value in HARNESSES if name == "--harness" else name in _OPTIONS
            if not is_known:
                written = f"{name} {value}".strip()
                self.record_failure(f"`{written}` was ignored. See `memory hook --help`.")

    def _store_folder(self) -> Path | None:
        """The store for the event's folder, or else for the harness's project."""
        variables = filter(None, (harness.project_variable for harness in HARNESSES.values()))
        for start in (self._folder, *filter(None, map(os.environ.get, variables))):
            with contextlib.suppress(HalflifeError, OSError):
                return find_root(self._options.get("--store"), Path(start), upward=True)
        return None

    def _open(self, stack: contextlib.ExitStack) -> Workspace:
        root = self._store_folder() or find_root(self._options.get("--store"))
        store = open_store(root, self.record_failure)
        workspace = Workspace(store, warn=self.record_failure, passive=True)
        stack.callback(workspace.catalog.close)
        return workspace


def _is_answered_by_own_hook(harness: Harness, event: Event, installed_for: str | None) -> bool:
    """Whether a harness ran another's hook for an event that it also sends to a hook of its own."""
    if installed_for in (None, harness.name) or event.kind not in harness.events.values():
        return False
    project = harness.project_in(event.payload) or event.folder
    return bool(installed_commands(Path(project), harness))


def warm_up(workspace: Workspace) -> None:
    """Look for the notes of a few made-up events, so that real ones find everything loaded."""
    workspace.reset(None, lambda _: None)
    harness, *_ = HARNESSES.values()
    fit_briefing(workspace, harness)
    for event in _WARM_UP_EVENTS:
        Engine(workspace).offers(harness, event, ContextState())
