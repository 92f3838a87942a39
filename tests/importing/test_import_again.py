"""A second import makes no duplicate and loses nothing."""

import shutil
from pathlib import Path

import pytest
from helpers import commit_all, day, git
from originals import nygard, only, put, results, skill, snapshot

from memory import Memory

TEXT = "# Retries\n\nSend an idempotency key with every payment that may be retried."


@pytest.fixture
def note(memory):
    put("notes/retries.md", TEXT)
    memory.import_notes("notes")
    return only(memory)


def test_the_same_files_change_nothing_however_they_are_reached(memory, note):
    before = snapshot("knowledge")
    put("moved/copy.md", TEXT.replace("\n", "\r\n"))
    with Memory(today=day(40), actor="another") as later:
        for path in ("notes", "notes/retries.md", Path("notes").resolve(), "moved"):
            assert results(later.import_notes(path)) == ["unchanged"]
    assert snapshot("knowledge") == before


def test_a_changed_original_updates_its_note_even_after_a_move(memory, note):
    memory.confirm(note.id)
    Path(note.path).rename("knowledge/lessons/mine.md")
    for round in range(2):
        put("notes/retries.md", f"---\ntags: [t{round}]\n---\n# New {round}\nText.")
        with Memory(today=day(9)) as later:
            assert results(later.import_notes("notes")) == ["updated"]
        assert (only(memory).title, str(only(memory).reviewed)) == (f"New {round}", day(9))
    assert Memory(today=day(9)).lint() == []


def test_an_edit_survives_until_it_is_overwritten(memory, note):
    memory.edit(note.id, append="Ours.")
    assert results(memory.import_notes("notes", overwrite=True)) == ["unchanged"]
    put("notes/retries.md", f"{TEXT} Theirs.")
    assert results(memory.import_notes("notes")) == ["conflict"]
    assert only(memory).body.endswith("Ours.")
    assert results(memory.import_notes("notes", overwrite=True)) == ["updated"]
    assert only(memory).body.endswith("Theirs.")


def test_a_forgotten_note_stays_forgotten(memory, note):
    memory.forget(note.id, "wrong")
    assert results(memory.import_notes("notes")) == ["unchanged"]
    put("notes/retries.md", f"{TEXT} More.")
    (found,) = memory.import_notes("notes", overwrite=True).notes
    assert f"memory restore {note.id}" in found.reason
    assert only(memory).status == "archived"


def test_an_outdated_original_undoes_nothing(memory, note):
    put("notes/retries.md", f"{TEXT} Newer.")
    memory.import_notes("notes")
    put("notes/retries.md", TEXT)
    assert results(memory.import_notes("notes")) == ["conflict"]
    assert only(memory).body.endswith("Newer.")


def test_a_removed_original_is_named_and_its_note_stays(memory, note):
    Path("notes/retries.md").unlink()
    assert results(memory.import_notes("notes")) == ["orphaned"]
    assert only(memory).active


def test_an_unreadable_note_is_not_made_twice(memory, note):
    Path(note.path).write_text("---\ntitle: a\ntitle: b\n---\n")
    (skipped,) = memory.import_notes("notes").skipped
    assert note.id in skipped.reason


def test_sections_follow_their_file(memory):
    put("CLAUDE.md", "## Tests\nRun them all before a push.\n## Old\nGone soon.\n")
    put("AGENTS.md", "## Tests\nRun them all before a push.\n")
    memory.import_notes("CLAUDE.md")
    assert results(memory.import_notes("AGENTS.md")) == ["unchanged"]
    put("CLAUDE.md", "## First\nNew.\n## Testing\nRun them all before each push.\n")
    assert results(memory.import_notes("CLAUDE.md")) == ["created", "updated", "orphaned"]
    assert memory.show("Testing").source == "CLAUDE.md#testing"
    assert results(memory.import_notes("AGENTS.md")) == ["created"]


def test_a_status_follows_its_record_unless_it_was_changed_here(memory):
    nygard(1, "Old", "Accepted")
    nygard(2, "Idea", "Pending")
    memory.import_notes("doc", owner="ops")
    memory.reject("Idea", "too dear")
    nygard(1, "Old", "Superseded by ADR-3")
    nygard(2, "Idea", "Approved")
    nygard(3, "New", "Accepted")
    imported = memory.import_notes("doc", owner="web")
    assert "changed here" in imported.notes[1].reason
    standing = [(listed_note.status, listed_note.owner) for listed_note in memory.list(all=True)]
    assert standing == [("superseded", "ops"), ("rejected", "ops"), ("accepted", "web")]
    assert memory.lint() == []


def test_a_skill_follows_its_folder_and_replaces_no_other(memory):
    skill("s/release", "release")
    put("s/release/old.txt", "old")
    memory.import_notes("s")
    Path("s/release/old.txt").rename("s/release/new.txt")
    assert results(memory.import_notes("s/release/SKILL.md")) == ["updated"]
    names = {path.name for path in snapshot("knowledge/skills/release")}
    assert names == {"SKILL.md", "memory.yaml", "new.txt"}
    skill("other/release", "release", "Quite another way.")
    assert results(memory.import_notes("other")) == ["conflict"]
    put("knowledge/skills/release/new.txt", "edited here")
    skill("s/release", "release", "Changed.")
    assert results(memory.import_notes("s")) == ["conflict"]


