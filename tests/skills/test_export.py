import json
import os
import shutil
from pathlib import Path

import pytest
from helpers import git

from memory import Memory
from memory.errors import HalflifeError

CLAUDE, AGENTS = Path(".claude/skills"), Path(".agents/skills")


def actions(memory, *harnesses, **options):
    return {
        export.name: export.action
        for export in memory.skill_export(harnesses or ["codex"], **options)
    }


def test_a_whole_skill_goes_to_every_harness(cli, write_skill):
    source = write_skill("one", commands=["make"])
    (source / "scripts").mkdir()
    (source / "scripts/run.sh").write_text("true")
    (source / "scripts/run.sh").chmod(0o755)
    done = cli.json("skill", "export")["skills"]
    assert [export["path"] for export in done] == [".claude/skills/one", ".agents/skills/one"]
    for copy in (CLAUDE / "one", AGENTS / "one"):
        assert (copy / "SKILL.md").read_bytes() == (source / "SKILL.md").read_bytes()
        assert os.access(copy / "scripts/run.sh", os.X_OK)
        assert not (copy / "memory.yaml").exists()


def test_copies_follow_the_store(memory, write_skill):
    folders = {name: write_skill(name) for name in ("same", "changed", "retired", "gone", "broken")}
    (folders["changed"] / "old.txt").write_text("old")
    memory.skill_export()
    (folders["changed"] / "old.txt").rename(folders["changed"] / "new.txt")
    memory.forget("retired", "no longer true")
    shutil.rmtree(folders["gone"])
    (folders["broken"] / "memory.yaml").write_text("status: [")
    expected = {"same": "unchanged", "changed": "updated", "broken": "skipped"}
    assert actions(memory, dry_run=True) == expected | {"retired": "removed", "gone": "removed"}
    assert (AGENTS / "retired/SKILL.md").exists()
    assert actions(memory) == expected | {"retired": "removed", "gone": "removed"}
    assert {path.name for path in AGENTS.iterdir()} == expected.keys()
    assert [path.name for path in (AGENTS / "changed").glob("*.txt")] == ["new.txt"]
    assert (CLAUDE / "retired").exists()


def test_other_skills_and_edited_copies_are_never_touched(memory, write_skill):
    for name in ("theirs", "clash"):
        (AGENTS / name).mkdir(parents=True)
        (AGENTS / name / "SKILL.md").write_text("mine")
    for name in ("clash", "edited", "added-to"):
        write_skill(name)
    assert actions(memory)["clash"] == "skipped"
    (AGENTS / "edited/SKILL.md").write_text("mine")
    (AGENTS / "added-to/notes.md").write_text("mine")
    assert actions(memory)["edited"] == "skipped"
    assert actions(memory, remove=True) == {"edited": "skipped", "added-to": "removed"}
    assert [path.read_text() for path in AGENTS.rglob("*.md")] == ["mine"] * 4


def test_remove_and_dry_run_leave_no_trace(cli, write_skill):
    write_skill("one")
    assert "created" in cli("skill", "export", "--dry-run").out
    assert not CLAUDE.parent.exists()
    cli("skill", "export")
    cli("skill", "export", "--remove")
    assert not CLAUDE.parent.exists() and not AGENTS.parent.exists()


def test_two_stores_share_a_repository(memory, write_skill):
    git("init", "-q")
    write_skill("outer")
    memory.skill_export()
    with Memory.init("docs") as inner:
        shutil.copytree("knowledge/skills/outer", "docs/knowledge/skills/inner")
        assert actions(inner) == {"inner": "created"}
    assert actions(memory, remove=True) == {"outer": "removed"}
    assert [path.name for path in AGENTS.iterdir()] == ["inner"]


def test_a_copy_checked_out_with_other_line_ends_is_still_ours(memory, write_skill):
    write_skill("one")
    memory.skill_export()
    copy = AGENTS / "one/SKILL.md"
    copy.write_bytes(copy.read_bytes().replace(b"\n", b"\r\n"))
    assert actions(memory, remove=True) == {"one": "removed"}


def test_one_folder_may_be_a_link_to_the_other(memory, write_skill):
    write_skill("one")
    AGENTS.mkdir(parents=True)
    CLAUDE.parent.mkdir()
    CLAUDE.symlink_to("../.agents/skills")
    assert [export.action for export in memory.skill_export()] == ["created"]
    memory.skill_export(remove=True)
    assert CLAUDE.is_dir() and not list(CLAUDE.iterdir())


def test_nothing_outside_is_read_written_or_removed(memory, write_skill, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    (outside / "file").write_text("private")
    (write_skill("one") / "link").symlink_to(outside / "file")
    memory.skill_export(["codex"])
    assert not (AGENTS / "one/link").exists()
    receipt = AGENTS / "one/.halflife-export.json"
    listed = json.loads(receipt.read_text())
    shutil.copy(AGENTS / "one/SKILL.md", outside / "twin")
    listed["files"][str(outside / "twin")] = listed["files"]["SKILL.md"]
    receipt.write_text(json.dumps(listed))
    memory.skill_export(["codex"], remove=True)
    CLAUDE.parent.symlink_to(outside)
    with pytest.raises(HalflifeError, match="leads outside"):
        memory.skill_export()
    assert {path.name for path in outside.iterdir()} == {"file", "twin"}


def test_an_unknown_harness_is_wrong_usage(cli, memory):
    assert "claude-code" in cli("skill", "export", "claude", status=2).err


def test_a_home_folder_in_git_is_not_taken_for_the_project(write_skill):
    git("init", "-q", cwd=Path.home())
    with Memory.init(Path.home() / "notes") as memory:
        shutil.copytree(write_skill("one"), memory.root / "knowledge/skills/one")
        memory.skill_export()
    assert (Path.home() / "notes" / CLAUDE).is_dir() and not (Path.home() / CLAUDE).exists()
