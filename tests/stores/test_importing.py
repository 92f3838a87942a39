"""`import`: what it lists, what it copies, and what it says."""

import os
import tomllib
from datetime import date
from pathlib import Path

import pytest
from helpers import commit_all, git
from originals import nygard, only, put, reasons, results, skill, snapshot
from payloads import start

from memory import HalflifeError, Memory

TOKEN = "ghp_" + "a1B2" * 9
TEXT = "# Retries\n\nSend an idempotency key with every payment that may be retried."


def settings():
    return tomllib.loads(Path("memory.toml").read_text())


def test_a_bare_import_changes_only_the_settings(memory, cli):
    put("AGENTS.md", "Run the tests.")
    put(".claude/rules/tests/unit.md", "Mock nothing.")
    put("docs/usage.md", "Product documentation.")
    put("docs/solutions/cache.md", "Purge it.")
    nygard(1, "Queues", "Accepted")
    skill(".claude/skills/release", "release")
    commit_all()
    assert "memory import docs/solutions" in cli("import").out
    assert git("status", "--porcelain") == "M memory.toml"
    left = {
        path: {"leave_to_harness": True}
        for path in ["AGENTS.md", ".claude/rules", ".claude/skills"]
    }
    assert settings() == {"format": 2, "sources": left | {"doc/adr": {}}}
    commit_all()
    assert set(results(memory.import_notes())) == {"unchanged"}
    assert git("status", "--porcelain") == ""


def test_finding_nothing_is_said_and_keeps_the_format(memory, cli):
    put("README.md", "Hello.")
    assert "Name the files" in cli("import").err
    assert settings() == {"format": 1}


def test_options_are_kept_for_later_files_and_later_imports(memory, cli):
    nygard(1, "Queues", "Blessed")
    assert "--map-status" in cli("import", "doc", "--owner", "ops", "--status", "accepted").out
    assert only(memory).status == "proposed" and "status" in cli("lint", status=None).out
    for wrong in ("blessed", "blessed=holy", "=accepted"):
        cli("import", "doc", "--map-status", wrong, status=2)
    assert "Binding: 1." in cli("import", "doc", "--map-status", "blessed=accepted").out
    cli("import", "doc")
    nygard(2, "Tables", "Blessed")
    assert [note.owner for note in memory.binding()] == ["ops", "ops"]


def test_a_record_without_a_status_binds_only_when_asked(memory, cli):
    put("d/0001-x.md", "# X\n\n## Decision Outcome\n\nThis.\n")
    assert "--status accepted" in cli("import", "d").err
    assert memory.binding() == []
    assert results(memory.import_notes("d", status="accepted")) == ["updated"]
    assert only(memory).binding and memory.incidents() == []


def test_what_is_no_sure_decision_binds_nobody(memory):
    put(".planning/12-SUMMARY.md", "# Plan\n\n## Status: COMPLETE\n\n## Decisions Made\n\n- Blue\n")
    nygard(1, "Redis", "Accepted, but no longer valid")
    put("doc/adr/0002-kafka.md", "# 使用 Kafka\n\n## 状态\n\n已撤回\n\n## 决定\n\nKafka.\n")
    put("CLAUDE.md", "See @README.md.")
    put("README.md", "## Uninstall\n\nDelete the folder.\n")
    memory.import_notes(status="accepted")
    assert [note.path for note in memory.binding()] == ["CLAUDE.md"]


def test_a_superseded_record_is_not_counted_as_binding(memory):
    nygard(1, "Old", "Accepted")
    nygard(2, "New", "Accepted\n\nSupersedes ADR-1")
    nygard(3, "Idea", "Proposed\n\nSupersedes ADR-2")
    for dry_run in (True, False, False):
        assert memory.import_notes("doc", dry_run=dry_run).binding == 1


@pytest.mark.parametrize("copy", [(), ("--copy",)])
def test_a_dry_run_says_the_same_and_writes_nothing(memory, cli, copy):
    put("n/a.md", "---\nmood: calm\n---\nText.")
    planned = cli.json("import", "n", "--dry-run", "--type", "convention", *copy)
    assert memory.list() == [] and settings() == {"format": 1}
    assert cli.json("import", "n", "--type", "convention", *copy) == planned | {"dry_run": False}
    assert only(memory).binding


