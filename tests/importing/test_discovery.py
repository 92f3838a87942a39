"""An import of several paths, or of none."""

from pathlib import Path

from helpers import git
from originals import nygard, only, put, reasons, results, skill, snapshot

from memory import Memory


def test_without_a_path_only_the_teams_own_rules_and_records_are_taken(memory, cli):
    git("init", "-q")
    put(".gitignore", "scratch/\n")
    taken = ["AGENTS.md", "tests/AGENTS.md", ".claude/rules/tests/unit.md"]
    named = ["tests/case/CLAUDE.md", "vendor/AGENTS.md", "docs/page.mdc", ".cursor/fixtures/a.mdc"]
    for name in [
        *taken,
        *named,
        "README.md",
        "docs/usage.md",
        "scratch/AGENTS.md",
        "sub/AGENTS.md",
    ]:
        put(name, f"Words of {name}.")
    git("init", "-q", "sub")
    nygard(1, "Queues", "Accepted")
    nygard(1, "Sample", "Accepted", folder="examples/shop/adr")
    skill(".claude/skills/release", "release")
    put(".claude/skills/release/examples/one.md", "An example.")
    skill("knowledge/skills/ours", "ours")
    cli("setup", "cursor")
    cli("skill", "export")

    result = cli("import", "--json")
    origins = {note["origin"].partition("#")[0] for note in result.json["notes"]}
    assert origins == {*taken, "doc/adr/0001-queues.md", ".claude/skills/release/SKILL.md"}
    skipped = {file["path"] for file in result.json["skipped"]}
    assert skipped >= {*named, "examples/shop/adr/0001-sample.md"}
    assert skipped.isdisjoint(["README.md", "docs/usage.md"])
    assert Path("knowledge/skills/release/examples/one.md").exists()
    assert f"the owner is {memory.show('Queues').owner}" in result.err
    assert result.json["binding"] == len(memory.binding()) == 4
    assert set(results(memory.import_notes())) == {"unchanged"}


def test_finding_nothing_is_said(memory, cli):
    put("README.md", "Hello.")
    assert "Name the files" in cli("import").err


def test_several_paths_get_the_ids_that_each_gets_alone():
    put("out/a/deep/one.md", "See [two](../../b/two.md).")
    put("out/b/two.md", "Second.")
    paths = ["out/a", "out/b/two.md"]
    with Memory.init("x") as together, Memory.init("y") as alone:
        notes = together.import_notes(paths).notes
        assert notes == tuple(alone.import_notes(path).notes[0] for path in paths)
        assert Path(notes[1].id).name in together.show("one").body


def test_a_file_that_is_named_is_taken_though_its_folder_skips_it(memory):
    put("notes/.draft.md", "Hidden.")
    imported = memory.import_notes(["notes", "notes/.draft.md"])
    assert (results(imported), reasons(imported)) == (["created"], {})


def test_a_superseded_record_is_not_counted_as_binding(memory):
    nygard(1, "Old", "Accepted")
    nygard(2, "New", "Accepted\n\nSupersedes ADR-1")
    nygard(3, "Idea", "Proposed\n\nSupersedes ADR-2")
    for dry_run in (True, False, False):
        assert memory.import_notes("doc", owner="ops", dry_run=dry_run).binding == 1


def test_a_mapped_status_outlasts_later_imports(memory, cli):
    nygard(1, "Queues", "Blessed")
    cli("import", "doc", "--owner", "ops", "--status", "accepted")
    assert only(memory).status == "proposed"
    for wrong in ("blessed", "blessed=holy", "=accepted"):
        cli("import", "doc", "--map-status", wrong, status=2)
    assert "Binding: 1." in cli("import", "doc", "--map-status", "blessed=accepted").out
    before = snapshot("knowledge")
    cli("import", "doc")
    assert snapshot("knowledge") == before
