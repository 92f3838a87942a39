"""Finding transcripts, telling which harness wrote one, and reading its events."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from memory.errors import HalflifeError
from memory.harnesses import HARNESSES
from memory.harnesses.event import Event
from memory.harnesses.harness import Harness
from memory.harnesses.logs import Detail, Header, Log, Project, Record
from memory.support.json_records import Warn
from memory.support.text import plural, well_formed
from memory.support.walk import LINK, walk

*_FIRST, _LAST = (one.title for one in HARNESSES.values() if one.has_readable_transcripts)
READABLE = f"{', '.join(_FIRST)} or {_LAST}"
"""The harnesses whose transcripts can be read, for a message."""

_MAX_LEADING_RECORDS = 1000
"""A transcript may start with this many records of bookkeeping, each of which has a `type`."""
_MAX_UNTYPED_RECORDS = 3
_CAPTURE_SUFFIXES = (".json", ".jsonl", ".ndjson", ".zst")


class Transcript(NamedTuple):
    """A harness's log of a conversation. A subagent's has the `conversation` of its parent."""

    path: Path
    harness: Harness
    conversation: str
    folder: str
    is_subagent: bool
    log: Log
    only_in: Project | None = None
    """Set if only some of its turns count, as when the conversation began above the project."""

    def records(self, detail: Detail) -> Iterator[Record]:
        header = Header(self.conversation, self.folder, self.is_subagent)
        return self.harness.read_transcript(self.log, header, detail)

    def turns(self, commands: bool = True) -> Iterator[Event]:
        """The events of the live branch, across compactions. What cannot be read is a warning."""
        try:
            for event in self.records("commands" if commands else "talk"):
                if not isinstance(event, Event) or (
                    event.kind in ("call", "result") and not commands
                ):
                    continue
                if self.only_in and not self.only_in.holds(event.folder):
                    continue
                # A summary tells of the other projects too.
                text = "" if self.only_in and event.kind == "compaction" else event.text
                # A harness that shortens a text can cut an emoji in half.
                yield event._replace(text=well_formed(text))
        except HalflifeError as error:
            self.log.warn(error.message)
        except OSError as error:
            self.log.warn(f"{self.path} could not be read: {error.strerror}.")
        except RecursionError:
            self.log.warn(f"{self.path}: the JSON is nested too deeply, so the rest was left out.")


def read_transcript(path: Path, warn: Warn) -> Transcript:
    """Read the start of a transcript. A file that is none raises `unknown_format`."""
    try:
        transcript = recognise(Log(path, warn))
    except HalflifeError as error:
        raise HalflifeError("unknown_format", error.message) from None
    if transcript is None:
        message = f"{path} is no transcript of {READABLE}."
        raise HalflifeError("unknown_format", message)
    return transcript


def recognise(log: Log) -> Transcript | None:
    """The transcript in a file, or None. That of a harness which has no reader is an error."""
    untyped = 0
    for _, record in itertools.islice(log.preview(), _MAX_LEADING_RECORDS):
        for harness in HARNESSES.values():
            if (header := harness.header_in(record, log)) is None:
                continue
            if not harness.has_readable_transcripts:
                what = f"{log.path} is a transcript of {harness.title}"
                raise HalflifeError("unknown_format", f"{what}, whose format Halflife cannot read.")
            conversation = well_formed(header.conversation or log.path.stem)
            folder = well_formed(header.folder)
            return Transcript(log.path, harness, conversation, folder, header.is_subagent, log)
        if "type" not in record:
            untyped += 1
        if untyped == _MAX_UNTYPED_RECORDS:
            break
    return None


def transcripts_of(project: Project, warn: Warn) -> Iterator[Transcript]:
    """The transcripts that say that they began in the project, or entered it from above."""
    for harness in HARNESSES.values():
        packed = 0
        for path, known_folder in harness.find_transcripts(project):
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
            start = known_folder or folder
            if start in project.above and not project.holds(start):
                yield transcript._replace(folder=folder, only_in=project)
            elif project.holds(folder):
                # From the home folder, a conversation may go on into any of the user's projects.
                only_in = project if Path.home().resolve() in project.roots else None
                yield transcript._replace(folder=folder, only_in=only_in)
        if packed:
            warn(f"Skipped {plural(packed, 'packed transcript')} (.zst) of {harness.title}.")


def captures_in(folder: Path, with_subagents: bool = False) -> list[Path]:
    """The capture files in a folder, ordered by the numbers in their names.

    Files that git ignores are included, because captures are often ignored.
    """

    def skip(path: Path) -> str | None:
        if path.name == "subagents" and not with_subagents:
            return "subagents have windows of their own"
        if path.name.endswith(".meta.json") or path.name == "tool-results":
            return "kept by Claude Code beside a transcript"
        return "hidden" if path.name.startswith(".") else None

    def order(file: Path) -> tuple[Path, list[int], str]:
        return file.parent, [int(digits) for digits in re.findall("[0-9]+", file.name)], file.name

    captures = [
        path
        for path, skipped in walk(folder, skip, obey_gitignore=False)
        if skipped in (None, LINK) and path.suffix.lower() in _CAPTURE_SUFFIXES and path.is_file()
    ]
    return sorted(captures, key=order)
