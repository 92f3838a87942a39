"""Notes that arrive with no trigger written, and what is said of them."""

import itertools
import os
import subprocess
from pathlib import Path

import pytest
from helpers import commit_all, write_note
from payloads import after, before, context, decision, failed, prompt, shell, start

from memory.notes.store import Store

IN_USE = 'database "shop" is being accessed by other users'
PRINTED = 'dropdb: ERROR:  database "crm_7" is being accessed by other users'


def git(*arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)


def write(path, text=""):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def edit(path, new="", old=""):
    return before("Edit", {"file_path": str(path), "old_string": old, "new_string": new})


@pytest.fixture
def ask(hook, memory):
    """What a new conversation is handed at an event, in a repository with a little code."""
    git("init")
    write("src/billing/usage.py", "def naive_utc_now():\n    return json.dumps(1)\n")
    write("src/billing/models.py")
    write("src/mail/models.py")
    memory.list()
    numbers = itertools.count()
    return lambda event: context(hook(event | {"session_id": f"new{next(numbers)}"}))


def test_a_note_comes_with_the_file_that_it_names(ask):
    write_note("lessons/cents", "`billing/usage.py` counts in cents.", created="2026-03-02")
    write_note("lessons/vague", "`models.py` is generated.")
    path = "src/billing/usage.py"
    assert "(lesson, 2026-03-02; it names `billing/usage.py`)" in ask(edit(path))
    patch = f"*** Begin Patch\n*** Update File: {path}\n+a\n*** End Patch"
    for event in (
        before("Read", {"file_path": str(Path(path).resolve())}),
        before("Bash", "sed -n 1,9p billing/usage.py", cwd=str(Path("src").resolve())),
        before("Bash", f"apply_patch <<'EOF'\n{patch}\nEOF"),
        before("read_many_files", {"include": ["a.py", path]}),
    ):
        assert "counts in cents" in ask(event)
    assert ask(edit("src/mail/usage.py")) == ask(edit("src/mail/models.py")) == ""
    assert ask(before("Grep", {"pattern": "x", "path": path})) == ""


def test_after_a_plain_success_the_files_are_looked_at_only_for_a_quoted_error(ask, monkeypatch):
    write_note("lessons/drop", f"On `{IN_USE}`, stop the worker.")
    assert ask(before("Bash", "make reset")) == ""
    scans, scan = [], Store.scan
    monkeypatch.setattr(Store, "scan", lambda *given: scans.append(1) or scan(*given))
    write_note("lessons/other", "Something else.")
    assert ask(after("Bash", "make reset", shell("done"))) == "" and not scans
    assert "stop the worker" in ask(after("Bash", "make reset", shell(PRINTED))) and scans


def test_a_symbol_counts_when_an_edit_adds_a_use_and_the_note_is_about_this_code(ask):
    write_note("lessons/time", "Call `naive_utc_now()`, never `datetime.utcnow()`.")
    write_note("lessons/general", "`json.dumps` takes an indent.")
    write_note("conventions/cwd", "Never call `os.Getwd`.")
    assert "lessons/time" in ask(edit("a.py", "at = datetime.utcnow()"))
    assert "conventions/cwd" in ask(edit("a.go", "dir, _ := os.Getwd()"))
    rewritten = {"file_path": "src/billing/usage.py", "content": "def naive_utc_now(): pass"}
    for event in (
        edit("a.py", "json.dumps(x)"),
        edit("a.py", "b = naive_utc_now()", "a = naive_utc_now()"),
        edit("a.go", "chaos.Getwd()"),
        edit("README.md", "naive_utc_now()"),
        before("Write", rewritten),
    ):
        assert ask(event) == ""


def test_common_symbols_are_no_evidence_for_each_other(ask):
    for number in range(10):
        Path(f"src/job{number}.py").write_text("def run_job(job_id): pass\n")
    Path("src/lease.py").write_text("def renew_lease(): pass\n")
    write_note("lessons/lease", "`run_job` must call `renew_lease` with its `job_id`.")
    commit_all()
    assert ask(edit("a.py", "run_job(job_id)")) == ""
    assert "lessons/lease" in ask(edit("a.py", "run_job(renew_lease())"))


def test_an_error_counts_when_it_is_met_and_not_when_it_is_read(ask):
    write_note("lessons/drop", f"On `{IN_USE}`, stop the worker.")
    assert "stop the worker" in ask(failed("make reset", f"Exit code 1\n{PRINTED}"))
    assert "stop the worker" in ask(after("Bash", "make reset 2>&1 | tail -5", shell(PRINTED)))
    assert "stop the worker" in ask(prompt(f"what now?\n{PRINTED}"))
    for command in ("cat old.log", "cd db && grep -r accessed . | head", "git -C a log -p"):
        assert ask(after("Bash", command, shell(PRINTED))) == ""
    assert ask(after("Read", {"file_path": "old.log"}, {"content": PRINTED})) == ""


