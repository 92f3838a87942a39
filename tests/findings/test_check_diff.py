"""`forbids`: in the hook before a call, and in `check --diff`."""

import json
import os
import subprocess
import tracemalloc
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
        "MultiEdit", file_path=old, edits=[{"old_string": "start", "new_string": "now( tz=None)"}]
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
        "`billing/invoice.py` moved to billing/bill.py by this change",
        "`naive_now` was removed from billing/clock.py by this change",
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


@pytest.mark.parametrize(
    ("glob", "code", "is_refused"),
    [
        ("print(", "bp = Blueprint(name)", False),
        ("print(", "if loud: print(name)", True),
        ("eval", "evaluate(ast.literal_eval(text))", False),
        ("*eval*", "evaluate(text)", True),
        ("except*: pass", "try:\n    x()\nexcept Exception:\n    pass", True),
        ("except*: pass", "except (\n    A,\n    B,\n):\n    pass", True),
        ("except*: pass", "except A:\n    log()\n\nclass B:\n    pass", False),
        ("except*: pass", "except A:\n    password = None", False),
        ("run(*shell=True", "run(\n    line,\n    shell=True,\n)", True),
        ("run(*shell=True", "run(line)\nother(shell=True)", False),
        ("sleep(0)", "sleep(\n    0,\n)", True),
        ("db.drop(", "await db\n  .drop(table)", True),
        ("catch (*) {}", "} catch (error) {\n}", True),
        ("from ? import", "from a  import b", True),
        ("*a*a*a*a*a*a*b", "a" * 3000, False),
    ],
)
def test_code_is_matched_by_whole_words_and_across_a_formatters_breaks(
    project, refusal, glob, code, is_refused
):
    write_note("conventions/no", title="No", forbids=json.dumps({"code": [glob]}))
    assert bool(refusal("Write", file_path="a.py", content=code)) == is_refused
    project.write("a.py", code)
    assert bool(project.memory.check_diff("HEAD").violations) == is_refused


FILLER = "".join(f"x{number} = {number}\n" for number in range(4))


def test_only_a_new_use_counts_wherever_the_old_ones_go(project, rule, cli, refusal):
    project.write("billing/old.py", f"start = utcnow()\n{FILLER}")
    project.write("billing/zone.py", "now(\n    day,\n    tz=UTC,\n)\n")
    project.write(".gitattributes", "zone.py -diff\n")
    project.commit("03-01")
    project.write("billing/old.py", f"begin = utcnow()\n{FILLER}")
    assert not places(cli.json("check", "--diff", "HEAD"))
    project.write("billing/old.py", FILLER)
    project.write("billing/new.py", "if late:\n    start = utcnow()\n")
    assert not places(cli.json("check", "--diff", "HEAD"))
    Path("billing/new.py").unlink()
    project.write("billing/old.py", f"start = aware()\n{FILLER}end = utcnow()\n")
    assert refusal("Edit", file_path="billing/zone.py", old_string="UTC", new_string="None")
    project.write("billing/zone.py", "now(\n    day,\n    tz=None,\n)\n")
    found = places(cli.json("check", "--diff", "HEAD", status=3))
    assert found == [("billing/old.py", 6), ("billing/zone.py", 3)]


def test_a_branch_answers_for_its_own_work_and_not_for_what_a_merge_brings(project, rule, cli):
    git("branch", "work")
    project.write("billing/old.py", "start = aware()\n")
    project.write("billing/theirs.py", "theirs = utcnow()\n")
    project.commit("03-01")
    git("checkout", "-q", "work")
    project.write("billing/mine.py", "one = utcnow()\n")
    project.commit("03-02")
    project.write("billing/open.py", "two = utcnow()\n")
    committed, uncommitted = ("billing/mine.py", 1), ("billing/open.py", 1)
    for revision in ("main", "main..."):
        assert places(cli.json("check", "--diff", revision, status=3)) == [committed, uncommitted]
    assert places(cli.json("check", "--diff", "main...HEAD", status=3)) == [committed]
    git("merge", "--no-commit", "main")
    git("add", "-A")
    for form in (["--staged"], ["--staged", "billing/mine.py"], ["--diff", "HEAD"]):
        assert places(cli.json("check", *form, status=3)) == [uncommitted]


