"""`setup` leaves alone what is not Halflife's."""

import json
from pathlib import Path

import pytest

from memory.setup import setup

SETTINGS = Path(".claude/settings.json")


def with_hook(command):
    SETTINGS.parent.mkdir()
    handler = {"type": "command", "command": command}
    SETTINGS.write_text(json.dumps({"hooks": {"PreToolUse": [{"hooks": [handler]}]}}))


@pytest.mark.parametrize(
    ("command", "stays"),
    [
        ("watchman hook --harness claude-code; exit 0", True),
        ("memory-police --store memory hook --harness claude-code", True),
        ("memory hook --harness claude-code && ./audit.sh", True),
        ("uv run memory --store notes hook --harness claude-code", False),
        ("'/opt/my tools/halflife' hook --harness claude-code --spill; exit 0", False),
    ],
)
def test_only_our_own_hooks_are_replaced_or_removed(memory, cli, command, stays):
    with_hook(command)
    cli("setup", "claude-code", "--command", "memory")
    assert (command in SETTINGS.read_text()) == stays
    cli("setup", "claude-code", "--remove")
    assert (SETTINGS.exists() and command in SETTINGS.read_text()) == stays


@pytest.mark.parametrize("harness", ["claude-code", "codex"])
def test_a_program_of_any_name_is_known_by_its_server(memory, cli, harness):
    cli("setup", harness, "--command", "/opt/recall")
    cli("setup", harness, "--command", "memory")
    assert not any("/opt/recall" in path.read_text() for path in Path().glob(".c*/*.json"))


def test_a_save_made_during_the_set_up_is_kept(memory, cli, monkeypatch):
    with_hook("watchman")
    plan = setup.plan

    def plan_and_save(*arguments):
        planned = plan(*arguments)
        SETTINGS.write_text('{"model": "small"}')
        return planned

    monkeypatch.setattr(setup, "plan", plan_and_save)
    assert "Run the command again" in cli("setup", "claude-code", status=1).err
    assert SETTINGS.read_text() == '{"model": "small"}'
    assert not Path(".mcp.json").exists()