def test_gits_own_complaint_counts_though_git_only_shows_text(ask):
    complaint = "fatal: not a git repository (or any of the parent directories): .git"
    write_note("lessons/outside", f"On `{complaint}`, go to the checkout.")
    assert "lessons/outside" in ask(after("Bash", "git status 2>&1 | tail", shell(complaint)))
    assert ask(after("Bash", "git diff", shell(f"+{complaint}"))) == ""
    assert ask(after("Bash", "git status; cat old.log", shell(complaint))) == ""


def test_an_error_trigger_sees_a_failure_that_a_pipe_hides(ask):
    write_note("lessons/lock", "Delete the lock.", triggers="{errors: [ELOCKED]}")
    assert "Delete the lock." in ask(after("Bash", "npm ci | tail", shell("ELOCKED")))
    assert ask(after("Bash", "npm ci", shell("ELOCKED"))) == ""
    assert ask(after("Bash", "cat log | tail", shell("ELOCKED"))) == ""


def test_an_anchor_says_little_in_a_long_list_or_in_many_notes(ask, cli):
    files = "".join(f"- `src/file{number}.py`\n" for number in range(30))
    write_note("lessons/map", f"{files}- `src/billing/usage.py`")
    for number in range(9):
        write_note(f"lessons/n{number}", "See `src/mail/models.py`.")
    write_note("conventions/billing", "Mind the cents.", applies_to="src/billing/*.py")
    assert "lessons/map" not in ask(edit("src/billing/usage.py"))
    assert ask(edit("src/mail/models.py")) == ""
    listed = cli.json("list", "--path", "src/billing/usage.py")["notes"]
    assert [note["id"] for note in listed] == ["lessons/map", "conventions/billing"]


def test_anchors_follow_the_notes(ask, memory):
    write_note("lessons/one", "See `src/billing/usage.py`.")
    write_note("lessons/two", "And `usage.py`.")
    assert [(found.note.id, found.edges) for found in memory.related("one", k=0)] == [
        ("lessons/two", ("anchor",))
    ]
    write_note("lessons/one", "See `src/mail/models.py`.")
    memory.forget("two", reason="wrong")
    assert ask(edit("src/billing/usage.py")) == ""
    assert "lessons/one" in ask(edit("src/mail/models.py"))


def test_the_passage_is_the_one_that_matters(ask):
    filler = "".join(
        f"Background {number}. {'Nothing much here. ' * 12}\n\n" for number in range(20)
    )
    write_note(
        "lessons/long",
        f"{filler}## Reset\n\n```\n{IN_USE}\n```\n\nStop the worker.\n\n## More\n\n{filler}",
    )
    text = ask(failed("make", PRINTED))
    assert "Stop the worker." in text and "Background" not in text
    assert text.count("```") == 2 and "`memory show lessons/long` has the rest" in text


def test_a_passage_is_never_a_bare_heading(ask):
    steps = "Drain the queue first.\n\n" + "And so on. " * 200
    write_note(
        "lessons/long", f"Intro.\n\n## About `src/a.py`\n\n### Steps\n\n{steps}", title="Long"
    )
    assert "Drain the queue first." in ask(edit("src/a.py"))


def test_the_most_specific_three_come_and_a_folders_other_rules_do_not_drip_in(hook, memory):
    for number in range(9):
        write_note(f"conventions/a{number}", f"Rule {number}.", applies_to="src/**")
    write_note("lessons/usage", "`src/usage.py` counts in cents.")
    text = context(hook(edit("src/usage.py")))
    assert "lessons/usage" in text.split("\n")[1] and text.count("\n- ") == 3
    assert text.endswith("7 more notes on these files: `memory list --path src/usage.py`")
    assert hook(edit("src/usage.py")) == hook(edit("src/other.py")) == {}


def test_a_folders_rule_is_withheld_once_and_comes_again_after_a_compaction(hook, memory):
    write_note("conventions/cents", "Count in cents.", applies_to="src/**")
    assert "conventions/cents" in context(hook(edit("src/a.py")))
    assert [hook(edit(f"src/{name}.py")) for name in "bcd"] == [{}, {}, {}]
    assert [event.action for event in memory.ledger("last")] == ["loaded", "withheld"]
    hook(start("compact"))
    assert "conventions/cents" in context(hook(edit("src/e.py")))


