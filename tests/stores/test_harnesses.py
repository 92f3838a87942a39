"""Which harness is handed an original's notes."""

import os
import re
from pathlib import Path

import pytest
from helpers import commit_all, git, write_note
from originals import put, snapshot
from payloads import before, prompt, start

from memory import Memory
from memory.arrival.engine import Engine
from memory.arrival.triggers import is_user_only
from memory.harnesses import HARNESSES

RULE = "## Ovens\n- Heat them first.\n"
SKILL = "---\nname: bake\ndescription: Bakes a loaf.\n{}---\nHeat the oven.\n"


def note_from(memory, name, text=RULE):
    put(name, text)
    return memory.show(memory.import_notes(name).notes[-1].id)


def loaders(memory, note):
    engine = Engine(memory.workspace)
    return " ".join(name for name, each in HARNESSES.items() if engine.is_loaded_by(each, note))


@pytest.mark.parametrize(
    ("name", "head", "expected"),
    [
        ("CLAUDE.md", "", "claude-code copilot"),
        ("shop/CLAUDE.md", "", "claude-code"),
        (".claude/rules/ovens.md", "", "claude-code"),
        ("AGENTS.md", "", "claude-code codex cursor copilot"),
        ("GEMINI.md", "", "gemini copilot"),
        (".github/copilot-instructions.md", "", "copilot"),
        ("docs/ovens.md", "", ""),
        (".cursorrules", "", "cursor"),
        (".cursor/rules/a.mdc", "---\nglobs: *.py\n---\n", "cursor"),
        (".cursor/rules/a.mdc", "---\ndescription: Heat\nglobs:\nalwaysApply: false\n---\n", ""),
        ("spare/a.mdc", "---\nalwaysApply: true\n---\n", ""),
    ],
)
def test_each_harness_loads_its_own_files(memory, name, head, expected):
    assert loaders(memory, note_from(memory, name, head + RULE)) == expected


def test_a_nested_agents_file_is_not_loaded_by_codex(memory):
    assert loaders(memory, note_from(memory, "shop/AGENTS.md")) == "cursor"


def test_one_instruction_file_hides_or_brings_another(memory):
    note = note_from(memory, "AGENTS.md")
    put("AGENTS.override.md", "Nothing.")
    put("CLAUDE.md", "Write `@AGENTS.md` to import it. @CLAUDE.md")
    assert loaders(memory, note) == "cursor copilot"
    put("CLAUDE.md", "See @docs/more.md.")
    put("docs/more.md", "@../AGENTS.md")
    Path("GEMINI.md").symlink_to("AGENTS.md")
    assert loaders(memory, note) == "claude-code cursor gemini copilot"


def test_what_lies_past_the_size_limit_is_not_loaded(memory):
    note = note_from(memory, "AGENTS.md", "Knead.\n" * 5000 + RULE)
    assert "codex" not in loaders(memory, note)


@pytest.mark.parametrize("value", ["true", "false", None])
def test_a_skill_in_the_harness_folder_that_only_a_person_may_start(memory, value):
    line = f"disable-model-invocation: {value}\n" if value else ""
    note = note_from(memory, ".claude/skills/bake/SKILL.md", SKILL.format(line))
    assert loaders(memory, note) == "claude-code"
    assert is_user_only(memory.workspace.store, note) == (value == "true")


def test_a_bare_import_leaves_instruction_files_to_their_harnesses(memory, cli, told):
    put("CLAUDE.md", "## Ovens\n- Heat them first, in `oven/heat.py`.\n")
    put(".github/copilot-instructions.md", "## Scope\n- Cakes are out of scope.\n")
    put("oven/heat.py", "")
    commit_all()
    summary = cli("import").out.partition("Left to the harnesses")[2]
    assert "CLAUDE.md" in summary and "copilot-instructions.md" in summary
    assert "CLAUDE.md:2" in cli("search", "heat ovens").out
    for harness in ("claude-code", "codex"):
        events = (start(), prompt("Are cakes out of scope?"), before("Bash", "cat oven/heat.py"))
        assert not re.search("Heat|Cakes", "".join(told(event, harness) for event in events))