def test_under_pre_commit_it_checks_the_range_or_the_files(project, rule, cli, monkeypatch):
    project.write("billing/new.py", "end = utcnow()\n")
    project.commit("03-01")
    assert not places(cli.json("check", "--staged"))
    named = ("--staged", "billing/old.py", "billing/clock.py")
    assert places(cli.json("check", *named, status=3)) == [("billing/old.py", 1)]
    monkeypatch.setenv("PRE_COMMIT_FROM_REF", "HEAD~1")
    monkeypatch.setenv("PRE_COMMIT_TO_REF", "HEAD")
    assert places(cli.json("check", *named, status=3)) == [("billing/new.py", 1)]


@pytest.mark.parametrize(
    "keys",
    [
        "title: [\nforbids: {code: x}",
        "forbid: {code: x}",
        "forbidden_commands: [x]",
        "forbids: [x]",
        "forbids:\ncode: [x]",
        "forbids:\n  code: x(, y(",
        "triggers:\n  forbids: {code: x}",
        "status: enforced\nforbids: {code: x}",
        "type: lesson\nforbids: {code: x}",
        "applies_to: {a: b}\nforbids: {code: x}",
    ],
)
def test_check_fails_while_a_rule_cannot_be_read(project, cli, keys):
    project.write("knowledge/lessons/other.md", "---\ntitle: [\n---\n")
    write_note("conventions/ended", status="archived", forbids="[x]")
    cli("check", "--diff", "HEAD")
    project.write("knowledge/conventions/slip.md", f"---\n{keys}\n---\nWhy.\n")
    complaint = cli("check", "--diff", "HEAD", status=1).err.splitlines()[-1]
    assert "was not checked" in complaint and "slip.md" in complaint


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        ("", "", "it is deleted"),
        ("status: accepted", "status: archived", "it is archived"),
        ("utcnow(", "today(", "it does not forbid `utcnow(`"),
        ("billing/**", "web/**", "it applies only to `web/**"),
        ("legacy/**", "*.py", "it applies only to"),
        ("owner:", "audience: [nobody]\nowner:", "it holds only for nobody"),
    ],
)
def test_a_change_is_held_against_the_rule_that_it_weakens(project, rule, cli, old, new, why):
    file = Path(rule.path)
    if old:
        file.write_text(file.read_text().replace(old, new))
    else:
        file.unlink()
    assert cli.json("check", "--diff", "HEAD")["weakened"][0]["why"].startswith(why)
    project.write("billing/new.py", "end = utcnow()\n")
    project.commit("03-01")
    output = cli("check", "--diff", "HEAD~1..HEAD", status=3).out
    assert "billing/new.py:1" in output and "ends or weakens" in output


@pytest.mark.parametrize(
    ("path", "old", "new", "why"),
    [
        ("AGENTS.md", "## Times", "## Clocks", "it is deleted"),
        ("adr/0001-eval.md", "accepted", "deprecated", "it is archived"),
        ("adr/0001-eval.md", "eval(", "exec(", "it does not forbid `eval(`"),
        ("memory.toml", "adr", "other", "it is deleted"),
        ("adr/0001-eval.md", "Never.", "Not ever.", None),
    ],
)
def test_a_rule_may_also_be_weakened_in_its_original_or_its_source(
    project, cli, path, old, new, why
):
    project.write("AGENTS.md", "# Rules\n\n## Times\n\nName the zone.\n")
    keys = 'status: accepted\nforbids: {code: ["eval("]}'
    project.write("adr/0001-eval.md", f"---\n{keys}\n---\n# No eval\n\nNever.\n")
    cli("import", "AGENTS.md", "adr")
    cli("edit", "times", "--forbid-code", "utcnow(")
    project.commit("02-01")
    Path(path).write_text(Path(path).read_text().replace(old, new))
    project.write("billing/new.py", "eval(utcnow())\n")
    checked = cli.json("check", "--diff", "HEAD", status=3)
    assert len(checked["violations"]) == (1 if why else 2)
    assert [one["why"].partition(",")[0] for one in checked["weakened"]] == ([why] if why else [])


