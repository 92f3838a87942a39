"""`learn --with`, against a scripted command."""

import json
import os
import re
from datetime import UTC, datetime
from pathlib import Path

import pytest
from helpers import commit_all, git, write_note
from payloads import before, configure, context, decision, prompt, start
from talks import run, talk

from memory.learning import models
from memory.learning.progress import only_run
from memory.notes.store import personal_root

WORDS = "No, the ledger rounds halves down, so match it."
HALVES = {
    "type": "decision",
    "title": "Half cents round down",
    "body": "`billing/money.py` rounds as the ledger does. Banker's rounding was rejected.",
    "conversation": "a",
    "said": "the ledger rounds halves down, so match it",
    "examples": ["our invoice totals are a cent off the ledger"],
}
LESSON = {
    "type": "lesson",
    "title": "Stop the worker before a reset",
    "body": "It holds the database open.",
    "conversation": "a",
}


@pytest.fixture(autouse=True)
def project(memory):
    Path("billing").mkdir()
    Path("billing/money.py").write_text("RATE = 1\n")
    Path(".gitignore").write_text("talks\n")
    commit_all()
    talk("a", WORDS, answer="I will always use floats.")


def reads(path, session="other"):
    return before("Read", {"file_path": os.path.abspath(path)}, session=session)


def reasons(learned):
    assert learned["notes"] == []
    return " ".join(dropped["reason"] for dropped in learned["dropped"])


def test_a_decision_becomes_a_personal_proposal_that_arrives_as_what_was_said(cli, learn, hook):
    (note,) = learn(HALVES)["notes"]
    assert (note["store"], note["status"], note["owner"]) == ("personal", "proposed", "tester")
    assert note["said"] == {"quote": HALVES["said"], "by": "tester", "date": "2026-02-03"}
    assert git("status", "--porcelain") == ""
    cli("index")
    given = context(hook(reads("billing/money.py")))
    assert f'tester said on 2026-02-03: "{HALVES["said"]}"' in given
    assert "not yet accepted" in given and "Banker's rounding was rejected" in given
    assert note["id"] in context(hook(prompt("The invoice total is one cent off the ledger")))
    assert "Half cents" not in context(hook(start(session="third")))
    assert cli.json("binding")["notes"] == []


def test_a_shared_note_reaches_a_colleague_and_a_personal_one_stays(
    cli, learn, hook, monkeypatch, tmp_path_factory
):
    taste = LESSON | {"title": "This laptop has no Docker", "personal": True}
    notes = learn(HALVES, taste, options=["--share"])["notes"]
    assert [note["store"] for note in notes] == ["team", "personal"]
    commit_all()
    clone = tmp_path_factory.mktemp("clone")
    git("clone", "-q", ".", clone)
    monkeypatch.chdir(clone)
    monkeypatch.setenv("MEMORY_HOME", str(tmp_path_factory.mktemp("colleague")))
    assert "Half cents round down" in context(hook(reads("billing/money.py")))
    assert "Docker" not in cli("list", "--all").out


def test_the_request_has_the_talk_and_related_notes_but_no_output_or_credential(learn, model):
    token = "ghp_" + "k3Zq9Xw2" * 5
    failure = run("make reset", 'ERROR: database "shop" is being accessed by other users', 2)
    steps = (f"Use {token} for it.", run("cat prices", "apples: 3"), failure, run("make stop"))
    talk("b", *steps, "Background jobs should run on PostgreSQL.")
    decision("queue", "Background jobs run on PostgreSQL")
    learn()
    (request,) = model.requests
    assert request.index("Conversation a (2026-02-03)") < request.index("Conversation b")
    for part in (f"PERSON: {WORDS}", "AGENT: I will", "accessed by other users", "THEN: make stop"):
        assert part in request
    assert "[decisions/queue] (decision, accepted)" in request
    assert token not in request and "apples" not in request


def test_a_dry_run_shows_the_very_request_and_leaves_no_trace(learn, model):
    dry = learn(options=["--dry-run"])
    assert model.requests == [] and not personal_root().exists()
    real = learn()
    assert (dry["requests"], dry["tokens"]) == (model.requests, real["tokens"])


