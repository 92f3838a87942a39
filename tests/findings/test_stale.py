"""A note is stale when what it names went after its last review."""

import json
import re
import shutil
from pathlib import Path

import pytest
from helpers import git, write_note

from memory import Memory
from memory.findings import gone
from memory.support.patches import FileChange


def lesson(project, title, body):
    note = project.memory.add("lesson", title, body).note
    project.commit("02-01")
    return note


def test_review_says_what_went_in_which_commit_and_where_to(project):
    lesson(project, "Seats", "See `billing/usage.py` and `naive_now()`, but not `aware_now()`.")
    lesson(project, "Invoices", "They are made in `invoice.py`.")
    git("mv", "billing/usage.py", "billing/seats.py")
    git("rm", "-q", "billing/invoice.py")
    first = project.commit("03-01")
    project.write("billing/clock.py", "def aware_now():\n    pass\n")
    git("mv", "billing/seats.py", "seats.py")
    second = project.commit("04-01")
    assert project.reasons() == {
        "Seats": [
            f"`billing/usage.py` moved to seats.py in {first} on 2024-03-01",
            f"`naive_now` was removed from billing/clock.py in {second} on 2024-04-01",
        ],
        "Invoices": [f"`invoice.py` was deleted in {first} on 2024-03-01"],
    }


def test_a_folder_can_move(project):
    project.write("apps/shop/main.py", "print('shop')\n")
    lesson(project, "Shop", "It lives in `apps/shop/`.")
    git("mv", "apps/shop", "apps/store")
    commit = project.commit("03-01")
    assert project.reasons() == {
        "Shop": [f"`apps/shop` moved to apps/store in {commit} on 2024-03-01"]
    }


def test_what_never_was_the_repositorys_own_or_went_before_is_no_evidence(project):
    git("rm", "-q", "billing/clock.py")
    project.commit("01-15")
    project.on("02-01")
    body = "Not `billing/clock.py`, `naive_now()`, `dist/app.js`, `useEffect` or `os.getcwd()`."
    lesson(project, "Elsewhere", body)
    project.write("billing/usage.py", "def count_seats(team):\n    return 1\n")
    project.commit("03-01")
    assert project.reasons() == {}


def test_a_name_that_only_the_docs_still_have_is_gone_and_one_that_moved_is_not(project):
    lesson(project, "Clocks", "Use `aware_now()`, not `naive_now()`.")
    Path("billing/clock.py").unlink()
    project.write("README.md", "Call `naive_now()`.\n")
    project.write("time/now.go", "func aware_now() {}\n")
    project.commit("03-01")
    assert [detail.split()[0] for detail in project.reasons()["Clocks"]] == ["`naive_now`"]


def test_the_label_shows_everywhere_and_runs_no_git(project, cli, hook, monkeypatch):
    memory = project.memory
    note = memory.add(
        "convention", "Seats are counted once", "By `billing/usage.py`.", on_command="make"
    ).note
    project.commit("02-01")
    git("rm", "-q", "billing/usage.py")
    project.commit("03-01")
    before = Path(note.path).read_bytes()
    assert not memory.show(note.id).reasons
    memory.index()
    monkeypatch.setenv("PATH", "")
    said = "stale: `billing/usage.py` was deleted"
    event = {
        "hook_event_name": "PreToolUse",
        "tool_name": "Bash",
        "tool_input": {"command": "make"},
    }
    assert said in json.dumps(hook(event))
    for arguments in (
        ["search", "seats"],
        ["context"],
        ["show", note.id],
        ["check", "count seats"],
    ):
        assert said in cli(*arguments).out
    assert "active (stale)" in cli("list").out
    assert cli.json("search", "seats")["hits"][0]["reasons"][0]["kind"] == "stale"
    assert memory.show(note.id).binding and Path(note.path).read_bytes() == before


def test_the_report_and_the_nightly_job_find_it_too(project, cli):
    note = lesson(project, "Seats", "See `billing/usage.py`.")
    git("rm", "-q", "billing/usage.py")
    project.commit("03-01")
    assert project.memory.run_job("index").outcome == "ok"
    assert project.memory.show(note.id).doubts == ("stale",)
    cli("report", "--out", "report.html")
    assert re.search(
        r'badge stale".*?billing/usage.py.*? was deleted', Path("report.html").read_text()
    )


