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

DEADLINE = 5.0
"""Seconds. `setup` asks the hosts to wait for ten."""
_VALUED = ("--store", "--today", "--harness")


def run_hook(arguments: Sequence[str]) -> int:
    """Answer the event and end the process, by the deadline whatever it is waiting for."""
    gc.disable()
    call = HookCall(arguments)
    ending = threading.Lock()

    def give_up() -> None:
        ending.acquire()
        call.fail(f"It gave up after {DEADLINE:.0f} seconds. If that recurs, run `memory index`.")
        os._exit(0)

    watchdog = threading.Timer(DEADLINE, give_up)
    watchdog.daemon = True
    watchdog.start()
    with contextlib.suppress(BaseException):
        reply = call.answer()
        ending.acquire()
        sys.stdout.buffer.write(reply.encode(errors="replace"))
        sys.stdout.buffer.flush()
    # Everything is saved by now, and an orderly end would take a tenth of the time allowed.
    os._exit(0)


class HookCall:
    """One call of the hook."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self._arguments = arguments
        self._root: Path | None = None
        self._folder = ""
        self._noted: set[str] = set()

    def answer(self) -> str:
        """What to print for the event on standard input."""
        try:
            return self._answer()
        except Exception as error:
            said = getattr(error, "message", None)
            self.fail(said or f"{type(error).__name__}: {error}")
            return ""

    def fail(self, message: str) -> None:
        if message in self._noted:
            return
        self._noted.add(message)
        with contextlib.suppress(Exception):
            from memory.hooks import failures

            with contextlib.suppress(Exception):
                self._root = self._root or self._find_root()
            failures.note(self._root, Path(self._folder).resolve(), message)

    def _answer(self) -> str:
        import json

        from memory.harnesses import HARNESSES
        from memory.hooks.events import MAX_BYTES, read_event

        options, wrong = self._options()
        harness = options.get("--harness")
        if harness is not None and harness not in HARNESSES:
            harness, wrong = None, [*wrong, f"--harness {harness}"]
        if sys.stdin.isatty():
            return "This reads an event that a harness sends. See `memory hook --help`.\n"
        data = sys.stdin.buffer.read(MAX_BYTES + 1)
        while len(data) > MAX_BYTES and sys.stdin.buffer.read(2**20):
            pass  # a host that cannot finish writing reports an error
        event = read_event(data, harness)
        self._folder = event.folder
        if wrong:
            self.fail(f"`{' '.join(wrong)}` was ignored. See `memory hook --help`.")
        if not event.kind:
            return ""

        from memory.api import Memory

        self._root = self._find_root()
        actor = os.environ.get("MEMORY_ACTOR") or event.harness.name
        today, spill = options.get("--today"), "--spill" in options
        with Memory(self._root, today=today, actor=actor, on_warning=self.fail, passive=True) as it:
            reply = it.hook(event.fields, harness=harness, spill=spill)
        return json.dumps(reply, ensure_ascii=False) + "\n" if reply else ""

    def _options(self) -> tuple[dict[str, str], list[str]]:
        options, wrong = {}, []
        rest = iter(self._arguments)
        for word in rest:
            name, equals, value = word.partition("=")
            if name in _VALUED:
                options[name] = value if equals else next(rest, "")
            elif word in ("hook", "--json", "--spill"):
                options[word] = ""
            else:
                wrong.append(word)
        return options, wrong

    def _find_root(self) -> Path:
        """The agent may have changed folder, so a relative `--store` is tried from each above."""
        from memory.errors import HalflifeError
        from memory.harnesses import HARNESSES
        from memory.notes.store import find_root

        given = self._options()[0].get("--store") or os.environ.get("MEMORY_STORE")
        variables = [harness.project_variable for harness in HARNESSES.values()]
        projects = [os.environ[name] for name in variables if name and os.environ.get(name)]
        starts = [Path(it).absolute() for it in (self._folder, *projects)]
        for start in starts:
            for base in (start, *start.parents) if given else (start,):
                with contextlib.suppress(HalflifeError, OSError):
                    return find_root(given and base / os.path.expanduser(given), base)
        return find_root(given)
