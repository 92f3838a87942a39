"""Reading a transcript as the hook events that its harness would have sent."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from memory.errors import HalflifeError
from memory.transcripts.api_shapes import Block, blocks
from memory.transcripts.claude_code import ClaudeCode
from memory.transcripts.codex import Codex
from memory.transcripts.json_records import Json, Warn, mapping, parsed, records, sequence, string


class LoggedEvent(NamedTuple):
    line: int
    harness: str
    fields: Json


def hook_events(path: Path, warn: Warn) -> Iterator[LoggedEvent]:
    """The prompts, tool calls, results and compactions of a Claude Code or Codex transcript."""
    log = _Log()
    harness = ""
    for line, record in records(path, warn):
        if Codex.recognises(record):
            harness, events = "codex", log.from_codex(record)
        elif ClaudeCode.recognises(record):
            harness, events = "claude-code", log.from_claude_code(record)
        else:
            continue
        for fields in events:
            yield LoggedEvent(line, harness, {"cwd": log.folder, **fields})
    if not harness:
        raise HalflifeError("unknown_format", f"{path} is no transcript of Claude Code or Codex.")


class _Log:
    """What a record needs to know of those before it."""

    def __init__(self) -> None:
        self.folder = ""
        self._seen_ids: set[str] = set()
        self._open_calls: dict[str, Json] = {}

    def from_claude_code(self, record: Json) -> Iterator[Json]:
        uuid = string(record.get("uuid"))
        if uuid in self._seen_ids or record.get("isMeta") or record.get("isCompactSummary"):
            return
        if uuid:
            self._seen_ids.add(uuid)
        self.folder = string(record.get("cwd")) or self.folder
        agent = (string(record.get("agentId")) or "subagent") if record.get("isSidechain") else ""
        if record.get("subtype") == "compact_boundary":
            yield {"hook_event_name": "PostCompact", "agent_id": agent}
            return
        content = mapping(record.get("message")).get("content")
        parts = map(mapping, sequence(content))
        failed_ids = {string(part.get("tool_use_id")) for part in parts if part.get("is_error")}
        typed = []
        for block in blocks({"role": record["type"], "content": content}):
            if block.kind == "user":
                typed.append(block.text)
            elif block.kind == "call":
                yield self._call(block) | {"agent_id": agent}
            elif call := self._open_calls.pop(block.call_id, None):
                if block.call_id in failed_ids:
                    result: Json = {"hook_event_name": "PostToolUseFailure", "error": block.text}
                else:
                    result = _result({"stdout": block.text})
                yield call | result | {"agent_id": agent}
        # A subagent's task is no prompt: no hook sees it.
        if typed and not agent:
            yield _prompt("\n".join(typed))

    def from_codex(self, record: Json) -> Iterator[Json]:
        payload = mapping(record.get("payload"))
        self.folder = string(payload.get("cwd")) or self.folder
        if record["type"] == "compacted":
            yield {"hook_event_name": "PostCompact"}
        elif record["type"] == "response_item":
            for block in blocks(payload):
                if block.kind == "user":
                    yield _prompt(block.text)
                elif block.kind == "call":
                    yield self._call(block)
                elif call := self._open_calls.pop(block.call_id, None):
                    yield call | _result(block.text)

    def _call(self, block: Block) -> Json:
        arguments = mapping(parsed(block.text)) or block.text
        call = {"hook_event_name": "PreToolUse", "tool_name": block.tool, "tool_input": arguments}
        self._open_calls[block.call_id] = call
        return call


def _prompt(text: str) -> Json:
    return {"hook_event_name": "UserPromptSubmit", "prompt": text}


def _result(response: object) -> Json:
    return {"hook_event_name": "PostToolUse", "tool_response": response}
