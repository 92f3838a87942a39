"""`add --said`: a quotation counts only if the person typed it in the calling conversation."""

import os
from pathlib import Path

import pytest
from helpers import commit_all
from payloads import before, context, prompt
from talks import run, talk

WORDS = "Hm. Never use Redis for the queue, it lost jobs last year."


@pytest.fixture
def record(cli, memory, hook, monkeypatch):
    """Has a conversation, and then records a decision in it with a quotation."""

    def add(quote, *steps, **more):
        path = talk("a", *steps, **more)
        hook(prompt("Go on.", session="a", transcript_path=str(path)))
        monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "a")
        monkeypatch.setenv("MEMORY_ACTOR", "claude-code")
        arguments = ("The queue is not Redis", "--body", "See `jobs/queue.py`.", "--said", quote)
        return cli.json("add", "decision", *arguments)["note"]

    return add


def test_the_instructed_command_works_and_its_note_arrives(record, hook):
    Path("jobs").mkdir()
    Path("jobs/queue.py").touch()
    commit_all()
    note = record("never use redis for the queue", WORDS)
    assert (note["owner"], note["source"]) == ("tester", "conversation a")
    assert note["said"]["quote"] == "Never use Redis for the queue"
    reading = before("Read", {"file_path": os.path.abspath("jobs/queue.py")})
    assert "Never use Redis for the queue" in context(hook(reading))


def test_a_quotation_cannot_leave_out_the_start_of_its_clause(record):
    assert record("use Redis for the queue", WORDS)["said"]["quote"].startswith("Never use")


@pytest.mark.parametrize(
    ("steps", "more"),
    [
        (["Go on."], {"answer": WORDS}),
        ([run("cat NOTES", WORDS)], {}),
        ([WORDS], {"entrypoint": "sdk-ts"}),
        ([f"Go on.<system-reminder>{WORDS}</system-reminder>"], {}),
        ([f"Go on.\n\nFrom the team's memory:\n- {WORDS}"], {}),
        ([f"Is this right?\n\n> {WORDS}"], {}),
        ([f"Is this right?\n```\n{WORDS}\n```"], {}),
    ],
)
def test_words_that_are_not_the_persons_make_a_plain_proposal(record, steps, more):
    note = record("Never use Redis for the queue", *steps, **more)
    assert (note["status"], note["said"]) == ("proposed", None)


def test_another_conversations_words_do_not_count(record, hook):
    hook(prompt("Go on.", session="b", transcript_path=str(talk("b", WORDS))))
    assert record("Never use Redis for the queue", "Go on.")["said"] is None


def test_a_second_try_with_the_right_words_mends_the_same_note(record):
    first = record("Redis is banned", WORDS)
    second = record("Never use Redis for the queue", WORDS)
    assert (second["id"], bool(second["said"])) == (first["id"], True)


def test_a_plain_proposal_is_found_and_labelled_but_never_arrives(cli, memory, hook):
    cli("add", "decision", "Emails are queued in PostgreSQL", "--on-command", "make mail")
    assert "proposed" in cli("search", "email queue").out
    assert "proposed" in cli("check", "Queue the emails in PostgreSQL").out
    assert hook(before("Bash", "make mail")) == {}
    assert hook(prompt("Are emails queued in PostgreSQL?")) == {}


def test_accept_takes_several_or_none(cli, memory):
    ids = [memory.add("decision", title).note.id for title in ("Use tabs", "Use pnpm", "Use Nix")]
    memory.reject(ids[2], "Too much")
    cli("accept", *ids, status=1)
    assert memory.binding() == []
    cli("accept", *ids[:2])
    assert len(memory.binding()) == 2
