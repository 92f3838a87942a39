"""Large output goes to a private file, and one line about it goes to the agent."""

import contextlib
import io
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from memory.decoding import decode
from memory.errors import HalflifeError
from memory.files import SPILL_SUFFIX, cache_folder, delete_untouched, ignored_folder
from memory.text import one_line, plural, printable
from memory.tokens import estimate_tokens

FAT_TOKENS = 2000
"""A tool result over this many tokens does not belong in a history."""
KEEP_DAYS = 7
"""How long spilled output is kept where no store says otherwise."""

_BLOCK = 2**20
_QUOTE = 120
_COLOURS = r"\x1b\[[0-9;?]*[A-Za-z]"
# Found in lower case first, which is far faster than a pattern over the whole output.
_ALARMS = (b"error", b"exception", b"fail", b"fatal", b"panic", b"denied")
_ERROR = (
    r"(?<!\b0 )(?<!\b[Nn]o )(?<![\w/-])"
    r"(?:\w*(?:Error|Exception)|(?i:errors?|fail(?:ed|ures?)?|fatal|panic(?:ked)?|denied))"
    r"(?![\w/-]|\.\w|\"?[:=] ?(?:0|null|false)\b)"
)


@dataclass(frozen=True)
class Spill:
    """Output, either whole in `output` or in the file at `path` with a one-line `receipt`."""

    path: Path | None
    receipt: str | None
    output: str | None
    status: int | None
    _raw: bytes = b""

    @property
    def raw_output(self) -> bytes:
        """The bytes of a stream's or a command's output, if it was not spilled."""
        return self._raw

    @property
    def text(self) -> str:
        """What to show the agent."""
        return self.receipt or self.output or ""


def spill_text(
    text: str,
    folder: str | os.PathLike[str] | None = None,
    *,
    status: int | None = None,
    limit: int = FAT_TOKENS,
    keep_days: int = KEEP_DAYS,
) -> Spill:
    """Put `text` in a file if it is over `limit` tokens. `status` is quoted in the receipt.

    Spills in the folder that are older than `keep_days` are deleted.
    """
    if estimate_tokens(text) <= limit:
        return Spill(None, None, text, status)
    path = _save(text.encode("utf-8", "replace"), io.BytesIO(), folder, keep_days)
    return Spill(path, _receipt(path, status), None, status)


def spill_stream(
    source: IO[bytes],
    folder: str | os.PathLike[str] | None = None,
    *,
    limit: int = FAT_TOKENS,
    keep_days: int = KEEP_DAYS,
) -> Spill:
    """As `spill_text`, for a binary stream of any length."""
    return _outcome(_drain(source, folder, limit, keep_days), None)


def spill_command(
    command: Sequence[str],
    folder: str | os.PathLike[str] | None = None,
    *,
    limit: int = FAT_TOKENS,
    keep_days: int = KEEP_DAYS,
) -> Spill:
    """Run a command, without a shell, and spill its output and errors in their own order."""
    import subprocess

    try:
        # Unbuffered, because a buffered read would not return to handle a signal.
        process = subprocess.Popen(
            command, bufsize=0, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
    except OSError as error:
        raise HalflifeError(
            "command_not_found" if isinstance(error, FileNotFoundError) else "command_not_runnable",
            f"Cannot run {command[0]!r}: {error.strerror}. "
            "Check its name; for shell syntax, use `sh -c '...'`.",
        ) from None
    with _passing_on_signals(process.terminate), process:
        assert process.stdout is not None
        drained = _drain(process.stdout, folder, limit, keep_days)
    code = process.returncode
    return _outcome(drained, code if code >= 0 else 128 - code)


@contextlib.contextmanager
def _passing_on_signals(terminate: Callable[[], None]) -> Iterator[None]:
    """Outlive a command that is stopped, so that its output so far is still reported.

    A terminal sends its interrupt to the command as well, so that needs no passing on.
    """
    import signal

    def handle(number: int, _: object) -> None:
        if number == signal.SIGTERM:
            terminate()

    with contextlib.ExitStack() as stack:
        with contextlib.suppress(ValueError):  # only the main thread has signals
            for number in (signal.SIGTERM, signal.SIGINT):
                stack.callback(signal.signal, number, signal.signal(number, handle))
        yield


def _drain(
    source: IO[bytes], folder: str | os.PathLike[str] | None, limit: int, keep_days: int
) -> Path | bytes:
    most = limit * 16  # no ordinary text has this many bytes to a token
    start = bytearray()
    while len(start) <= most and (block := source.read(most + 1)):
        start += block
    head = bytes(start)
    if len(head) <= most and estimate_tokens(decode(head)) <= limit:
        return head
    return _save(head, source, folder, keep_days)


def _outcome(drained: Path | bytes, status: int | None) -> Spill:
    if isinstance(drained, bytes):
        return Spill(None, None, decode(drained), status, drained)
    return Spill(drained, _receipt(drained, status), None, status)


def _save(
    head: bytes, rest: IO[bytes], folder: str | os.PathLike[str] | None, keep_days: int
) -> Path:
    place = ignored_folder(Path(folder or cache_folder() / "spill").absolute(), mode=0o700)
    delete_untouched(place.glob(f"*{SPILL_SUFFIX}"), keep_days)
    path = place / (os.urandom(5).hex() + SPILL_SUFFIX)
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(head)
        while block := rest.read(_BLOCK):
            file.write(block)
    return path


def _receipt(path: Path, status: int | None) -> str:
    lines, first, last, errors = 0, "", "", list[str]()
    with open(path, "rb") as file:
        while block := file.read(_BLOCK) + file.readline(_BLOCK):
            lines += block.count(b"\n") + (not block.endswith(b"\n") and not file.peek(1))
            if trimmed := block.strip():
                first = first or _quote(trimmed[: _QUOTE * 8].splitlines()[0])
                last = _quote(trimmed[-_QUOTE * 8 :].splitlines()[-1], end=True)
            for line in _error_lines(block):
                if line not in errors:
                    errors[2:] = [line]  # the first two and the latest
        size = file.tell()
    parts = [f"Saved {plural(lines, 'line')} ({size:,} bytes) to {path}"]
    if status is not None:
        parts.append(f"exit status {status}")
    parts += [f"first: {first}", f"last: {last}"]
    parts += [f"error: {line}" for line in errors if line not in (first, last)]
    return " | ".join(parts)


def _error_lines(block: bytes) -> Iterator[str]:
    """The lines that report a failure, from among the first and last suspects in the block."""
    lowered = block.lower()
    places: set[int] = set()
    for alarm in _ALARMS:
        ahead, behind = 0, len(block)
        for _ in range(500):
            if (at := lowered.find(alarm, ahead, behind)) < 0:
                break
            ahead, behind = at + 1, lowered.rfind(alarm, at, behind)
            places |= {at, behind}
    done = -1
    for at in sorted(places):
        if at > done:
            start = max(block.rfind(b"\n", max(0, at - 60), at) + 1, at - 60, 0)
            line = block[start : at + _QUOTE * 4].split(b"\n", 1)[0]
            done = start + len(line)
            if re.search(_ERROR, quoted := _quote(line)):
                yield quoted


def _quote(line: bytes, *, end: bool = False) -> str:
    text = one_line(re.sub(_COLOURS, "", line.decode("utf-8", "replace")))
    if end and len(text) > _QUOTE:
        text = f"{text[: _QUOTE // 2]}…{text[-_QUOTE // 2 :]}"
    return printable(one_line(text, _QUOTE + 1))