@pytest.mark.parametrize("remedy", ["confirm", "correct"])
def test_confirming_or_correcting_settles_it_at_once_and_for_good(project, remedy):
    memory = project.memory
    note = lesson(project, "Seats", "See `billing/usage.py`.")
    Path("billing/usage.py").rename("billing/seat_usage.py")
    project.commit("03-01")
    assert project.reasons()
    project.on("03-02")
    if remedy == "confirm":
        memory.confirm(note.id)
    else:
        memory.edit(note.id, body="See `billing/seat_usage.py`.")
    assert not memory.show(note.id).reasons
    assert project.reasons() == {}
    shutil.rmtree("index")
    assert project.reasons() == {}


def test_an_uncommitted_removal_counts_and_its_confirmation_outlives_the_commit(project):
    note = lesson(project, "Seats", "See `billing/usage.py`.")
    Path("billing/usage.py").unlink()
    assert project.reasons() == {"Seats": ["`billing/usage.py` was deleted in the working tree"]}
    project.memory.confirm(note.id)
    assert project.reasons() == {}
    git("commit", "-qm", "Confirm", "knowledge")
    project.commit("03-01")
    assert project.reasons() == {}


def test_a_lesson_may_name_the_file_that_its_own_fix_deleted(project):
    Path("billing/usage.py").unlink()
    project.memory.add("lesson", "Seats", "The bug was in `billing/usage.py`.")
    project.commit("02-05")
    assert project.reasons() == {}


def test_steps_within_one_second_keep_their_order(project, monkeypatch):
    for name in ("MEMORY_TODAY", "GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"):
        monkeypatch.delenv(name)
    write_note("lessons/before", "See `billing/usage.py`.", title="Before")
    git("add", "-A")
    git("rm", "-q", "billing/usage.py")
    project.memory.add("lesson", "After", "It was in `billing/usage.py`.")
    git("commit", "-qm", "Remove")
    assert list(project.reasons()) == ["Before"]


def test_it_differs_by_branch_and_survives_a_rebase(project):
    memory = project.memory
    stale = lesson(project, "Seats", "See `billing/usage.py`.")
    confirmed = lesson(project, "Seats again", "See `usage.py`.")
    git("switch", "-qc", "cleanup")
    git("rm", "-q", "billing/usage.py")
    project.commit("03-01")
    project.on("03-05")
    memory.confirm(confirmed.id)
    project.commit("03-05")
    assert list(project.reasons()) == ["Seats"]
    git("switch", "-q", "main")
    assert not memory.show(stale.id).reasons
    project.commit("04-01")
    git("switch", "-q", "cleanup")
    project.on("05-01")
    git("rebase", "-q", "main")
    expected = f"`billing/usage.py` was deleted in {git('rev-parse', 'HEAD~1')[:10]} on 2024-03-01"
    assert project.reasons() == {"Seats": [expected]}
    shutil.rmtree("index")
    assert project.reasons() == {"Seats": [expected]}


def test_a_merge_counts_from_the_day_on_which_it_came_in(project):
    git("switch", "-qc", "cleanup")
    git("rm", "-q", "billing/usage.py")
    project.commit("01-20")
    git("switch", "-q", "main")
    project.on("02-01")
    lesson(project, "Seats", "See `billing/usage.py`.")
    project.on("03-01")
    git("merge", "-q", "--no-edit", "cleanup")
    assert project.reasons()["Seats"][0].endswith("on 2024-03-01")


def test_a_shallow_clone_and_a_folder_without_git_say_that_they_are_blind(
    project, cli, tmp_path_factory
):
    lesson(project, "Seats", "See `billing/usage.py`.")
    git("rm", "-q", "billing/usage.py")
    project.commit("03-01")
    project.commit("04-01")
    clone = tmp_path_factory.mktemp("clone")
    git("clone", "-q", "--depth=1", f"file://{Path.cwd()}", clone)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(clone)
        assert "shallow, so code that went before 2024-04-01 is not seen" in cli("review").err
        git("fetch", "-q", "--unshallow")
        deepened = cli("review")
        assert "was deleted" in deepened.out and not deepened.err
        shutil.rmtree(".git")
        assert "is not in git" in cli("review").err


