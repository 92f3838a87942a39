"""Notes whose originals a harness loads by itself, and skills that only a person may start."""

import shutil
from pathlib import Path

import pytest
from helpers import git

from memory import Memory
from memory.arrival.already_loaded import is_loaded_by
from memory.arrival.triggers import is_user_only
from memory.briefing.context import brief
from memory.harnesses import HARNESSES
from memory.notes.store import Store

RULE = "## Ovens\n- Heat them first, as [the guide](guide.md) says.\n"
SKILL = "---\nname: bake\ndescription: Bakes a loaf.\n{}---\nHeat the oven.\n"


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def note_from(memory, name, text=RULE):
    write(name, text)
    write(Path(name).with_name("guide.md"), "Slowly.")
    (imported,) = memory.import_notes(name).notes
    return next(note for note in memory.list() if note.id == imported.id)


def loaders(note, checkout=".", root="."):
    places = Path(checkout).resolve(), Path(root).resolve()
    return " ".join(name for name, each in HARNESSES.items() if is_loaded_by(each, *places, note))


@pytest.mark.parametrize(
    ("name", "head", "expected"),
    [
        ("CLAUDE.md", "", "claude-code"),
        ("shop/CLAUDE.md", "", "claude-code"),
        (".claude/rules/ovens.md", "", "claude-code"),
        ("AGENTS.md", "", "claude-code codex cursor"),
        ("shop/AGENTS.md", "", "cursor"),
        ("GEMINI.md", "", "gemini"),
        ("docs/ovens.md", "", ""),
        (".cursorrules", "", "cursor"),
        (".cursor/rules/a.mdc", "---\ndescription: Heat\nalwaysApply: true\n---\n", "cursor"),
        (".cursor/rules/a.mdc", "---\nglobs: *.py\n---\n", "cursor"),
        (".cursor/rules/a.mdc", "---\nglobs:\n  - src/**\n---\n", "cursor"),
        (".cursor/rules/a.mdc", "---\ndescription: Heat\nglobs:\nalwaysApply: false\n---\n", ""),
        ("spare/a.mdc", "---\nalwaysApply: true\n---\n", ""),
    ],
)
def test_each_harness_loads_its_own_files(memory, name, head, expected):
    git("init", "-q")
    assert loaders(note_from(memory, name, head + RULE)) == expected


def test_one_instruction_file_hides_or_brings_another(memory):
    note = note_from(memory, "AGENTS.md")
    write("AGENTS.override.md", "Nothing.")
    write("CLAUDE.md", "Write `@AGENTS.md` to import it. @CLAUDE.md")
    assert loaders(note) == "cursor"
    write("CLAUDE.md", "See @docs/more.md.")
    write("docs/more.md", "@../AGENTS.md")
    Path("GEMINI.md").symlink_to("AGENTS.md")
    assert loaders(note) == "claude-code cursor gemini"


def test_the_original_must_still_say_what_the_note_says(memory):
    note = note_from(memory, "CLAUDE.md")
    write("CLAUDE.md", f"{RULE}- Air them.\n")
    assert loaders(note) == "claude-code"
    file = Path(note.path)
    file.write_text(file.read_text() + "- Sweep them.\n")
    assert loaders(memory.list()[0]) == ""
    write("CLAUDE.md", "## Ovens\n- Air them.\n")
    assert loaders(note) == ""
    Path("CLAUDE.md").unlink()
    assert loaders(note) == ""


def test_what_lies_past_the_size_limit_is_not_loaded(memory):
    note = note_from(memory, "AGENTS.md")
    write("AGENTS.md", "Knead.\n" * 5000 + RULE)
    assert "codex" not in loaders(note)


def test_a_store_of_its_own_serves_another_checkout():
    with Memory.init("store") as memory:
        note = note_from(memory, "first/CLAUDE.md")
    shutil.move("first", "second")
    assert loaders(note, "second", "store") == "claude-code"


def test_the_briefing_does_not_count_them_as_left_out(memory):
    note = note_from(memory, "CLAUDE.md")
    memory.add("preference", "Answer briefly")
    briefing = brief(memory.workspace, None, None, leave_out=lambda each: bool(loaders(each)))
    assert briefing.text == "# Team memory\n\n## Preferences\n- Answer briefly\n"
    (omission,) = briefing.omitted
    assert (omission.id, omission.reason) == (note.id, "the harness loads its original")


@pytest.mark.parametrize("value", ["true", "false", None])
def test_a_skill_in_the_harness_folder_that_only_a_person_may_start(memory, value):
    line = f"disable-model-invocation: {value}\n" if value else ""
    note = note_from(memory, ".claude/skills/bake/SKILL.md", SKILL.format(line))
    assert loaders(note) == "claude-code"
    assert is_user_only(Store(Path.cwd()), note) == (value == "true")
