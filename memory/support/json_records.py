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
_MAX_LEADING_BAD_LINES = 100
"""A file is given up if it starts with this many unreadable lines."""
_FIRST_LINE_CHARACTERS = 2**16
_BUFFER_BYTES = 2**16
_ZSTANDARD_MARK = b"\x28\xb5\x2f\xfd"
_DECODER = json.JSONDecoder(strict=False)
_COMMENT_STARTS = ("```", "//", "#")
"""A request that was pasted from somewhere may have code fences or comments around it."""
_GAP = r"(?:[\s\[\],\ufeff]++|(?:```|//|#).*)*+"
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
        line_number = 1
        first_line = file.readline(_FIRST_LINE_CHARACTERS)
        while first_line.isspace() or first_line.startswith(_COMMENT_STARTS):
            line_number += 1
            first_line = file.readline(_FIRST_LINE_CHARACTERS)
        head = [first_line]
        if not first_line.lstrip().startswith("["):
            if not first_line.endswith("\n"):
                head[0] += file.readline(MAX_RECORD_CHARACTERS)
            if len(head[0]) <= MAX_RECORD_CHARACTERS:
                head.append(file.readline(MAX_RECORD_CHARACTERS + 1))
            if _is_line_based(head):
                later_lines = iter(lambda: file.readline(MAX_RECORD_CHARACTERS + 1), "")
                lines = enumerate(itertools.chain(head, later_lines), line_number)
                yield from _read_lines(path, lines, warn, skim)
                return
        yield from _read_documents(path, "".join(head), file, line_number, warn)


def _is_line_based(head: list[str]) -> bool:
    """Whether a file that starts with these one or two lines should be read as JSON Lines.

    It should, unless its first line opens an object that continues on the following lines.
    """
    return (
        head[0].rstrip().endswith("}")
        or head[-1].startswith('{"')
        or not head[0].lstrip().startswith("{")
    )


@contextlib.contextmanager
def _opened(path: Path, copy: IO[bytes] | None) -> Iterator[IO[str]]:
    with contextlib.ExitStack() as stack:
        raw: Any = copy
        if copy:
            copy.seek(0)
        else:
            raw = sys.stdin.buffer if str(path) == "-" else stack.enter_context(open(path, "rb"))
        buffered = io.BufferedReader(raw, _BUFFER_BYTES)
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
    good_lines = bad_lines = first_bad_number = last_number = 0
    for number, line in lines:
        if len(line) > MAX_RECORD_CHARACTERS:
            raise _too_large(path, number)
        if skim and line.endswith("}\n") and (outline := skim(line)) is not None:
            good_lines += 1
            last_number = number
            yield number, outline
            continue
        stripped = line.strip("\ufeff \t\n")
        if not stripped or stripped.startswith(_COMMENT_STARTS):
            continue
        last_number = number
        if values := _objects_in_line(stripped):
            good_lines += 1
            yield from ((number, value) for value in values)
            continue
        bad_lines += 1
        first_bad_number = first_bad_number or number
        if bad_lines == _MAX_LEADING_BAD_LINES and not good_lines:
            return
    if good_lines and bad_lines == 1 and first_bad_number == last_number:
        warn(f"{path}:{last_number}: the last line is truncated or broken, so it was left out.")
    elif good_lines and bad_lines:
        left_out = plural(bad_lines, "such line")
        warn(f"{path}:{first_bad_number}: not a JSON object; {left_out} left out.")


def _objects_in_line(line: str) -> list[Json]:
    """The objects on a line, or none if the line holds anything else.

    There can be several, because a logger may have left out the line ends.
    """
    objects = []
    position = 0
    with contextlib.suppress(ValueError, RecursionError):
        while line.startswith("{", position):
            value, end = _DECODER.raw_decode(line, position)
            objects.append(value)
            position = end if end == len(line) else _skip_gap(line, end)
    return objects if position == len(line) else []


def _skip_gap(text: str, position: int) -> int:
    gap = re.compile(_GAP).match(text, position)
    return gap.end() if gap else position


def _read_documents(
    path: Path, text: str, file: IO[str], line: int, warn: Warn
) -> Iterator[tuple[int, Json]]:
    """Yield objects that may span lines. `text` is what has been read from `file` so far."""
    position = 0
    found_any = False
    while True:
        start = _skip_gap(text, position)
        line += text.count("\n", position, start)
        position = start
        if text[position : position + 1] not in ("{", ""):
            if found_any:
                warn(f"{path}:{line}: not a JSON object; the rest of the file was left out.")
            return
        try:
            value, end = _DECODER.raw_decode(text, position)
        except (ValueError, RecursionError) as error:
            unparsed = len(text) - position
            if unparsed > MAX_RECORD_CHARACTERS:
                raise _too_large(path, line) from None
            # The object may only be incomplete. Double the buffer, by at least 1 MiB, and retry.
            if more := file.read(min(max(2**20, unparsed), MAX_RECORD_CHARACTERS + 1 - unparsed)):
                text = text[position:] + more
                position = 0
                continue
            if unparsed:
                line += text.count("\n", position, getattr(error, "pos", position))
                problem = f"{path}:{line}: the JSON is truncated or broken here"
                if not found_any:
                    raise HalflifeError("bad_json", f"{problem}. Save the file again.") from None
                warn(f"{problem}, so the rest was left out.")
            return
        found_any = True
        yield line, value
        line += text.count("\n", position, end)
        position = end


def _too_large(path: Path, line: int) -> HalflifeError:
    return HalflifeError(
        "too_large",
        f"{path}:{line}: one JSON value is over {MAX_RECORD_CHARACTERS // 2**20} MiB. "
        "Save one request or event to a line.",
    )
