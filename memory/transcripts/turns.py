"""Reading what was said and done in a harness's transcript.

Each format has one module that reads its events. All else is built on the events that it yields.
"""

import importlib
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Protocol

from memory.errors import HalflifeError
from memory.harnesses import CLAUDE_CODE, CODEX, GEMINI
from memory.text import well_formed
from memory.transcripts.events import Detail, Event, Header, Log, Turn
from memory.transcripts.headers import header_in
from memory.transcripts.json_records import Warn, mapping

__all__ = ["Transcript", "Turn", "read_transcript", "recognise"]

_MAX_LEADING_RECORDS = 1000
"""A transcript may start with this many records of bookkeeping, each of which has a `type`."""
_MAX_UNTYPED_RECORDS = 3


class _Format(Protocol):
    def read_events(self, log: Log, header: Header, detail: Detail) -> Iterator[Event]:
        """What happened on the live branch, in order, and the requests of the others."""


_READER_MODULES = {CLAUDE_CODE.name: "claude_code", CODEX.name: "codex", GEMINI.name: "gemini"}


def _format_of(harness: str) -> _Format:
    return importlib.import_module(f"memory.transcripts.{_READER_MODULES[harness]}")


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
