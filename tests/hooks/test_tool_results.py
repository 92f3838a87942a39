"""Spilling, and each harness's own dialect."""

import json
import os
import re
from pathlib import Path

import pytest
from helpers import write_note
from payloads import (
    NUMBERS,
    after,
    before,
    configure,
    context,
    decision,
    event,
    shell,
    start,
)


def replaced(reply):
    return reply["hookSpecificOutput"]["updatedToolOutput"]


def saved(receipt):
    return Path(re.search(r"\S+\.spill\.txt", receipt)[0]).read_text()


def test_nothing_is_spilled_unless_it_is_switched_on(hook):
    large = after("Bash", "make", shell(NUMBERS, "make: Error 2 (ignored)"))
    assert hook(large) == {}
    configure("[hooks]\nspill = true")
    assert hook(after("Bash", "make", shell(NUMBERS[:900]))) == {}
    result = replaced(hook(large))
    assert result.keys() == large["tool_response"].keys()
    assert saved(result["stdout"]) == f"{NUMBERS}\nmake: Error 2 (ignored)"
    assert "exit status 0 | first: 1 |" in result["stdout"] and "\n" not in result["stdout"]
    assert result["stderr"] == "make: Error 2 (ignored)"


def test_output_that_the_host_cut_is_spilled_whole(hook):
    Path("all.txt").write_text(NUMBERS * 3)
    response = shell(NUMBERS, persistedOutputPath=os.path.abspath("all.txt"), persistedOutputSize=9)
    result = replaced(hook(after("Bash", "make", response), "--spill"))
    assert saved(result["stdout"]) == NUMBERS * 3 and "persistedOutputPath" not in result


@pytest.mark.parametrize(
    ("tool", "arguments", "spills"),
    [
        ("Read", {"file_path": "big.txt"}, False),
        ("Write", {"file_path": "big.txt"}, False),
        ("mcp__files__read_text_file", {"path": "big.txt"}, False),
        ("mcp__memory__read", {"id": "note"}, False),
        ("Grep", {"path": ".memory/spill/0a.spill.txt"}, False),
        ("Bash", "grep . .memory/spill/0a.spill.txt", False),
        ("Bash", "cat big.txt", False),
        ("Bash", "cd src && sed -n '1,900p' big.txt", False),
        ("Bash", "sudo /bin/tail -n 900 big.txt", False),
        ("Bash", "git show HEAD:big.txt", False),
        ("Bash", "pytest | tail -n 900", True),
        ("Bash", "make | cat", True),
        ("Bash", "git show HEAD", True),
        ("Grep", {"pattern": "cat"}, True),
    ],
)
def test_a_file_that_the_agent_asked_for_is_never_spilled(hook, tool, arguments, spills):
    assert bool(hook(after(tool, arguments, {"content": NUMBERS}), "--spill")) == spills


def test_an_mcp_result_keeps_its_images_and_all_of_its_data(hook):
    image = {"type": "image", "data": "QUJD" * 9000}
    assert hook(after("mcp__web__shot", {}, [image]), "--spill") == {}
    blocks = [{"type": "text", "text": NUMBERS}, image]
    receipt, kept = replaced(hook(after("mcp__web__shot", {}, blocks), "--spill"))
    assert saved(receipt["text"]) == NUMBERS and kept == image
    rows = [{"id": number, "text": "a row"} for number in range(900)]
    assert json.loads(saved(replaced(hook(after("mcp__db__rows", {}, rows), "--spill")))) == rows
    both = {"content": blocks[:1], "structuredContent": {"total": "ninety"}}
    result = replaced(hook(after("mcp__db__rows", {}, both), "--spill"))
    assert "ninety" in saved(result["content"][0]["text"])


@pytest.fixture
def notes(memory):
    decision("queue", "Jobs run on PostgreSQL")
    write_note("conventions/sql", "Each needs a way back.", applies_to="db/**")
    write_note("lessons/lock", "Delete the stale lock file.", triggers="{errors: [ELOCKED]}")
    configure('[hooks.block]\n"*search*" = "The network is closed."')


def test_codex(hook, notes):
    def send(payload):
        return hook(payload | {"transcript_path": None}, "--harness", "codex", "--spill")

    assert send(start())["hookSpecificOutput"].keys() == {"hookEventName", "additionalContext"}
    patch = "*** Begin Patch\n*** Update File: db/001.sql\n@@\n-a\n+b\n*** End Patch"
    assert "a way back" in context(send(before("apply_patch", patch)))
    assert send(after("Bash", "cat notes.txt", "ELOCKED\n")) == {}
    assert "stale lock" in context(send(after("Bash", "npm ci", "ELOCKED\n")))
    assert send(after("Bash", "seq 3000; exit 7", NUMBERS)) == {}
    assert send(after("mcp__db__rows", {}, {"content": [{"type": "text", "text": NUMBERS}]})) == {}
    assert send(event("PostCompact", trigger="auto")) == {}
    assert "PostgreSQL" in context(send(start("compact")))


def test_gemini(hook, notes):
    def ran(command, output):
        text = f"<untrusted_context>\nOutput: {output}\nProcess Group PGID: 7\n</untrusted_context>"
        call = {"tool_name": "run_shell_command", "tool_input": {"command": command}}
        return hook(event("AfterTool", **call, tool_response={"llmContent": text}), "--spill")

    assert hook(start(), "--harness", "gemini") == {}
    assert "PostgreSQL" in context(hook(event("BeforeAgent", prompt="Hello")))
    refusal = hook(event("BeforeTool", tool_name="google_web_search", tool_input={}))
    assert refusal["decision"] == "deny" and "The network is closed." in refusal["reason"]
    edit = {"tool_name": "replace", "tool_input": {"file_path": "db/001.sql"}}
    assert hook(event("BeforeTool", **edit)) == {}
    assert "a way back" in context(hook(event("AfterTool", **edit, tool_response={})))
    assert ran("grep -r ELOCKED", "ELOCKED") == {}
    assert "stale lock" in context(ran("npm ci", "ELOCKED\nExit Code: 1"))
    assert "exit status 7 | first: 1 |" in ran("make", f"{NUMBERS}Exit Code: 7")["reason"]
    assert hook(event("PreCompress", trigger="auto")) == {} == ran("ls", "a")
    assert hook(event("PreCompress", trigger="manual")) == {}
    assert "PostgreSQL" in context(hook(event("BeforeAgent", prompt="Go on")))


def test_cursor(hook, notes):
    def send(name, **fields):
        common = {"conversation_id": "c", "cursor_version": "3", "workspace_roots": [os.getcwd()]}
        return hook(common | {"hook_event_name": name} | fields, "--spill")

    assert "PostgreSQL" in send("sessionStart")["additional_context"]
    assert send("preToolUse", tool_name="WebSearch")["permission"] == "deny"
    assert send("preToolUse", tool_name="Shell", tool_input={"command": "ls"}) == {}
    reply = send("postToolUseFailure", tool_name="Shell", error_message="ELOCKED")
    assert "stale lock" in reply["additional_context"]
    assert send("postToolUse", tool_name="Shell", tool_output=NUMBERS) == {}
    output = json.dumps({"content": [{"type": "text", "text": NUMBERS}]})
    reply = send("postToolUse", tool_name="MCP:rows", tool_output=output)
    assert saved(reply["updated_mcp_tool_output"]["content"][0]["text"]) == NUMBERS
