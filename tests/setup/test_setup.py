import json
import subprocess
import tomllib
from pathlib import Path

import pytest
from helpers import MEMORY, commit_all, git, write_note
from payloads import context, decision, start

from memory.setup.health import problems

pytestmark = pytest.mark.usefixtures("memory", "on_path")

HARNESSES = ["claude-code", "codex", "cursor", "gemini", "copilot"]
THEIRS = {
    ".claude/settings.json": '{\n\t"permissions": {"allow": ["Bash(ls)", "Größe"]},\n\t"hooks": {\n'
    '\t\t"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "lint"}]}]'
    '\n\t},\n\t"env": {"A": "1"}\n}\n',
    ".mcp.json": '\ufeff{\r\n  "mcpServers": {\r\n    "memory": {"command": "npx"}\r\n  }\r\n}',
    ".codex/config.toml": '# Ours\nmodel = "big"  # why\n\n[mcp_servers.docs]\ncommand = "docs"\n',
    ".codex/hooks.json": '{"hooks":{"Stop":[{"hooks":[{"type":"command","command":"say"}]}]}}',
    ".cursor/hooks.json": '{"version": 1, "hooks": {"preToolUse": [{"command": "audit"}]}}\n',
    ".gemini/settings.json": '{ "context": { "fileName": ["TEAM.md"] }, "n": 1.50 }\n',
    "CLAUDE.md": "# Rules\r\n\r\nBe kind.\r\n",
    "AGENTS.md": "No final newline",
    "TEAM.md": "Ends in blank lines\n\n\n",
}


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text.encode())


def tree(root="."):
    paths = (path.relative_to(root) for path in Path(root).rglob("*"))
    return {
        str(path): Path(root, path).read_bytes() if Path(root, path).is_file() else None
        for path in paths
        if path.parts[0] not in (".git", ".memory", "index", "knowledge")
    }


def read(name):
    return json.loads(Path(name).read_bytes())


@pytest.mark.parametrize("files", [{}, THEIRS], ids=["empty", "lived-in"])
@pytest.mark.parametrize("harness", HARNESSES)
def test_it_merges_repeats_and_comes_out_again_on_any_clone(cli, harness, files, tmp_path_factory):
    write(files)
    write_note("skills/pushing/SKILL", "Take care.", name="pushing", description="Before a push")
    original = tree()
    diff = cli("setup", harness, "--dry-run").out
    assert any(line[0] == "+" and f"hook --harness {harness}" in line for line in diff.splitlines())
    assert tree() == original
    cli("setup", harness)
    installed = tree()
    assert any(name.endswith("pushing/SKILL.md") for name in installed)
    assert {change["action"] for change in cli.json("setup", harness)["changes"]} == {"unchanged"}
    assert tree() == installed and problems(Path.cwd()) == []
    commit_all()
    clone = tmp_path_factory.mktemp("clone")
    git("clone", "-q", ".", clone)
    cli("--store", clone, "setup", harness, "--remove")
    assert tree(clone) == original
    assert cli.json("--store", clone, "setup", harness, "--remove")["changes"] == []


def test_what_was_there_keeps_working(cli):
    write(THEIRS)
    for harness in HARNESSES:
        cli("setup", harness)
    settings = read(".claude/settings.json")
    assert settings["env"] == {"A": "1", "MEMORY_ACTOR": "claude-code"}
    assert settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"] == "lint"
    servers = read(".mcp.json")["mcpServers"]
    assert servers["memory"] == {"command": "npx"} and servers["halflife"]["args"] == ["mcp"]
    config = tomllib.loads(Path(".codex/config.toml").read_text())
    assert config["model"] == "big" and config["mcp_servers"].keys() == {"docs", "memory"}
    assert read(".gemini/settings.json")["hooks"]["AfterTool"][0]["hooks"][0]["timeout"] == 10_000
    assert "memory goal" in Path("TEAM.md").read_text() and not Path("GEMINI.md").exists()
    assert b"\n" not in Path("CLAUDE.md").read_bytes().replace(b"\r\n", b"")
    assert "memory digest" in Path(".claude/agents/memory-digest.md").read_text()


@pytest.mark.parametrize("removed", ["claude-code", "copilot"])
@pytest.mark.parametrize("pair", [("claude-code", "copilot"), ("copilot", "claude-code")])
def test_two_harnesses_share_one_server_until_both_are_removed(cli, pair, removed):
    (kept,) = set(pair) - {removed}
    original = tree()
    cli("setup", kept)
    alone = tree()
    cli("setup", removed, "--remove")
    assert tree() == alone
    cli("setup", kept, "--remove")
    for harness in pair:
        cli("setup", harness)
    both = tree()
    for harness in pair:
        assert "third-party" not in cli("setup", harness).out
        assert tree() == both
    assert list(read(".mcp.json")["mcpServers"]) == ["memory"] and problems(Path.cwd()) == []
    cli("setup", removed, "--remove")
    assert tree() == alone
    cli("setup", kept, "--remove")
    assert tree() == original


