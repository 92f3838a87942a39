"""`doctor` finds each kind of fault, and the fix that it prints mends it."""

import re
from pathlib import Path

import apsw
import pytest
from helpers import MEMORY, commit_all, write_note


@pytest.fixture
def healthy(memory, cli):
    write_note("lessons/a", "# Kept")
    commit_all()
    cli("index")
    cli("cron", "--install")
    assert cli.json("doctor", "--strict")["problems"] == []


def spoil_index(cli):
    apsw.Connection("index/memory.db").execute("update notes set body = 'not what the file says'")


@pytest.mark.parametrize(
    ("fault", "path"),
    [
        (spoil_index, "index/memory.db"),
        (
            lambda cli: [write_note(f"lessons/{number}", f"Text {number}") for number in range(9)],
            "index/memory.db",
        ),
        (lambda cli: cli("cron", "--remove"), "crontab"),
        (
            lambda cli: (cli("setup", "cursor"), Path(".cursor/mcp.json").unlink()),
            ".cursor/mcp.json",
        ),
    ],
)
def test_the_printed_fix_mends_the_fault(healthy, cli, monkeypatch, fault, path):
    monkeypatch.setenv("PATH", str(Path(MEMORY).parent), prepend=":")
    fault(cli)
    (problem,) = cli.json("doctor", "--strict", status=3)["problems"]
    assert problem["path"] == path
    cli(*re.search(r"Run `memory (.*?)`", problem["message"])[1].split())
    assert cli.json("doctor", "--strict")["problems"] == []


def test_notes_git_and_the_model_are_checked(healthy, cli, monkeypatch, tmp_path):
    write_note("lessons/a", "Text", tags="[")
    Path(".gitignore").write_text("knowledge\n")
    monkeypatch.setenv("MEMORY_CACHE", str(tmp_path / "empty"))
    found = {
        problem["path"]: problem["severity"] for problem in cli.json("doctor", status=3)["problems"]
    }
    assert found == {"knowledge/lessons/a.md": "error", "git": "warning", "model": "error"}
    assert not (tmp_path / "empty").exists()


def test_without_cron_it_advises_only_the_service(healthy, cli, monkeypatch):
    monkeypatch.setenv("PATH", "")
    problems = cli.json("doctor", status=None)["problems"]
    (message,) = (problem["message"] for problem in problems if problem["path"] == "crontab")
    assert "memory serve" in message and "memory cron" not in message


def test_without_a_store_it_says_how_to_make_one(cli):
    assert "memory init" in cli("doctor", status=3).out