@pytest.mark.parametrize("ending", ["successor", "forget"])
def test_an_originals_rule_is_reported_when_it_ends_and_never_again(project, cli, ending):
    def weakened():
        return [one["why"] for one in cli.json("check", "--diff", "HEAD")["weakened"]]

    keys = 'status: accepted\nforbids: {code: ["eval("]}'
    project.write("adr/0001-old.md", f"---\n{keys}\n---\n# Old\n\nNever, not even in a script.\n")
    cli("import", "adr")
    project.commit("02-01")
    git("mv", "adr/0001-old.md", "adr/0001-eval.md")
    project.write(
        "adr/0001-eval.md", Path("adr/0001-eval.md").read_text().replace("Old", "No eval")
    )
    assert weakened() == []
    project.commit("02-02")
    if ending == "forget":
        cli("forget", "No eval", "--reason", "It is fine now")
    else:
        project.write("adr/0002-any.md", "# Any\n\nStatus: Accepted\nSupersedes: ADR-1\n")
    assert len(weakened()) == 1
    project.commit("02-03")
    Path("adr/0001-eval.md").unlink()
    project.write("billing/new.py", "eval(text)\n")
    assert weakened() == []


def test_a_store_that_is_no_longer_included_is_named(project, cli):
    settings = Path("memory.toml").read_text()
    project.write("memory.toml", f'{settings}\n[stores]\ninclude = ["../acme"]\n')
    project.commit("02-01")
    project.write("memory.toml", settings)
    assert "no longer includes `../acme`" in cli("check", "--diff", "HEAD").err


def test_a_rule_that_is_moved_or_widened_is_not_reported(project, rule, cli):
    project.memory.edit(rule.id, applies_to="web/**", forbid_code="today(")
    Path(rule.path).rename("knowledge/decisions/zones.md")
    assert not cli.json("check", "--diff", "HEAD")["weakened"]
    git("add", "-A")
    assert not cli.json("check", "--staged")["weakened"]


def test_forgetting_a_rule_ends_it_and_says_so(project, rule, cli):
    assert "refusals" in cli("forget", rule.id, "--reason", "Over").err
    project.write("billing/new.py", "end = utcnow()\n")
    assert [one["why"] for one in cli.json("check", "--diff", "HEAD")["weakened"]] == [
        "it is archived"
    ]


def test_a_successor_inherits_the_refusals_or_says_which_end(project, rule, cli, refusal):
    proposal = project.memory.add("decision", "Store UTC", supersedes=rule.id).note
    assert "inherits `forbids` and `applies_to`" in cli("accept", proposal.id).err
    assert proposal.id in refusal("Write", file_path="billing/a.py", content="utcnow()")
    assert not refusal("Write", file_path="web/a.py", content="utcnow()")
    assert not cli.json("check", "--diff", "HEAD")["weakened"]
    keys = ("--owner", "o", "--source", "s", "--status", "accepted", "--forbid-code", "today(")
    said = cli("add", "decision", "Any clock", *keys, "--supersedes", proposal.id).err
    assert "does not forbid `git push *--force`, `utcnow(`" in said
    project.write("billing/new.py", "end = utcnow()\n")
    assert "its successor" in cli.json("check", "--diff", "HEAD")["weakened"][0]["why"]


def test_a_rule_whose_files_have_all_gone_is_stale(project, rule, cli):
    project.memory.add("convention", "For later", applies_to="mobile/**")
    project.commit("02-01")
    git("mv", "billing/old.py", "old.py")
    project.commit("03-01")
    assert not project.reasons()
    git("mv", "billing", "payments")
    assert [note["id"] for note in cli.json("check", "--staged")["stale"]] == [rule.id]
    project.commit("04-01")
    assert list(project.reasons()) == [rule.title]
    assert "match no file" in project.reasons()[rule.title][0]
    project.memory.edit(rule.id, applies_to="payments/**", unset=["applies_to"])
    assert not project.memory.show(rule.id).reasons and not project.reasons()