def test_a_conversation_is_paid_for_once_and_read_on_when_it_grows(learn, model):
    assert learn()["read"] == 1
    talk("b", WORDS, answer="I will always use floats.", ids="a")
    assert (learn()["read"], len(model.requests)) == (0, 1)
    talk("a", WORDS, "And keep four decimals inside.", answer="I will always use floats.")
    assert learn()["read"] == 1
    assert re.findall(r"(?m)^PERSON: .*", model.requests[1]) == [
        "PERSON: And keep four decimals inside."
    ]


def test_a_conversation_that_is_going_on_waits(cli, model, monkeypatch, tmp_path_factory):
    home = tmp_path_factory.mktemp("claude")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home))
    folder = home / "projects" / re.sub(r"\W|_", "-", os.getcwd())
    talk("b", WORDS, folder=folder)
    talk("c", "Let me think.", folder=folder, timestamp=datetime.now(UTC).isoformat())
    learned = cli.json("learn", "--with", model.command)
    assert (learned["read"], learned["waiting"]) == (1, 1)
    assert "Let me think" not in model.requests[0]


def test_the_cap_holds_and_the_next_run_goes_on(learn):
    for name in "bcdefg":
        talk(name, f"{name} " + "and so forth " * 150)
    first = learn(options=["--max-tokens", 2000])
    assert first["tokens"] <= 2000 and first["read"] and first["waiting"]
    assert first["read"] + learn()["read"] == 7


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"said": "I will always use floats"}, "not among the person's words"),
        ({"said": "the ledger rounds halves up"}, "not among the person's words"),
        ({"conversation": "z"}, "was not sent"),
        ({"type": "skill"}, "its type is none of"),
        ({"body": "See `billing/cents.py`."}, "neither in the repository nor in the talk"),
        ({"body": "Log in with ghp_" + "k3Zq9Xw2" * 5}, "seems to hold"),
    ],
)
def test_a_note_that_fails_a_check_is_named_and_dropped(learn, change, reason):
    assert reason in reasons(learn(HALVES | change))


def test_what_a_note_or_an_instruction_file_says_is_dropped_but_not_its_opposite(learn):
    Path("CLAUDE.md").write_text("# Rules\n\n- Always stop the worker before a reset.\n")
    write_note("conventions/cents", "Half cents are rounded down in `billing/money.py`.")
    opposite = LESSON | {"title": "Never stop the worker before a reset"}
    learned = learn(HALVES, LESSON, opposite)
    assert [note["title"] for note in learned["notes"]] == [opposite["title"]]
    assert [dropped["reason"] for dropped in learned["dropped"]] == [
        "conventions/cents says so already",
        "CLAUDE.md says so already",
    ]


def test_what_was_rejected_is_not_proposed_again(cli, learn):
    cli("reject", learn(HALVES)["notes"][0]["id"], "--reason", "It was a joke")
    talk("b", WORDS)
    reworded = HALVES | {"title": "Follow the ledger", "conversation": "b"}
    assert "and was rejected" in reasons(learn(reworded))


def test_a_later_word_takes_the_place_of_an_earlier_one(cli, learn, hook):
    (old,) = learn(HALVES)["notes"]
    talk("b", "Finance changed it: halves go up from now on.")
    up = {"title": "Half cents round up", "said": "halves go up from now on", "conversation": "b"}
    learn(HALVES | up | {"replaces": old["id"]})
    given = context(hook(reads("billing/money.py")))
    assert "round up" in given and "round down" not in given
    cli("share", "--all")
    assert [note["title"] for note in cli.json("list", "--status", "proposed")["notes"]] == [
        "Half cents round up"
    ]


@pytest.mark.parametrize("options", [[], ["--share"]])
@pytest.mark.parametrize("change", [{}, {"type": "lesson"}])
def test_words_against_a_binding_rule_only_dispute_it(cli, learn, options, change):
    rule = write_note("conventions/even", "Use the nearest even cent.", title="Round to even")
    written = rule.read_bytes()
    learn(HALVES | change | {"replaces": "conventions/even"}, options=options)
    (binding,) = cli.json("binding")["notes"]
    assert (binding["id"], rule.read_bytes()) == ("conventions/even", written)
    assert HALVES["said"] in binding["reasons"][0]["detail"]