def test_later_edits_survive_removal(cli):
    cli("setup", "claude-code")
    settings = read(".claude/settings.json")
    settings["hooks"]["PreToolUse"][0]["hooks"].append({"type": "command", "command": "lint"})
    write({".claude/settings.json": json.dumps(settings | {"model": "big"})})
    write({"CLAUDE.md": f"Above\n\n{Path('CLAUDE.md').read_text()}\nBelow\n"})
    cli("setup", "claude-code", "--remove")
    assert read(".claude/settings.json") == {
        "hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "lint"}]}]},
        "model": "big",
    }
    assert Path("CLAUDE.md").read_text() == "Above\n\nBelow\n"


def test_files_that_hold_nothing_else_go_with_the_set_up(cli):
    original = tree()
    write({".claude/settings.json": '{"hooks": {}}\n', ".mcp.json": "{}", "CLAUDE.md": ""})
    for arguments in ([], [], ["--remove"]):
        cli("setup", "claude-code", *arguments)
    assert tree() == original


@pytest.mark.parametrize(
    ("harness", "name", "text"),
    [
        ("claude-code", ".mcp.json", '{"mcpServers": {},}'),
        ("claude-code", ".claude/settings.json", "[]"),
        ("claude-code", ".claude/settings.json", '{"hooks": []}'),
        ("claude-code", ".claude/settings.json", '{"hooks": {"PreToolUse": "lint"}}'),
        ("claude-code", "CLAUDE.md", "<!-- halflife:begin -->\nMy own text\n"),
        ("codex", ".codex/config.toml", "model = "),
        ("gemini", ".gemini/settings.json", "// a comment\n{}"),
    ],
)
def test_a_file_that_it_cannot_parse_stops_everything(cli, harness, name, text):
    write({name: text})
    original = tree()
    assert name in cli("setup", harness, status=1).err
    assert tree() == original


def test_a_comment_is_named_as_the_reason_for_a_refusal(cli, memory):
    Path(".gemini").mkdir()
    Path(".gemini/settings.json").write_text('{\n  // mine\n  "theme": "dark"\n}\n')
    assert "line 2 has a comment" in cli("setup", "gemini", status=1).err


def test_a_link_out_of_the_project_is_not_followed(cli, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    Path(".claude").symlink_to(outside)
    assert "outside" in cli("setup", "claude-code", status=1).err
    assert not list(outside.iterdir()) and not Path("CLAUDE.md").exists()


def test_a_new_claude_file_does_not_hide_the_agents_file(cli):
    write({"AGENTS.md": "Be kind.\n"})
    cli("setup", "claude-code")
    assert "\n@AGENTS.md\n" in Path("CLAUDE.md").read_text()


def test_what_two_harnesses_share_stays_until_both_are_gone(cli):
    write({"AGENTS.md": "Be kind.\n"})
    write_note("skills/pushing/SKILL", "Take care.", name="pushing", description="Before a push")
    Path("GEMINI.md").symlink_to("AGENTS.md")
    original = tree()
    cli("setup", "codex")
    cli("setup", "gemini")
    cli("setup", "codex", "--remove")
    assert Path("GEMINI.md").read_text().count("## Team memory") == 1
    assert Path(".agents/skills/pushing/SKILL.md").exists()
    cli("setup", "gemini", "--remove")
    assert tree() == original and Path("GEMINI.md").is_symlink()


def hook_line(project="."):
    hooks = read(f"{project}/.claude/settings.json")["hooks"]["SessionStart"]
    assert len(hooks) == 1
    return hooks[0]["hooks"][0]["command"]


def test_spilling_stays_as_it_was_last_chosen(cli):
    for arguments, on in [([], False), (["--spill"], True), ([], True), (["--no-spill"], False)]:
        cli("setup", "claude-code", *arguments)
        assert ("--spill" in hook_line()) == on


def test_a_machine_without_the_program_is_not_hindered_and_doctor_says_so(cli, monkeypatch):
    cli("setup", "claude-code")
    assert str(Path.cwd()) not in "".join(str(content) for content in tree().values())
    monkeypatch.setenv("PATH", str(Path.cwd() / "empty"))
    done = subprocess.run(hook_line(), shell=True, capture_output=True, input=b"{}")
    assert (done.returncode, done.stdout) == (0, b"")
    assert "not found here" in problems(Path.cwd())[0].message
    assert "other machines may lack" in cli("setup", "claude-code").out
    assert hook_line().startswith(MEMORY) and problems(Path.cwd()) == []


def test_doctor_sees_a_damaged_set_up(cli):
    cli("setup", "claude-code")
    settings = read(".claude/settings.json")
    del settings["hooks"]["PostCompact"]
    write({".claude/settings.json": json.dumps(settings)})
    Path(".mcp.json").unlink()
    found = problems(Path.cwd())
    assert "PostCompact" in found[0].message and found[1].path == ".mcp.json"
    write({".claude/settings.json": json.dumps(settings)[:-1]})
    assert [problem.severity for problem in problems(Path.cwd())] == ["error"]


def test_a_project_apart_from_its_store(cli, tmp_path_factory):
    decision("queue", "Jobs run on PostgreSQL")
    project = tmp_path_factory.mktemp("a project")
    (project / "src").mkdir()
    cli("setup", "claude-code", "--project", project)
    payload = json.dumps(start(cwd=str(project / "src"))).encode()
    output = subprocess.check_output(hook_line(project), shell=True, input=payload, cwd=project)
    assert "PostgreSQL" in context(json.loads(output))
