"""From paths to conversations: which files, in which order, and by which reader."""

import re
from collections.abc import Iterable
from pathlib import Path

from memory.errors import HalflifeError
from memory.transcripts.api_shapes import reported
from memory.transcripts.api_traffic import ApiTraffic
from memory.transcripts.claude_code import ClaudeCode
from memory.transcripts.codex import Codex
from memory.transcripts.conversation import Conversation
from memory.transcripts.json_records import Warn, mapping, records
from memory.walk import LINK, walk

_PATIENCE = 1000
"""Records of no known kind that may open a file."""
_RANDOM_NAME = re.compile(r"[0-9a-f]{8}-[0-9a-f-]{27}\.request\.json")
_CAPTURE_SUFFIXES = (".json", ".jsonl", ".ndjson")
_FORMATS = (
    "Anthropic Messages, OpenAI Chat or OpenAI Responses request bodies as JSON or JSON Lines, "
    "or a Claude Code or Codex transcript"
)


def read(paths: Iterable[Path], warn: Warn) -> list[Conversation]:
    """Every conversation in the files. Only a folder may hold files of other kinds."""
    named = list(paths)
    files = [file for path in named for file in (_listed(path) if path.is_dir() else [path])]
    traffic, found = ApiTraffic(), list[Conversation]()
    for file in _by_time(files, warn) if any(map(_is_random, files)) else files:
        try:
            found += _read_file(file, traffic, warn)
        except HalflifeError as error:
            if file in named or error.code == "too_large":
                raise
            warn(f"Skipped: {error.message}")
    found = [it for it in traffic.conversations + found if it.window or it.requests]
    if not found:
        where = ", ".join(map(str, named))
        raise HalflifeError("unknown_format", f"No request in {where}. Give {_FORMATS}.")
    return found


def _read_file(path: Path, traffic: ApiTraffic, warn: Warn) -> list[Conversation]:
    transcript: ClaudeCode | Codex | None = None
    known = False
    for number, (line, record) in enumerate(records(path, warn)):
        place = f"{path}:{line}"
        if transcript is None:
            transcript = next((it() for it in (ClaudeCode, Codex) if it.recognises(record)), None)
        try:
            if transcript is not None:
                transcript.feed(record, place)
            elif traffic.feed(record, place):
                known = True
            elif known:
                warn(f"{place}: neither a request nor a response, so it was left out.")
            elif number == _PATIENCE:
                break
        except RecursionError:
            raise HalflifeError(
                "too_large", f"{place}: the JSON is nested too deeply. Remove that record."
            ) from None
    if transcript is not None:
        transcript.finish()
        return [transcript.conversation]
    if not known:
        raise HalflifeError("unknown_format", f"{path} is in no known format. Give {_FORMATS}.")
    return []


def _listed(folder: Path) -> list[Path]:
    """A folder's captures, ordered by the numbers in their names. Git often ignores captures."""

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


def _is_random(file: Path) -> bool:
    return _RANDOM_NAME.fullmatch(file.name) is not None


def _by_time(files: list[Path], warn: Warn) -> list[Path]:
    """Bodies under random names are ordered by time, or by size if a copy has reset the times."""
    times = {file: file.stat().st_mtime for file in files}
    files = sorted(files, key=lambda file: (times[file], not _is_random(file)))
    requests = [file for file in files if _is_random(file)]
    if len(requests) < 2 or times[files[-1]] - times[files[0]] >= 1:
        return files
    warn("These files all have one modification time, so they were put in order of size.")
    requests.sort(key=lambda file: file.stat().st_size)
    responses = sorted((file for file in files if not _is_random(file)), key=_prompt_size)
    pairs = [file for pair in zip(requests, responses, strict=False) for file in pair]
    return pairs + requests[len(responses) :] + responses[len(requests) :]


def _prompt_size(response: Path) -> int:
    for _, record in records(response, lambda _: None):
        if usage := reported(mapping(record.get("usage"))):
            return usage.prompt
    return 0
