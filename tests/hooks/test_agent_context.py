"""What the hooks add to a context, and the ledger of it."""

import json
import os
import subprocess
import time
from pathlib import Path

import pytest
from helpers import write_note
from payloads import (
    NUMBERS,
    SESSION,
    after,
    before,
    compacted,
    configure,
    context,
    decision,
    event,
    failed,
    prompt,
    shell,
    start,
    transcript,
)

from memory.tokens import estimate_tokens


def story(memory, conversation=SESSION):
    return [(entry.action, entry.id) for entry in memory.ledger(conversation)]


def test_a_whole_conversation_through_the_installed_commands(cli, memory, on_path):
    decision("queue", "Jobs run on PostgreSQL, not Redis")
    write_note("preferences/brief", title="Answer in British English")
    write_note("lessons/dns", "The resolver caches failures.", title="Staging DNS lookups time out")
    write_note("lessons/lock", "Delete the stale lock file.", triggers="{errors: [ELOCKED]}")
    write_note("lessons/push", "Use --force-with-lease.", title="Never overwrite a shared branch")
    cli("skill", "promote", "push", "--name", "pushing", "--when", "Before a forced push",
        "--on-command", "git push --force")  # fmt: skip
    configure('[hooks.block]\nWebSearch = "This network is closed."')
    cli("handoff", "save", "--goal", "Ship the queue", "--decision", "queue", "--conversation", "x")
    cli("index")
    cli("setup", "claude-code", "--spill")
    hooks = json.loads(Path(".claude/settings.json").read_text())["hooks"]

    def send(payload):
        line = hooks[payload["hook_event_name"]][0]["hooks"][0]["command"]
        done = subprocess.run(
            line, shell=True, input=json.dumps(payload), capture_output=True, text=True
        )
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout or "{}")

    opening = context(send(start()))
    assert "Jobs run on PostgreSQL" in opening and "- Ship the queue (thread" in opening
    asked = context(send(prompt("Why do DNS lookups time out on staging?")))
    assert "The resolver caches failures." in asked and "PostgreSQL" not in asked

    setting = 'memory goal "Port the mailer"'
    assert send(before("Bash", setting)) == {}
    subprocess.run(setting, shell=True, check=True, capture_output=True)
    assert send(after("Bash", setting)) == {}
    assert "--force-with-lease" in context(send(before("Bash", "cd app && git push --force")))
    assert "stale lock" in context(send(failed("npm ci", "Exit code 1\nnpm ERR! ELOCKED")))
    refusal = send(before("WebSearch", {"query": "queues"}))["hookSpecificOutput"]
    assert refusal["permissionDecision"] == "deny"
    assert "This network is closed." in refusal["permissionDecisionReason"]
    spilled = send(after("Bash", "seq 3000", shell(NUMBERS)))["hookSpecificOutput"]
    assert "Saved 3,000 lines" in spilled["updatedToolOutput"]["stdout"]
    assert context(send(after())) == "The current goal: Port the mailer"
    helper = context(send(event("SubagentStart", agent_id="a748", agent_type="Explore")))
    assert "Jobs run on PostgreSQL" in helper and "Ship the queue" not in helper

    talk = {"transcript_path": transcript("Never mail real customers from a test.")}
    again = context(send(start("compact", **talk)))
    assert "Jobs run on PostgreSQL" in again and "Port the mailer" in again
    assert "Never mail real customers from a test." in again
    line = send(compacted("The user wants the answer in British English.", **talk))["systemMessage"]
    assert "Never mail real customers" in line and "PostgreSQL" not in line and "\n" not in line
    assert send(event("SessionEnd", reason="other")) == {}

    events = cli.json("log", "--conversation", SESSION[:8])["events"]
    assert {(entry["action"], entry["id"]) for entry in events} >= {
        ("loaded", "lessons/dns"),
        ("loaded", "skills/pushing"),
        ("refused", "WebSearch"),
        ("spilled", "Bash"),
        ("restated", "goal"),
        ("kept", "preferences/brief"),
        ("lost", "decisions/queue"),
        ("lost", "lessons/dns"),
    }
    assert all(entry["reason"] and entry["by"] for entry in events)
    assert not Path(".memory/hook-failures.jsonl").exists()


