"""The line that runs a hook, and what `setup` says of the files that hold it."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from helpers import commit_all

from memory.harnesses import HARNESSES
from memory.setup.health import problems
from memory.setup.our_hooks import installed_commands

pytestmark = pytest.mark.usefixtures("memory", "on_path")

POWERSHELL = shutil.which("pwsh")
SHELLS = [
    pytest.param(["sh", "-c"], id="sh"),
    pytest.param(
        [POWERSHELL, "-NoProfile", "-NonInteractive", "-Command"],
        id="powershell",
        marks=pytest.mark.skipif(not POWERSHELL, reason="pwsh is not installed"),
    ),
]


def commands(harness):
    return installed_commands(Path.cwd(), HARNESSES[harness])


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize("harness", ["claude-code", "gemini"])
def test_it_passes_the_event_on_and_succeeds_whatever_the_program_does(
    cli, shell, harness, monkeypatch
):
    monkeypatch.setenv("POWERSHELL_TELEMETRY_OPTOUT", "1")
    program = Path("Ann's $tools/memory").absolute()
    program.parent.mkdir()
    program.write_text('#!/bin/sh\necho "$@"; cat; exit 2\n')
    program.chmod(0o755)
    cli("setup", harness, "--command", program)
    cli("setup", harness)
    assert problems(Path.cwd()) == []

    def run():
        return subprocess.run([*shell, commands(harness)[-1]], input=b"{}", capture_output=True)

    done = run()
    assert (done.returncode, done.stdout) == (0, f"hook --harness {harness}\n{{}}".encode())
    program.unlink()
    done = run()
    assert (done.returncode, done.stdout) == (0, b"")
    assert harness != "gemini" or not done.stderr


@pytest.mark.parametrize("harness", ["claude-code", "codex", "gemini"])
def test_a_colleague_without_halflife_is_told_once_how_to_get_it(cli, harness):
    def start():
        settings = json.loads(Path(HARNESSES[harness].hook_file.path).read_text())
        line = settings["hooks"]["SessionStart"][0]["hooks"][0]["command"]
        done = subprocess.run(["sh", "-c", line], input="{}", capture_output=True, text=True)
        assert done.returncode == 0 and (harness != "gemini" or not done.stderr)
        return done.stdout

    cli("setup", harness)
    assert "pipx" not in start()
    cli("setup", harness, "--command", "halflife-is-absent")
    assert "pipx install" in json.loads(start())["systemMessage"]
    assert start() == ""


@pytest.mark.parametrize("harness", HARNESSES)
def test_the_line_of_an_earlier_version_is_replaced(cli, harness):
    cli("setup", harness, "--spill")
    path = Path(HARNESSES[harness].hook_file.path)
    current = path.read_text()
    earlier = f"memory hook --harness {harness} --spill; exit 0"
    text = current
    for line in commands(harness):
        text = text.replace(json.dumps(line), json.dumps(earlier))
    path.write_text(text)
    assert set(commands(harness)) == {earlier}
    cli("setup", harness)
    assert json.loads(path.read_text()) == json.loads(current) and "||" not in current


def test_codex_gets_a_line_for_windows_and_hears_that_nothing_is_spilled(cli):
    assert "No result is spilled" in cli("setup", "codex", "--spill").out
    hooks = json.loads(Path(".codex/hooks.json").read_text())["hooks"]
    line = hooks["PreToolUse"][0]["hooks"][0]["commandWindows"]
    assert line == 'cmd /d /c "memory hook --harness codex --spill 2>nul & exit 0"'


def test_cursor_is_called_untried_and_loses_the_hook_that_may_block_it(cli):
    assert "untried" in cli("setup", "cursor").out
    path = Path(".cursor/hooks.json")
    settings = json.loads(path.read_text())
    settings["hooks"]["preToolUse"] = [{"command": "memory hook --harness cursor; exit 0"}]
    path.write_text(json.dumps(settings))
    assert "may block" in problems(Path.cwd())[0].message
    cli("setup", "cursor")
    assert "preToolUse" not in path.read_text()


def test_it_names_the_files_that_git_ignores_and_the_folder_to_start_in(cli):
    commit_all()
    said = cli("setup", "claude-code").out
    assert "ignores" not in said and "only from the folder in which it starts" in said
    Path(".gitignore").write_text(".claude/\n")
    said = cli("setup", "claude-code").out
    assert "Git ignores .claude/settings.json, .claude/agents/memory-digest.md, so" in said
