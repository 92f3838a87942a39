"""Large output goes to a private file, and one line about it goes to the agent."""

import contextlib
import io
import os
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from memory.errors import HalflifeError
from memory.support.files import SPILL_SUFFIX, cache_folder, delete_older_than, ignored_folder
from memory.support.text import COLOUR_CODE, decode, one_line, plural, printable
from memory.tokens import estimate_tokens

MAX_RESULT_TOKENS = 2000
"""A tool result over this many tokens does not belong in a history."""
KEEP_DAYS = 7
"""How long spilled output is kept where no store says otherwise."""

_Folder = str | os.PathLike[str] | None

_BLOCK_BYTES = 2**20
_QUOTE_CHARACTERS = 120
# A plain search for these words picks the lines to test with `_ERROR_PATTERN`. That is far faster
# than running the pattern over the whole output.
_ERROR_WORDS = (b"error", b"exception", b"fail", b"fatal", b"panic", b"denied")
_MAX_HITS_FROM_EACH_END = 500
# A word that reports a failure, except in the likes of "0 errors", "no errors", "src/error.py"
# and "failed: 0".
_ERROR_PATTERN = (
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
    folder: _Folder = None,
    *,
    status: int | None = None,
    limit: int = MAX_RESULT_TOKENS,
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
    folder: _Folder = None,
    *,
    limit: int = MAX_RESULT_TOKENS,
    keep_days: int = KEEP_DAYS,
) -> Spill:
    """As `spill_text`, for a binary stream of any length."""
    return _spill(source, folder, limit, keep_days, lambda: None)


