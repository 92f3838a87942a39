"""Reading conversations from files and folders, in the right order and with the right reader."""

import contextlib
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from memory.errors import HalflifeError
from memory.harnesses import logs
from memory.harnesses.api_shapes import reported_usage
from memory.harnesses.logs import Log
from memory.harnesses.transcripts import READABLE, Transcript, captures_in, recognise
from memory.support.json_records import Warn, mapping, records
from memory.window.auditing.api_traffic import ApiTraffic
from memory.window.auditing.conversation import Conversation

_MAX_UNKNOWN_RECORDS = 1000
"""A file is given up if it starts with more than this many records of no known kind."""
_RANDOM_NAME = re.compile(r"[0-9a-f]{8}-[0-9a-f-]{27}\.request\.json")
"""A request body that is named by a UUID, which says nothing about its order."""
_FORMATS = (
    "Anthropic Messages, OpenAI Chat or OpenAI Responses request bodies as JSON or JSON Lines, "
    f"or a transcript of {READABLE}"
)


def read(paths: list[Path], warn: Warn) -> list[Conversation]:
    """Return every conversation in the files and folders.

    A file in another format is an error if it was named, and is skipped if it is in a folder.
    """
    files = [file for path in paths for file in (captures_in(path) if path.is_dir() else [path])]
    if any(_RANDOM_NAME.fullmatch(file.name) for file in files):
        files = _in_capture_order(files, warn)
    traffic = ApiTraffic()
    from_transcripts: list[Conversation] = []
    requests_seen: set[str] = set()
    for file in files:
        try:
            with _log_at(file, warn) as log:
                if transcript := recognise(log):
                    from_transcripts.append(_read_transcript(transcript, requests_seen))
                else:
                    _read_traffic(log, traffic)
        except RecursionError:
            message = f"{file}: the JSON is nested too deeply. Remove that record."
            raise HalflifeError("too_large", message) from None
        except HalflifeError as error:
            if file in paths or error.code == "too_large":
                raise
            warn(f"Skipped: {error.message}")
    conversations = [
        conversation
        for conversation in traffic.conversations + from_transcripts
        if conversation.window or conversation.requests
    ]
    if not conversations:
        where = ", ".join(map(str, paths))
        raise HalflifeError("unknown_format", f"No request in {where}. Give {_FORMATS}.")
    return conversations


def _read_traffic(log: Log, traffic: ApiTraffic) -> None:
    is_traffic = False
    for number, (line, record) in enumerate(log.read()):
        place = f"{log.path}:{line}"
        if traffic.feed(record, place):
            is_traffic = True
        elif is_traffic:
            log.warn(f"{place}: neither a request nor a response, so it was left out.")
        elif number == _MAX_UNKNOWN_RECORDS:
            break
    if not is_traffic:
        raise HalflifeError("unknown_format", f"{log.path} is in no known format. Give {_FORMATS}.")


@contextlib.contextmanager
def _log_at(path: Path, warn: Warn) -> Iterator[Log]:
    """Open a file. A pipe is copied first, because finding rewinds takes two passes."""
    if str(path) != "-" and path.is_file():
        yield Log(path, warn)
        return
    with contextlib.ExitStack() as stack:
        pipe = sys.stdin.buffer if str(path) == "-" else stack.enter_context(open(path, "rb"))
        copy = stack.enter_context(tempfile.TemporaryFile())
        shutil.copyfileobj(pipe, copy)
        yield Log(path, warn, copy)


def _in_capture_order(files: list[Path], warn: Warn) -> list[Path]:
    """Order randomly named files by modification time, or by size if copying reset the times."""
    times = {file: file.stat().st_mtime for file in files}
    files = sorted(files, key=lambda file: (times[file], not _RANDOM_NAME.fullmatch(file.name)))
    requests = [file for file in files if _RANDOM_NAME.fullmatch(file.name)]
    if len(requests) < 2 or times[files[-1]] - times[files[0]] >= 1:
        return files
    warn("These files all have one modification time, so they were put in order of size.")
    requests.sort(key=lambda file: file.stat().st_size)
    responses = sorted(
        (file for file in files if not _RANDOM_NAME.fullmatch(file.name)), key=_prompt_size
    )
    interleaved = [file for pair in zip(requests, responses, strict=False) for file in pair]
    return interleaved + requests[len(responses) :] + responses[len(requests) :]


def _prompt_size(response: Path) -> int:
    for _, record in records(response, lambda _: None):
        if usage := reported_usage(mapping(record.get("usage"))):
            return usage.prompt
    return 0


def _read_transcript(transcript: Transcript, requests_seen: set[str]) -> Conversation:
    """`requests_seen` is shared between files, so that a copy's requests count only once."""
    conversation = Conversation(transcript.harness.name)
    conversation.subagent = transcript.is_subagent
    conversation.unspilled_tools = transcript.harness.unspilled_tools
    system = tools = request = None
    files_read: list[str] = []
    has_cleared = False
    for record in transcript.records("window"):
        match record:
            case logs.Shown(block, line, origin):
                item = conversation.add(block, f"{transcript.path}:{line}", origin)
                if block.kind == "result":
                    item.files += tuple(files_read)
                    files_read = []
            case logs.Prefix():
                system = system if record.system is None else record.system
                tools = tools if record.tools is None else record.tools
            case logs.Requested() if record.id and record.id in requests_seen:
                request = None
            case logs.Requested(line, model, timestamp):
                requests_seen.add(record.id)
                changes = conversation.set_prefix(tools, system)
                place = f"{transcript.path}:{line}"
                request = conversation.add_request(place, model, timestamp, changes)
                request.cache_seconds = record.cache_seconds
                request.rewound = record.rewound
                request.follows_clearing = has_cleared
                has_cleared = False
            case logs.Counted(usage) if request:
                request.usage = usage
            case logs.Touched(read, edited):
                files_read += read
                conversation.edited.update(edited)
            case logs.Compacted(line):
                _compact(conversation, record, f"{transcript.path}:{line}")
            case logs.Cleared(call_ids):
                items = conversation.cut(0)
                conversation.keep(
                    item for item in items if item.kind != "result" or item.call_id not in call_ids
                )
                has_cleared = True
            case logs.Gap():
                conversation.whole_history = False
    conversation.set_prefix(tools, system)
    return conversation


def _compact(conversation: Conversation, record: logs.Compacted, place: str) -> None:
    removed = conversation.cut(0)
    for block in record.blocks:
        conversation.add(block, place)
    conversation.keep(item for item in removed if item.origin in record.kept)
    # A resumed or forked conversation can open with a compaction that was its parent's.
    if removed:
        conversation.record_compaction(
            removed,
            "\n".join(block.text for block in record.blocks).strip(),
            place,
            trigger=record.trigger,
            reported_before=record.reported_before,
            is_readable=record.is_readable,
        )
