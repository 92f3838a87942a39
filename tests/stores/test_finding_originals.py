"""What an import without a path finds, and what it says that it left."""

from pathlib import Path

from helpers import git
from originals import nygard, put, skill

from memory.harnesses.instruction_files import EXPORT_RECEIPT
from memory.originals.discovery import discover


def found():
    return discover(Path.cwd(), [Path.cwd() / "knowledge"])


def test_only_the_teams_own_instructions_are_taken():
    git("init", "-q")
    put(".gitignore", "scratch/\nCLAUDE.local.md\n")
    taken = ["AGENTS.md", "tests/AGENTS.md", ".claude/rules/tests/unit.md"]
    named = ["tests/case/CLAUDE.md", "vendor/a/AGENTS.md", "vendor/b/AGENTS.md", "docs/page.mdc"]
    silent = ["README.md", "docs/usage.md", "scratch/AGENTS.md", "sub/AGENTS.md"]
    for name in [*taken, *named, *silent, "CLAUDE.local.md", "node_modules/x/AGENTS.md"]:
        put(name, f"Words of {name}.")
    git("init", "-q", "sub")
    Path("GEMINI.md").symlink_to("AGENTS.md")
    nygard(1, "Sample", "Accepted", folder="examples/shop/adr")
    for folder in (".claude/skills/test", ".agents/skills/out", "tools/saw", "knowledge/skills/a"):
        skill(folder, Path(folder).name)
    put(".claude/skills/test/examples/AGENTS.md", "An example.")
    put(f".agents/skills/out/{EXPORT_RECEIPT}", "{}")

    instructions, records, left_out = found()
    assert sorted(instructions) == sorted([*taken, ".claude/skills/test/SKILL.md"])
    assert records == []
    assert left_out.keys() == {
        "tests",
        "vendor",
        "docs",
        "examples",
        "tools",
        "CLAUDE.local.md",
        "GEMINI.md",
    }
    assert "`memory import vendor/a/AGENTS.md`" in left_out["vendor"]


def test_a_folder_of_records_is_listed_unless_it_holds_other_things():
    for folder in ("doc/adr", "doc/adr/old", "design", "guide"):
        nygard(1, "Queues", "Accepted", folder=folder)
    for name in ("doc/adr/README.md", "doc/adr/template.md", "doc/adr/map.png", "guide/setup.md"):
        put(name, "## Status\nAccepted\n## Context\n## Decision" if "templ" in name else "Text.")
    put("notes/DECISIONS.md", "## Use gas\nStatus: accepted")
    put(
        ".planning/12-04-SUMMARY.md", "# Plan\n\n## Status: COMPLETE\n\n## Decisions Made\n\n- Blue"
    )
    assert found() == ([], ["design", "doc/adr", "guide/0001-queues.md", "notes/DECISIONS.md"], {})


def test_what_looks_like_lessons_or_rules_is_named():
    put("api/CLAUDE.md", "Ask @ann, see @../docs/style.md. Not `@../docs/no.md`, @../../far.md.")
    in_folders = [".claude/memory/MEMORY.md", ".claude/memory/a.md", "docs/solutions/db/a.md"]
    alone = [".claude/claude.md", "docs/style.md", "LESSONS.md"]
    for name in [*in_folders, *alone, "docs/no.md", "src/lessons/a.py", "vendor/lessons/a.md"]:
        put(name, "Text.")
    left_out = found().left_out
    assert left_out.keys() == {".claude/memory", "docs/solutions", *alone}
    assert all(f"`memory import {path}" in reason for path, reason in left_out.items())
    assert "api/CLAUDE.md includes it" in left_out["docs/style.md"]
