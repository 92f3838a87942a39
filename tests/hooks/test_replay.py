"""`eval --replay`, on invented transcripts."""

import json
from pathlib import Path

import pytest
from helpers import write_note

ERROR = 'database "crm" is being accessed by other users'
PROJECT = "/nowhere/shop"


def save(path, records):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text("".join(f"{json.dumps(record)}\n" for record in records))


def message(role, content):
    return {"type": role, "cwd": PROJECT, "message": {"role": role, "content": content}}


def call(name, arguments, result="ok", is_error=False):
    yield message("assistant", [{"type": "tool_use", "id": "1", "name": name, "input": arguments}])
    answer = {"type": "tool_result", "tool_use_id": "1", "content": result, "is_error": is_error}
    yield message("user", [answer])


@pytest.fixture(autouse=True)
def notes(memory):
    write_note("lessons/cents", "`billing/usage.py` counts in cents.")
    write_note("lessons/drop", 'On `database "shop" is being accessed by other users`, wait.')


def test_a_claude_code_conversation_is_played_and_nothing_is_recorded(cli):
    read = list(call("Read", {"file_path": f"{PROJECT}/billing/usage.py"}))
    save("old/chat.jsonl", [
        message("user", "ok, go on"),
        message("user", "<task-notification>done</task-notification>"),
        *read,
        *read,
        *call("Bash", {"command": "make reset"}, ERROR, is_error=True),
        {"type": "system", "subtype": "compact_boundary"},
        *read,
    ])  # fmt: skip
    save("old/other.jsonl", [{"no": "transcript"}])
    cli("goal", "Waiting for the next conversation")
    result = cli.json("eval", "--replay", "old")
    assert result["prompts"] == {"count": 1, "answered": 0}
    assert result["calls"] == {"count": 4, "answered": 2}
    assert result["failures"] == {"count": 1, "answered": 1}
    assert result["notes"] == [
        {"id": "lessons/cents", "count": 2},
        {"id": "lessons/drop", "count": 1},
    ]
    assert result["tokens"] > 0
    shown = cli("eval", "--replay", "old/chat.jsonl", "old/chat.jsonl", "--show").out
    assert "call at old/chat.jsonl:3" in shown and "counts in cents" in shown
    assert "8 tool calls: 4 answered (50.0%)" in shown
    assert not Path(".memory/conversations").exists() and "Waiting" in cli("goal").out


def test_a_codex_conversation_is_played(memory):
    items = [
        {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "go on"}]},
        {"type": "function_call", "name": "exec_command", "call_id": "1",
         "arguments": json.dumps({"cmd": "cat billing/usage.py; make reset"})},
        {"type": "function_call_output", "call_id": "1", "output": f"Exit code: 2\n{ERROR}"},
    ]  # fmt: skip
    meta = {"type": "session_meta", "payload": {"cwd": PROJECT}}
    save(
        "old/rollout.jsonl", [meta, *({"type": "response_item", "payload": item} for item in items)]
    )
    result = memory.replay("old/rollout.jsonl")
    assert [(moment.kind, moment.line) for moment in result.moments] == [
        ("call", 3),
        ("failure", 4),
    ]
    assert result.prompts.count == 1


def test_a_file_that_is_no_transcript_is_an_error(cli):
    save("old/other.jsonl", [{"no": "transcript"}])
    assert "no transcript" in cli("eval", "--replay", "old/other.jsonl", status=1).err
    assert "--replay" in cli("eval", "--show", status=2).err
