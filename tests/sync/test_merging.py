"""The merge driver joins what can be joined, and keeps every other byte."""

import codecs
from pathlib import Path

import pytest

from memory.notes.frontmatter import Document
from memory.support.text import saved_text
from memory.sync.merge_driver import merge_file

CREATED = "  - {at: 2026-01-01T00:00:00Z, action: created}\n"
EARLY = "  - {at: 2026-02-01T00:00:00Z, action: confirmed, by: ana, ticket: '007'}  # seen\n"
LATE = "  - {at: 2026-03-01T00:00:00Z, action: confirmed, by: ben}\n"
BASE = f"""\
---
# Größe matters
Title:   'Deploy'   # odd spacing
status: active
reviewed: 2026-01-01
tags: [a, b]

x-custom: 007
history:
{CREATED}---
First.

Second.
"""


def changed(text=BASE, event="", **lines):
    for key, value in lines.items():
        old = next(line for line in text.splitlines() if line.startswith(f"{key}:"))
        text = text.replace(old, f"{key}: {value}")
    return text.replace(CREATED, CREATED + event)


def merge(*texts, path="note.md"):
    merged = merge_file(path, *(text.encode() for text in texts))
    return merged.data.decode(), merged.conflicts


@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("cp1252"),
        lambda text: ("\n\n" + text.rstrip()).encode(),
    ],
    ids=["plain", "bom-crlf", "utf-16", "cp1252", "blank-start-open-end"],
)
def test_history_tags_and_review_dates_join_and_nothing_else_moves(save):
    ours = changed(event=LATE, reviewed="2026-03-01", tags="[a, b, c]")
    theirs = changed(event=EARLY, reviewed="2026-02-01", tags="[b, d]  # why")
    wanted = changed(event=EARLY + LATE, reviewed="2026-03-01", tags="[b, c, d]  # why")
    merged = merge_file("note.md", save(BASE), save(ours), save(theirs))
    assert merged == (saved_text(save(wanted)).encode(), ())


def test_changes_to_neighbouring_lines_join():
    ours, theirs = changed(status="archived"), changed(reviewed="2026-05-05") + "Third.\n"
    assert merge(BASE, ours, theirs) == (changed(theirs, status="archived"), ())


def test_one_sides_new_line_ends_are_kept_with_the_others_change():
    wanted = changed(status="archived").replace("\n", "\r\n")
    assert merge(BASE, changed(status="archived"), BASE.replace("\n", "\r\n")) == (wanted, ())


def test_both_sides_may_give_a_plain_file_its_first_frontmatter():
    def confirmed(date, *events):
        return f"---\nreviewed: {date}\nhistory:\n{''.join(events)}---\n# Plain\n"

    merged = merge("# Plain\n", confirmed("2026-03-01", LATE), confirmed("2026-02-01", EARLY))
    assert merged == (confirmed("2026-03-01", EARLY, LATE), ())


def test_a_key_that_both_added_in_different_places_appears_once():
    ours = BASE.replace("status:", "aliases: [x]\nstatus:")
    theirs = BASE.replace("history:", "aliases: y, z\nowner: ana\nhistory:")
    text, conflicts = merge(BASE, ours, theirs)
    fields = Document(text.encode()).fields
    assert (fields["aliases"], fields["owner"], conflicts) == (["x", "y", "z"], "ana", ())


def test_a_skills_keys_join_down_to_its_triggers():
    base = "triggers:\n  examples:\n    - one\nreviewed: 2026-01-01"
    ours = base.replace("one\n", "one\n    - two\n").replace("01-01", "02-02")
    theirs = base.replace("one\n", "one\n    - three\n  not: [never]\n")
    text, conflicts = merge(base, ours, theirs, path="knowledge/skills/x/memory.yaml")
    triggers = {"examples": ["one", "two", "three"], "not": ["never"]}
    assert Document(text.encode(), bare=True).fields == {
        "triggers": triggers,
        "reviewed": "2026-02-02",
    }
    assert not conflicts


def test_a_persons_archive_is_not_hidden_behind_a_schedules():
    by_hand = "  - {at: 2026-02-01T00:00:00Z, action: archived, reason: wrong}\n"
    by_age = "  - {at: 2026-03-01T00:00:00Z, action: archived, cause: age}\n"
    ours, theirs = (changed(event=event, status="archived") for event in (by_hand, by_age))
    assert merge(BASE, ours, theirs) == (changed(event=by_age + by_hand, status="archived"), ())


@pytest.mark.parametrize(
    ("ours", "theirs", "what"),
    [
        (changed(status="archived"), changed(status="superseded"), "status"),
        (BASE.replace("First", "Ours"), BASE.replace("First", "Theirs"), "body"),
        (BASE.replace("First", "Ours"), BASE.replace("Second", "Theirs"), "body"),
        (BASE.replace("007", "008"), BASE.replace("007", "009"), "x_custom"),
    ],
)
def test_two_different_changes_stay_a_conflict_that_shows_both(ours, theirs, what):
    text, conflicts = merge(BASE, ours, theirs)
    assert conflicts == (what,)
    assert {"<<<<<<< ours", *ours.splitlines(), *theirs.splitlines()} <= set(text.splitlines())


def test_the_same_status_in_other_words_is_no_conflict():
    base, ours = changed(status="proposed"), changed(status="Accepted")
    assert merge(base, ours, changed(status="active")) == (ours, ())


def test_an_unreadable_note_is_merged_as_text():
    base = changed(tags="[a")
    ours, theirs = changed(base, tags="[a]"), base + "Third.\n"
    assert merge(base, ours, theirs) == (ours + "Third.\n", ())


def test_the_command_needs_no_store_and_exits_1_on_a_conflict(cli):
    versions = {"O": BASE, "A": changed(tags="[a]"), "B": changed(tags="[a, b, c]")}
    for name, text in versions.items():
        Path(name).write_text(text)
    cli("merge-driver", "O", "A", "B", "knowledge/x.md")
    assert Path("A").read_text() == changed(tags="[a, c]")
    Path("A").write_text(BASE + "Ours.\n")
    Path("B").write_text(BASE + "Theirs.\n")
    assert "both sides changed body" in cli("merge-driver", "O", "A", "B", status=1).err


@pytest.mark.parametrize("form", ["applies_to: [{}]\n", "applies_to:\n  - {}\n"])
def test_two_narrowings_of_a_scope_never_make_a_rule_apply_everywhere(form):
    both = form.format("a" + ("\n  - " if "-" in form else ", ") + "b")
    versions = (f"---\n{keys}---\n".encode() for keys in (both, form.format("a"), form.format("b")))
    assert merge_file("a.md", *versions).conflicts == ("applies_to",)
