"""Disputes, conflicts, and the order of the review queue."""

import dataclasses
import json
import shlex

import pytest
from helpers import TODAY, day, decision, write_note

from memory import HalflifeError


def conflicts(memory):
    queue = memory.review()
    return {
        note.title for note in queue if any(reason.kind == "conflict" for reason in note.reasons)
    }


def test_a_disputed_decision_still_binds_and_is_an_incident_for_its_owner(memory, cli):
    decision("redis", title="Jobs run on Redis", created=day(-30))
    other = memory.add("lesson", "The worker polls a table").note
    arguments = ("dispute", "redis", "--reason", "worker.py has no Redis", "--against", other.id)
    (event,) = cli.json(*arguments)["events"]
    assert (event["action"], event["against"]) == ("disputed", other.id)
    assert cli.json(*arguments)["events"] == []
    note = memory.show("redis")
    assert note.binding and str(note.clock) == day(-30) and note.history[-1].against == other.id
    (incident,) = memory.incidents()
    assert (incident.kind, incident.owner) == ("disputed", "platform")
    for command in (["search", "redis"], ["context"], ["show", "redis"], ["review"]):
        assert "disputed: worker.py has no Redis (tester on 2026-06-01" in cli(*command).out
    assert memory.lint() == []
    cli(*shlex.split(incident.command)[1:])
    assert memory.incidents() == memory.review() == [] and not memory.show("redis").reasons


@pytest.mark.parametrize("ending", ["forget", "supersede"])
def test_a_dispute_ends_with_its_note(memory, ending):
    note = memory.add("lesson", "Builds need a network").note
    memory.dispute(note.id, "They are vendored now")
    memory.edit(note.id, tags=["ci"])
    assert memory.show(note.id).doubts == ("disputed",)
    if ending == "forget":
        memory.forget(note.id, "Wrong")
    else:
        memory.add("lesson", "Everything is vendored", supersedes=[note.id])
    assert not memory.show(note.id).reasons and memory.review() == []
    with pytest.raises(HalflifeError, match="out of force already"):
        memory.dispute(note.id, "Again")


def test_a_listed_or_queued_note_has_every_field_of_its_class(memory):
    write_note("lessons/undated", "It has no date, so it is due.")
    for [note] in (memory.list(), memory.review()):
        assert vars(note).keys() == {field.name for field in dataclasses.fields(note)}


def test_a_dispute_that_cannot_be_kept_is_refused(memory):
    note = memory.add("lesson", "Builds need a network").note
    for reason, against in ((" ", None), ("x" * 1001, None), ("No", note.id), ("No", "nothing")):
        with pytest.raises(HalflifeError):
            memory.dispute(note.id, reason, against=against)
    assert memory.show(note.id) == note


@pytest.mark.parametrize("remedy", [0, 1])
def test_add_shows_the_other_notes_statement_and_commands_that_work(memory, cli, remedy):
    old = memory.add("lesson", "Always retry a failed charge", "The gateway drops calls.").note
    output = cli("add", "lesson", "Never retry a failed charge; it's billed twice").out
    assert "says: The gateway drops calls." in output
    commands = [line.partition("wrong: ")[2] for line in output.splitlines() if "wrong: " in line]
    cli(*shlex.split(commands[remedy])[1:])
    after = memory.show(old.id)
    assert (after.status, after.doubts) == [("superseded", ()), ("active", ("disputed",))][remedy]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Keep lines under 80 characters", "Lines are kept under 120 characters"),
        ("Always retry a failed charge", "Never retry failed charges"),
        ("Run migrations before the deploy", "Do not run migrations before a deploy"),
        ("Install packages with pnpm", "Install packages with yarn"),
        ("Use pnpm for installs", "Use yarn for installs"),
        ("Jobs are queued in Redis", "Jobs are queued in PostgreSQL"),
    ],
)
def test_notes_that_differ_in_one_thing_are_a_pair_until_both_are_confirmed(memory, first, second):
    write_note("lessons/a", title=first, created=day(-2))
    write_note("conventions/b", title=second, created=day(-1))
    assert conflicts(memory) == {first, second}
    memory.confirm("a")
    assert conflicts(memory) == {first, second}
    memory.confirm("b")
    assert conflicts(memory) == set()


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (
            {"title": "Retry a failed charge 3 times"},
            {"title": "Failed charges are retried three times"},
        ),
        ({"title": "Install packages with pnpm"}, {"title": "Never install packages with yarn"}),
        ({"title": "Keep logs for 30 days"}, {"title": "Keep backups for 90 days"}),
        ({"title": "Staging listens on port 8080"}, {"title": "Production listens on port 443"}),
        ({"title": "Fixed in PR 4989"}, {"title": "Fixed in PR 5120"}),
        (
            {"title": "Indent with 2 spaces", "applies_to": "web/**"},
            {"title": "Indent with 4 spaces", "applies_to": "api/**"},
        ),
        (
            {"title": "List the tables in MySQL", "body": "```\nshow tables\n```"},
            {"title": "List the tables in SQLite", "body": "```\n.tables\n```"},
        ),
    ],
)
def test_notes_that_agree_or_differ_in_more_are_no_pair(memory, first, second):
    write_note("lessons/a", created=TODAY, **first)
    write_note("lessons/b", created=TODAY, **second)
    assert conflicts(memory) == set()


