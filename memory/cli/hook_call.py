"""Answering one hook event. The hook's own process and the service both do it with this."""

import contextlib
import json
import os
from collections.abc import Sequence
from pathlib import Path

from memory.api import Memory
from memory.errors import HalflifeError
from memory.harnesses import HARNESSES
from memory.hooks import failures
from memory.hooks.events import HookEvent, read_event
from memory.notes.store import find_root
from memory.setup.wiring import installed_commands

_OPTIONS_WITH_VALUE = ("--store", "--today", "--harness")


class HookCall:
    """One call of the hook."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self._arguments = arguments
        self._root: Path | None = None
        self._folder = ""
        self._silence = ""
        self._recorded_failures: set[str] = set()

    def answer(self, data: bytes) -> str | None:
        """Return the text to print for an event, or `None` if it is left to another process."""
        try:
            return self._answer(data)
        except Exception as error:
            self.record_error(error)
            return self._silence

    def record_error(self, error: Exception) -> None:
        message = getattr(error, "message", None)
        self.record_failure(message or f"{type(error).__name__}: {error}")

    def record_failure(self, message: str) -> None:
        """Record a failure for `doctor` to show. A repeated message is recorded once."""
        if message in self._recorded_failures:
            return
        self._recorded_failures.add(message)
        with contextlib.suppress(Exception):
            with contextlib.suppress(Exception):
                self._root = self._root or self._find_root()
            failures.record(self._root, Path(self._folder).resolve(), message)

    def _answer(self, data: bytes) -> str | None:
        options, ignored = self._parse_options()
        harness = options.get("--harness")
        if harness is not None and harness not in HARNESSES:
            ignored.append(f"--harness {harness}")
            harness = None
        event = read_event(data, harness)
        self._folder = event.folder
        self._silence = event.harness.hooks.replies.silence
        if self._declines():
            return None
        if ignored:
            self.record_failure(f"`{' '.join(ignored)}` was ignored. See `memory hook --help`.")
        if not event.kind or _is_answered_by_own_hook(event, harness):
            return self._silence
        self._root = self._root or self._find_root()
        actor = os.environ.get("MEMORY_ACTOR") or event.harness.name
        with self._open(self._root, options.get("--today"), actor) as memory:
            reply = memory.hook(event.fields, harness=harness, spill="--spill" in options)
        return json.dumps(reply, ensure_ascii=False) + "\n" if reply else self._silence

    def _declines(self) -> bool:
        """Whether to leave the event to another process. Only the service ever does."""
        return False

    def _open(
        self, root: Path, today: str | None, actor: str
    ) -> contextlib.AbstractContextManager[Memory]:
        return Memory(root, today=today, actor=actor, on_warning=self.record_failure, passive=True)

    def _parse_options(self) -> tuple[dict[str, str], list[str]]:
        """Return the known options with their values, and the arguments that are ignored."""
        options: dict[str, str] = {}
        ignored: list[str] = []
        remaining = iter(self._arguments)
        for word in remaining:
            name, equals, value = word.partition("=")
            if name in _OPTIONS_WITH_VALUE:
                options[name] = value if equals else next(remaining, "")
            elif word in ("hook", "--json", "--spill"):
                options[word] = ""
            else:
                ignored.append(word)
        return options, ignored

    def _find_root(self) -> Path:
        """Find the store, starting from the event's folder and then from the harness's project.

        The agent may have changed folder, so a relative `--store` is also tried from each parent.
        """
        options, _ = self._parse_options()
        store = options.get("--store") or os.environ.get("MEMORY_STORE")
        variables = [harness.project_variable for harness in HARNESSES.values()]
        projects = [os.environ[name] for name in variables if name and os.environ.get(name)]
        starts = [Path(folder).absolute() for folder in (self._folder, *projects)]
        for start in starts:
            bases = (start, *start.parents) if store else (start,)
            for base in bases:
                with contextlib.suppress(HalflifeError, OSError):
                    return find_root(store, base)
        return find_root(store)


def _is_answered_by_own_hook(event: HookEvent, installed_for: str | None) -> bool:
    """Whether a harness ran another's hook for an event that it also sends to a hook of its own."""
    harness = event.harness
    if installed_for in (None, harness.name) or event.kind not in harness.hooks.events.values():
        return False
    return bool(installed_commands(Path(event.workspace_root or event.folder), harness))
