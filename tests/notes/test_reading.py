"""Notes as people save them."""

import codecs
import os
import unicodedata
from datetime import date
from pathlib import Path

import pytest
from helpers import commit_all, write_note

from memory.notes.dates import parse_date
from memory.notes.parse import parse_note

CLEAN = """---
type: decision
title: Größe zählt
status: accepted
owner: platform
source: docs/size.md
created: 2026-03-02
tags: [a, b]
---
Small is better.
"""


def read(data, note_id="lessons/x"):
    data = data.encode() if isinstance(data, str) else data
    return parse_note(note_id, f"knowledge/{note_id}.md", data)


def with_line(line):
    return read(f"---\n{line}\n---\nText\n")


def meaning(record):
    return {
        key: value for key, value in vars(record).items() if key not in ("body_line", "problems")
    }


@pytest.mark.parametrize(
    "variant",
    [
        codecs.BOM_UTF8 + CLEAN.encode(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-le"),
        codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
        CLEAN.encode("cp1252"),
        "\n\n" + CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("---", "---  "),
        CLEAN.replace("status: accepted", "Status: Accepted"),
        CLEAN.replace("status: accepted", "status: active"),
        CLEAN.replace("type: decision", "TYPE: Decisions"),
        CLEAN.replace("[a, b]", "a, b"),
        CLEAN.replace("[a, b]", "#a #b"),
        CLEAN.replace("[a, b]", "\n\t- a\n\t- b"),
        CLEAN.replace("owner: platform", "owner:platform"),
        CLEAN.replace(": ", ":\xa0"),
        CLEAN.replace("owner: platform", "owner: platform  # ask them\nexpires:\naliases: ~"),
        CLEAN.replace("2026-03-02", "02.03.2026"),
    ],
)
def test_a_variant_reads_like_the_clean_file(variant):
    assert read(CLEAN).tags == ("a", "b")
    assert meaning(read(variant)) == meaning(read(CLEAN))


@pytest.mark.parametrize(
    ("line", "key", "value"),
    [
        ("title: 1.10", "title", "1.10"),
        ("title: 2025-10-24", "title", "2025-10-24"),
        ("title: null", "title", "null"),
        ("tags: [no, 007]", "tags", ("no", "007")),
        ("value: off", "value", "off"),
        ("aliases: one name", "aliases", ("one name",)),
        ("title: Deploy: staging first", "title", "Deploy: staging first"),
        ("title: [WIP] the plan", "title", "[WIP] the plan"),
        ('title: "Fast" is relative', "title", '"Fast" is relative'),
        ("title: `make` first", "title", "`make` first"),
        ("source: PR #412", "source", "PR #412"),
        ("title: Join #ops for alerts", "title", "Join #ops for alerts"),
        ("title: *args and **kwargs", "title", "*args and **kwargs"),
        ("source: [[minutes]]", "source", "[[minutes]]"),
        ("value: #ff0000", "value", "#ff0000"),
        ("owner: @platform", "owner", "@platform"),
        ("applies_to: *.py", "applies_to", ("*.py",)),
        ("applies_to: [*.py, src/**]", "applies_to", ("*.py", "src/**")),
        ("applies_to: src/*.{ts,tsx}, docs", "applies_to", ("src/*.{ts,tsx}", "docs")),
        ("supersedes: [[old-note]]", "supersedes", ("old-note",)),
        ("half_life: 30 days", "half_life", 30),
        ("Valid From: 2026-01-05", "valid_from", date(2026, 1, 5)),
        ("pinned: Yes", "pinned", True),
    ],
)
def test_a_value_is_read_as_meant(line, key, value):
    assert getattr(with_line(line), key) == value


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-02",
        "2026/03/02",
        "2026-3-2",
        "02.03.2026",
        "2 March 2026",
        "March 2nd, 2026",
        "Mon, 2 Mar 2026 10:00:00 GMT",
        "2026-03-02T23:30:00+01:00",
        "2026-03-02 10:00",
        "20260302",
        "Monday, the 2nd of March 2026 at 10:00",
        "02Mar2026",
    ],
)
def test_dates(text):
    assert parse_date(text) == date(2026, 3, 2)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("03/02/2026", "ambiguous"),
        ("2026-02-30", "not a date"),
        ("soon", "not a date"),
        ("2 weeks after March 2027", "not a date"),
        ("202632", "not a date"),
    ],
)
def test_a_doubtful_date_is_never_guessed(text, said):
    record = with_line(f"created: {text}")
    assert record.created is None
    assert [(problem.line, said in problem.message) for problem in record.problems] == [(2, True)]


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("---\ntitle: x\ntags: [a, b\n---\n", 3, "broken YAML"),
        ("---\ntitle: x\ntitle: y\n---\n", 3, "repeated"),
        ("---\ntitle: x\nTitle: y\n---\n", 3, "repeated"),
        ("---\ntitle: x\n---\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n", 4, "conflict"),
        ("---\ntitle: x\nText\n", 1, "never ends"),
        ("---\na: &x [1]\nb: *x\n---\n", 2, "anchors"),
        ("---\ntitle: !!python/object/apply:os.getcwd []\n---\n", 2, "tags"),
        pytest.param("---\na: " + "[" * 30000 + "\n---\n", 2, "nest", id="deep"),
        ("---\na: " + "[" * 9 + "]" * 9 + "\n---\n", 2, "nested more than 8"),
        pytest.param("---\na: " + "x" * 70000 + "\n---\n", 2, "64 KiB", id="long"),
        pytest.param("x" * (2**20 + 1), 1, "1 MiB", id="large"),
    ],
)
def test_a_broken_file_is_named_on_every_command_and_never_rewritten(memory, cli, text, line, said):
    write_note("lessons/fine", "# Fine")
    broken = Path("knowledge/lessons/broken.md")
    broken.write_text(text)
    for command in (["list"], ["list"], ["context"], ["prune"]):
        assert f"knowledge/lessons/broken.md:{line}: error:" in (err := cli(*command).err)
        assert said in err
    assert [note["id"] for note in cli.json("list")["notes"]] == ["lessons/fine"]
    cli("lint", "--fix", status=3)
    assert cli.json("edit", "broken", "--tag", "x", status=1)["error"]["code"] == "invalid_note"
    assert broken.read_text() == text


