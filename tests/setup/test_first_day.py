"""`memory setup` with no harness named."""

import json
from pathlib import Path

import pytest
from helpers import git
from logs import codex, codex_says


@pytest.fixture(autouse=True)
def repository():
    git("init", "-q")
    Path("docs/adr").mkdir(parents=True)
    Path("docs/adr/0001-jobs.md").write_text("# Jobs run on PostgreSQL\n\nStatus: accepted\n")
    Path("CLAUDE.md").write_text("# Rules\n\nRun `make test` before you commit.\n")


def test_it_does_it_all_from_any_folder_and_again_changes_nothing(cli, monkeypatch, tmp_path):
    (Path.home() / ".codex").mkdir()
    monkeypatch.chdir("docs")
    done = cli.json("setup")
    assert done["store"] == str(tmp_path)
    assert sorted(done["originals"]) == ["CLAUDE.md", "docs/adr/0001-jobs.md"]
    assert [one["harness"] for one in done["harnesses"]] == ["claude-code", "codex"]
    assert "Jobs run on PostgreSQL" in done["briefing"]
    monkeypatch.chdir(tmp_path)
    assert cli.json("index")["embedded"] == 0
    git("add", "-A")
    git("commit", "-qm", "Set up")
    said = cli("setup").out
    assert "Jobs run on PostgreSQL" in said and "Left out" not in said
    assert git("status", "--porcelain") == ""


def test_it_tells_how_much_talk_waits_and_for_whose_model(cli, tmp_path):
    Path("CLAUDE.md").unlink()
    talk = [codex("session_meta", id="a", cwd=str(tmp_path)), codex_says("user", "Go on. " * 200)]
    sessions = Path.home() / ".codex/sessions"
    sessions.mkdir(parents=True)
    (sessions / "rollout-a.jsonl").write_text("\n".join(map(json.dumps, talk)))
    done = cli.json("setup")
    assert done["waiting"] == 1 and 300 < done["tokens"] < 900
    said = cli("setup").out
    assert f"about {done['tokens']} tokens" in said and "learn --with codex" in said


def test_skills_that_no_harness_loads_are_named_and_never_copied(cli):
    skill = Path("plugin/skills/onboard/SKILL.md")
    skill.parent.mkdir(parents=True)
    skill.write_text("---\nname: onboard\ndescription: For our customers.\n---\nWelcome.\n")
    for _ in range(2):
        said = cli("setup").out
        assert "Left out: plugin/skills." in said and "memory index" not in said
    assert not Path(".claude/skills").exists()


def test_instructions_past_the_end_of_what_codex_reads_are_named(cli):
    Path("AGENTS.md").write_text("Mind the gap.\n" * 2400)
    cli("init")
    assert "misses Halflife's instructions" in cli("setup", "codex").out
    assert "misses Halflife's instructions" in cli("doctor", status=None).out


def test_it_says_so_if_it_finds_no_harness(cli):
    Path("CLAUDE.md").unlink()
    Path(".github").mkdir()
    assert "Found no harness" in cli("setup").out


def test_it_works_without_the_model(cli, monkeypatch, tmp_path_factory):
    for name in ("MEMORY_CACHE", "HF_HOME"):
        monkeypatch.setenv(name, str(tmp_path_factory.mktemp("empty")))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert "by keywords only" in cli("setup").err
    assert "Jobs run on PostgreSQL" in cli("search", "jobs").out


@pytest.mark.parametrize("option", ["--dry-run", "--remove"])
def test_these_options_need_a_harness(cli, option):
    assert "Name a harness" in cli("setup", option, status=2).err
    assert not Path("memory.toml").exists()
