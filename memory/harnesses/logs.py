"""A transcript's file, and what its reader yields: events, and what the audit needs beside them."""

import contextlib
import functools
import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Literal, NamedTuple

from memory.harnesses.api_shapes import Block, ReportedUsage
from memory.harnesses.event import Event
from memory.support.json_records import Json, Skim, Warn, parsed, records, string
from memory.support.project import outer_checkout

Detail = Literal["talk", "commands", "window"]
"""How much a caller needs. A reader may leave out the rest: for `window`, the events."""

_BLOCK_BYTES = 2**20
_HEAD_BYTES = 4096
_FOLDER_FIELD = rb'"cwd": ?("(?:[^"\\]|\\.)*+")'


class Shown(NamedTuple):
    """A block that entered the window. `origin` is how a compaction can say that it kept it."""

    block: Block
    line: int
    origin: str = ""


class Prefix(NamedTuple):
    """The system prompt and the loaded tools from here on. None leaves one as it was."""

    system: str | None = None
    tools: list[tuple[str, str]] | None = None


class Requested(NamedTuple):
    """The window was sent to the model. A copy of the conversation repeats the `id`, if any."""

    line: int
    model: str
    timestamp: object
    id: str = ""
    rewound: bool = False
    cache_seconds: int | None = None


class Counted(NamedTuple):
    """The provider's figures for the latest request."""

    usage: ReportedUsage


class Touched(NamedTuple):
    """Files that a script read or edited, and that its call does not name."""

    read: Sequence[str] = ()
    edited: Sequence[str] = ()


class Compacted(NamedTuple):
    """The history was replaced by `blocks`, and by those earlier ones whose origin is in `kept`."""

    line: int
    blocks: Sequence[Block]
    kept: frozenset[str] = frozenset()
    trigger: str | None = None
    reported_before: int | None = None
    is_readable: bool = True
    """False if the summary is encrypted or missing."""


class Cleared(NamedTuple):
    """The harness took the results of these calls out of the window."""

    call_ids: frozenset[str]


class Gap(NamedTuple):
    """Part of the history is in no file that could be read."""


Record = Event | Shown | Prefix | Requested | Counted | Touched | Compacted | Cleared | Gap


class Header(NamedTuple):
    """What the start of a transcript says about it. A subagent has its parent's `conversation`."""

    conversation: str = ""
    folder: str = ""
    is_subagent: bool = False


class Log(NamedTuple):
    """A file of records that can be read more than once. `copy` holds what came through a pipe."""

    path: Path
    warn: Warn
    copy: IO[bytes] | None = None

    def read(self, skim: Skim | None = None) -> Iterator[tuple[int, Json]]:
        return records(self.path, self.warn, skim, self.copy)

    def preview(self, skim: Skim | None = None) -> Iterator[tuple[int, Json]]:
        """Read without warnings, which the final reading gives."""
        return records(self.path, lambda _: None, skim, self.copy)


def derived_id(*parts: object) -> str:
    """An id for an event whose record has none, from what a copy of it would share."""
    return hashlib.blake2b(ascii(parts).encode(), digest_size=12).hexdigest()


def epoch_seconds(value: object) -> float | None:
    """Seconds since 1970, from an ISO timestamp or from a count of seconds or milliseconds."""
    if isinstance(value, int | float):
        if not 0 < value < 1e14:
            return None
        is_milliseconds = value > 1e11  # As seconds, that would be after the year 5000.
        return value / 1000 if is_milliseconds else value
    try:
        stamp = datetime.fromisoformat(str(value))
        return stamp.replace(tzinfo=stamp.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None


def utc(value: object) -> str:
    """A record's time as a UTC timestamp, or empty if it has none."""
    seconds = epoch_seconds(value)
    if seconds is None or not 0 < seconds < 1e11:
        return ""
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class Project:
    """The checkouts of one repository, which tell its transcripts from those of all others.

    `removed` are worktrees that it once had. Another repository in or below one of these
    folders is a project of its own, unless it is a submodule.
    """

    def __init__(self, checkouts: Sequence[Path], removed: Sequence[Path] = ()) -> None:
        self._present = {*checkouts, *(Path(os.path.realpath(root)) for root in checkouts)}
        self.roots = {*self._present, *removed}
        self.above = {str(folder) for root in self.roots for folder in root.parents}
        self.holds = functools.cache(self._holds)

    def _holds(self, folder: str) -> bool:
        with contextlib.suppress(ValueError, OSError):
            forms = [Path(folder), Path(os.path.realpath(folder))] if os.path.isabs(folder) else []
            roots = [root for root in self.roots for form in forms if form.is_relative_to(root)]
            nearest = outer_checkout(forms[-1]) if roots else None
            # A repository around a root, such as a home folder that is kept in git, does not count.
            return any(
                nearest in self._present or not (nearest and nearest.is_relative_to(root.resolve()))
                for root in roots
            )
        return False

    def may_hold(self, transcript: Path) -> bool:
        """False if a file's first bytes name another folder, unless it went on in the project."""
        try:
            with open(transcript, "rb") as file:
                folders = folders_named(file.read(_HEAD_BYTES))
        except OSError:
            return True  # Reading it will give the reason.
        if not folders or self.holds(folders[0]):
            return True
        return folders[0] in self.above and self.was_entered(transcript)

    def was_entered(self, transcript: Path) -> bool:
        """Whether any line of a transcript was written in the project. This parses none."""
        with contextlib.suppress(OSError), open(transcript, "rb") as file:
            while block := file.read(_BLOCK_BYTES) + file.readline():
                if any(map(self.holds, folders_named(block))):
                    return True
        return False


def folders_named(lines: bytes) -> list[str]:
    """The working folders that some lines of a transcript name, each once."""
    quoted = dict.fromkeys(re.findall(_FOLDER_FIELD, lines))
    return [string(parsed(folder.decode(errors="replace"))) for folder in quoted]
