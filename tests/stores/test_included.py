"""A store that several repositories include."""

import shutil
from pathlib import Path

import pytest
from helpers import commit_all, day, decision, git, write_note
from originals import nygard, put, snapshot
from payloads import before, configure, start

from memory import Memory


@pytest.fixture
def memory(monkeypatch):
    """A project that includes the store `acme`, which lies beside it."""
    put("acme/memory.toml", 'format = 2\n[sources]\n"adr" = {}\n')
    forbids = "{commands: [yarn], code: [eval(]}"
    write_note("conventions/npm", "Why.", "acme", title="Use npm", forbids=forbids, created=day(0))
    nygard(1, "Queues", "Accepted", folder="acme/adr")
    Memory.init("shop").close()
    monkeypatch.chdir("shop")
    configure('[stores]\ninclude = ["../acme"]')
    commit_all()
    with Memory() as opened:
        yield opened


def test_its_rules_bind_and_refuse_under_its_name(memory, cli, told):
    assert {(note.title, note.store) for note in memory.binding()} == {
        ("Use npm", "acme"),
        ("Queues", "acme"),
    }
    assert "from acme" in told(start()) and "from acme" in cli("search", "npm").out
    refusal = told(before("Bash", "yarn add x"))
    assert "deny" in refusal and "from acme" in refusal
    put("app.py", "eval(x)\n")
    git("add", "app.py")
    assert "from acme" in cli("check", "--diff", "HEAD", status=3).out


def test_it_is_never_written(memory, cli):
    write_note("lessons/old", "Old.", "../acme", created=day(-2000))
    stored = snapshot("../acme")
    for name in ("npm", "Queues"):
        for command, *options in (
            ("confirm",),
            ("forget", "--reason", "No"),
            ("edit", "--owner", "me"),
            ("dispute", "--reason", "No"),
        ):
            assert "read-only" in cli(command, name, *options, status=1).err
    cli("add", "convention", "Use yarn", "--supersedes", "npm")
    cli("lint", "--fix")
    assert memory.prune() == [] and memory.show("conventions/npm").binding
    assert snapshot("../acme") == stored


def test_a_pull_there_counts_at_once(memory):
    for _ in range(5):
        assert len(memory.binding()) == 2
    decision("tables", root="../acme")
    assert len(memory.binding()) == 3


def test_a_worktree_elsewhere_finds_it(memory, monkeypatch):
    git("worktree", "add", "-q", "../trees/one")
    monkeypatch.chdir("../trees/one")
    with Memory() as in_tree:
        assert len(in_tree.binding()) == 2


def test_a_missing_one_is_said_once_and_fails_the_check(memory, cli, told):
    shutil.move("../acme", "../away")
    assert ["../acme" in cli("list").err for _ in range(2)] == [True, False]
    first, second = told(start()), told(start())
    assert "systemMessage" in first and "../acme" in first and "../acme" not in second
    assert "../acme" in cli("check", "--diff", "HEAD", status=1).err
    shutil.move("../away", "../acme")
    cli("check", "--diff", "HEAD")


def test_a_folder_that_is_no_store_is_not_read(memory, cli):
    Path("../acme/memory.toml").unlink()
    assert memory.list(all=True) == []


def test_it_brings_in_nothing_from_outside_itself(memory, cli):
    put("../private.md", "The combination is 1234.")
    put("../acme/memory.toml", 'format = 2\n[sources]\n"../private.md" = {}\n')
    write_note("lessons/a", "", "../acme", original="../private.md")
    assert [note.title for note in memory.list(all=True)] == ["Use npm"]


def test_a_wrong_value_in_its_settings_is_a_warning_that_names_the_file(memory, cli, told):
    put("../acme/memory.toml", 'format = 2\nsources = "adr"\n')
    warning = f"{Path('../acme/memory.toml').resolve()}: warning: `sources` is 'adr'"
    assert warning in cli("list").err and warning in cli("lint").out
    assert "deny" in told(before("Bash", "yarn add x"))
    assert "`sources` is 'adr'" in told(start())
