"""Reading conversations from files and folders, in the right order and with the right reader."""

import re
from collections.abc import Iterable
from pathlib import Path

from memory.errors import HalflifeError
from memory.transcripts.api_shapes import reported_usage
from memory.transcripts.api_traffic import ApiTraffic
from memory.transcripts.claude_code import ClaudeCode
from memory.transcripts.codex import Codex
from memory.transcripts.conversation import Conversation
from memory.transcripts.json_records import Json, Warn, mapping, records
from memory.walk import LINK, walk

_MAX_UNKNOWN_RECORDS = 1000
"""A file is given up if it starts with more than this many records of no known kind."""
_RANDOM_NAME = re.compile(r"[0-9a-f]{8}-[0-9a-f-]{27}\.request\.json")
_CAPTURE_SUFFIXES = (".json", ".jsonl", ".ndjson")
_FORMATS = (
    "Anthropic Messages, OpenAI Chat or OpenAI Responses request bodies as JSON or JSON Lines, "
    "or a Claude Code or Codex transcript"
)


def read(paths: Iterable[Path], warn: Warn) -> list[Conversation]:
    """Return every conversation in the files and folders.

    A file in another format is an error if it was named, and is skipped if it is in a folder.
    """
    named_paths = list(paths)
    files: list[Path] = []
    for path in named_paths:
        if path.is_dir():
            files += captures_in(path)
        else:
            files.append(path)
    if any(map(_has_random_name, files)):
        files = _in_capture_order(files, warn)
    traffic = ApiTraffic()
    from_transcripts: list[Conversation] = []
    for file in files:
        try:
            from_transcripts += _read_file(file, traffic, warn)
        except HalflifeError as error:
            if file in named_paths or error.code == "too_large":
                raise
            warn(f"Skipped: {error.message}")
    conversations = [
        conversation
        for conversation in traffic.conversations + from_transcripts
        if conversation.window or conversation.requests
    ]
    if not conversations:
        where = ", ".join(map(str, named_paths))
        raise HalflifeError("unknown_format", f"No request in {where}. Give {_FORMATS}.")
    return conversations


def _read_file(path: Path, traffic: ApiTraffic, warn: Warn) -> list[Conversation]:
    """Return the conversation in a transcript. A file of API traffic goes to `traffic` instead."""
    transcript: ClaudeCode | Codex | None = None
    is_traffic = False
    for number, (line, record) in enumerate(records(path, warn)):
        place = f"{path}:{line}"
        if transcript is None:
            transcript = _transcript_reader(record)
        try:
            if transcript is not None:
                transcript.feed(record, place)
            elif traffic.feed(record, place):
                is_traffic = True
            elif is_traffic:
                warn(f"{place}: neither a request nor a response, so it was left out.")
            elif number == _MAX_UNKNOWN_RECORDS:
                break
        except RecursionError:
            raise HalflifeError(
                "too_large", f"{place}: the JSON is nested too deeply. Remove that record."
            ) from None
    if transcript is not None:
        transcript.finish()
        return [transcript.conversation]
    if not is_traffic:
        raise HalflifeError("unknown_format", f"{path} is in no known format. Give {_FORMATS}.")
    return []


def _transcript_reader(record: Json) -> ClaudeCode | Codex | None:
    if ClaudeCode.recognises(record):
        return ClaudeCode()
    if Codex.recognises(record):
        return Codex()
    return None


def captures_in(folder: Path) -> list[Path]:
    """The capture files in a folder, ordered by the numbers in their names.

    Files that git ignores are included, because captures are often ignored.
    """

    def skip(path: Path) -> str | None:
        if path.name == "subagents":
            return "subagents have windows of their own"
        return "hidden" if path.name.startswith(".") else None

    def order(file: Path) -> tuple[Path, list[int], str]:
        return file.parent, [int(digits) for digits in re.findall("[0-9]+", file.name)], file.name

    captures = [
        path
        for path, skipped in walk(folder, skip, obey_gitignore=False)
        if skipped in (None, LINK) and path.suffix.lower() in _CAPTURE_SUFFIXES and path.is_file()
    ]
    return sorted(captures, key=order)


def _has_random_name(file: Path) -> bool:
    """Whether the file is a request body named by a UUID, which says nothing about its order."""
    return _RANDOM_NAME.fullmatch(file.name) is not None


def _in_capture_order(files: list[Path], warn: Warn) -> list[Path]:
    """Order randomly named files by modification time, or by size if copying reset the times."""
    times = {file: file.stat().st_mtime for file in files}
    files = sorted(files, key=lambda file: (times[file], not _has_random_name(file)))
    requests = [file for file in files if _has_random_name(file)]
    if len(requests) < 2 or times[files[-1]] - times[files[0]] >= 1:
        return files
    warn("These files all have one modification time, so they were put in order of size.")
    requests.sort(key=lambda file: file.stat().st_size)
    responses = sorted((file for file in files if not _has_random_name(file)), key=_prompt_size)
    interleaved = [file for pair in zip(requests, responses, strict=False) for file in pair]
    return interleaved + requests[len(responses) :] + responses[len(requests) :]


def _prompt_size(response: Path) -> int:
    for _, record in records(response, lambda _: None):
        if usage := reported_usage(mapping(record.get("usage"))):
            return usage.prompt
    return 0
