"""What `sync` must not overwrite, publish, or pass over in silence."""

import subprocess

import pytest
from helpers import commit_all, git

from memory import HalflifeError
from memory.notes.conflict_markers import left_by_merge
from memory.support.git import Git
from memory.sync import checkout

BRIEF = "preferences/brief"
BRIEF_PATH = f"knowledge/{BRIEF}.md"
EXAMPLE = "Git marks a conflict so:\n\n```\n<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> main\n```"


def attempt(*arguments, cwd="."):
    """Run a git command that is meant to stop at a conflict."""
    assert subprocess.run(["git", *arguments], cwd=cwd, capture_output=True).returncode


@pytest.mark.parametrize("saves", [1, 99])
def test_a_save_at_the_last_moment_is_kept(ana, ben, monkeypatch, saves):
    ana.edit(BRIEF, owner="ana")
    ana.sync()
    lines = []
    move_into_place = checkout._move_into_place

    def save_first(*arguments):
        if len(lines) < saves:
            lines.append(f"Line {len(lines)}.")
            with ben.file(BRIEF).open("a") as file:
                file.write(f"{lines[-1]}\n")
        move_into_place(*arguments)

    monkeypatch.setattr(checkout, "_move_into_place", save_first)
    if saves > 1:
        with pytest.raises(HalflifeError, match=r"brief\.md kept being saved"):
            ben.sync()
        saves = 0
    ben.sync()
    note = ben.show(BRIEF)
    assert (note.owner, note.body.splitlines()) == ("ana", ["Be brief.", *lines])


@pytest.mark.parametrize("flag", ["--skip-worktree", "--assume-unchanged"])
def test_edits_that_git_overlooks_are_neither_published_nor_overwritten(ana, ben, flag):
    ben.git("update-index", flag, BRIEF_PATH)
    ana.confirm(BRIEF)
    ana.sync()
    assert ben.sync().pulled == (BRIEF_PATH,)
    ben.edit(BRIEF, body="Only here.")
    result = ben.sync()
    assert (result.pushed, result.left_out) == ((), (BRIEF_PATH,))
    ana.confirm(BRIEF, today=1)
    ana.sync()
    error = ben.refusal()
    assert (error.code, BRIEF_PATH in error.message) == ("local_changes", True)


def test_local_work_is_kept_where_git_is_told_to_ignore_file_times(ana, ben):
    ben.git("config", "core.ignoreStat", "true")
    (ana.top / "app.py").write_text("theirs\n")
    ana.push()
    (ben.top / "app.py").write_text("my work\n")
    assert ben.refusal().code == "local_changes"


def test_notes_that_git_does_not_see_are_named_and_kept(ana, ben, cli):
    (ben.top / ".git/info/exclude").write_text("*private*\n")
    ben.write("lessons/private", "Mine.")
    git("init", "-q", ben.write("vendor/theirs").parent)
    result = cli("--store", ben.root, "sync")
    assert result.out == "Up to date with origin/main. Left out 2 files.\n"
    ignored, nested = result.err.splitlines()
    assert "ignores" in ignored and ignored.endswith("knowledge/lessons/private.md")
    assert "submodule" in nested and nested.endswith("knowledge/vendor/theirs.md")
    ana.write("lessons/private", "Hers.")
    ana.sync()
    assert "knowledge/lessons/private.md" in ben.refusal().message


def test_deleting_many_notes_needs_force_and_moving_them_does_not(ana, cli):
    for number in range(11):
        ana.write(f"lessons/{number}", f"Lesson {number}.")
    for number in range(40):
        ana.write(f"conventions/{number}", f"Convention {number}.")
    ana.sync()
    (ana.root / "knowledge/lessons").rename(ana.root / "knowledge/learned")
    assert ana.sync().deleted == ()
    (ana.root / "knowledge/learned").rename(ana.root / "elsewhere")
    error = ana.refusal()
    assert (error.code, "11 of the 11 notes" in error.message) == ("needs_force", True)
    assert "pushed 11, of which 11 deleted" in cli("--store", ana.root, "sync", "--force").out