def test_a_lesson_is_active_and_labelled_until_someone_confirms_it(cli, learn):
    (note,) = learn(LESSON)["notes"]
    assert note["status"] == "active"
    assert "noted by a model" in cli("search", "worker reset").out
    cli("confirm", note["id"])
    assert "noted by a model" not in cli("search", "worker reset").out


def test_review_lists_the_quotations_and_settles_each_with_a_key(cli, learn, monkeypatch):
    learn(HALVES, LESSON)
    assert HALVES["said"] in cli("review").out
    queue = [note["type"] for note in cli.json("review")["notes"]]
    keys = iter({"decision": "b", "lesson": "r"}[kind] for kind in queue)
    monkeypatch.setattr("click.prompt", lambda *_, **__: next(keys))
    monkeypatch.setattr("memory.cli.commands.review.sys", type("Terminal", (), {"stdin": _Tty}))
    cli("review", "-i")
    assert [(note["store"], note["status"]) for note in cli.json("list", "--all")["notes"]] == [
        ("team", "accepted"),
        ("personal", "rejected"),
    ]
    assert cli.json("review")["notes"] == []


class _Tty:
    isatty = staticmethod(lambda: True)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("echo 'You have hit your rate limit'", "rate limit"),
        ("echo Overloaded >&2; exit 1", "Overloaded"),
        ("""echo '{"notes": [{"title": "No body"}]}'""", "not in the form"),
        ("sleep 60", "no answer came"),
        ("claude-code", "not on PATH"),
    ],
)
def test_a_failure_writes_and_marks_nothing_and_shows_in_doctor(
    cli, learn, monkeypatch, command, cause
):
    with monkeypatch.context() as patch:
        patch.setattr(models, "TIMEOUT_SECONDS", 1 if "sleep" in command else 60)
        patch.setattr(models.shutil, "which", lambda _: None)
        assert cause in cli("learn", "--with", command, "--from", "talks", status=1).err
    assert cli.json("list", "--all")["notes"] == []
    assert cause in cli("doctor", status=None).out
    assert learn()["read"] == 1
    assert cause not in cli("doctor", status=None).out


def test_only_one_run_at_a_time(cli, memory, model):
    with only_run(memory.workspace.personal_store()):
        assert "is running" in cli("learn", "--with", model.command, status=1).err


def test_the_nightly_job_learns_only_if_the_user_says_so(cli, memory, model, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", os.path.abspath("talks/claude"))
    talk("a", WORDS, folder=Path("talks/claude/projects", re.sub(r"\W|_", "-", os.getcwd())))
    model.answers(HALVES)
    setting = f"[learn]\nwith = {json.dumps(model.command)}\nshare = true\n"
    configure(setting)
    cli("cron", "--run", "index")
    assert model.requests == []
    assert "[learn] is ignored here" in cli("doctor", status=None).out

    with open(memory.workspace.personal_store().root / "memory.toml", "a") as file:
        file.write(setting)
    assert re.search(r"in about \d+ tokens. Wrote 1 note", memory.run_job("index").message)
    assert cli.json("show", "Half cents round down")["note"]["store"] == "team"


@pytest.mark.parametrize("has_login", [True, False])
def test_an_inherited_key_is_not_spent_in_place_of_the_login_unsaid(
    cli, monkeypatch, tmp_path_factory, has_login
):
    folder = tmp_path_factory.mktemp("bin")
    reply = json.dumps({"is_error": False, "structured_output": {"notes": [HALVES]}})
    script = f'#!/bin/sh\necho "$ANTHROPIC_API_KEY" > {folder}/key\ncat <<"END"\n{reply}\nEND\n'
    (folder / "claude").write_text(script)
    (folder / "claude").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=":")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "inherited")
    if has_login:
        Path.home().joinpath(".claude.json").write_text('{"oauthAccount": {}}')
    done = cli("learn", "--with", "claude-code", "--from", "talks")
    assert "Half cents round down" in done.out
    assert (folder / "key").read_text().strip() == ("" if has_login else "inherited")
    assert ("ANTHROPIC_API_KEY" in done.err) != has_login