def test_a_rule_can_follow_its_folder_in_one_change(project, rule, cli):
    git("mv", "billing", "payments")
    project.memory.edit(rule.id, applies_to="payments/**", unset=["applies_to"])
    assert not places(cli.json("check", "--diff", "HEAD"))


def test_check_writes_nothing_under_git_and_passes_over_devices(project, rule, cli):
    project.write("billing/new.py", "end = utcnow()\n")
    os.utime("billing/clock.py", (1, 1))
    os.mkfifo("billing/.bashrc")
    os.symlink(os.devnull, "billing/.gitconfig")

    def state():
        return {path: path.stat().st_mtime_ns for path in Path(".git").rglob("*")}

    before = state()
    assert places(cli.json("check", "--diff", "HEAD", status=3)) == [("billing/new.py", 1)]
    assert state() == before


def test_the_users_git_settings_change_no_answer(project, rule, cli):
    settings = "submodule.recurse=true color.ui=always color.grep=always grep.lineNumber=true"
    for setting in f"{settings} i18n.logOutputEncoding=UTF-16 core.fsmonitor=false".split():
        git("config", *setting.split("="))
    lesson = project.memory.add("lesson", "Seats", "Mind `count_seats()` and `naive_now()`.").note
    assert "1 existing line" in cli("add", "convention", "No", "--forbid-code", "getcwd(").err
    project.write("billing/new.py", "count_seats(1)\n")
    assert lesson.id in cli("check", "--diff", "HEAD").out
    project.commit("02-01")
    project.write("billing/clock.py", "")
    project.commit("03-01")
    assert list(project.reasons()) == ["Seats"]


def test_what_a_sparse_checkout_leaves_out_is_not_gone(project, rule, cli):
    project.memory.add("lesson", "Clock", "See `naive_now()` in `billing/clock.py`.")
    project.write("web/clock.py", "def naive_now():\n    pass\n")
    project.commit("02-01")
    Path("web/clock.py").rename("web/gone.txt")
    project.commit("03-01")
    git("sparse-checkout", "set", "knowledge", "web")
    assert not project.reasons()
    git("sparse-checkout", "set", "billing")
    project.write("billing/new.py", "end = utcnow()\n")
    assert places(cli.json("check", "--diff", "HEAD", status=3)) == [("billing/new.py", 1)]


def test_a_partial_clone_fetches_only_when_it_must(
    project, rule, cli, monkeypatch, tmp_path_factory
):
    project.write("billing/old.py", "start = aware()\n")
    project.commit("03-01")
    origin, clone = tmp_path_factory.mktemp("origin"), tmp_path_factory.mktemp("clone")
    git("clone", "--bare", "--config", "uploadpack.allowFilter=true", ".", origin)
    git("clone", "--filter=blob:none", origin.as_uri(), clone)
    project.memory.edit(rule.id, tags="time")
    project.commit("03-02")
    git("push", origin, "main")
    monkeypatch.chdir(clone)
    project.write("billing/new.py", "end = utcnow()\n")
    packs = set(Path(".git/objects/pack").iterdir())
    assert places(cli.json("check", "--diff", "HEAD", status=3)) == [("billing/new.py", 1)]
    cli("log")
    assert set(Path(".git/objects/pack").iterdir()) == packs
    assert places(cli.json("check", "--diff", "HEAD~1", status=3)) == [("billing/new.py", 1)]
    cli("edit", rule.id, "--owner", "payments")
    cli("sync")
    assert cli.json("show", rule.id)["note"]["tags"] == ["time"]


@pytest.mark.parametrize("is_tracked", [False, True])
def test_a_large_data_file_is_not_read(project, rule, cli, is_tracked):
    project.write("billing/export.csv", "1234,abcd,56789,efgh\n" * 1_000_000)
    if is_tracked:
        git("add", "-A")
    tracemalloc.start()
    said = cli("check", "--diff", "HEAD").err
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 15 * 2**20 and "export.csv is too large" in said


def test_a_symbol_that_many_notes_quote_brings_none_of_them(project, cli):
    for number in range(9):
        write_note(f"conventions/n{number}", "Mind `onClick()`.", title=f"Note {number}")
    project.write("web/button.js", "onClick()\n")
    assert not cli.json("check", "--diff", "HEAD")["notes"]
