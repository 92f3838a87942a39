import hashlib
import re
import shutil
import time
from pathlib import Path

import pytest
from captures import save
from helpers import commit_all, git
from logs import codex, codex_says, user
from payloads import installed_hook, start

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


@pytest.mark.parametrize("seen_by", ["listing", "hook"])
def test_a_removed_worktree_counts_until_another_repository_lies_there(
    found, seen_by, tmp_path_factory
):
    worktree = tmp_path_factory.mktemp("trees") / "fix"
    git("init", "-q")
    commit_all()
    git("worktree", "add", "-q", str(worktree))
    claude(Path.home() / ".claude", worktree, "tree")
    if seen_by == "listing":
        found()
    else:
        installed_hook(start(cwd=str(worktree)))
    git("worktree", "remove", "--force", str(worktree))
    assert set(found()) == {"tree"}
    assert not Path(".memory/worktrees.json").stat().st_mode & 0o077
    git("init", "-q", str(worktree / "inner"))
    claude(Path.home() / ".claude", worktree / "inner", "inner")
    assert set(found()) == {"tree"}
    git("init", "-q", str(worktree))
    assert not found()
    shutil.rmtree(worktree)
    assert not found()


def test_of_a_conversation_that_began_above_only_the_turns_in_the_project_count(found, memory):
    here, home = Path.cwd(), Path.home()
    visits = [(here.parent, "Elsewhere."), (here, "Ours."), (f"{here}-api", "Theirs.")]
    group = home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(here.parent))
    lines = [user(str(n), str(n - 1), text, cwd=str(at)) for n, (at, text) in enumerate(visits)]
    summary = user("s", "2", "Theirs and ours.", cwd=str(here), isCompactSummary=True)
    path = save(*lines, summary, name=group / "entered.jsonl")
    save(lines[0], lines[2], name=group / "passed-by.jsonl")
    rollout = [codex("session_meta", id="c", cwd=str(here.parent))]
    for folder, text in visits:
        rollout += [codex("turn_context", cwd=str(folder)), codex_says("user", text)]
    save(*rollout, name=home / ".codex/sessions/rollout-c.jsonl")
    talk = {name: [turn.text for turn in one.turns()] for name, one in found().items()}
    assert talk == {"entered": ["Ours.", ""], "rollout-c": ["Ours."]}
    time.sleep(0.05)  # So that the index trusts the file's stamp.
    assert memory.recall("Theirs", sources=path)[0].text == "Theirs."
    assert {hit.text for hit in memory.recall("Theirs or ours")} == {"Ours."}


def test_a_repository_inside_the_checkout_counts_only_as_a_submodule(found, tmp_path_factory):
    library = tmp_path_factory.mktemp("library")
    (library / "a.py").touch()
    commit_all(cwd=library)
    commit_all()
    git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "library")
    git("init", "-q", "clients/acme")
    for name in ("library", "clients", "clients/acme", "clients/acme/src"):
        claude(Path.home() / ".claude", Path.cwd() / name, name.replace("/", "-"))
    assert set(found()) == {"library", "clients"}


def test_a_store_in_the_home_folder_takes_no_talk_from_a_repository(found, monkeypatch):
    home = Path.cwd()
    monkeypatch.setenv("HOME", str(home))
    git("init", "-q", "private")
    claude(home / ".claude", home / "private", "private")
    visits = [(home, "Ours."), (home / "private", "Theirs.")]
    lines = [user(str(n), str(n - 1), text, cwd=str(at)) for n, (at, text) in enumerate(visits)]
    save(
        *lines, name=home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(home)) / "a.jsonl"
    )
    assert [turn.text for one in found().values() for turn in one.turns()] == ["Ours."]