def test_tabs_may_indent_a_list_of_mappings():
    (event,) = with_line("history:\n\t- at: 2026-03-02\n\t\taction: edited").history
    assert (event.day, event.action) == ("2026-03-02", "edited")


def test_conflict_markers_in_fenced_code_are_text():
    assert not read("```\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n```\n").broken


def test_a_note_needs_no_frontmatter():
    record = read("```\n# a comment\n```\n# The title\n\n---\n\nMore.\n", "conventions/x")
    assert (record.type, record.title, record.status) == ("convention", "The title", "active")
    ruled = read("---\n\nBetween two rules.\n\n---\n", "misc/ruled")
    assert (ruled.type, ruled.title, ruled.problems) == ("lesson", "ruled", ())
    assert "Between two rules." in ruled.body
    assert read("# Maybe", "decisions/x").status == "proposed"


def test_small_mistakes_are_warnings():
    assert [problem.severity for problem in read("").problems] == ["warning"]
    (typo,) = with_line("ownr: platform").problems
    assert (typo.line, typo.severity, "`owner`" in typo.message) == (2, "warning", True)
    odd = read("---\ntype: recipe\n---\nText", "conventions/x")
    assert (odd.type, odd.problems[0].severity) == ("convention", "warning")


def test_editor_droppings_are_ignored(memory, cli):
    for name in (".#x.md", "x.md~", ".obsidian/a.md", ".trash/b.md", "#x.md#", "real.md"):
        path = Path("knowledge/lessons", name)
        path.parent.mkdir(exist_ok=True)
        path.write_text("# Text")
    os.mkfifo("knowledge/lessons/pipe.md")
    result = cli("list", "--json")
    assert ([note["id"] for note in result.json["notes"]], result.err) == (["lessons/real"], "")


def test_an_unusual_file_name_has_one_id_and_its_git_date(memory):
    write_note(unicodedata.normalize("NFD", "lessons/Größe 测试"), "Text")
    commit_all()
    assert memory.show("lessons\\Größe 测试.md").id == "lessons/Größe 测试"
    type(memory)(today="2027-01-01").lint(fix=True)
    assert memory.show("größe 测试").created == date(2026, 6, 1)


def test_a_name_that_is_not_text_is_skipped_aloud(memory, cli):
    with open(b"knowledge/lessons/caf\xe9.md", "w") as file:
        file.write("# Text")
    assert "Rename it" in cli("list").err