def test_a_store_of_its_own_serves_the_checkout_at_hand_or_the_one_that_it_names(
    project, tmp_path_factory, monkeypatch
):
    code, root = Path.cwd(), tmp_path_factory.mktemp("store")
    with Memory.init(root) as own:
        note = own.add("lesson", "Seats", "See `billing/usage.py`.").note
        git("rm", "-q", "billing/usage.py")
        project.commit("03-01")
        assert [queued.id for queued in own.review()] == [note.id]
        monkeypatch.chdir(root)
        assert own.review() == []
    with open(root / "memory.toml", "a") as settings:
        settings.write(f"[paths]\nrepository = {json.dumps(str(code))}\n")
    shutil.rmtree(root / "index")
    with Memory(root) as own:
        own.run_job("index")
        assert own.show(note.id).doubts == ("stale",)


def test_a_rule_is_not_stale_for_having_got_rid_of_what_it_forbids(project):
    project.memory.add("convention", "No `naive_now()`", forbid_code="naive_now(")
    project.commit("02-01")
    Path("billing/clock.py").unlink()
    project.commit("03-01")
    assert project.reasons() == {}


def test_a_second_look_reads_only_new_commits(project, monkeypatch):
    lesson(project, "Seats", "See `count_seats()`, `naive_now()` and `never_here()`.")
    for _ in range(5):
        project.commit("03-01")
    assert project.reasons() == {}
    commits, patches = [], gone.History._patches
    monkeypatch.setattr(
        gone.History, "_patches", lambda *args: commits.extend(args[1]) or patches(*args)
    )
    project.write("billing/tax.py", "RATE = 1\n")
    project.commit("04-01")
    assert project.reasons() == {}
    assert len(commits) == 1


@pytest.mark.parametrize("join", ["rebase", "merge"])
@pytest.mark.parametrize("quoted", ["billing/clock.py", "naive_now()"])
def test_a_note_from_a_branch_goes_stale_by_what_main_had_lost(project, join, quoted):
    git("branch", "work")
    git("rm", "-q", "billing/clock.py")
    project.commit("01-20")
    git("switch", "-q", "work")
    git("rm", "-q", "billing/invoice.py")
    project.commit("01-25")
    project.on("02-01")
    lesson(project, "Clock", f"See `{quoted}`.")
    lesson(project, "Knowing", "We deleted `billing/invoice.py`.")
    project.commit("02-01")
    git(join, "-q", "main")
    assert list(project.reasons()) == ["Clock"]


def test_a_deletion_that_is_older_than_the_note_but_rebased_onto_it_counts(project):
    git("switch", "-qc", "cleanup")
    git("rm", "-q", "billing/usage.py")
    project.commit("01-20")
    git("switch", "-q", "main")
    project.on("02-01")
    lesson(project, "Seats", "See `billing/usage.py`.")
    project.on("03-01")
    git("rebase", "-q", "main", "cleanup")
    assert list(project.reasons()) == ["Seats"]


@pytest.mark.parametrize(
    ("line", "name", "is_own"),
    [
        ("static int parse_footer(char *text)", "parse_footer", True),
        ("void Queue::flushAll(int limit) const {", "flushAll", True),
        ('\tIdleLimit int `json:"idle"`', "IdleLimit", True),
        ("CREATE TABLE IF NOT EXISTS audit_events (", "audit_events", True),
        ("const url = process.env.DATABASE_URL;", "DATABASE_URL", True),
        ("  max_retries: 3", "max_retries", True),
        ("    allow_redirects=False,", "allow_redirects", False),
        ("    flags |= os.O_NOFOLLOW", "O_NOFOLLOW", False),
        ("import { useEffect } from 'react';", "useEffect", False),
        ("    return make_response(body)", "make_response", False),
    ],
)
def test_only_a_definition_makes_a_name_the_repositorys_own(line, name, is_own):
    wanted = gone.Wanted([f"name:{name}"], "knowledge/")
    change = FileChange("a.c", "a.c", f"@@ -1 +0,0 @@\n-{line}\n")
    assert bool(wanted.removed_by([change])) == is_own
