"""`forbids`: in the hook before a call, and in `check --diff`."""

import os
import subprocess
from pathlib import Path

import pytest
from helpers import MEMORY, git, write_note

from memory import HalflifeError


@pytest.fixture
def rule(project):
    note = project.memory.add(
        "decision",
        "Times carry their zone",
        "Naive times billed Auckland a day late.",
        owner="billing",
        source="incident",
        status="accepted",
        applies_to=["billing/**", "!billing/legacy/**"],
        forbid_code=["utcnow(", "now(*tz=None"],
        forbid_command="git push *--force",
    ).note
    project.write("billing/old.py", "start = utcnow()\n")
    project.commit("02-01")
    return note


@pytest.fixture
def refusal(hook):
    def ask(tool, **arguments):
        event = {"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": arguments}
        output = hook(event | {"cwd": os.getcwd()}).get("hookSpecificOutput", {})
        assert output.get("permissionDecision") in (None, "deny")
        return output.get("permissionDecisionReason", "")

    return ask


def places(checked):
    return [(found["path"], found["line"]) for found in checked["violations"]]


def test_a_refusal_gives_the_reason_the_owner_and_the_id_every_time(rule, refusal):
    for _ in range(2):
        reason = refusal(
            "Edit", file_path="billing/tax.py", old_string="x", new_string="x = utcnow()"
        )
        assert all(part in reason for part in (rule.id, "billing;", "Auckland", "x = utcnow()"))
    assert "`git push *--force`" in refusal(
        "Bash", command="make && sudo git -C . push origin --force"
    )
    for line in (
        "git push --force-with-lease",
        "echo git push --force",
        "grep -r 'utcnow(' billing",
    ):
        assert not refusal("Bash", command=line)


def test_only_what_an_edit_adds_within_the_rules_paths_counts(rule, refusal, tmp_path_factory):
    old = "billing/old.py"
    assert not refusal(
        "Edit", file_path=old, old_string="start = utcnow()", new_string="begin = utcnow()"
    )
    assert not refusal("Write", file_path=old, content="import os\nstart = utcnow()\n")
    assert refusal("Write", file_path=old, content="start = utcnow()\nend = utcnow()\n")
    assert refusal(
        "MultiEdit", file_path=old, edits=[{"old_string": "a", "new_string": "now( tz=None)"}]
    )
    elsewhere = tmp_path_factory.mktemp("scratch") / "billing/x.py"
    for path in ("web/app.py", "billing/legacy/a.py", str(elsewhere)):
        assert not refusal("Write", file_path=path, content="utcnow()")
    patch = (
        "*** Begin Patch\n*** Add File: web/a.py\n+utcnow()\n*** Update File: billing/tax.py\n+{}\n"
    )
    assert not refusal("apply_patch", command=patch.format("pass"))
    assert refusal("apply_patch", command=patch.format("utcnow()"))


def test_a_proposal_refuses_nothing_and_notes_are_exempt(project, refusal, cli):
    options = ("--status", "proposed", "--forbid-code", "getcwd(")
    added = cli("--json", "add", "convention", "No current folder", *options)
    assert "`getcwd(` matches 1 existing line, such as billing/usage.py:2" in added.err
    note = added.json["note"]
    assert not refusal("Write", file_path="a.py", content="getcwd()")
    assert "matches 1 existing line" in cli("accept", note["id"]).err
    assert refusal("Write", file_path="a.py", content="getcwd()")
    assert not refusal("Write", file_path="knowledge/lessons/a.md", content="getcwd()")
    assert "matches 0 existing lines" in cli("edit", note["id"], "--applies-to", "web/**").err
    cli("edit", note["id"], "--unset", "forbids")
    assert not refusal("Write", file_path="web/a.py", content="getcwd()")


@pytest.mark.parametrize(
    ("event", "key", "value"),
    [
        ({"hook_event_name": "BeforeTool", "tool_name": "run_shell_command"}, "decision", "deny"),
        (
            {"hook_event_name": "preToolUse", "tool_name": "Shell", "cursor_version": "2"},
            "permission",
            "deny",
        ),
    ],
)
def test_each_harness_is_refused_in_its_own_form(rule, hook, event, key, value):
    assert hook(event | {"tool_input": {"command": "git push --force"}})[key] == value


