"""A mistake in `memory.toml` stops commands, but no hook and no job."""

from pathlib import Path

import pytest
from helpers import commit_all, write_note
from payloads import before, start


@pytest.fixture(autouse=True)
def rule(memory):
    write_note("conventions/keep", title="Keep the data", forbids="{commands: [dropdb]}")
    Path("memory.toml").write_text('[hooks.block]\nWebFetch = "offline"\n')


def add_to_settings(text):
    Path("memory.toml").write_text(Path("memory.toml").read_text() + text)


@pytest.mark.parametrize(
    ("mistake", "remedy"),
    [('[layers.facts]\nhalf_life = "long"', "it is 90"), ("<<<<<<< HEAD", "settings of commit")],
)
def test_hooks_and_jobs_go_on_and_the_person_is_told(hook, cli, mistake, remedy):
    commit_all()
    add_to_settings(mistake)
    for call in (before("Bash", "dropdb shop"), before("WebFetch")):
        assert hook(call)["hookSpecificOutput"]["permissionDecision"] == "deny"
    reply = hook(start())
    assert remedy in reply["systemMessage"]
    assert "Keep the data" in reply["hookSpecificOutput"]["additionalContext"]
    assert remedy in cli("cron", "--run", "incidents").err
    assert "memory.toml" in cli("list", status=1).err


def test_a_hook_that_has_no_settings_to_go_on_says_so(hook):
    add_to_settings("[")
    assert "refuses nothing" in hook(start())["systemMessage"]


def test_a_mistake_does_not_switch_the_reading_of_conversations_on(hook):
    add_to_settings('[conversations]\nenabled = "nope"')
    assert "it is false" in hook(start())["systemMessage"]
