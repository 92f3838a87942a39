"""What an earlier release imported is recognised, and never imported a second time.

`imported-1` is the store that format 1's first release made of `ORIGINALS`. Never edit either.
"""

import shutil
from pathlib import Path

import pytest

from memory import Memory

RULES = """\
Answer in English.

Testing
-------
- Run the tests before you push.
    - Also the slow ones, on Fridays.

<!--
## Not a section
-->

<style_rules>
## Style ##
    Indent with four spaces.

1. Format the code:
   ```sh
   # not a heading
   make format
   ```
</style_rules>

> ## Quoted, and no section
> Keep pull requests small.

## Style
[IMPORTANT]: tabs
"""

ORIGINALS = {
    "project/AGENTS.md": RULES.encode(),
    "project/api/.cursorrules": "Naming\n• Use nouns for routes\n• No verbs\n".encode(),
    "project/adr/0001-use-queues.md": (
        b"# 1. Use queues\n\nDeciders:\n- @platform\n\n## Status\n\n"
        b"Superseded by [2](0002-use-tables.md)\n\n## Decision\n\nQueues.\n"
    ),
    "project/adr/0002-use-tables.md": (
        b"# 2. Use tables\n\nDeciders: data\n\n## Status\n\nAccepted\n\n## Decision\n\nTables.\n"
    ),
    "project/notes/Größe.md": "# Größe\n\nNicht „zu groß“, siehe [[sizes]].\n".encode("cp1252"),
    "project/notes/sizes.md": "Sizes\n=====\n\n- [tip] Measure first #ops\n".encode("utf-16"),
    "project/skills/deploy/SKILL.md": b"---\nname: deploy\ndescription: Ship it.\n---\nRun it.\n",
    "project/skills/deploy/scripts/run.sh": b"make deploy\n",
}


def write_originals():
    for name, data in ORIGINALS.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(data)


def test_importing_again_changes_nothing(tmp_path):
    shutil.copytree(Path(__file__).with_name("imported-1"), tmp_path, dirs_exist_ok=True)
    write_originals()
    with Memory() as memory:
        stored = {note.id for note in memory.list(all=True)}
        imported = memory.import_notes("project")
    assert len(stored) == 10
    assert {note.id: note.result for note in imported.notes} == dict.fromkeys(stored, "unchanged")


@pytest.fixture
def imported(tmp_path):
    shutil.copytree(Path(__file__).with_name("imported-1"), tmp_path, dirs_exist_ok=True)
    write_originals()
    with Memory() as memory:
        yield memory


def test_every_copy_follows_its_original_before_any_import(imported):
    notes = imported.list(all=True)
    assert len(notes) == 10 and all(note.original and not note.reasons for note in notes)
    assert imported.show("Use queues").status == "superseded"
    Path("project/skills/deploy/SKILL.md").write_text("---\ndescription: Ship.\n---\nWalk.\n")
    assert imported.show("skills/deploy").body.strip() == "Walk."
    imported.forget("skills/deploy", "Done by hand")
    assert imported.show("skills/deploy").status == "archived"
    imported.restore("skills/deploy")
    assert imported.show("skills/deploy").active and imported.lint() == []


def test_an_original_that_goes_after_the_first_command_is_missed(imported):
    assert imported.show("Sizes").original
    Path("project/notes/sizes.md").unlink()
    assert "is gone" in imported.show("Sizes").reasons[0].detail


def test_a_copy_lends_no_status_to_a_wording_that_is_not_understood(imported):
    record = Path("project/adr/0002-use-tables.md")
    record.write_text(record.read_text().replace("Accepted", "Accepted, but no longer valid"))
    assert imported.show("Use tables").status == "proposed"
    assert "status" in imported.lint()[0].message


def test_overwrite_makes_an_edited_copy_follow_again(imported):
    copy = Path("knowledge/lessons/project/notes/sizes-b282.md")
    copy.write_text(copy.read_text() + "Ours.\n")
    assert [note.result for note in imported.import_notes("project/notes/sizes.md").notes] == [
        "conflict"
    ]
    imported.import_notes("project/notes/sizes.md", overwrite=True)
    assert imported.show("Sizes").original and "Ours" not in copy.read_text()
