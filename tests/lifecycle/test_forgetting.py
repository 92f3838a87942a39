"""`prune`, `review` and `log`."""

import os
import pty
import subprocess
from pathlib import Path

from helpers import MEMORY, commit_all, day, decision, write_note

from memory import Memory


def contents():
    return {path: path.read_bytes() for path in Path("knowledge").rglob("*.md")}


def test_prune_archives_what_has_run_out_and_nothing_else(memory, cli):
    for folder, age in (("preferences", 60), ("handoffs", 14), ("lessons", 730)):
        write_note(f"{folder}/old", "Text", created=day(-age))
        write_note(f"{folder}/young", "Text", created=day(1 - age))
    write_note("lessons/expired", "Text", expires=day(-1))
    write_note("lessons/last-day", "Text", expires=day(0))
    write_note("lessons/pinned", "Text", created=day(-9999), expires=day(-1), pinned="true")
    write_note("lessons/undated", "Text")
    write_note("conventions/old", "Text", created=day(-9999))
    decision("old", created=day(-9999))
    before = contents()
    planned = cli.json("prune", "--dry-run")["events"]
    assert contents() == before
    assert [event["id"] for event in cli.json("prune", "--layer", "facts")["events"]] == [
        "handoffs/old"
    ]
    done = cli.json("prune")["events"]
    assert [event["id"] for event in done] == ["preferences/old", "lessons/expired", "lessons/old"]
    assert len(planned) == 4 and all(event["reason"] for event in planned + done)
    assert (memory.prune(), contents().keys()) == ([], before.keys())
    memory.restore("expired")
    assert memory.prune() == []


def test_a_run_that_takes_much_of_a_layer_waits_for_force(memory, cli):
    for number in range(11):
        write_note(f"lessons/old-{number}", "Text", created=day(-800))
    before = contents()
    assert "--force" in cli("prune", status=1).err
    assert contents() == before
    assert [incident.kind for incident in memory.incidents()] == ["prune_held"]
    for number in range(33):
        write_note(f"lessons/new-{number}", "Text", created=day(0))
    assert memory.incidents() == []
    Path("knowledge/lessons/new-0.md").unlink()
    assert len(cli.json("prune", "--force")["events"]) == 11
    assert memory.incidents() == []


def test_review_is_weakest_first_with_the_day_on_which_each_goes(memory, cli):
    write_note("preferences/weak", "Text", created=day(-50), owner="ops")
    write_note("preferences/due", "Text", created=day(-30), owner="web")
    write_note("preferences/fresh", "Text", created=day(-29))
    write_note("lessons/undated", "Text")
    queue = [(note["id"], note["archive_on"]) for note in cli.json("review")["notes"]]
    assert queue == [
        ("preferences/weak", day(10)),
        ("preferences/due", day(30)),
        ("lessons/undated", None),
    ]
    assert [note.id for note in memory.review(owner="web")] == ["preferences/due"]
    cli("confirm", "weak", "missing", status=1)
    assert len(memory.review()) == 3
    cli("confirm", "weak", "due", "undated")
    assert memory.review() == []


def test_review_walks_through_the_queue_on_a_terminal(memory, cli):
    for name, age in (("a", 50), ("b", 45), ("c", 40)):
        write_note(f"preferences/{name}", "Text", created=day(-age))
    cli("review", "--interactive", status=2)
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"c\nf\nOut of date\ns\n")
    subprocess.run([MEMORY, "review", "-i"], stdin=terminal, check=True, timeout=120)
    os.close(keyboard)
    os.close(terminal)
    assert [note.id for note in memory.review()] == ["preferences/c"]
    assert memory.show("b").history[-1].reason == "Out of date"


def test_the_log_has_commands_hand_edits_and_deletions(memory, monkeypatch):
    paths = {name: write_note(f"lessons/{name}", f"# {name}", status="active") for name in "abcd"}
    commit_all("Begin")
    paths["a"].write_text(paths["a"].read_text() + "More.\n")
    paths["b"].write_text(paths["b"].read_text().replace("active", "archived"))
    paths["c"].unlink()
    monkeypatch.setenv("MEMORY_ACTOR", "codex")
    memory.forget("d", "wrong")
    commit_all("Tidy up")
    events = {(event.id[-1], event.action, event.by): event.reason for event in memory.log()}
    assert len(memory.log()) == 8
    assert all("Begin" in events[name, "created", "tester"] for name in "abcd")
    for name, action in zip("abc", ("edited", "archived", "deleted"), strict=True):
        assert "Tidy up" in events[name, action, "tester"]
    assert events["d", "archived", "codex"] == "wrong"
    paths["a"].write_text("# Rewritten")
    (pending,) = Memory(today=day(3)).log(since=day(1))
    assert (pending.id, pending.reason) == ("lessons/a", "by hand: not committed")


def test_everything_works_without_git(memory, monkeypatch):
    decision("a")
    commit_all()
    monkeypatch.setenv("PATH", "/nowhere")
    monkeypatch.setenv("LOGNAME", "login")
    assert memory.confirm("a")[0].by == "login"
    assert (len(memory.log()), memory.incidents(), memory.lint(fix=True)) == (2, [], [])


def test_a_note_with_a_value_that_cannot_be_read_is_not_pruned(memory, cli):
    write_note("preferences/a", "Text", created=day(-99), reviewed="05/06/2026")
    write_note("preferences/b", "Text", created=day(-99), pinned="always")
    result = cli("prune", "--json")
    assert (result.json["events"], result.err.count("not pruned")) == ([], 2)


def test_stating_an_expired_preference_again_keeps_it(memory):
    memory.add("preference", "Travel light", expires=day(1))
    later = Memory(today=day(9))
    assert later.add("preference", "Travel light").result == "duplicate"
    assert later.prune() == []


def test_what_is_left_waiting_is_said(memory, cli):
    decision("a")
    decision("b", supersedes="a")
    decision("c", status="proposed")
    assert "1 proposal" in cli("review").err
    assert "decisions/a stays superseded" in cli("forget", "b", "--reason", "mistake").err
