"""Copilot CLI's transcripts. The records are those of version 1.0.102, with fewer fields."""

import os
from pathlib import Path

from captures import save
from logs import SHOP, outcomes, talk, turns

from memory.window import audit

RULE = "Never touch the billing tables."
FROM_HOOK = '\n\nTool "bash" succeeded. Additional guidance from postToolUse hooks:\nUse spaces.'


def record(kind, **data):
    return {"type": kind, "data": data, "timestamp": "2026-12-31T03:46:57.227Z"}


def session(*records, folder=SHOP, name="events.jsonl"):
    context = {"cwd": folder}
    began = record("session.start", sessionId="867f", copilotVersion="1.0.102", context=context)
    numbered = (one | {"id": f"e{number}"} for number, one in enumerate([began, *records]))
    return save(*numbered, name=name)


def user(text, **keys):
    sent = f"<current_datetime>0</current_datetime>\n\n{text}\n\n<system_reminder>\nUse spaces."
    return record("user.message", content=text, transformedContent=sent, **keys)


def system(mode):
    return record(
        "system.message", role="system", content=f"You are the GitHub Copilot CLI. {mode}"
    )


def reply(text):
    usage = {"model": "claude-sonnet-4.5", "inputTokens": 9000, "cacheReadTokens": 0}
    return record("session.usage_record", usage=usage), record("assistant.message", content=text)


def ran(command, text="", **error):
    outcome = {"error": error} if error else {"result": {"content": text + FROM_HOOK}}
    call = {"toolName": "bash", "arguments": {"command": command}}
    yield record("tool.execution_start", toolCallId=command, **call)
    yield record("tool.execution_complete", toolCallId=command, success=not error, **outcome)


def test_only_typed_words_are_the_persons():
    of_subagent = [user("Never use tabs", source="agent-867f"), *reply("No tabs.")]
    path = session(
        user(RULE),
        *(one | {"agentId": "b17c"} for one in of_subagent),
        *reply("Understood."),
        user("", source="autopilot", isAutopilotContinuation=True),
        user("Always ship with care.", source="skill-ship"),
        record("system.notification", content="<system_notification>Done.</system_notification>"),
        user("/init"),
        user("/ship at noon"),
    )
    assert talk(path) == [("person", RULE), ("agent", "Understood."), ("person", "at noon")]


def test_a_scripts_prompt_is_not_typed_though_a_later_one_may_be():
    path = session(
        user("Port the mailer."),
        system("You are running in non-interactive mode and have no way to communicate."),
        record("session.resume", context={"cwd": f"{SHOP}/web"}),
        user(RULE),
        system("You are an interactive tool that helps users."),
        *reply(""),
    )
    found = [(turn.by_program, turn.folder) for turn in turns(path)]
    assert found == [(True, SHOP), (False, f"{SHOP}/web")]


def test_commands_have_their_real_outcome_without_what_hooks_added():
    path = session(
        *ran("ls", "a\n<shellId: 0 completed with exit code 0>"),
        *ran("make", "no\n<shellId: 1 completed with exit code 2>"),
        *ran("serve", "<command started in background with shellId: 2>"),
        *ran("rm x", message="Denied by preToolUse hook: no", code="denied"),
        *ran("kill", message="Command not executed.", code="failure"),
    )
    assert outcomes(path) == [
        ("ls", 0, False),
        ("make", 2, True),
        ("serve", None, False),
        ("rm x", None, False),
        ("kill", None, True),
    ]
    assert [turn.text for turn in turns(path) if turn.failed] == ["no", "Command not executed."]


def test_a_compaction_keeps_the_persons_messages():
    path = session(
        user(RULE),
        *reply("Understood."),
        record("session.compaction_complete", success=False),
        record("session.compaction_complete", success=True, summaryContent="Mail work."),
        *reply("Done."),
    )
    assert talk(path)[2:] == [("compaction", "Mail work."), ("agent", "Done.")]
    report = audit(path)
    assert (report.format, report.usage.requests) == ("copilot", 2)
    assert [one.lost for one in report.compactions] == [()]


def test_the_projects_own_sessions_are_recalled_and_quoted(memory, cli, monkeypatch):
    sessions = Path.home() / ".copilot/session-state"
    session(user(RULE), folder=os.getcwd(), name=sessions / "867f/events.jsonl")
    session(user("The billing tables are old."), name=sessions / "other/events.jsonl")
    found = cli("recall", "billing tables").out
    assert RULE in found and "are old" not in found
    monkeypatch.setenv("COPILOT_AGENT_SESSION_ID", "867f")
    cli("add", "convention", "Leave billing alone", "--said", RULE)
    assert RULE in Path(memory.show("leave-billing-alone").path).read_text()
