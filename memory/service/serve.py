"""The service's life: one per store, in the foreground, until a signal ends it."""

import contextlib
import os
import select
import signal
import socket
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from memory.errors import HalflifeError
from memory.files import locked
from memory.notes.store import Store
from memory.schedules import jobs
from memory.schedules.timetable import Timetable
from memory.service import protocol
from memory.service.answering import Answerer, Command, listening
from memory.service.background import BackgroundCommands
from memory.service.watcher import watching
from memory.settings import FILE_NAME

_TICK_SECONDS = 0.2
_SETTLE_SECONDS = 0.5
"""A checkout changes many files. They are indexed together."""
_CLOCK_SECONDS = 10.0


def serve(
    root: Path,
    command: Command,
    *,
    prune: bool,
    ready: Callable[[], None],
    log: Callable[[str], None],
) -> None:
    """Run until SIGINT, SIGTERM or SIGHUP. `ready` is called once the index is current."""
    store = Store(root)
    jobs.scheduled(store.settings, prune=prune)
    with contextlib.ExitStack() as stack:
        try:
            # `doctor` holds the lock for a moment to see whether anyone else does.
            stack.enter_context(locked(store.state_path(protocol.LOCK), timeout=0.2))
        except HalflifeError:
            message = f"`memory serve` is already running for {root}. Stop that one first."
            raise HalflifeError("already_serving", message) from None
        stopped = stack.enter_context(_signals())
        listener = _listen(store, stack, log)
        answerer = stack.enter_context(contextlib.closing(Answerer(root, command)))
        chores = stack.enter_context(contextlib.closing(BackgroundCommands(root, log)))
        upkeep = stack.enter_context(contextlib.closing(_Upkeep(root, chores, prune, log)))
        announced = False
        while not stopped:
            upkeep.follow()
            if chores.advance():
                answerer.warm_up()
                if not announced:
                    announced = True
                    ready()
            if listener is None:
                time.sleep(_TICK_SECONDS)
            elif select.select([listener], [], [], _TICK_SECONDS)[0]:
                with contextlib.suppress(OSError):
                    answerer.serve(listener.accept()[0])


def _listen(
    store: Store, stack: contextlib.ExitStack, log: Callable[[str], None]
) -> socket.socket | None:
    """Some systems and shared folders have no sockets. The rest of the service works there."""
    store.state_path("serve")
    try:
        if hasattr(socket, "AF_UNIX"):
            return stack.enter_context(listening(store.root))
    except OSError as error:
        log(f"No socket could be made ({error}), so commands will load the model themselves.")
    return None


@contextlib.contextmanager
def _signals() -> Iterator[list[int]]:
    """A list that a signal to stop is added to. One that is ignored, as under nohup, stays so."""
    received: list[int] = []
    numbers = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    before = {it: signal.signal(it, lambda number, _: received.append(number)) for it in numbers}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


class _Upkeep:
    """The watcher and the schedules, kept in line with `memory.toml` as it changes."""

    def __init__(
        self, root: Path, chores: BackgroundCommands, prune: bool, log: Callable[[str], None]
    ) -> None:
        self._root, self._chores, self._log = root, chores, log
        self._timetable = Timetable(lambda job: chores.add("cron", "--run", job), prune=prune)
        self._watch = contextlib.ExitStack()
        self._knowledge = Store(root).knowledge
        self._settings: bytes | None = None
        self._folder: tuple[int, int] | None = None
        self._looked = time.time()

    def follow(self) -> None:
        if abs(time.time() - self._looked) > _CLOCK_SECONDS:
            self._looked = time.time()
            self._timetable.look_at_clock()
        if not self._root.is_dir():
            message = f"{self._root} is gone. Start `memory serve` where the store is now."
            raise HalflifeError("no_store", message)
        settings = None
        with contextlib.suppress(OSError):
            settings = (self._root / FILE_NAME).read_bytes()
        if settings != self._settings:
            self._settings = settings
            self._reconfigure()
        self._rewatch()

    def _reconfigure(self) -> None:
        self._chores.add("index")
        try:
            store = Store(self._root)
            self._knowledge = store.knowledge
            self._timetable.follow(store)
        except (HalflifeError, OSError) as error:
            self._log(f"{error} The schedules stay as they were.")

    def _rewatch(self) -> None:
        """A branch switch may replace the whole folder of notes, which ends a watch on it."""
        with contextlib.suppress(OSError):
            seen = os.stat(self._knowledge)
            if (folder := (seen.st_ino, seen.st_ctime_ns)) != self._folder:
                self._watch.close()
                self._watch.enter_context(watching(self._knowledge, self._changed))
                if self._folder is not None:
                    self._changed()
                self._folder = folder

    def _changed(self) -> None:
        self._chores.add("index", after=_SETTLE_SECONDS)

    def close(self) -> None:
        self._watch.close()
        self._timetable.close()
