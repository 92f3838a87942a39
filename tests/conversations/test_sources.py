import hashlib
import re
from pathlib import Path

import pytest
from captures import save
from helpers import commit_all, git
from logs import codex, user

from memory.conversations.sources import transcripts
from memory.errors import HalflifeError


@pytest.fixture
def found(memory):
    def find(*sources):
        return {one.path.stem: one for one in transcripts(memory.workspace, sources)}

    return find


def claude(home, folder, name, **keys):
    project = re.sub(r"[^A-Za-z0-9]", "-", str(folder))
    line = user("u", None, "Hello.", cwd=str(folder)) | keys
    save(line, name=f"{home}/projects/{project}/{name}.jsonl")


def gemini(group, folder, name):
    digest = hashlib.sha256(str(folder).encode()).hexdigest()
    return save({"sessionId": name, "projectHash": digest}, name=f"{group}/chats/{name}")


def test_this_repositorys_transcripts_are_found_by_their_recorded_folder(found, tmp_path_factory):
    here, home = Path.cwd(), Path.home()
    worktree = tmp_path_factory.mktemp("trees") / "fix"
    git("init", "-q")
    commit_all()
    git("worktree", "add", "-q", str(worktree))
    folders = {"root": here, "inner": here / "api", "tree": worktree, "alike": Path(f"{here}-api")}
    for name, folder in folders.items():
        claude(home / ".claude", folder, f"claude-{name}")
        meta = codex("session_meta", id=name, cwd=str(folder))
        save(meta, name=home / f".codex/sessions/2026/06/01/rollout-{name}.jsonl")
        session = gemini(home / ".gemini/tmp" / name, folder, f"gemini-{name}.jsonl")
        (session.parent.parent / ".project_root").write_text(str(folder))
    claude(home / ".claude", here, "claude-root/subagents/agent-1", isSidechain=True)
    gemini(home / ".gemini/tmp" / hashlib.sha256(bytes(here)).hexdigest(), here, "older.json")
    ours = found()
    harnesses, names = ("claude", "rollout", "gemini"), ("root", "inner", "tree")
    expected = {f"{harness}-{name}" for harness in harnesses for name in names}
    assert set(ours) == expected | {"agent-1", "older"}
    assert [name for name in ours if ours[name].is_subagent] == ["agent-1"]
    assert ours["older"].folder == str(here)


def test_each_harnesss_variable_moves_its_folder(found, monkeypatch):
    here, moved = Path.cwd(), Path.home() / "moved"
    for variable in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"):
        monkeypatch.setenv(variable, str(moved))
    claude(Path.home() / ".claude", here, "left-behind")
    claude(moved, here, "a")
    save(codex("session_meta", cwd=str(here)), name=moved / "archived_sessions/rollout-b.jsonl")
    gemini(moved / ".gemini/tmp" / hashlib.sha256(bytes(here)).hexdigest(), here, "c.jsonl")
    assert set(found()) == {"a", "rollout-b", "c"}


def test_a_missing_or_foreign_source_is_a_warning(found, memory, monkeypatch):
    warnings = []
    monkeypatch.setattr(memory.workspace, "warn", warnings.append)
    save(user("u", None, "Hello."), name="chats/one/subagents/good.jsonl")
    save({"other": 1}, name="chats/foreign.json")
    assert set(found("absent.jsonl", "chats")) == {"good"}
    assert "absent.jsonl" in warnings[0] and "foreign.json" in warnings[1]


def test_nothing_is_read_if_conversations_are_off(memory):
    with open("memory.toml", "a") as file:
        file.write("[conversations]\nenabled = false\n")
    with pytest.raises(HalflifeError, match=r"conversations\.enabled"):
        transcripts(type(memory)(memory.root).workspace, [])