@pytest.mark.parametrize("copy", [(), ("--copy",)])
def test_no_file_is_silently_lost(memory, cli, copy):
    bad = {
        "empty.md": ("\n", "empty"),
        "photo.jpg": (b"\xff\xd8", "not markdown"),
        "blob.md": (b"ab\x00" + b"c" * 300, "not text"),
        "huge.md": ("x " * 2**20, "1 MiB"),
        "yaml.md": ("---\ntitle: a\ntitle: b\n---\n", "line 3"),
        "key.md": (f"# Key\n{TOKEN}", "line 2 seems to hold a GitHub token"),
    }
    for name, (text, _) in bad.items():
        put(f"in/{name}", text)
    for name in ("CON/x.md", "A.md", "a.md", "C# tips.md", "品牌.md", "n" * 200 + ".md"):
        put(f"in/{name}", f"About {name}".encode("utf-16"))
    Path("in/link.md").symlink_to(put("outside.md", "Private."))
    os.mkfifo("in/pipe.md")
    result = cli("import", "in", "--json", *copy)
    skipped = {skip["path"]: skip["reason"] for skip in result.json["skipped"]}
    assert all(why in skipped[f"in/{name}"] for name, (_, why) in bad.items())
    accounted = {note["origin"] for note in result.json["notes"]} | skipped.keys()
    assert accounted == {str(path) for path in Path("in").rglob("*") if not path.is_dir()}
    assert len(memory.list()) == 6
    assert TOKEN not in result.out + cli("list").err + cli("search", "key", status=None).out
    assert results(memory.import_notes("in/key.md", allow_secrets=True)) == ["created"]
    assert len(memory.list()) == 7


def test_the_mere_header_of_a_web_token_is_no_credential(memory):
    put("api.md", "Send `Authorization: Bearer eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9...`.")
    assert results(memory.import_notes("api.md")) == ["created"]


def test_a_file_that_is_named_is_taken_though_its_folder_skips_it(memory):
    put("notes/.draft.md", "Hidden.")
    imported = memory.import_notes(["notes/.draft.md", "notes"])
    assert (results(imported), reasons(imported), only(memory).body) == (["created"], {}, "Hidden.")


def test_a_listed_folder_has_only_what_the_import_said(memory):
    put(".gitignore", "scratch/\n")
    for name in ("a.md", "scratch/b.md", "node_modules/c.md", ".cache/AGENTS.md", "sub/d.md"):
        put(name, f"About {name}.")
    git("init", "-q")
    git("init", "-q", "sub")
    assert [note.origin for note in memory.import_notes(".").notes] == ["a.md"]
    assert only(memory).path == "a.md"


@pytest.mark.parametrize(
    ("path", "options", "code"),
    [("gone", {}, "not_found"), ("", {}, "not_found"), ("knowledge", {}, "usage")]
    + [(".", options, "usage") for options in ({"type": "fact"}, {"status": "maybe"})],
)
def test_wrong_arguments(memory, path, options, code):
    with pytest.raises(HalflifeError) as raised:
        memory.import_notes(path, **options)
    assert raised.value.code == code


@pytest.mark.parametrize(
    "text", ['sources = ["./a/"]\r\n# Ours\r\n', '# Ours\n[Sources]\n"a/" = {}\n[hooks]\n']
)
def test_sources_that_were_listed_by_hand_stay(text):
    put("memory.toml", text)
    for name in "ab":
        put(f"{name}/note.md", f"About {name}.")
    with Memory() as memory:
        memory.import_notes(["a", "b"], owner="ops")
        assert [note.owner for note in memory.list()] == ["ops", "ops"]
        assert len(memory.settings["sources"]) == 2
    assert "# Ours" in Path("memory.toml").read_text()


# Copies