def test_a_prompt_brings_only_what_is_strong_and_new(hook, memory):
    decision("queue", "Background jobs run on PostgreSQL")
    write_note("lessons/dns", "The resolver caches failures.", title="Staging DNS lookups time out")
    write_note("lessons/own", title="DNS lookups time out on staging at night", audience="codex")
    memory.index()
    hook(start())
    assert hook(prompt("Write a haiku about autumn leaves")) == {}
    assert hook(prompt("Do background jobs run on PostgreSQL?")) == {}
    question = prompt("Why do DNS lookups time out on staging?")
    assert context(hook(question)).count("[lessons/") == 1
    assert hook(question) == {}
    assert story(memory).count(("withheld", "lessons/dns")) == 1
    assert "lessons/dns" in context(hook(question | {"session_id": "another"}))
    hook(start("compact"))
    assert "lessons/dns" in context(hook(question))


def test_small_talk_brings_nothing_even_where_a_search_calls_it_strong(hook, memory):
    write_note("lessons/go", "Run `go install ./...`.", title="Build and install a Go program")
    write_note("lessons/retry", "Use `retry` to try again.", title="Retry a block on an exception")
    memory.index()
    assert any(memory.search(query).hits[0].strong for query in ("go on", "try again"))
    assert hook(prompt("go on")) == hook(prompt("try again")) == {}
    assert "lessons/go" in context(hook(prompt("How do I install this Go program?")))


def test_a_code_in_a_title_counts_in_a_short_prompt(hook, memory):
    body = "Keep-alive timeout of the app must exceed the ALB's 60 seconds."
    write_note("lessons/reset", body, title="ECONNRESET from the load balancer")
    for number in range(11):
        write_note(f"lessons/n{number}", title=f"Water the plants on floor {number}")
    memory.index()
    assert "lessons/reset" in context(hook(prompt("we're seeing ECONNRESET in prod")))


def test_the_user_is_told_to_index_after_a_clone_or_a_large_pull(hook, memory):
    for number in range(8):
        write_note(f"lessons/n{number}", f"Note {number}.")
    assert hook(start()) == {}
    write_note("lessons/ninth", "More than a hook embeds.")
    assert "`memory index`" in hook(start())["systemMessage"]
    memory.list()
    assert "`memory index`" in hook(start())["systemMessage"]
    assert hook(after()) == hook(start("resume")) == {}
    memory.index()
    assert hook(start()) == {}
    for number in range(9):
        write_note(f"lessons/pulled{number}", f"A colleague's note {number}.")
    assert "`memory index`" in hook(start())["systemMessage"]


def test_a_rule_comes_with_its_text_once_when_its_path_is_touched(hook):
    write_note("conventions/sql", "Each needs a way back.", applies_to="db/**", title="Migrations")
    hook(start())
    edit = before("Edit", {"file_path": os.path.abspath("db/001.sql")})
    assert hook(before("Edit", {"file_path": "src/db.py"})) == {}
    assert "Each needs a way back." in context(hook(edit))
    assert hook(edit) == {}
    assert "Each needs a way back." in context(hook(edit | {"agent_id": "helper"}))


def test_what_exceeds_the_budget_is_withheld_on_the_record(hook, memory):
    for number in range(30):
        write_note(f"lessons/n{number}", "Many words. " * 200, triggers="{commands: [make]}")
    text = context(hook(before("Bash", "make")))
    assert estimate_tokens(text) <= 800 and "memory show lessons/n" in text
    events = memory.ledger(SESSION)
    assert len(events) == 30
    assert all((entry.action == "loaded") == (f"[{entry.id}]" in text) for entry in events)


@pytest.mark.parametrize("word", ["settlement ", "结算流程"])
def test_a_briefing_stays_under_the_hosts_caps(hook, memory, word):
    configure("[context]\nmax_tokens = 50000")
    for number in range(150):
        decision(f"d{number}", f"Rule {number} {word * 12}")
    memory.handoff_save(
        "Go on",
        conversation=SESSION,
        constraints=["Keep it"],
        done=[f"{number} {word * 9}" for number in range(99)],
    )
    text = context(hook(start()))
    assert len(text.encode()) < 10_000 and estimate_tokens(text) < 2500
    assert "left out" in text and "Keep it" in text and "`memory handoff show` has the rest" in text
    told = {
        entry.id: entry.action
        for entry in memory.ledger(SESSION)
        if entry.id.startswith("decisions/")
    }
    assert len(told) == 150
    assert all((action == "loaded") == (f"[{note_id}]" in text) for note_id, action in told.items())


@pytest.mark.parametrize("order", [1, -1])
def test_compaction_is_judged_alike_in_either_order_of_its_events(hook, memory, order):
    decision("queue", "Jobs run on PostgreSQL")
    decision("mail", "Mail goes through the relay")
    hook(start())
    for _ in range(2):
        pair = [start("compact"), compacted("All mail goes through the relay.")][::order]
        replies = [hook(payload) for payload in pair][::order]
        assert "Jobs run on PostgreSQL" in context(replies[0])
        assert replies[1] == {}
        assert hook(after()) == {}
    told = story(memory)
    assert told.count(("compacted", "context")) == told.count(("lost", "decisions/queue")) == 2
    assert ("lost", "decisions/mail") not in told


