"""Which folder is the project, and that one class is all that a harness needs."""

import json
from pathlib import Path
from typing import ClassVar

import pytest
from helpers import git, write_note

from memory import Memory
from memory.harnesses import HARNESSES
from memory.harnesses.harness import ConfigTable, Harness, HookFile, Instructions


@pytest.fixture
def nested(on_path):
    """A store with one skill, in a subfolder of a repository."""
    git("init", "-q")
    with Memory.init("team") as memory:
        memory.add("lesson", "Pull before you push")
        memory.skill_promote("pull-before-you-push", "pull-first", "pushing")
        yield memory


def test_setup_and_skill_export_choose_the_same_project(nested, cli):
    cli("--store", "team", "setup", "claude-code")
    assert "memory --store team hook" in Path(".claude/settings.json").read_text()
    assert not Path("team/.claude").exists()
    assert [skill.action for skill in nested.skill_export(["claude-code"])] == ["unchanged"]

    Path(".mcp.json").unlink()
    assert ".mcp.json: warning: it is missing" in cli("--store", "team", "doctor", status=None).out


def test_a_set_up_in_the_stores_own_folder_is_still_updated_and_removed(nested):
    nested.setup("claude-code", project="team")
    assert {change.action for change in nested.setup("claude-code").changes} == {"unchanged"}
    nested.setup("claude-code", remove=True)
    assert not Path("team/.claude").exists()
    assert not Path(".claude").exists()


class Fifth(Harness):
    name = title = "fifth"
    hook_file = HookFile(".fifth/hooks.json")
    mcp_servers = ConfigTable(".fifth/config.toml", ("servers",))
    instructions = Instructions(("FIFTH.md",), new_file="FIFTH.md")
    rule_files = "FIFTH.md"
    folders = (".fifth",)
    next_step = "Start it."
    events: ClassVar = {"Begin": "start"}


def test_a_fifth_harness_is_one_class(memory, on_path, monkeypatch):
    monkeypatch.setitem(HARNESSES, "fifth", Fifth())
    write_note("preferences/brief", "Be brief.")

    written = [change.path for change in memory.setup("fifth").changes]
    assert written == [".fifth/hooks.json", ".fifth/config.toml", "FIFTH.md"]
    assert list(json.loads(Path(".fifth/hooks.json").read_text())["hooks"]) == ["Begin"]
    reply = memory.hook({"hook_event_name": "Begin"})
    assert "Be brief." in reply["hookSpecificOutput"]["additionalContext"]
