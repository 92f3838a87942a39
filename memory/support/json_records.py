"""Reading JSON objects from a file one at a time, however large it is and however it was saved."""

import contextlib
import io
import itertools
import json
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

from memory.errors import HalflifeError
from memory.support.text import STRAY_BYTES, plural

MAX_RECORD_CHARACTERS = 64 * 2**20
"""The most characters in one request or transcript line. The model APIs accept less."""
_BLOCK_SIZE = 2**16
_ZSTANDARD_MARK = b"\x28\xb5\x2f\xfd"
_DECODER = json.JSONDecoder(strict=False)
_COMMENT_STARTS = ("```", "//", "#")
"""A request that was pasted from somewhere may have code fences or comments around it."""
_GAP = re.compile(r"(?:[\s\[\],\ufeff]++|(?:```|//|#).*)*+")
"""Matches what may lie between two objects: spaces, array punctuation, a BOM and comments."""

Warn = Callable[[str], None]
Json = dict[str, Any]
Skim = Callable[[str], Json | None]
"""Gives what is needed of a line without parsing it, or None if it has to be parsed."""


def mapping(value: object) -> Json:
    """Return `value` if it is a dict, and otherwise an empty one.

    Captures come from many programs, so here and in the next three functions a field of the wrong
    type is treated as missing.
    """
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
    """Parse `value` if it is a string of JSON. Anything else is returned as it is."""
    if isinstance(value, str):
        with contextlib.suppress(ValueError, RecursionError):
            return _DECODER.decode(value)
    return value


def records(
    path: Path, warn: Warn, skim: Skim | None = None, copy: IO[bytes] | None = None
) -> Iterator[tuple[int, Json]]:
    """Yield each object in a file, with its line number.

    The file may hold JSON Lines, a JSON array, or several JSON documents one after another.
    `copy` is read in place of a pipe, which can be read only once.
    """
    with _opened(path, copy) as file:
        number = 1
        # Only a block is read at first, because a whole array may be on one line.
        while (first := file.readline(_BLOCK_SIZE)).isspace() or first.startswith(_COMMENT_STARTS):
            number += 1
        if first.lstrip().startswith("["):
            yield from _read_documents(path, first, file, number, warn)
            return
        lines = iter(lambda: file.readline(MAX_RECORD_CHARACTERS + 1), "")
        if not first.endswith("\n"):
            first += next(lines, "")
        is_short = len(first) <= _BLOCK_SIZE
        second = next(lines, "") if is_short else ""
        is_open = is_short and first.lstrip().startswith("{") and not first.rstrip().endswith("}")
        if is_open and not second.startswith('{"'):
            yield from _read_documents(path, first + second, file, number, warn)
        else:
            numbered = enumerate(itertools.chain(filter(None, [first, second]), lines), number)
            yield from _read_lines(path, numbered, warn, skim)


@contextlib.contextmanager
def _opened(path: Path, copy: IO[bytes] | None) -> Iterator[IO[str]]:
    with contextlib.ExitStack() as stack:
        raw: Any = copy
        if copy:
            copy.seek(0)
        else:
            raw = sys.stdin.buffer if str(path) == "-" else stack.enter_context(open(path, "rb"))
        buffered = io.BufferedReader(raw, _BLOCK_SIZE)
        stack.callback(buffered.detach)
        if buffered.peek(4).startswith(_ZSTANDARD_MARK):
            message = f"{path} is packed with Zstandard (.zst). Unpack it with `zstd -d` first."
            raise HalflifeError("unknown_format", message)
        text = io.TextIOWrapper(buffered, json.detect_encoding(buffered.peek(4)), STRAY_BYTES)
        stack.callback(text.detach)
        yield text


def _read_lines(
    path: Path, lines: Iterator[tuple[int, str]], warn: Warn, skim: Skim | None
) -> Iterator[tuple[int, Json]]:
    """Yield the objects of a JSON Lines file, and warn once about the lines that hold none."""
    last_good = first_bad = bad_lines = 0
    for number, line in lines:
        _check_size(len(line), path, number)
        outline = skim(line) if skim and line.endswith("}\n") else None
        objects = _objects_in_line(line) if outline is None else [outline]
        if objects is None:
            bad_lines += 1
            first_bad = first_bad or number
        for value in objects or ():
            last_good = number
            yield number, value
    if bad_lines == 1 and 0 < last_good < first_bad:
        warn(f"{path}:{first_bad}: the last line is truncated or broken, so it was left out.")
    elif bad_lines and last_good:
        warn(f"{path}:{first_bad}: not a JSON object; {plural(bad_lines, 'such line')} left out.")


def _objects_in_line(line: str) -> list[Json] | None:
    """The objects on a line, or None if it is broken. A logger may leave out the line ends."""
    objects = []
    end = 0
    with contextlib.suppress(ValueError, RecursionError):
        while line.startswith("{", start := _after_gap(line, end)):
            value, end = _DECODER.raw_decode(line, start)
            objects.append(value)
    return objects if start == len(line) else None


def _after_gap(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _read_documents(
    path: Path, text: str, file: IO[str], line: int, warn: Warn
) -> Iterator[tuple[int, Json]]:
    """Yield objects that may span lines. `text` is what has been read from `file` so far."""
    start = end = 0
    found_any = False
    while True:
        previous, start = start, _after_gap(text, end)
        line += text.count("\n", previous, start)
        if text[start : start + 1] not in ("{", ""):
            if found_any:
                warn(f"{path}:{line}: not a JSON object; the rest of the file was left out.")
            return
        try:
            value, end = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            unparsed = len(text) - start
            _check_size(unparsed, path, line)
            # The object may only be incomplete. Double the buffer, by at least 1 MiB, and retry.
            if more := file.read(min(max(2**20, unparsed), MAX_RECORD_CHARACTERS + 1 - unparsed)):
                text = text[start:] + more
                start = end = 0
                continue
            if unparsed:
                line += text.count("\n", start, getattr(error, "pos", start))
                problem = f"{path}:{line}: the JSON is truncated or broken here"
                if not found_any:
                    raise HalflifeError("bad_json", f"{problem}. Save the file again.") from None
                warn(f"{problem}, so the rest was left out.")
            return
        found_any = True
        yield line, value


def _check_size(characters: int, path: Path, line: int) -> None:
    if characters > MAX_RECORD_CHARACTERS:
        raise HalflifeError(
            "too_large",
            f"{path}:{line}: one JSON value is over {MAX_RECORD_CHARACTERS // 2**20} MiB. "
            "Save one request or event to a line.",
        )
