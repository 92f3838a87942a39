"""The turns of a transcript, as the hook events that its harness would have sent."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from memory.harnesses.transcripts import Turn, read_transcript
from memory.support.json_records import Json, Warn


class LoggedEvent(NamedTuple):
    line: int
    harness: str
    fields: Json


def hook_events(path: Path, warn: Warn) -> Iterator[LoggedEvent]:
    """The prompts, tool calls, results and compactions, under Claude Code's names for them."""
    transcript = read_transcript(path, warn)
    agent = path.stem if transcript.is_subagent else ""
    for turn in transcript.turns():
        if fields := _fields(turn):
            fields |= {"cwd": turn.folder or transcript.folder, "agent_id": agent}
            yield LoggedEvent(turn.line, transcript.harness, fields)


def _fields(turn: Turn) -> Json | None:
    if turn.kind == "compaction":
        return {"hook_event_name": "PostCompact"}
    # What a person answers to a call is no prompt: no hook sees it.
    if turn.kind == "person" and not turn.call_id:
        return {"hook_event_name": "UserPromptSubmit", "prompt": turn.text}
    if turn.kind not in ("call", "result"):
        return None
    arguments = dict(turn.arguments)
    if turn.command:
        arguments["command"] = turn.command
    call = {"tool_name": turn.tool, "tool_input": arguments}
    if turn.kind == "call":
        return {"hook_event_name": "PreToolUse", **call}
    if turn.failed:
        return {"hook_event_name": "PostToolUseFailure", **call, "error": turn.text}
    response = {"output": turn.text, "exit_code": turn.status}
    return {"hook_event_name": "PostToolUse", **call, "tool_response": response}
