"""The real Claude Code CLI, against a stand-in for the model. Set CLAUDE_CLI to its path."""

import json
import os
import re
from pathlib import Path

import pytest
from helpers import write_note
from standin import call, claude, model, say

PROGRAM = os.environ.get("CLAUDE_CLI")
pytestmark = pytest.mark.skipif(not PROGRAM, reason="CLAUDE_CLI does not name the Claude Code CLI")


def test_a_lesson_without_triggers_arrives_on_an_edit_and_on_a_failure(cli, memory, on_path):
    write_note("lessons/cents", "`billing/usage.py` counts in tenths of a cent.")
    error = 'database "shop" is being accessed by other users'
    write_note("lessons/drop", f"On `{error}`, stop the mail worker first.")
    Path("reset.sh").write_text(f"echo 'ERROR: {error.replace('shop', 'crm_test')}'; exit 1")
    cli("index")
    cli("setup", "claude-code")
    script = [
        call("Write", file_path=os.path.abspath("billing/usage.py"), content="RATE = 3\n"),
        call("Bash", command="cat reset.sh"),
        call("Bash", command="sh reset.sh"),
    ]
    with model(script) as (url, requests):
        claude(PROGRAM, url, "Get to work", "--allowedTools", "Bash,Write")
    sent = [json.dumps(request["messages"]) for request in requests[:4]]
    assert ["tenths of a cent" in text for text in sent] == [False, True, True, True]
    assert ["stop the mail worker" in text for text in sent] == [False, False, False, True]


def test_what_claude_code_sends_to_the_model(cli, memory, on_path):
    write_note("decisions/queue", title="Jobs run on PostgreSQL", status="accepted", owner="ops")
    write_note("lessons/seq", "Pass -w for equal widths.", triggers="{commands: [seq]}")
    write_note("lessons/lock", "Delete the stale lock file.", triggers="{errors: [ELOCKED]}")
    with open("memory.toml", "a") as file:
        file.write('[hooks.block]\nWrite = "the tree is frozen"\n')
    cli("index")
    cli("setup", "claude-code", "--spill")
    script = [
        call("Bash", command='memory goal "Port the mailer"'),
        call("Bash", command="seq 1 20000"),
        call("Write", file_path=os.path.abspath("new.txt"), content="text"),
        call("Bash", command="echo ELOCKED; exit 1"),
        call("Grep", pattern="^1.*", path="numbers.txt", output_mode="content", head_limit=1500),
        call("mcp__memory__search", query="job queue"),
        call("Bash", command="memory add lesson 'Mail is slow'"),
        call("Agent", description="Read", prompt="Which queue?", subagent_type="memory-digest"),
    ]
    Path("numbers.txt").write_text("".join(f"{number}\n" for number in range(10_000, 20_000)))
    options = ["--allowedTools", "Bash,Write,Grep,Agent,mcp__memory", "--mcp-config", ".mcp.json"]
    with model(script) as (url, requests):
        claude(PROGRAM, url, "Get to work. Never mail real customers from a test.", *options)
        first, last = (json.dumps(request["messages"]) for request in (requests[0], requests[7]))
        subagent = next(
            request for request in requests if "memory digest" in json.dumps(request["system"])
        )
        script[:] = [say("<summary>The goal is to port the mailer.</summary>")]
        claude(PROGRAM, url, "/compact", "--continue")
        compacted = len(requests)
        claude(PROGRAM, url, "Go on", "--continue")

    assert "Jobs run on PostgreSQL" in first and "memory check" in first
    assert "Jobs run on PostgreSQL" in json.dumps(subagent["messages"])
    spilled = re.search(r"Saved 20,000 lines \S+ bytes\) to (\S+) \| exit status 0", last)
    assert Path(spilled[1]).read_text().split() == [str(number) for number in range(1, 20_001)]
    assert "Saved 1,500 lines" in last
    assert "the tree is frozen" in last and not Path("new.txt").exists()
    assert "Write" in [tool["name"] for tool in requests[7]["tools"]]
    for text in ("equal widths", "stale lock", "The current goal: Port the mailer", "binding, "):
        assert text in last
    assert memory.show("Mail is slow").history[0].by == "claude-code"
    assert "Begin the summary with what still binds" in json.dumps(requests[compacted - 1])
    assert "dropped 1 thing" in json.dumps(requests[compacted])  # as the output of /compact
    restated = json.dumps('- "Get to work. Never mail real customers from a test."')[1:-1]
    assert json.dumps(requests[compacted]["messages"]).count(restated) == 1
    assert "Jobs run on PostgreSQL" in json.dumps(requests[compacted]["messages"])
    lost = {event.id for event in memory.ledger("last") if event.action == "lost"}
    assert "decisions/queue" in lost and "goal" not in lost