def test_a_named_file_binds_the_other_harnesses_even_after_a_bare_import(memory, cli, told):
    put("CLAUDE.md", RULE)
    for arguments in ((), ("CLAUDE.md",), ()):
        cli("import", *arguments)
    assert "Heat them first" in told(start(), "codex")
    assert "Heat them first" not in told(start())
    put("CLAUDE.md", "## Ovens\n- Start them cold.\n")
    briefing = told(start(), "codex")
    assert "Start them cold" in briefing and "Heat" not in briefing


@pytest.fixture
def auto_memory(memory):
    """The folder of Claude Code's own memory for this project, with one lesson and one taste."""
    commit_all()
    folder = Path.home() / ".claude/projects" / re.sub(r"\W|_", "-", os.getcwd()) / "memory"
    put(folder / "MEMORY.md", "- [Style](style.md)\n- [Retries](retries.md)\n")
    put(folder / "style.md", "---\nname: Short answers\ntype: user\n---\nBe brief.\n")
    title = "Retry a failed charge 5 times"
    put(folder / "retries.md", f"---\nname: {title}\ntype: feedback\n---\nSee `pay/retry.py`.\n")
    return folder


def test_auto_memory_reaches_every_harness_but_its_own(memory, auto_memory, told):
    put("pay/retry.py", "")
    commit_all()
    notes = {(note.title, note.store) for note in memory.list()}
    assert notes == {("Short answers", "personal"), ("Retry a failed charge 5 times", "personal")}
    events = (start(), before("Bash", "cat pay/retry.py"))
    assert [
        word in told(event, "codex")
        for word, event in zip(("brief", "5 times"), events, strict=True)
    ] == [True] * 2
    assert not re.search("brief|5 times", "".join(map(told, events)))
    for actor, is_told in (("claude-code", False), ("codex", True)):
        with Memory(actor=actor) as asking:
            assert ("brief" in asking.context().text) == is_told
            assert (
                any("5 times" in hit.note.title for hit in asking.search("retry").hits) == is_told
            )
    (auto_memory / "style.md").unlink()
    assert "brief" not in told(start(), "codex")


def test_auto_memory_is_the_same_in_a_worktree_and_absent_elsewhere(
    auto_memory, tmp_path_factory, monkeypatch
):
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    git("worktree", "add", "-q", elsewhere / "tree")
    Memory.init(elsewhere / "other").close()
    for folder, count in (("tree", 2), ("other", 0)):
        monkeypatch.chdir(elsewhere / folder)
        with Memory() as memory:
            assert len(memory.list()) == count


def test_auto_memory_shows_its_conflicts_with_the_team(memory, auto_memory):
    write_note("lessons/retry", title="Retry a failed charge 3 times", created="2026-05-30")
    queue = {note.store: note.reasons[0].kind for note in memory.review()}
    assert queue == {"team": "conflict", "personal": "conflict"}


@pytest.mark.parametrize("command", [("confirm",), ("forget", "--reason", "Wrong")])
def test_a_verdict_on_auto_memory_goes_to_a_new_personal_store(auto_memory, cli, command):
    originals = snapshot(auto_memory)
    cli(*command, "retries")
    note = cli.json("show", "retries")["note"]
    assert (note["store"], len(note["history"])) == ("personal", 1)
    assert (note["status"] == "archived") == ("forget" in command)
    assert snapshot(auto_memory) == originals and git("status", "--porcelain") == ""


def test_auto_memory_is_shared_without_its_path(memory, auto_memory):
    (shared,) = memory.share("retries")
    assert str(Path.home()) not in Path(shared.path).read_text()
    assert [note.store for note in memory.list(type="lesson")] == ["team"]