def test_clones_agree_on_ids_and_on_what_is_imported(tmp_path):
    put("a/app/docs/retries.md", TEXT)
    Memory.init("a/app").close()
    commit_all(cwd="a/app")
    git("clone", "-q", "a/app", "b/clone")
    with Memory("a/app", actor="one") as one, Memory("b/clone", actor="two") as two:
        assert one.import_notes("a/app/docs") == two.import_notes("b/clone/docs")
        put("a/vault/plan.md", "Ship the importer in the first week of June.")
        assert one.import_notes("a/vault").notes[0].origin == "../vault/plan.md"
        shutil.copytree("a/app/knowledge", "b/clone/knowledge", dirs_exist_ok=True)
        shutil.copytree("a/vault", "b/synced")
        assert results(two.import_notes("b/synced")) == ["unchanged"]
        put("b/synced/plan.md", "Ship the importer in the first week of July.")
        assert results(two.import_notes("b/synced")) == ["conflict"]
        put("b/vault/plan.md", "Someone else's file, at a path that reads alike.")
        assert results(two.import_notes("b/vault")) == ["created"]
        assert len(two.list()) == 3


def test_a_source_under_the_home_folder_starts_with_a_tilde(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    put("vault/a.md", "Text.")
    with Memory.init("app") as memory:
        memory.import_notes("~/vault")
        assert only(memory).source == "~/vault/a.md"
        assert str(tmp_path) not in Path("app", only(memory).path).read_text()


def test_a_note_copied_in_by_hand_is_not_made_twice(memory):
    put("knowledge/lessons/mine.md", TEXT)
    put("notes/retries.md", TEXT)
    assert results(memory.import_notes("notes")) == ["unchanged"]


def test_a_moved_original_with_new_keys_is_not_taken_for_unchanged(memory, note):
    Path("notes/retries.md").unlink()
    put("moved/retries.md", f"---\nstatus: obsolete\n---\n{TEXT}")
    assert results(memory.import_notes("moved")) == ["conflict"]


def test_what_was_named_although_git_ignores_it_outlives_a_wider_import(memory):
    git("init", "-q")
    Path(".gitignore").write_text("private/\n")
    Path("private").mkdir()
    Path("private/hosts.md").write_text("# Hosts\n\nStaging is in Dublin.\n")
    (note,) = memory.import_notes("private/hosts.md").notes
    assert memory.import_notes(".").notes == ()
    assert memory.show(note.id).active


def test_one_note_that_cannot_be_written_stops_no_other(memory):
    Path("docs").mkdir()
    for name in "ab":
        Path(f"docs/{name}.md").write_text(f"# {name}\n\nFirst of {name}.\n")
    first, _ = memory.import_notes("docs").notes
    file = Path(memory.show(first.id).path)
    file.write_text(file.read_text().replace("history:", "tags:\n  - env: prod\nhistory:"))
    for name in "ab":
        Path(f"docs/{name}.md").write_text(f"---\ntags: [x]\n---\n# {name}\n\nSecond of {name}.\n")
    assert [note.result for note in memory.import_notes("docs").notes] == ["conflict", "updated"]
    assert "env: prod" in file.read_text()


def test_an_index_takes_the_type_that_is_asked_for(memory):
    Path("rules").mkdir()
    for name in ("index", "README"):
        Path(f"rules/{name}.md").write_text(f"# {name}\n\nKeep the {name} short.\n")
    imported = memory.import_notes("rules", type="convention")
    assert {note.title: note.type for note in imported.notes} == {
        "index": "convention",
        "README": "lesson",
    }


def test_the_summary_calls_a_record_superseded_that_only_its_successor_says_is(memory):
    Path("adr").mkdir()
    Path("adr/0001-fax.md").write_text("# Fax\n\nStatus: accepted\n")
    Path("adr/0002-mail.md").write_text("# Mail\n\nStatus: accepted (supersedes ADR-1)\n")
    imported = memory.import_notes("adr", owner="ops", dry_run=True)
    assert [note.status for note in imported.notes] == ["superseded", "accepted"]
    assert imported.binding == 1


@pytest.mark.parametrize(
    ("opening", "status"),
    [
        ("Status: Active discussion", "proposed"),
        ("## Status\n\nAccepted: no", "proposed"),
        ("> This ADR is deprecated and no longer applies.\n\nStatus: Accepted", "archived"),
        ("Status: Active since March", "accepted"),
    ],
)
def test_a_word_for_accepted_does_not_bind_against_its_context(memory, opening, status):
    Path("adr").mkdir()
    Path("adr/0001-fax.md").write_text(f"# Fax\n\n{opening}\n")
    assert memory.import_notes("adr", owner="ops").notes[0].status == status