def test_a_rule_is_enforced_in_a_large_store_without_an_index(memory, refusal):
    for number in range(120):
        write_note(f"lessons/n{number}", "Text.", title=f"Note {number}")
    write_note("conventions/rm", title="Keep the data", forbids="{command: dropdb}")
    assert "conventions/rm" in refusal("Bash", command="dropdb shop")


def test_only_a_rule_can_forbid(memory):
    with pytest.raises(HalflifeError, match="does not bind"):
        memory.add("lesson", "No", forbid_code="x")
    write_note("lessons/a", title="A", forbids="{code: x}")
    write_note("conventions/b", title="B", forbids="{cod3: x}")
    messages = [problem.message for problem in memory.lint() if problem.severity == "error"]
    assert len(messages) == 2 and "Did you mean `code`" in "".join(messages)


def test_check_lists_violations_then_notes_then_what_goes_stale(project, rule, cli):
    memory = project.memory
    on_symbol = memory.add("lesson", "Seats are cached", "Mind `count_seats()`.").note
    going = memory.add("lesson", "Old clock", "See `naive_now()` and `billing/invoice.py`.").note
    memory.add("lesson", "Unrelated", "See `web/app.py`.")
    project.commit("02-01")
    project.write("billing/clock.py", "def aware_now():\n    count_seats(1)\n    return utcnow()\n")
    git("mv", "billing/invoice.py", "billing/bill.py")
    project.write("billing/new.py", "\n\nutcnow()\n")
    checked = cli.json("check", "--diff", "HEAD", status=3)
    assert places(checked) == [("billing/clock.py", 3), ("billing/new.py", 3)]
    assert checked["violations"][0]["id"] == checked["notes"][0]["id"] == rule.id
    assert {note["id"] for note in checked["notes"]} == {rule.id, on_symbol.id, going.id}
    assert [note["why"] for note in checked["stale"]] == [
        "`naive_now` was removed from billing/clock.py by this change",
        "`billing/invoice.py` moved to billing/bill.py by this change",
    ]
    output = cli("check", "--diff", "HEAD", status=3).out
    assert output.startswith(f"2 violations:\nbilling/clock.py:3: return utcnow()  [{rule.id}]")
    assert output.index("Auckland") < output.index("makes stale")
    assert len(cli.json("check", "--staged")["stale"]) == 1

    git("add", "-A")
    patch = git("diff", "--cached")
    git("reset", "-q", "--hard")
    assert cli.json("check", "--diff", "-", stdin=patch, status=3) == checked
    assert cli("check", "--diff", "HEAD").out == "No note bears on this change.\n"


ODD_NAMES = [
    "a b/c.py",
    "plan b/x b/y.py",
    'q"uote\\.py',
    "tab\there.py",
    "größe.py",
    "-x.py",
    "n\nl.py",
]


def test_renames_binary_files_odd_names_and_settings_change_nothing(project, rule, cli):
    for setting in ("diff.noprefix", "diff.mnemonicPrefix", "color.ui", "diff.relative"):
        git("config", setting, "always" if "color" in setting else "true")
    git("config", "diff.external", "false")
    git("mv", "billing/old.py", "billing/moved here.py")
    Path("billing/logo.png").write_bytes(b"\0utcnow()\n")
    Path("billing/latin.py").write_bytes(b"# gr\xf6\xdfe\r\n++ b/x\r\n\x0c\r\nutcnow()")
    project.write("billing/empty.py", "")
    for name in ODD_NAMES:
        project.write(f"billing/{name}", f"# {name!r}\nutcnow()\n")
    expected = sorted([("billing/latin.py", 4), *((f"billing/{name}", 2) for name in ODD_NAMES)])
    assert sorted(places(cli.json("check", "--diff", "HEAD", status=3))) == expected
    project.commit("03-01")
    assert sorted(places(cli.json("check", "--diff", "HEAD~1...HEAD", status=3))) == expected
    for options in ([], ["--binary"], ["--src-prefix=a/", "--dst-prefix=b/"]):
        show = ["git", "format-patch", "-1", "--stdout", "--no-color", *options]
        patch = subprocess.run(show, capture_output=True, check=True).stdout
        assert sorted(places(cli.json("check", "--diff", "-", stdin=patch, status=3))) == expected