@pytest.mark.parametrize("force", [False, True])
def test_a_purged_commit_comes_back_only_by_force(team, ana, force):
    ana.write("lessons/payroll", "What everyone earns.")
    ana.sync()
    ben = team.clone("ben", "-c", "core.logAllRefUpdates=false" if force else "core.abbrev=12")
    ana.git("reset", "-q", "--hard", "HEAD~")
    ana.git("push", "-q", "--force")
    ben.write("lessons/committed")
    commit_all(cwd=ben.top)
    ben.write("lessons/loose")
    if not force:
        ben.git("fetch", "-q")
    assert ben.refusal().code == "needs_force"
    (command,) = (line for line in ben.refusal().message.splitlines() if line.startswith("  git"))
    if not force:
        ben.git(*command.split()[1:])
    names = {path.rpartition("/")[2] for path in ben.sync(force=force).pushed}
    assert names == {"committed.md", "loose.md", *(["payroll.md"] if force else [])}


def test_a_deleted_branch_comes_back_only_if_it_was_merged(team, ana):
    ana.git("switch", "-q", "-c", "draft")
    ana.write("lessons/idea")
    ana.sync()
    git("branch", "-D", "draft", cwd=team.remote)
    assert "The whole branch was deleted" in ana.refusal().message
    ana.git("push", "-q", "origin", "HEAD:main")
    assert ana.sync().remote == "origin/draft"


def test_a_shallow_clone_does_not_bring_back_a_deleted_note(team, ana):
    ben = team.clone("ben", "--depth=1")
    ana.file(BRIEF).unlink()
    ana.push()
    ana.write("lessons/later")
    ana.push()
    ben.git("fetch", "-q", "--depth=1")
    ben.write("lessons/bens")
    assert ben.sync().pushed == ("knowledge/lessons/bens.md",)
    assert not ben.file(BRIEF).exists()


@pytest.mark.parametrize("operation", ["merge", "rebase"])
def test_markers_in_code_count_only_if_git_made_them(ana, operation):
    def write(port):
        return ana.write("lessons/run", f"{EXAMPLE}\n\nRun:\n\n```\nserve --port {port}\n```")

    file = write(80)
    assert ana.sync().pushed
    ana.git("switch", "-q", "-c", "side")
    for port, branch in ((81, "side"), (82, "main")):
        ana.git("switch", "-q", branch)
        write(port)
        commit_all(cwd=ana.top)
    assert left_by_merge(file) is None
    attempt(operation, "side", cwd=ana.top)
    assert left_by_merge(file) == 14
    ana.git("add", "-A")
    ana.git("-c", "core.editor=true", operation, "--continue")
    assert "run.md:14 still has conflict markers" in ana.refusal().message


def test_a_mistake_in_the_settings_is_not_published_and_does_not_block_its_correction(
    ana, ben, cli
):
    (ana.root / "memory.toml").write_text("[context]\nmax_tokens = 'many'\n")
    assert "were not shared" in cli("--store", ana.root, "sync", status=1).err
    ana.push()
    ben.sync()
    ana.git("revert", "--no-edit", "HEAD")
    ana.git("push", "-q")
    assert "Meanwhile, it is 2000" in cli("--store", ben.root, "sync").err
    assert ben.files() == ana.files()
    (ben.root / "memory.toml").write_text("format = 3\nsomething new\n")
    assert cli.json("--store", ben.root, "sync", status=1)["error"]["code"] == "newer_format"


def test_settings_that_load_only_apart_are_a_conflict(ana, ben):
    middle = "[context]\nmax_tokens = 900\n"
    (ana.root / "memory.toml").write_text(middle)
    ana.sync()
    ben.sync()
    (ana.root / "memory.toml").write_text(f"[hooks]\nspill = true\n{middle}")
    (ben.root / "memory.toml").write_text(f"{middle}[hooks]\nkeep_days = 3\n")
    ana.sync()
    assert "memory.toml: together, the changes do not load" in ben.refusal().message


def test_nothing_is_committed_into_paused_work(ana):
    (ana.root / "memory.toml").write_text("[prune]\ncommit = true\n")
    commit_all(cwd=ana.top)
    head = ana.git("rev-parse", "HEAD")
    ana.git("bisect", "start")
    assert "bisect" in ana.refusal().message
    assert "left uncommitted" in ana.run_job("prune-preferences", today=61).message
    assert (ana.git("rev-parse", "HEAD"), ana.git("diff", "--name-only")) == (head, BRIEF_PATH)
    ana.git("bisect", "reset")
    assert Git(ana.top).unfinished_work() is None