def test_a_new_wording_opens_a_pair_and_a_new_tag_does_not(memory, monkeypatch):
    write_note(
        "lessons/a", "A request times out after 30 seconds.", title="Timeouts", created=day(-9)
    )
    write_note(
        "lessons/b", "A request times out after 60 seconds.", title="The client", created=day(-9)
    )
    memory.confirm("a", "b")
    monkeypatch.setenv("MEMORY_TODAY", day(1))
    memory.edit("a", tags=["http"])
    assert conflicts(memory) == set()
    memory.edit("a", body="A request times out after 5 seconds.")
    assert conflicts(memory) == {"Timeouts", "The client"}


def test_opposite_notes_do_not_arrive_together_without_a_warning(memory, hook):
    memory.add("lesson", "Always rebase before a push", on_command="git push")
    memory.add("lesson", "Never rebase before a push", on_command="git push")
    event = {
        "hook_event_name": "PreToolUse",
        "tool_name": "Bash",
        "tool_input": {"command": "git push"},
    }
    assert "differ in a negation. Check which holds" in json.dumps(hook(event))


def test_evidence_comes_before_age_and_deliveries_are_counted_but_restart_no_clock(
    memory, cli, hook
):
    write_note("lessons/old", title="Old", created=day(-700), owner="ops")
    rare = memory.add("lesson", "Rare").note
    often = memory.add("lesson", "Often", on_command="make").note
    for session in "abc":
        call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "session_id": session}
        assert hook({"hook_event_name": "PreToolUse", **call})
    assert memory.show(often.id) == often
    for note in (rare, often):
        memory.dispute(note.id, "No longer so")
    queue = cli.json("review")["notes"]
    summary = [(note["title"], note["reasons"][0]["kind"], note["delivered"]) for note in queue]
    assert summary == [("Often", "disputed", 3), ("Rare", "disputed", 0), ("Old", "age", 0)]
    output = cli("review").out
    assert output.startswith("tester, may be wrong:") and "delivered 3×" in output
    assert [note.title for note in memory.review(owner="Tester")] == ["Often", "Rare"]
    assert memory.show("old") in memory.review()


def test_notes_whose_paths_overlap_can_be_a_pair(memory):
    write_note("conventions/a", title="Keep lines under 80 characters", applies_to='"src/**"')
    write_note("conventions/b", title="Keep lines under 99 characters", applies_to='"src/**/*.py"')
    assert len(conflicts(memory)) == 2


def test_the_titles_of_long_records_conflict_by_their_names_and_not_by_their_subjects(memory):
    titles = {
        "folders": "Helm folder structure",
        "values": "Helm Value Structure",
        "redis": "Jobs run on Redis",
        "sqs": "Jobs run on SQS",
    }
    for name, title in titles.items():
        keys = {"title": title, "status": "accepted", "owner": "a", "source": "b"}
        write_note(f"decisions/{name}", f"{name} " * 120, **keys)
    pairs = {note.id for note in memory.review() for one in note.reasons if one.kind == "conflict"}
    assert pairs == {"decisions/redis", "decisions/sqs"}


def test_sentences_that_only_point_at_different_files_are_no_conflict(memory):
    write_note("lessons/pipes", "That is in `app/window/spill.py`.", title="Read pipes unbuffered")
    write_note("lessons/model", "That is in `app/model/graph.py`.", title="Compile the model once")
    write_note("conventions/first", "The mailer lives in `app/mail.py`.", title="Sending")
    write_note("conventions/second", "The mailer lives in `app/post.py`.", title="Letters")
    queue = memory.review()
    paired = {note.id for note in queue if any(why.kind == "conflict" for why in note.reasons)}
    assert paired == {"conventions/first", "conventions/second"}


def test_a_title_counts_although_the_originals_folder_has_a_hash_in_its_name(memory, tmp_path):
    titles = {"Retry a failed charge 3 times", "Retry a failed charge 5 times"}
    (tmp_path / "c#").mkdir()
    for number, title in enumerate(titles):
        (tmp_path / "c#" / f"{number}.md").write_text(f"# {title}\n")
    memory.import_notes(tmp_path / "c#")
    assert conflicts(memory) == titles


def test_a_numbered_series_gives_conflicts_in_proportion_to_its_length(memory):
    for number in range(40):
        write_note(f"lessons/{number:02}", title=f"Retry a failed charge {number + 2} times")
    reasons = [
        [reason for reason in note.reasons if reason.kind == "conflict"] for note in memory.review()
    ]
    assert len(reasons) == 40
    assert all(1 <= len(own) <= 6 for own in reasons)