def test_a_copy_is_the_stores_own_and_is_never_made_twice(memory):
    put("notes/retries.md", f"---\ndate: 2020-01-05\nmood: calm\n---\n{TEXT}")
    memory.import_notes("notes", copy=True)
    note = only(memory)
    assert (note.original, note.source, note.created) == (
        None,
        "notes/retries.md",
        date(2020, 1, 5),
    )
    assert note.body.strip() == f"{TEXT}\n\nOriginal properties:\n- mood: calm"
    stored = snapshot("knowledge")
    put("moved/again.md", Path("notes/retries.md").read_text().replace("\n", "\r\n"))
    assert results(memory.import_notes(["notes", "moved"], copy=True)) == ["unchanged"] * 2
    put("notes/retries.md", "# Retries\n\nNever.")
    assert results(memory.import_notes("notes", copy=True)) == ["conflict"]
    assert snapshot("knowledge") == stored and not only(memory).reasons
    assert results(memory.import_notes("notes", copy=True, overwrite=True)) == ["updated"]
    Path("notes/retries.md").unlink()
    assert "Never." in only(memory).body and not only(memory).reasons
    assert settings() == {"format": 1}


def test_a_copy_and_its_listed_original_are_one_note(memory):
    put("notes/retries.md", TEXT)
    memory.import_notes("notes", copy=True)
    assert results(memory.import_notes("notes")) == ["conflict"]
    assert not only(memory).original
    Path(only(memory).path).unlink()
    assert only(memory).original
    assert results(memory.import_notes("notes", copy=True)) == ["unchanged"]


def test_a_copy_replaces_no_file_that_cannot_be_read(memory):
    put("notes/retries.md", TEXT)
    memory.import_notes("notes", copy=True)
    file = put(only(memory).path, "---\ntitle: a\ntitle: b\n---\nOurs.")
    assert results(memory.import_notes("notes", copy=True, overwrite=True)) == ["conflict"]
    assert file.read_text().endswith("Ours.")


def test_copied_records_keep_their_supersession(memory):
    nygard(1, "Old", "Accepted")
    nygard(2, "New", "Accepted\n\nSupersedes ADR-1")
    memory.import_notes("doc", copy=True)
    assert memory.show("Old").superseded_by == (memory.show("New").id,)
    assert memory.lint() == []


def test_a_skill_is_copied_whole(memory):
    original = skill("s/release", "release")
    put("s/release/scripts/go.sh", "#!/bin/sh\n").chmod(0o755)
    large = put("s/release/map.bin", b"\0" * 2**21)
    put("s/release/notes.md", "# Not a note of its own")
    memory.import_notes("s", copy=True)
    assert only(memory).id == "skills/release"
    assert Path("knowledge/skills/release/SKILL.md").read_bytes() == original.read_bytes()
    assert Path("knowledge/skills/release/map.bin").stat().st_size == large.stat().st_size
    assert os.access("knowledge/skills/release/scripts/go.sh", os.X_OK)


def test_a_skill_with_a_credential_in_any_file_is_not_copied(memory):
    skill("s/release", "release")
    put("s/release/run.sh", TOKEN)
    (note,) = memory.import_notes("s", copy=True).notes
    assert "run.sh" in note.reason and TOKEN not in note.reason and memory.list() == []


def test_what_other_clones_would_lack_is_copied(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    put("vault/a.md", "Text.")
    put("app/.gitignore", "private/\n")
    put("app/private/hosts.md", "Staging is in Dublin.")
    git("init", "-q", "app")
    with Memory.init("app") as memory:
        memory.import_notes(["~/vault", "app/private/hosts.md"])
        assert {note.source for note in memory.list()} == {"~/vault/a.md", "private/hosts.md"}
        assert not memory.settings["sources"]
    assert not any(os.fsencode(tmp_path) in data for data in snapshot("app/knowledge").values())


def test_in_a_shared_store_a_rule_stays_with_its_repository(cli, told, monkeypatch, tmp_path):
    Memory.init("store").close()
    monkeypatch.setenv("MEMORY_STORE", str(tmp_path / "store"))
    for name in "ab":
        put(f"{name}/AGENTS.md", f"## Tests\n\nRun `make {name}`.\n")
        commit_all(cwd=name)
        monkeypatch.chdir(name)
        cli("import", "AGENTS.md")
        monkeypatch.chdir("..")
    monkeypatch.chdir("a")
    briefing = told(start())
    assert "make a" in briefing and "make b" not in briefing
    assert "format = 2" in Path("../store/memory.toml").read_text()
