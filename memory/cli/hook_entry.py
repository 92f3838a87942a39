"""`memory hook`, without click: it runs at every tool call, and must never harm its host.

Exit status 2 would block the agent, and some hosts show stderr. So whatever goes wrong is noted
for `doctor`, and the status is 0.
"""

import contextlib
import gc
import os
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

DEADLINE_SECONDS = 5.0
"""The seconds after which the hook gives up. `setup` asks the hosts to wait for ten."""
_OPTIONS_WITH_VALUE = ("--store", "--today", "--harness")


def run_hook(arguments: Sequence[str]) -> int:
    """Answer the event and end the process. It ends by the deadline, even if it is blocked."""
    gc.disable()
    call = HookCall(arguments)
    # Whichever thread takes this lock ends the process, so the watchdog cannot cut a reply short.
    exit_lock = threading.Lock()

    def give_up() -> None:
        exit_lock.acquire()
        call.record_failure(
            f"It gave up after {DEADLINE_SECONDS:.0f} seconds. If that recurs, run `memory index`."
        )
        os._exit(0)

    watchdog = threading.Timer(DEADLINE_SECONDS, give_up)
    watchdog.daemon = True
    watchdog.start()
    with contextlib.suppress(BaseException):
        reply = call.answer()
        exit_lock.acquire()
        sys.stdout.buffer.write(reply.encode(errors="replace"))
        sys.stdout.buffer.flush()
    # Everything is saved by now, and a normal exit would take a tenth of the time allowed.
    os._exit(0)


class HookCall:
    """One call of the hook."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self._arguments = arguments
        self._root: Path | None = None
        self._folder = ""
        self._recorded_failures: set[str] = set()

    def answer(self) -> str:
        """Return the text to print for the event on standard input."""
        try:
            return self._answer()
        except Exception as error:
            message = getattr(error, "message", None)
            self.record_failure(message or f"{type(error).__name__}: {error}")
            return ""

    def record_failure(self, message: str) -> None:
        """Record a failure for `doctor` to show. A repeated message is recorded once."""
        if message in self._recorded_failures:
            return
        self._recorded_failures.add(message)
        with contextlib.suppress(Exception):
            from memory.hooks import failures

            with contextlib.suppress(Exception):
                self._root = self._root or self._find_root()
            failures.record(self._root, Path(self._folder).resolve(), message)

    def _answer(self) -> str:
        import json

        from memory.harnesses import HARNESSES
        from memory.hooks.events import MAX_BYTES, read_event

        options, ignored = self._parse_options()
        harness = options.get("--harness")
        if harness is not None and harness not in HARNESSES:
            ignored.append(f"--harness {harness}")
            harness = None
        if sys.stdin.isatty():
            return "This reads an event that a harness sends. See `memory hook --help`.\n"
        data = sys.stdin.buffer.read(MAX_BYTES + 1)
        while len(data) > MAX_BYTES and sys.stdin.buffer.read(2**20):
            pass  # Discard the rest, because a host that cannot finish writing reports an error.
        event = read_event(data, harness)
        self._folder = event.folder
        if ignored:
            self.record_failure(f"`{' '.join(ignored)}` was ignored. See `memory hook --help`.")
        if not event.kind:
            return ""

        from memory.api import Memory

        self._root = self._find_root()
        actor = os.environ.get("MEMORY_ACTOR") or event.harness.name
        today = options.get("--today")
        with Memory(
            self._root, today=today, actor=actor, on_warning=self.record_failure, passive=True
        ) as memory:
            reply = memory.hook(event.fields, harness=harness, spill="--spill" in options)
        return json.dumps(reply, ensure_ascii=False) + "\n" if reply else ""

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
        from memory.errors import HalflifeError
        from memory.harnesses import HARNESSES
        from memory.notes.store import find_root

        options, _ = self._parse_options()
        store = options.get("--store") or os.environ.get("MEMORY_STORE")
        variables = [harness.project_variable for harness in HARNESSES.values()]
        projects = [os.environ[name] for name in variables if name and os.environ.get(name)]
        starts = [Path(folder).absolute() for folder in (self._folder, *projects)]
        for start in starts:
            bases = (start, *start.parents) if store else (start,)
            for base in bases:
                with contextlib.suppress(HalflifeError, OSError):
                    candidate = base / os.path.expanduser(store) if store else None
                    return find_root(candidate, base)
        return find_root(store)
