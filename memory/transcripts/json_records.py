"""JSON values from files, one at a time, however large the file and however it was saved."""

import contextlib
import io
import itertools
import json
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

from memory.decoding import STRAY_BYTES
from memory.errors import HalflifeError
from memory.text import plural

MAX_RECORD = 64 * 2**20
"""Characters in one request or transcript line. The model APIs accept less."""
_HOPELESS = 100
"""Unreadable lines, with no readable one before them, after which a file is given up."""
_DECODER = json.JSONDecoder(strict=False)
_ASIDES = ("```", "//", "#")
"""Lines around a request that was pasted from somewhere."""
_GAP = re.compile(r"(?:[\s\[\],\ufeff]++|(?:```|//|#).*)*+")

Warn = Callable[[str], None]
Json = dict[str, Any]


def mapping(value: object) -> Json:
    """Captures come from many programs, so a field of the wrong type reads as an absent one."""
    return value if isinstance(value, dict) else {}


def sequence(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def count(value: object) -> int | None:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < 2**53:
        return None
    return int(value)


def parsed(value: object) -> Any:
    """The value that a string of JSON holds; anything else as it is."""
    if isinstance(value, str):
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(value, strict=False)
    return value


def records(path: Path, warn: Warn) -> Iterator[tuple[int, Json]]:
    """Each object of a JSON Lines file, a JSON array or a run of JSON documents, with its line."""
    with _opened(path) as file:
        skipped, first = 0, file.readline(2**16)
        while first.isspace() or first.startswith(_ASIDES):
            skipped, first = skipped + 1, file.readline(2**16)
        head = [first]
        if not first.lstrip().startswith("["):
            if not first.endswith("\n"):
                head[0] += file.readline(MAX_RECORD)
            if len(head[0]) <= MAX_RECORD:
                head.append(file.readline(MAX_RECORD + 1))
            whole = head[0].rstrip().endswith("}")
            if whole or head[-1].startswith('{"') or not head[0].lstrip().startswith("{"):
                rest = iter(lambda: file.readline(MAX_RECORD + 1), "")
                yield from _lines(path, itertools.chain(head, rest), skipped + 1, warn)
                return
        yield from _documents(path, "".join(head), file, skipped + 1, warn)


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[IO[str]]:
    with contextlib.ExitStack() as stack:
        raw: Any = sys.stdin.buffer if str(path) == "-" else stack.enter_context(open(path, "rb"))
        buffered = io.BufferedReader(raw)
        stack.callback(buffered.detach)
        text = io.TextIOWrapper(buffered, json.detect_encoding(buffered.peek(4)), STRAY_BYTES)
        stack.callback(text.detach)
        yield text


def _lines(path: Path, lines: Iterator[str], first: int, warn: Warn) -> Iterator[tuple[int, Json]]:
    good = bad = first_bad = last = 0
    for number, line in enumerate(lines, first):
        if len(line) > MAX_RECORD:
            raise _too_large(path, number)
        if not (bare := line.strip("\ufeff \t\n")) or bare.startswith(_ASIDES):
            continue
        last = number
        if values := _objects(bare):
            good += 1
            yield from ((number, value) for value in values)
            continue
        bad, first_bad = bad + 1, first_bad or number
        if bad == _HOPELESS and not good:
            return
    if good and bad == 1 and first_bad == last:
        warn(f"{path}:{last}: the last line is truncated or broken, so it was left out.")
    elif good and bad:
        warn(f"{path}:{first_bad}: not a JSON object; {plural(bad, 'such line')} left out.")


def _objects(line: str) -> list[Json]:
    """The objects that make up a whole line. A logger may have left out the line ends."""
    found, at = [], 0
    with contextlib.suppress(ValueError, RecursionError):
        while line.startswith("{", at):
            value, end = _DECODER.raw_decode(line, at)
            found.append(value)
            at = _skip_gap(line, end)
    return found if at == len(line) else []


def _skip_gap(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at


def _documents(
    path: Path, text: str, file: IO[str], line: int, warn: Warn
) -> Iterator[tuple[int, Json]]:
    at, found = 0, False
    while True:
        start = _skip_gap(text, at)
        line, at = line + text.count("\n", at, start), start
        if text[at : at + 1] not in ("{", ""):
            if found:
                warn(f"{path}:{line}: not a JSON object; the rest of the file was left out.")
            return
        try:
            value, end = _DECODER.raw_decode(text, at)
        except (ValueError, RecursionError) as error:
            held = len(text) - at
            if held > MAX_RECORD:
                raise _too_large(path, line) from None
            if more := file.read(min(max(2**20, held), MAX_RECORD + 1 - held)):
                text, at = text[at:] + more, 0
                continue
            if held:
                line += text.count("\n", at, getattr(error, "pos", at))
                problem = f"{path}:{line}: the JSON is truncated or broken here"
                if not found:
                    raise HalflifeError("bad_json", f"{problem}. Save the file again.") from None
                warn(f"{problem}, so the rest was left out.")
            return
        found = True
        yield line, value
        line, at = line + text.count("\n", at, end), end


def _too_large(path: Path, line: int) -> HalflifeError:
    return HalflifeError(
        "too_large",
        f"{path}:{line}: one JSON value is over {MAX_RECORD // 2**20} MiB. "
        "Save one request or event to a line.",
    )