def spill_command(
    command: Sequence[str],
    folder: _Folder = None,
    *,
    limit: int = MAX_RESULT_TOKENS,
    keep_days: int = KEEP_DAYS,
) -> Spill:
    """Run a command, without a shell, and spill its output and errors in their own order."""
    arguments = _for_windows(command) if sys.platform == "win32" else command
    try:
        # Unbuffered, because a buffered read would not return to handle a signal.
        process = subprocess.Popen(
            arguments, bufsize=0, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
    except OSError as error:
        raise HalflifeError(
            "command_not_found" if isinstance(error, FileNotFoundError) else "command_not_runnable",
            f"Cannot run {command[0]!r}: {error.strerror}. "
            "Check its name; for shell syntax, use `sh -c '...'`.",
        ) from None

    def exit_status() -> int:
        status = process.wait()
        return 128 - status if status < 0 else status  # A shell reports signal N as 128 + N.

    with _passing_on_signals(process.terminate), process:
        assert process.stdout is not None
        return _spill(process.stdout, folder, limit, keep_days, exit_status)


def _for_windows(command: Sequence[str]) -> str | Sequence[str]:
    """The command as it is or, for a batch file such as `npm.cmd`, as a line that is safe to run.

    Windows does not find a batch file by its bare name, and runs one through `cmd.exe`, which
    takes `&`, `|` and the like for its own syntax unless they are quoted.
    """
    program = shutil.which(command[0]) or command[0]
    if not program.rstrip(". ").lower().endswith((".bat", ".cmd")):
        return command
    words = []
    for word in (os.path.normpath(program), *command[1:]):
        if special := re.search(r'["%!\r\n]', word):
            raise HalflifeError(
                "command_not_runnable",
                f"Cannot pass {word!r} to the batch file {program}: cmd.exe would interpret "
                f"{special[0]!r}, even in quotes. Run the program that the batch file starts.",
            )
        is_plain = re.fullmatch(r"[\w@+:./\\-]+", word)
        # A backslash before the closing quote would escape it, so those are doubled.
        words.append(word if is_plain else '"' + re.sub(r"(\\+)$", r"\1\1", word) + '"')
    return " ".join(words)


@contextlib.contextmanager
def _passing_on_signals(terminate: Callable[[], None]) -> Iterator[None]:
    """Keep running when the command is stopped, so that its output so far is still reported.

    SIGTERM is passed on to the command. SIGINT is not, because a terminal sends it to both.
    """
    handlers = {signal.SIGTERM: lambda *_: terminate(), signal.SIGINT: lambda *_: None}
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(ValueError):  # Only the main thread can handle signals.
            for number, handler in handlers.items():
                previous_handler = signal.signal(number, handler)
                stack.callback(signal.signal, number, previous_handler)
        yield


def _spill(
    source: IO[bytes], folder: _Folder, limit: int, keep_days: int, status: Callable[[], int | None]
) -> Spill:
    """Read `source` to its end, into a file if it is over `limit` tokens. Then ask `status`."""
    max_bytes = limit * 16  # No ordinary text has this many bytes to a token.
    head = bytearray()
    while len(head) <= max_bytes and (block := source.read(max_bytes + 1)):
        head += block
    data = bytes(head)
    if len(data) <= max_bytes and estimate_tokens(decode(data)) <= limit:
        return Spill(None, None, decode(data), status(), data)
    path = _save(data, source, folder, keep_days)
    return Spill(path, _receipt(path, status()), None, status())


def _save(head: bytes, rest: IO[bytes], folder: _Folder, keep_days: int) -> Path:
    """Write `head` and then `rest` to a new private file, and delete the expired spills."""
    directory = ignored_folder(Path(folder or cache_folder() / "spill").absolute(), mode=0o700)
    delete_older_than(directory.glob(f"*{SPILL_SUFFIX}"), keep_days)
    path = directory / (os.urandom(5).hex() + SPILL_SUFFIX)
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(head)
        shutil.copyfileobj(rest, file)
    return path


def _receipt(path: Path, status: int | None) -> str:
    """One line about a spill: its size, its first and last lines, and up to three errors."""
    line_count = 0
    first = last = ""
    errors: list[str] = []
    edge_bytes = _QUOTE_CHARACTERS * 8
    with open(path, "rb") as file:
        # Each block is extended to the end of its last line.
        while block := file.read(_BLOCK_BYTES) + file.readline(_BLOCK_BYTES):
            line_count += block.count(b"\n")
            if not block.endswith(b"\n") and not file.peek(1):
                line_count += 1  # The file's last line has no newline.
            if trimmed := block.strip():
                first = first or _quote(trimmed[:edge_bytes].splitlines()[0])
                last = _quote(trimmed[-edge_bytes:].splitlines()[-1], keep_end=True)
            for line in _error_lines(block):
                if line not in errors:
                    errors = [*errors[:2], line]  # Keep the first two and the latest.
        size = file.tell()
    parts = [f"Saved {plural(line_count, 'line')} ({size:,} bytes) to {path}"]
    if status is not None:
        parts.append(f"exit status {status}")
    parts += [f"first: {first}", f"last: {last}"]
    parts += [f"error: {line}" for line in errors if line not in (first, last)]
    return " | ".join(parts)


def _error_lines(block: bytes) -> Iterator[str]:
    """Quote the lines that report a failure, each from at most 60 bytes before its error word."""
    checked_until = -1
    for position in _error_word_positions(block):
        if position <= checked_until:
            continue
        earliest = max(0, position - 60)
        start = max(block.rfind(b"\n", earliest, position) + 1, earliest)
        line = block[start : position + _QUOTE_CHARACTERS * 4].split(b"\n", 1)[0]
        checked_until = start + len(line)
        quoted = _quote(line)
        if re.search(_ERROR_PATTERN, quoted):
            yield quoted


def _error_word_positions(block: bytes) -> list[int]:
    """Where the error words are, in order. Of a frequent word, only those near both ends."""
    lowered = block.lower()
    positions: set[int] = set()
    for word in _ERROR_WORDS:
        hits = [match.start() for match in re.finditer(word, lowered)]
        positions.update(hits[:_MAX_HITS_FROM_EACH_END], hits[-_MAX_HITS_FROM_EACH_END:])
    return sorted(positions)


def _quote(line: bytes, *, keep_end: bool = False) -> str:
    """Make a line short and printable. With `keep_end`, its middle is cut instead of its end."""
    text = one_line(re.sub(COLOUR_CODE, "", line.decode("utf-8", "replace")))
    if keep_end and len(text) > _QUOTE_CHARACTERS:
        half = _QUOTE_CHARACTERS // 2
        text = f"{text[:half]}…{text[-half:]}"
    return printable(one_line(text, _QUOTE_CHARACTERS + 1))