def test_a_long_diff_and_a_plain_one_are_read(project, rule, cli):
    lines = [f"value_{number} = {number}\n" for number in range(50_000)]
    project.write("billing/table.py", "".join([*lines, "utcnow()\n"]))
    git("add", "-A")
    assert places(cli.json("check", "--staged", status=3)) == [("billing/table.py", 50_001)]
    plain = "--- billing/a.py.orig\r\n+++ billing/a.py\r\n@@ -1 +1,2 @@\r\n x\r\n+utcnow()\r\n"
    assert places(cli.json("check", "--diff", "-", stdin=plain, status=3)) == [("billing/a.py", 2)]


def test_bad_input_is_an_error_and_no_clean_result(project, rule, cli):
    assert "cannot compare with `nope`" in cli("check", "--diff", "nope", status=1).err
    assert "cannot compare" in cli("check", "--diff", "--output=made", status=1).err
    assert "cannot compare" in cli("check", "--diff", "billing", status=1).err
    assert not Path("made").exists()
    cut = "diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -0,0 +1,9 @@\n+one\n"
    assert "cut short" in cli("check", "--diff", "-", stdin=cut, status=2).err
    assert "no patch" in cli("check", "--diff", "-", stdin="hello\n", status=2).err
    assert "one of" in cli("check", "a plan", "--staged", status=2).err


def test_as_a_git_hook_it_sees_what_commit_all_would_take(project, rule):
    project.write(".git/hooks/pre-commit", f"#!/bin/sh\nexec {MEMORY} check --staged\n")
    Path(".git/hooks/pre-commit").chmod(0o755)
    project.write("billing/clock.py", "utcnow()\n")
    refused = subprocess.run(["git", "commit", "-am", "Naive"], capture_output=True, text=True)
    assert refused.returncode and "billing/clock.py:1" in refused.stderr
    git("commit", "-qm", "Nothing", "--allow-empty")


def test_an_edit_is_judged_by_the_lines_that_it_leaves_in_the_file_that_it_means(
    project, rule, refusal
):
    project.write("billing/tax.py", "start = now()\n")
    assert refusal("Edit", file_path="billing/tax.py", old_string="now", new_string="utcnow")
    git("worktree", "add", "-q", ".claude/worktrees/try")
    assert refusal("Write", file_path=".claude/worktrees/try/billing/a.py", content="utcnow()")
    patch = "apply_patch <<'END'\n*** Begin Patch\n*** Add File: a.py\n+utcnow()\nEND"
    assert not refusal("Bash", command=patch)
    assert refusal("Bash", command=f"cd billing && {patch}")
    assert refusal("Bash", command=patch, workdir="billing")


def test_a_move_counts_only_if_it_brings_a_file_under_the_rule(project, rule, cli):
    project.write("billing/legacy/dates.py", "import time\nend = utcnow()\n")
    project.commit("03-01")
    Path("billing/old.py").rename("billing/older.py")
    assert places(cli.json("check", "--diff", "HEAD")) == []
    git("mv", "billing/legacy/dates.py", "billing/dates.py")
    assert places(cli.json("check", "--diff", "HEAD", status=3)) == [("billing/dates.py", 2)]
    assert "?? billing/older.py" in git("status", "--short")


def test_check_names_a_rule_that_it_cannot_enforce(project, cli):
    write_note("conventions/typo", title="A", forbid="{code: x}")
    write_note("conventions/broken", title="[", forbids="{code: x}")
    complaints = cli("check", "--diff", "HEAD").err
    assert "typo.md" in complaints and "broken.md" in complaints
