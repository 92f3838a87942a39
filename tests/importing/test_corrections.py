"""Importing again puts right what an earlier version misread, and keeps what people did since."""

from datetime import date
from pathlib import Path

import pytest
from helpers import git
from originals import nygard, only, put, results, snapshot

from memory.importing.originals import Originals


@pytest.fixture
def misread(memory, monkeypatch):
    """Imports as a version would that got these fields wrong. `None` leaves a field out."""

    def import_wrongly(path, body=None, **wrong):
        read = Originals._drafts

        def read_wrongly(*arguments):
            drafts = read(*arguments)
            for draft in drafts:
                draft.fields = {
                    key: value for key, value in (draft.fields | wrong).items() if value
                }
                draft.body = body or draft.body
            return drafts

        with monkeypatch.context() as patch:
            patch.setattr(Originals, "_drafts", read_wrongly)
            return memory.show(memory.import_notes(path, owner="ops").notes[0].id)

    return import_wrongly


def replace_in(note, old, new):
    text = Path(note.path).read_text()
    assert old in text
    Path(note.path).write_text(text.replace(old, new, 1))


def assert_settled(memory, path):
    before = snapshot("knowledge")
    memory.import_notes(path)
    assert snapshot("knowledge") == before


def test_lessons_become_the_decisions_that_they_were(memory, misread):
    nygard(1, "Old", "Accepted")
    nygard(2, "New", "Accepted\n\nSupersedes ADR-1")
    lacking = dict.fromkeys(("status", "created", "aliases", "supersedes"))
    lesson = misread("doc", type="lesson", **lacking)
    memory.edit(lesson.id, append="Ours.")
    imported = memory.import_notes("doc")
    assert (results(imported), imported.binding) == (["updated", "updated"], 1)
    note = memory.show("ADR-0001")
    assert (note.path, note.type, note.status) == (lesson.path, "decision", "superseded")
    assert (note.created, note.body.endswith("Ours.")) == (date(2019, 3, 1), True)
    assert memory.lint() == []
    replace_in(memory.show("New"), "type: decision", "type: convention")
    assert_settled(memory, "doc")


@pytest.mark.parametrize(
    "edit", [{}, {"body": "Ours."}, {"append": "Ours."}, {"title": "Ours"}, {"tags": ["ours"]}]
)
def test_a_scope_is_corrected_and_an_edit_stays(memory, misread, edit):
    put("api/AGENTS.md", "# Care\nMeasure.")
    note = misread("api", applies_to=("wrong/**",))
    if edit:
        note = memory.edit(note.id, **edit)
    assert results(memory.import_notes("api")) == ["updated"]
    after = only(memory)
    assert (after.title, after.body, after.tags) == (note.title, note.body, note.tags)
    assert after.applies_to == ("api/**",)
    assert_settled(memory, "api")
    put("api/AGENTS.md", "# Care\nMeasure twice.")
    assert results(memory.import_notes("api")) == ["conflict" if edit else "updated"]


def test_what_cannot_be_told_is_a_conflict_and_the_rest_is_corrected(memory, misread):
    nygard(1, "Queues", "Accepted")
    note = misread("doc", body="Misread.", title="Wrong", status="proposed")
    memory.edit(note.id, body="Ours.")
    (found,) = memory.import_notes("doc").notes
    assert (found.result, "title" in found.reason) == ("conflict", True)
    assert (only(memory).status, only(memory).title) == ("accepted", "Wrong")
    assert_settled(memory, "doc")
    assert results(memory.import_notes("doc", overwrite=True)) == ["updated"]
    assert only(memory).title == "Queues"
    assert results(memory.import_notes("doc")) == ["unchanged"]


def test_a_status_and_a_date_that_a_person_chose_stay(memory, misread):
    nygard(1, "Queues", "Accepted")
    note = misread("doc", status="proposed")
    memory.reject(note.id, "too dear")
    replace_in(note, "created: 2019-03-01", "created: 2018-01-01")
    assert results(memory.import_notes("doc")) == ["conflict"]
    assert (only(memory).status, only(memory).created.year) == ("rejected", 2018)


@pytest.mark.parametrize(("folder", "chosen"), [("notes", "decision"), ("decisions", "lesson")])
def test_a_type_from_an_option_is_no_misreading(memory, folder, chosen):
    put(f"{folder}/saw.md", "# 7. Saws\nKeep them sharp.")
    memory.import_notes(folder, type=chosen, owner="ops", status="accepted", tags=["old"])
    assert_settled(memory, folder)
    memory.import_notes(folder, type="convention")
    assert (only(memory).type, only(memory).status) == ("convention", "active")


def test_a_note_follows_the_mode_of_its_rule_file(memory):
    always, described = "alwaysApply: true\ndescription: Saws", "description: Saws"
    for head, note_type in [(always, "convention"), (described, "lesson"), (always, "convention")]:
        put(".cursor/rules/care.mdc", f"---\n{head}\n---\n# Care\nMeasure.")
        memory.import_notes()
        assert only(memory).type == note_type


def test_an_accepted_rule_stays_accepted(memory):
    put(".cursor/rules/care.mdc", "---\nalwaysApply: false\n---\n# Care\nMeasure.")
    memory.accept(memory.import_notes().notes[0].id)
    assert memory.import_notes().binding == 1


def test_a_link_that_could_now_lead_to_a_note_changes_nothing(memory):
    put("notes/a.md", "See [b](b.md) and [[b]].")
    put("notes/b.md", "Text.")
    memory.import_notes("notes/a.md")
    assert results(memory.import_notes("notes")) == ["unchanged", "created"]


def test_notes_that_should_not_have_been_made_are_archived_unless_edited(memory):
    git("init", "-q")
    for name in ("private/a", "private/b", "docs/care"):
        put(f"{name}.md", f"Words of {name}.")
    memory.import_notes(["private", "docs"])
    memory.edit("b", append="Ours.")
    put(".gitignore", "private/\n")
    put("CLAUDE.md", "@docs/care.md")
    imported = memory.import_notes()
    assert {note.origin: (note.result, note.status) for note in imported.notes} == {
        "docs/care.md#top": ("created", "active"),
        "docs/care.md": ("updated", "archived"),
        "private/a.md": ("updated", "archived"),
        "private/b.md": ("orphaned", "active"),
    }
    assert memory.show("a").history[-1].reason == "git ignores its original"
    memory.restore("a")
    assert_settled(memory, ".")
