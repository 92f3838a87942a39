"""Where a harness drops an answer, changes it, or would be harmed by it."""

import json
import os

import pytest
from helpers import write_note
from payloads import NUMBERS, after, context, decision, event, start


@pytest.fixture(autouse=True)
def notes(memory):
    decision("queue", "Jobs run on PostgreSQL")
    write_note("lessons/lock", "Delete the stale lock file.", triggers="{errors: [ELOCKED]}")
    write_note("lessons/port", "On `bind: port 8125 is taken by the collector`, stop the agent.")


def loaded(memory):
    return [entry.id for entry in memory.ledger("last") if entry.action == "loaded"]


def gemini_ran(text, command="npm ci"):
    response = {"llmContent": f"<untrusted_context>\n{text}\n</untrusted_context>"}
    call = {"tool_name": "run_shell_command", "tool_input": {"command": command}}
    return event("AfterTool", **call, tool_response=response)


def from_cursor(name, **fields):
    common = {"conversation_id": "c", "cursor_version": "3", "workspace_roots": [os.getcwd()]}
    return common | {"hook_event_name": name} | fields


@pytest.mark.parametrize("source", ["startup", "resume", "clear"])
def test_gemini_is_briefed_with_the_next_prompt_which_still_brings_its_notes(hook, memory, source):
    assert hook(start(source), "--harness", "gemini").keys() <= {"systemMessage"}
    pasted = "Why this?\nError: bind: port 8125 is taken by the collector"
    text = context(hook(event("BeforeAgent", prompt=pasted)))
    assert "PostgreSQL" in text and "stop the agent" in text
    assert loaded(memory) == ["decisions/queue", "lessons/port"]
    assert hook(event("BeforeAgent", prompt="Go on")) == {}


def test_a_resume_that_compacts_at_once_is_briefed_once(hook):
    events = [event("PostCompact", trigger="auto"), start("resume"), start("compact")]
    texts = [context(hook(payload, "--harness", "codex")) for payload in events * 2]
    assert ["PostgreSQL" in text for text in texts] == [False, True, False] * 2


def test_only_gemini_is_told_of_its_escapes_and_only_where_there_are_some(hook):
    write_note("lessons/quiet", "Add `2>&1`.", triggers="{commands: [make]}")
    assert "angle brackets" in context(hook(gemini_ran("Output: ok", "make")))
    assert "angle" not in context(hook(gemini_ran("Output: ELOCKED\nExit Code: 1")))
    before = event("PreToolUse", "other", tool_name="Bash", tool_input={"command": "make"})
    assert context(hook(before)).endswith("Add `2>&1`.")


@pytest.mark.parametrize(
    ("text", "failed"),
    [
        ("Output: ELOCKED\nSignal: 9\nProcess Group PGID: 7", True),
        ("Output: ELOCKED\nSignal: 15\nBackground PIDs: 8, 9\nProcess Group PGID: 7", True),
        ("Command was automatically cancelled because it exceeded the timeout.\nELOCKED", True),
        ("Output: ELOCKED\nSignal: 9\nis what the log says\nProcess Group PGID: 7", False),
        ("Output: ELOCKED\nProcess Group PGID: 7", False),
    ],
)
def test_a_command_that_gemini_killed_has_failed(hook, text, failed):
    assert ("stale lock" in context(hook(gemini_ran(text)))) == failed


@pytest.mark.parametrize(
    "text", [f"Output: {NUMBERS}Signal: 9", f"Command is running in background. PID: 7.\n{NUMBERS}"]
)
def test_a_receipt_claims_no_success_for_a_command_that_did_not_end_by_itself(hook, text):
    assert "exit status 0" not in hook(gemini_ran(text), "--spill")["reason"]


@pytest.mark.parametrize(
    ("harness", "whole", "spilled"),
    [
        ("claude-code", "Skill Agent Task mcp__memory__search mcp__halflife__facts", "mcp__a__b"),
        ("gemini", "activate_skill invoke_agent mcp_memory_check", "mcp_db_check"),
        ("cursor", "MCP:read MCP:recall MCP:search MCP:halflife:facts", "MCP:rows"),
    ],
)
def test_skills_reports_and_our_own_answers_are_never_spilled(hook, harness, whole, spilled):
    def is_spilled(tool):
        payload = after(tool, {}, {"content": [{"type": "text", "text": NUMBERS}]})
        return ".spill.txt" in str(hook(payload, "--harness", harness, "--spill"))

    assert [tool for tool in [*whole.split(), spilled] if is_spilled(tool)] == [spilled]


def test_cursor_is_answered_once_when_it_also_runs_claude_codes_hooks(hook, cli, on_path):
    def briefs(harness):
        return "additional_context" in hook(from_cursor("sessionStart"), "--harness", harness)

    cli("setup", "claude-code")
    assert briefs("claude-code")
    assert "third-party hooks" in cli("setup", "cursor").out
    assert briefs("cursor") and not briefs("claude-code")


def test_cursor_always_gets_json_and_no_note_that_it_would_drop(cli, hook, memory):
    hook(from_cursor("sessionStart"))
    pasted = "Error: bind: port 8125 is taken by the collector"
    for name in ("beforeSubmitPrompt", "UserPromptSubmit", "preToolUse"):
        assert cli("hook", stdin=json.dumps(from_cursor(name, prompt=pasted))).out == "{}\n"
    assert loaded(memory) == ["decisions/queue"]
