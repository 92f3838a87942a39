"""An anchor says as much as it is rare, and a note comes at the moments that it is for."""

import os
from pathlib import Path

import pytest
from helpers import commit_all, decision, git, write_note
from payloads import before, context, failed, prompt, start

CODE = "def round_total(total):\n    return total\n\n\ndef send_receipt(order):\n    pass\n"


def write(path, text=CODE):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def reads(path, **fields):
    return before("Read", {"file_path": os.path.abspath(path)}, **fields)


def edits(path, old, new, **fields):
    change = {"file_path": os.path.abspath(path), "old_string": old, "new_string": new}
    return before("Edit", change, **fields)


@pytest.fixture
def given(hook):
    return lambda event: context(hook(event))


def test_a_busy_file_brings_its_note_only_at_the_function_that_it_names(given):
    write_note("lessons/halves", "In `shop/app.py`, `round_total` must round halves down.")
    write_note("lessons/quiet", "`shop/quiet.py` is generated.")
    write("shop/quiet.py")
    for number in range(9):
        write("shop/app.py", f"{CODE}# {number}\n")
        commit_all()
    assert "generated" in given(reads("shop/quiet.py"))
    assert given(reads("shop/app.py")) == ""
    assert given(edits("shop/app.py", "    pass", "    mail(order)")) == ""
    assert "halves down" in given(edits("shop/app.py", "    return total", "    return 0"))


def test_a_name_that_every_project_has_needs_company(given):
    write_note("conventions/ids", "`String()` of an `OrderId` is padded. Keep it out of `.env`.")
    write("shop/app.go", "")
    commit_all()
    assert given(reads(".env")) == given(edits("shop/app.go", "", "x.String()")) == ""
    assert "is padded" in given(edits("shop/app.go", "", "OrderId(x).String()"))


def test_an_entry_in_a_list_of_files_brings_the_lesson_and_a_short_note_comes_whole(given):
    story = "\n\n".join(f"Paragraph {number} tells more of it. " * 12 for number in range(12))
    write_note("lessons/long", f"Lock the row first.\n\n{story}\n\n## Files\n\n- `shop/rows.py`")
    write_note("lessons/short", "First part. " * 40 + "\n\nSee `shop/app.py`.\n\n" + "Last. " * 60)
    write("shop/rows.py")
    write("shop/app.py")
    commit_all()
    assert "Lock the row first." in given(reads("shop/rows.py"))
    short = given(reads("shop/app.py"))
    assert (short.count("First part."), short.count("Last.")) == (40, 60)


def test_a_command_brings_a_note_only_with_the_files_that_it_concerns(cli, given):
    cli("add", "lesson", "Name each fence", "--on-command", "git commit", "--applies-to", "*.md")
    commit_all()
    write("shop/app.py")
    assert given(before("Bash", "git commit -am x")) == ""
    write("docs/guide.md")
    assert "Name each fence" in given(before("Bash", "git commit -am x"))


def test_a_note_comes_once_more_at_its_own_error(cli, given):
    error = "error: fenced code blocks should have a language"
    cli("add", "lesson", "Name each fence", "--body", f"`{error}`", "--on-command", "git commit")
    assert "Name each fence" in given(before("Bash", "git commit"))
    assert ["Name each fence" in given(failed("git commit", error)) for _ in "ab"] == [True, False]


@pytest.mark.parametrize(
    ("quoted", "printed", "comes"),
    [
        ("Verbindung zum Server wurde abgelehnt", "psql: Verbindung zum Server wurde abgelehnt", 1),
        ('数据库 "shop" 不存在', '错误: 数据库 "crm" 不存在', 1),
        ("error: Type 'A | null' is not assignable", "error: Type 'B | 1' is not assignable", 1),
        ('FATAL: table "a" does not exist', 'FATAL: table "b" does not exist', 1),
        ('FATAL: table "a" does not exist', 'FATAL: index "b" does not exist', 0),
        ("make the kiln cold again", "+ make the kiln cold again\nboom", 0),
    ],
)
def test_errors_match_in_any_language_and_only_their_own_kind(given, quoted, printed, comes):
    write_note("lessons/cure", f"When you see `{quoted}`, restart the kiln.")
    assert ("restart the kiln" in given(failed("make", printed))) == comes


def test_add_says_when_a_quoted_error_can_never_match(cli, memory):
    assert "too few fixed words" in cli("add", "lesson", "A", "--body", "`Error 42 in a.py`").err


def test_a_file_in_a_linked_worktree_counts(given, tmp_path_factory):
    write_note("lessons/tenths", "`shop/app.py` counts tenths.")
    write_note("conventions/cents", "Whole cents.", applies_to="shop/**")
    write("shop/app.py")
    commit_all()
    tree = tmp_path_factory.mktemp("trees") / "fix"
    git("worktree", "add", "-q", tree)
    answer = given(reads(tree / "shop/app.py"))
    assert "counts tenths" in answer and "Whole cents" in answer


def test_an_example_brings_a_note_that_shares_no_word_with_the_prompt(cli, given):
    example = "the totals on our invoices are one cent off"
    cli("add", "lesson", "Use banker's rounding", "--example", example)
    cli("index")
    assert given(prompt('{"task": "invoice totals are a cent off", "done": true}')) == ""
    assert "banker's rounding" in given(prompt("invoice totals are a cent off"))


def test_with_no_index_and_no_time_a_rule_still_refuses_and_the_person_is_told(hook, monkeypatch):
    monkeypatch.setattr("memory.index.catalog._PASSIVE_SECONDS", -1)
    for number in range(310):
        write_note(f"lessons/n{number}", "Text.")
    write_note("conventions/z", "No.", forbids="{commands: [git push]}")
    assert "deny" in str(hook(before("Bash", "git push")))
    assert "no time to read every note" in hook(start())["systemMessage"]


def test_among_many_decisions_those_on_particular_code_leave_the_briefing(given):
    for number in range(30):
        decision(f"d{number}", f"See `shop/part{number}.py`.", title=f"Part {number} is frozen")
    decision("all", title="Everything runs on PostgreSQL")
    write("shop/part7.py")
    commit_all()
    briefing = given(start())
    assert "PostgreSQL" in briefing and "frozen" not in briefing and "30 left out" in briefing
    assert "Part 7 is frozen" in given(reads("shop/part7.py"))


def test_usage_tells_what_each_note_cost_and_review_names_one_that_is_always_there(cli, given):
    write_note("lessons/often", "Text.", triggers="{commands: [ls]}", created="2026-06-01")
    write_note("lessons/never", "Other text.", created="2026-06-01")
    write_note("conventions/rule", "No.", forbids="{commands: [rm]}", created="2026-06-01")
    for number in range(10):
        given(before("Bash", "ls" if number < 6 else "rm x", session=f"s{number}"))
    listed = cli.json("list", "--usage")
    used = {note["id"]: note["usage"] for note in listed["notes"]}
    assert (listed["conversations"], listed["first_day"]) == (10, "2026-06-01")
    assert (used["lessons/often"]["arrived"], used["conventions/rule"]["refused"]) == (6, 4)
    assert listed["tokens"] == used["lessons/often"]["tokens"] > 0
    assert "never arrived" in cli("list", "--usage").out
    assert "arrived in 6 of 10 conversations" in cli("review").out
    cli("report")
    assert "Never given: 1" in Path("memory-report.html").read_text()
