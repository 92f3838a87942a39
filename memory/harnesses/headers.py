"""Which harness wrote a transcript, and of which conversation. No reader has to load for that."""

import contextlib
import hashlib
import os
import re
from pathlib import Path

from memory.harnesses import CLAUDE_CODE, CODEX, GEMINI
from memory.harnesses.api_shapes import text_of
from memory.harnesses.claude_code.lines import is_sidechain
from memory.harnesses.events import Header, Log
from memory.support.json_records import Json, mapping, sequence, string

_CODEX_RECORD_TYPES = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")


def header_in(record: Json, log: Log) -> tuple[str, Header] | None:
    """A harness's name and the header, if only that harness's transcripts can have this record."""
    for harness, find in ((CLAUDE_CODE, _claude_code), (CODEX, _codex), (GEMINI, _gemini)):
        if header := find(record, log):
            return harness.name, header
    return None


def _claude_code(record: Json, log: Log) -> Header | None:
    is_message = record.get("type") in ("user", "assistant")
    has_content = "content" in mapping(record.get("message"))
    if not (is_message and has_content) and record.get("subtype") != "compact_boundary":
        return None
    is_subagent = is_sidechain(record)
    conversation = string(record.get("sessionId") or record.get("session_id"))
    # A resumed copy starts with lines that carry the id of the original.
    if not is_subagent and re.fullmatch(r"[0-9a-f]{8}-[0-9a-f-]{27}", log.path.stem):
        conversation = log.path.stem
    return Header(conversation, string(record.get("cwd")), is_subagent)


def _codex(record: Json, log: Log) -> Header | None:
    if record.keys() >= {"id", "timestamp", "instructions"} and "model" not in record:
        return Header(string(record["id"]), _folder_in_first_message(log))
    if record.get("type") not in _CODEX_RECORD_TYPES or not isinstance(record.get("payload"), dict):
        return None
    meta = record["payload"] if record["type"] == "session_meta" else {}
    source = mapping(meta.get("source"))
    is_subagent = "subagent" in source or meta.get("thread_source") == "subagent"
    spawn = mapping(mapping(source.get("subagent")).get("thread_spawn"))
    parent = spawn.get("parent_thread_id") or meta.get("parent_thread_id")
    conversation = parent if is_subagent and parent else meta.get("id")
    return Header(string(conversation), string(meta.get("cwd")), is_subagent)


def _folder_in_first_message(log: Log) -> str:
    """The first versions of Codex named the folder only to the model."""
    for _, record in log.preview():
        if record.get("role") == "user":
            text = text_of(record.get("content"))
            named = re.search(r"(?:<cwd>|Current working directory: )([^<\n]+)", text)
            return named[1] if named else ""
    return ""


def _gemini(record: Json, log: Log) -> Header | None:
    if not string(record.get("sessionId")) or not string(record.get("projectHash")):
        return None
    is_subagent = record.get("kind") == "subagent"
    folders = log.path.absolute().parents
    conversation = record["sessionId"]
    if is_subagent and folders[0].parent.name == "chats":
        conversation = folders[0].name
    # The file has only the hash of its project's path, which is written out above `chats`.
    candidates = [*map(gemini_project_of, folders[1:3]), *sequence(record.get("directories"))]
    matching = [
        path for path in map(string, candidates) if gemini_hash(path) == record["projectHash"]
    ]
    return Header(conversation, matching[0] if matching else "", is_subagent)


def gemini_project_of(folder: Path) -> str:
    """The project whose sessions are kept under `folder`, or empty if it does not say."""
    with contextlib.suppress(OSError):
        return os.fsdecode((folder / ".project_root").read_bytes()).strip()
    return ""


def gemini_hash(project: str) -> str:
    return hashlib.sha256(project.encode(errors="replace")).hexdigest()
