"""Reading what was said and done in a harness's transcript.

Each format has one module that reads its events. All else is built on the events that it yields.
"""

import contextlib
import importlib
import itertools
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from memory.errors import HalflifeError
from memory.harnesses import CLAUDE_CODE, CODEX, GEMINI, HARNESSES, TranscriptPlace, headers
from memory.harnesses.events import Detail, Event, Header, Log, Turn
from memory.harnesses.headers import header_in
from memory.support.json_records import Warn, mapping, parsed, string
from memory.support.text import plural, well_formed

__all__ = ["Transcript", "Turn", "read_transcript", "recognise"]

_MAX_LEADING_RECORDS = 1000
"""A transcript may start with this many records of bookkeeping, each of which has a `type`."""
_MAX_UNTYPED_RECORDS = 3


_HEAD_BYTES = 4096
_MAX_COMPARED_NAME = 100
"""A harness cuts a long path short when it makes a folder's name of it."""


class _Format(Protocol):
    def read_events(self, log: Log, header: Header, detail: Detail) -> Iterator[Event]:
        """What happened on the live branch, in order, and the requests of the others."""


_READER_MODULES = {CLAUDE_CODE.name: "claude_code", CODEX.name: "codex", GEMINI.name: "gemini"}


def _format_of(harness: str) -> _Format:
    return importlib.import_module(f"memory.harnesses.{_READER_MODULES[harness]}.transcript")


class Transcript(NamedTuple):
    """A harness's log of a conversation. A subagent's has the `conversation` of its parent."""

    path: Path
    harness: str
    conversation: str
    folder: str
    is_subagent: bool
    log: Log

    def events(self, detail: Detail) -> Iterator[Event]:
        header = Header(self.conversation, self.folder, self.is_subagent)
        return _format_of(self.harness).read_events(self.log, header, detail)

    def turns(self, commands: bool = True) -> Iterator[Turn]:
        """The turns of the live branch, across compactions. What cannot be read is a warning."""
        try:
            for event in self.events("commands" if commands else "talk"):
                if isinstance(event, Turn) and (commands or event.kind not in ("call", "result")):
                    yield _well_formed(event)
        except HalflifeError as error:
            self.log.warn(error.message)
        except OSError as error:
            self.log.warn(f"{self.path} could not be read: {error.strerror}.")
        except RecursionError:
            self.log.warn(f"{self.path}: the JSON is nested too deeply, so the rest was left out.")


def _well_formed(turn: Turn) -> Turn:
    """A harness that shortens a text can cut an emoji in half, and no file could store that."""
    return turn._replace(text=well_formed(turn.text), command=well_formed(turn.command))


def read_transcript(path: Path, warn: Warn) -> Transcript:
    """Read the start of a transcript. A file that is none raises `unknown_format`."""
    try:
        transcript = recognise(Log(path, warn))
    except HalflifeError as error:
        raise HalflifeError("unknown_format", error.message) from None
    if transcript is None:
        message = f"{path} is no transcript of Claude Code, Codex or Gemini CLI."
        raise HalflifeError("unknown_format", message)
    return transcript


def recognise(log: Log) -> Transcript | None:
    """The transcript in a file, or None. That of a harness which has no reader is an error."""
    untyped = 0
    for _, record in itertools.islice(log.preview(), _MAX_LEADING_RECORDS):
        if found := header_in(record, log):
            harness, header = found
            conversation = well_formed(header.conversation or log.path.stem)
            folder = well_formed(header.folder)
            return Transcript(log.path, harness, conversation, folder, header.is_subagent, log)
        if "role" in record and "content" in mapping(record.get("message")):
            message = f"{log.path} is a transcript of Cursor, whose format Halflife cannot read."
            raise HalflifeError("unknown_format", message)
        if "type" not in record:
            untyped += 1
        if untyped == _MAX_UNTYPED_RECORDS:
            break
    return None


def transcripts_of(checkouts: Sequence[Path], warn: Warn) -> Iterator[Transcript]:
    """The transcripts that say that they ran in one of these folders, or inside one."""
    project = _Project(checkouts)
    for harness in HARNESSES.values():
        place = harness.transcripts
        if place is None:
            continue
        packed = 0
        for path, known_folder in _candidates(place, project):
            if path.suffix == ".zst":
                packed += 1
                continue
            try:
                transcript = read_transcript(path, warn)
            except HalflifeError:
                continue  # A harness keeps other logs there too, and ones with nothing said yet.
            except OSError as error:
                warn(f"{path} could not be read: {error.strerror}.")
                continue
            folder = transcript.folder or known_folder
            if project.holds(folder):
                yield transcript._replace(folder=folder)
        if packed:
            warn(f"Skipped {plural(packed, 'packed transcript')} (.zst) of {harness.title}.")


class _Project:
    def __init__(self, checkouts: Sequence[Path]) -> None:
        self._roots = {*checkouts, *(Path(os.path.realpath(root)) for root in checkouts)}
        self._names = tuple(_letters(str(root))[:_MAX_COMPARED_NAME] for root in self._roots)
        self._verdicts: dict[str, bool] = {}
        # A hash cannot be undone, so of the folders inside only those on the way here are known.
        here = Path.cwd()
        known = [str(folder) for folder in (*self._roots, here, *here.parents)]
        self.by_hash = {
            headers.gemini_hash(folder): folder for folder in known if self.holds(folder)
        }

    def holds(self, folder: str) -> bool:
        if folder not in self._verdicts:
            self._verdicts[folder] = False
            with contextlib.suppress(ValueError, OSError):
                forms = [Path(folder), Path(os.path.realpath(folder))]
                is_inside = any(form.is_relative_to(root) for form in forms for root in self._roots)
                self._verdicts[folder] = is_inside and os.path.isabs(folder)
        return self._verdicts[folder]

    def may_be_named(self, name: str) -> bool:
        return _letters(name).startswith(self._names)


def _letters(path: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "", path).lower()


def _candidates(place: TranscriptPlace, project: _Project) -> Iterator[tuple[Path, str]]:
    """The files that may be the project's, each with its folder if only its place tells that."""
    named = os.environ.get(place.variable)
    home = Path(named, place.under_variable).expanduser() if named else Path.home() / place.home
    for group in sorted(home.glob(place.groups)):
        folder = ""
        if place.grouped_by == "path" and not project.may_be_named(group.name):
            continue
        if place.grouped_by == "project":
            folder = headers.gemini_project_of(group) or project.by_hash.get(group.name, "")
            if not project.holds(folder):
                continue
        for path in sorted(group.glob(place.files)):
            if place.grouped_by != "date" or _may_have_run_in(project, path):
                yield path, folder


def _may_have_run_in(project: _Project, path: Path) -> bool:
    """False only if the first bytes of a file name another folder."""
    try:
        with open(path, "rb") as file:
            head = file.read(_HEAD_BYTES).decode(errors="replace")
    except OSError:
        return True  # Reading it will give the reason.
    named = re.search(r'"cwd": ?("(?:[^"\\]|\\.)*+")', head)
    return named is None or project.holds(string(parsed(named[1])))