def test_a_summary_keeps_a_note_by_its_whole_id_and_no_goal_by_the_mere_word(hook, memory):
    decision("d1", "Jobs run on PostgreSQL")
    decision("d10", "Mail goes through the relay")
    hook(start())
    memory.goal("Port the invoices")
    hook(compacted("The goal is clear. We keep to [decisions/d10]."))
    assert story(memory)[-3:] == [
        ("lost", "decisions/d1"),
        ("kept", "decisions/d10"),
        ("lost", "goal"),
    ]


def test_without_a_start_after_compaction_the_next_step_reloads_and_tells(hook):
    decision("queue", "Jobs run on PostgreSQL")
    hook(start())
    path = transcript("Never deploy on a holiday.")
    hook(compacted("Nothing much.", trigger="auto", transcript_path=path))
    reply = hook(after(transcript_path=path))
    assert "Jobs run on PostgreSQL" in context(reply) and "holiday" in context(reply)
    assert "dropped 1 thing" in reply["systemMessage"]
    assert hook(after()) == {}


def test_the_goal_is_restated_at_the_set_interval_and_only_while_there_is_one(hook, memory):
    configure("[hooks]\ngoal_every = 3")
    assert [hook(after()) for _ in range(4)] == [{}] * 4
    memory.goal("Port\nthe mailer")
    line = "The current goal: Port the mailer"
    assert [context(hook(after())) for _ in range(6)] == ["", "", line] * 2
    memory.handoff_save("Port the invoices", conversation=SESSION)
    assert [context(hook(after())) for _ in range(3)][-1].endswith("Port the invoices")
    memory.goal("")
    assert [hook(after()) for _ in range(3)] == [{}] * 3


def test_a_goal_reaches_the_conversation_whose_shell_set_it(hook, cli, monkeypatch):
    hook(before("Bash", 'memory goal "Fix \\"login\\""', session="one"))
    hook(before("Bash", "memory goal 'Write docs'", session="two"))
    hook(before("Bash", "memory goal 'Read logs'", session="two", agent_id="helper"))
    hook(after(session="three"))
    assert cli.json("goal", 'Fix "login"')["conversation"] == "one"
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "two")
    cli("goal", "Write docs")
    cli("goal", "Read logs")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "four")
    assert cli.json("goal", "From a script")["conversation"] == "four"

    def restated(**whose):
        return "".join(context(hook(after(**whose))) for _ in range(4)).partition(": ")[2]

    assert restated(session="one") == 'Fix "login"'
    assert restated(session="two") == "Write docs"
    assert restated(session="two", agent_id="helper") == "Read logs"
    assert restated(session="three") == ""


def test_a_goal_set_between_conversations_goes_to_the_next_one_only(hook, cli):
    hook(start(session="old"))
    hook(event("SessionEnd", session="old"))
    assert cli.json("goal", "Plan the move") == {"goal": "Plan the move", "conversation": None}
    assert "Plan the move" in cli("goal").out
    assert "Plan the move" in context(hook(start(session="new")))
    assert hook(start(session="other")) == {}
    assert hook(start("clear", session="new")) == {}


def test_ledgers_and_spills_are_private_and_expire(hook, cli):
    decision("queue", "Jobs run on PostgreSQL")
    hook(start(session="../../old"))
    hook(after("Bash", "seq 3000", shell(NUMBERS), session="../../old"), "--spill")
    kept = [*Path(".memory").glob("conversations/**/*"), *Path(".memory").glob("spill/*.txt")]
    assert len(kept) == 5 and not any(path.stat().st_mode & 0o077 for path in kept)
    assert "spilled" in cli("log", "--conversation", "../../old").out
    for path in kept:
        os.utime(path, (time.time() - 15 * 86400,) * 2)
    hook(start())
    assert not any(path.exists() for path in kept)
    assert SESSION in cli("log", "--conversation", "../../old", status=1).err


def test_a_damaged_ledger_loses_only_its_damaged_part(hook, memory):
    decision("queue", "Jobs run on PostgreSQL")
    hook(start())
    folder = Path(".memory/conversations", SESSION)
    with open(folder / "ledger.jsonl", "a") as file:
        file.write('\n{"at": "2026-06-0')
    (folder / "main.json").write_text("[")
    assert "PostgreSQL" in context(hook(start("resume")))
    assert story(memory) == [("loaded", "decisions/queue")] * 2
