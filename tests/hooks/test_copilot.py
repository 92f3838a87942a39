"""Copilot CLI's hooks. The payloads have the fields that version 1.0.102 sent."""

import os

import pytest
from helpers import write_note
from payloads import SESSION, context, decision, start

from memory.harnesses import actor_for_client, read_hook
from memory.setup.hook_failures import recent_failures

TIME = "2026-12-31T03:51:34.069Z"
ERROR = "bind: port 8125 is taken by the collector"
PLAN = (
    "[[PLAN]] I want to create an implementation plan. Please:\n"
    "1. Analyze the codebase to understand the current state\n\nMy request: "
)
SKILL = (
    'The user explicitly invoked the "/ship" skill. Follow its instructions now.\n\n'
    '<skill-context name="ship">\nAlways ship with care.\n\n\n{}</skill-context>'
)


@pytest.fixture(autouse=True)
def notes(memory):
    decision("queue", "Jobs run on PostgreSQL")
    write_note("lessons/lock", "Delete the stale lock file.", triggers="{errors: [ELOCKED]}")
    write_note("lessons/port", f"On `{ERROR}`, stop the agent.")
    write_note("lessons/cents", "`billing/usage.py` counts tenths of a cent.")
    forbids = "{commands: ['touch release*'], code: ['utcnow(']}"
    write_note("conventions/care", "Auckland was billed late.", forbids=forbids)


@pytest.fixture(params=["copilot", "claude-code"])
def send(hook, request):
    """Sends an event to its own hook, or to Claude Code's."""
    return lambda payload: hook(payload, "--harness", request.param)


def event(name, **fields):
    common = {"session_id": SESSION, "timestamp": TIME, "cwd": os.getcwd()}
    return {"hook_event_name": name} | common | fields


def before(tool, arguments, **fields):
    return event("PreToolUse", tool_name=tool, tool_input=arguments, **fields)


def ran(text):
    result = {"result_type": "success", "text_result_for_llm": text}
    call = {"tool_name": "Bash", "tool_input": {"command": "npm ci", "description": "Install"}}
    return event("PostToolUse", **call, tool_result=result)


def test_the_briefing_and_notes_come_in_its_own_form(send, memory):
    assert "PostgreSQL" in send(event("SessionStart", source="new"))["additionalContext"]
    asked = event("UserPromptSubmit", prompt=f"Why this?\nError: {ERROR}")
    assert "stop the agent" in send(asked)["additionalContext"]
    read = before("Read", {"path": os.path.abspath("billing/usage.py")})
    assert "tenths of a cent" in send(read)["additionalContext"]
    assert {entry.by for entry in memory.ledger("last")} == {"copilot"}


@pytest.mark.parametrize("status", [0, 1])
def test_only_the_last_line_tells_that_a_command_failed(send, status):
    reply = send(ran(f"ELOCKED\n<shellId: 0 completed with exit code {status}>"))
    assert ("stale lock" in str(reply)) == bool(status)


def test_another_tool_fails_with_an_event_of_its_own(send):
    call = {"tool_name": "Read", "tool_input": {"path": "a"}}
    assert "stale lock" in str(send(event("PostToolUseFailure", **call, error="ELOCKED")))


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("Bash", {"command": "touch release.stamp", "description": "Stamp"}),
        ("Write", {"path": "clock.py", "file_text": "now = utcnow()\n"}),
        ("Edit", {"path": "clock.py", "old_str": "now = 0", "new_str": "now = utcnow()"}),
        ("Edit", "*** Begin Patch\n*** Add File: clock.py\n+now = utcnow()\n*** End Patch\n"),
    ],
)
def test_commands_and_code_are_refused(send, tool, arguments):
    reply = send(before(tool, arguments))
    assert reply["permissionDecision"] == "deny" and "Auckland" in reply["permissionDecisionReason"]


def test_the_briefing_follows_a_compaction_once(send):
    send(event("SessionStart", source="new"))
    path = f"/home/a/.copilot/session-state/{SESSION}/events.jsonl"
    assert send(event("PreCompact", transcript_path=path, trigger="auto")) == {}
    assert ["PostgreSQL" in str(send(ran("ok"))) for _ in range(2)] == [True, False]


def test_a_subagent_is_briefed_and_has_a_context_of_its_own(send, memory):
    ids = {"agent_id": "b17c", "agent_type": "general-purpose", "parent_agent_id": SESSION}
    began = {"sessionId": SESSION, "timestamp": 1798688818733, "cwd": os.getcwd()}
    assert "PostgreSQL" in send(began | ids | {"agentName": "general-purpose"})["additionalContext"]
    assert send(event("UserPromptSubmit", prompt=f"Error: {ERROR}", session_id="b17c", **ids)) == {}
    read = before("Read", {"path": "billing/usage.py"})
    own = read | ids | {"session_id": "b17c"}
    assert [bool(send(payload)) for payload in (own, own, read)] == [True, False, True]
    assert read_hook(own)[1].conversation == SESSION
    assert not recent_failures(memory.workspace.store.root)


@pytest.mark.parametrize(
    ("prompt", "typed"),
    [
        (f"{PLAN}use tabs", "use tabs"),
        (SKILL.format("ARGUMENTS: at noon\n"), "at noon"),
        (SKILL.format(""), ""),
        ("You have not yet marked the task as complete using the task_complete tool.", ""),
        ('<system_notification>\nShell command "x" has exited.\n</system_notification>', ""),
    ],
)
def test_a_prompt_is_only_what_was_typed(prompt, typed):
    assert read_hook(event("UserPromptSubmit", prompt=prompt))[1].text == typed


def test_with_both_hook_files_only_its_own_answers(hook, cli, on_path, monkeypatch):
    for name in ("claude-code", "copilot"):
        cli("setup", name)
    monkeypatch.setenv("COPILOT_PROJECT_DIR", os.getcwd())
    began = event("SessionStart", source="new", cwd=os.path.abspath("knowledge"))
    assert hook(began, "--harness", "claude-code") == {}
    assert "PostgreSQL" in hook(began, "--harness", "copilot")["additionalContext"]


def test_a_harness_that_it_started_is_not_taken_for_it(hook, monkeypatch):
    for name in ("COPILOT_CLI", "COPILOT_PROJECT_DIR", "COPILOT_AGENT_SESSION_ID"):
        monkeypatch.setenv(name, "1")
    assert "PostgreSQL" in context(hook(start(), "--harness", "claude-code"))
    assert read_hook(start(transcript_path=None), "codex")[0].name == "codex"
    assert read_hook(start(timestamp=TIME, transcript_path=""), "gemini")[0].name == "gemini"


@pytest.mark.parametrize(
    ("actor", "client", "credited"),
    [
        ("claude-code", "copilot-cli", "copilot"),
        ("copilot", "claude-code", "claude-code"),
        ("claude-code", "inspector", "claude-code"),
        ("reviewer", "copilot-cli", "reviewer"),
    ],
)
def test_the_shared_server_credits_the_harness_that_calls_it(actor, client, credited):
    assert actor_for_client(actor, client) == credited