def test_a_store_of_its_own_serves_every_checkout(hook, memory, tmp_path_factory):
    write_note("conventions/sql", "Each needs a way back.", applies_to="db/migrations/**")
    write_note("lessons/first", "`db/migrations/1.sql` is frozen.")
    main = tmp_path_factory.mktemp("project")
    git("-C", main, "init")
    git("-C", main, "commit", "--allow-empty", "-m", "Start")
    git("-C", main, "worktree", "add", ".worktrees/fix")
    far = tmp_path_factory.mktemp("elsewhere") / "deep/down/far"
    git("-C", main, "worktree", "add", far)
    for checkout in (main, main / ".worktrees/fix", far):
        event = edit(checkout / "db/migrations/1.sql") | {
            "cwd": str(checkout),
            "session_id": checkout.name,
        }
        text = context(hook(event, "--store", os.path.relpath(memory.root, main)))
        assert "a way back" in text and "is frozen" in text


def test_what_the_harness_loads_is_left_out_unless_a_trigger_asks_for_it(ask, memory):
    write("CLAUDE.md", "# Rules\n\n## Cents\n`src/billing/usage.py` counts in cents.\n")
    (imported,) = memory.import_notes("CLAUDE.md").notes
    assert ask(start()) == ask(edit("src/billing/usage.py")) == ""
    as_gemini = edit("src/billing/usage.py") | {"hook_event_name": "AfterTool"}
    assert "counts in cents" in ask(as_gemini)
    memory.edit(imported.id, on_command="git commit")
    assert "counts in cents" in ask(before("Bash", "git commit -m x"))


REPORT = """\
Support has three tickets since Monday, all from customers in Auckland and Sydney. Steps: open the
billing page, choose last month, press export. Expected: a file with every invoice of that month.
Actual: the invoices of the last evening are missing, and turn up in the next month's file.
I checked the browser console and there is nothing. Firefox and Chrome both do it. The export worker
logs a normal run, 212 rows in 0.4 s, and memory looks fine. It does not happen on my laptop.
Looking at the rows, created_at seems to hold the server's local time for some invoices and UTC for
others, so the month's boundary is off by the time zone offset. My idea is to just save local time
everywhere. Can you look into it, add a test, and tell me whether we need to backfill?
"""


def test_a_long_report_brings_the_text_of_its_one_decision_though_the_briefing_had_its_title(
    hook, memory
):
    decisions = {
        "utc": (
            "Timestamps are stored in UTC",
            "Convert to the customer's time zone only for display.",
        ),
        "money": ("Invoice amounts are stored as integer cents", "Floats lost a cent in totals."),
        "export": (
            "Exports are written as CSV with a header row",
            "Accountants open them in a spreadsheet.",
        ),
        "worker": ("Workers log one line for each job", "More than that filled the disk."),
        "browsers": (
            "We support the last two versions of each browser",
            "Older ones get a notice.",
        ),
        "numbers": ("Invoice numbers have no gaps", "The tax office demands it."),
    }
    for name, (title, body) in decisions.items():
        path = decision(name, title)
        Path(path).write_text(f"{Path(path).read_text()}{body}\n")
    memory.index()
    assert "Timestamps are stored in UTC" in context(hook(start()))
    text = context(hook(prompt(REPORT)))
    assert "only for display" in text and "decisions/browsers" not in text


def test_a_number_that_answers_a_question_brings_nothing(ask, memory):
    write_note("lessons/levels", "Level 1 is the quietest.", title="Log levels")
    memory.index()
    assert ask(prompt("1")) == "" and "lessons/levels" in ask(prompt("log levels"))


def test_prompts_of_the_harness_and_skills_for_people_bring_nothing(ask, memory):
    write_note(
        "lessons/output", "Read it first.", title="A finished background command has an output file"
    )
    head = "name: publish\ndescription: Publish a release of the mobile app to the app stores."
    write("knowledge/skills/publish/SKILL.md", f"---\n{head}\n---\nTag it.\n")
    memory.index()
    notice = "The background command finished, and its output file is ready"
    request = prompt("publish the mobile app release to the app stores")
    assert "lessons/output" in ask(prompt(notice)) and "skills/publish" in ask(request)
    write(
        "knowledge/skills/publish/SKILL.md",
        f"---\n{head}\ndisable-model-invocation: true\n---\nTag it.\n",
    )
    assert ask(prompt(f"<task-notification>{notice}</task-notification>")) == ask(request) == ""


def test_after_a_compaction_each_conversation_gets_only_its_own_handoff(hook, memory):
    memory.handoff_save("Port mail", next_steps=["Move the templates"], conversation="one")
    memory.handoff_save("Fix login", next_steps=["Expire the cookie"], conversation="two")
    own = context(hook(start("compact", session="one")))
    assert "Move the templates" in own and "Expire the cookie" not in own
    new = context(hook(start(session="three")))
    assert "- Port mail" in new and "- Fix login" in new and "templates" not in new
