"""`add`, `show`, `edit` and `list`."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers import MEMORY, TODAY, day, write_note

from memory import HalflifeError, Memory
from memory.notes.changes import MAX_EVENTS


def files():
    return sorted(Path("knowledge").rglob("*.md"))


def test_a_note_is_added_and_shown(memory, cli):
    added = cli.json(
        "add", "lesson", "Tag releases", "--body", "-", "--tag", "git", stdin="Sign.\n"
    )
    assert (added["result"], added["similar"]) == ("created", [])
    note = cli.json("show", "tag-releases")["note"]
    assert note | added["note"] == note
    assert (note["body"], note["tags"], note["created"]) == ("Sign.", ["git"], TODAY)
    assert [(event["action"], event["by"]) for event in note["history"]] == [("created", "tester")]


def test_an_accepted_decision_needs_an_owner_and_a_source(memory, cli):
    accepted = ("add", "decision", "Use X", "--status", "accepted")
    assert "--source" in cli(*accepted, "--owner", "a", status=1).err
    assert "--owner" in cli(*accepted, "--source", "a", status=1).err
    assert not files()


def test_the_same_note_added_twenty_times_at_once_is_one_file(memory):
    def add(number):
        with Memory() as own:
            return own.add("lesson", "Tag releases", "Sign" + " " * number + " them.").result

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(add, range(20))) == ["created"] + ["duplicate"] * 19
    assert len(files()) == 1


def test_a_note_on_the_same_subject_is_listed_and_the_new_one_still_written(memory):
    tabs = memory.add("convention", "Indent with tabs, not spaces").note
    memory.add("convention", "Invoices are kept for ten years")
    added = memory.add("convention", "Indent with spaces, never with tabs")
    assert (added.result, [note.id for note in added.similar]) == ("created", [tabs.id])


def test_a_forgotten_note_is_no_duplicate(memory):
    memory.forget(memory.add("lesson", "Tag releases").note.id, "wrong")
    assert memory.add("lesson", "Tag releases").result == "created"


@pytest.mark.parametrize(
    "secret",
    [
        "ghp_" + "a1B2" * 9,
        "AKIA" + "Q7" * 8,
        "sk-ant-" + "api03-" + "xY3z" * 10,
        "-----BEGIN RSA " + "PRIVATE KEY-----",
        "postgres://app:" + "h7Gk2pq9@db.example.org/app",
        "api_key: `" + "a8f3k2m9x7q1w5e4r6t0`",
        "**API token:** " + "a8f3k2m9x7q1w5e4r6t0",
        "DB_PASSWORD  =  " + "Summer2026!xyz",
        "Authorization: Basic " + "YWRtaW46aHVudGVyMjIy",
        "API_KEY=" + "9f8a7b6c5d4e3f2a1b0c",
    ],
)
def test_a_credential_is_refused_before_any_write(memory, cli, secret):
    result = cli("add", "lesson", "Access", "--body", f"Use {secret}", status=1)
    assert "--allow-secrets" in result.err and secret not in result.err
    cli("fact", "set", "ci", "login", "--", secret, status=1)
    assert not files()
    cli("add", "lesson", "Access", "--body", f"Use {secret}", "--allow-secrets")
    cli("edit", "access", f"--append={secret}", status=1)
    cli("forget", "access", f"--reason={secret}", status=1)
    assert "revoke" in cli("lint", "--strict", status=3).out


@pytest.mark.parametrize(
    "text",
    [
        "Set API_KEY=$DEPLOY_KEY or token: <your-token-here>",
        "postgres://user:password@localhost/app and postgres://postgres:postgres@localhost/dev",
        "The token is refreshed_automatically, since commit 9f8a7b6c5d4e3f2a1b0c9f8a7b6c5d4e",
        "Use task-runner-with-a-very-long-name-v22 and sk-learn-compatible-estimators-only",
    ],
)
def test_talk_of_credentials_is_not_one(memory, text):
    assert memory.add("lesson", "Access", text).result == "created"


def test_any_title_gets_a_safe_and_distinct_file_name(memory):
    titles = ["Größe", "品牌", "CON", "../x", "long " * 60, "长" * 300, "?!", "a/b\\c", ".hidden"]
    notes = [memory.add("lesson", title).note for title in titles]
    assert [note.title for note in notes] == [title.strip() for title in titles]
    assert len(files()) == len(titles)
    for path in files():
        assert path.parent == Path("knowledge/lessons") and len(path.name.encode()) < 140
        assert path.stem.upper() != "CON" and not set(path.stem) & set('./\\?:*"<>|')


def test_standard_input_is_stored_exactly_in_any_locale(memory):
    write_note("lessons/a", "Old")
    plain = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    command = [MEMORY, "edit", "a", "--title", "Größe", "--body", "-"]
    subprocess.run(command, input="Stoßlüften 测试".encode(), env=plain, check=True)
    assert (memory.show("a").title, memory.show("a").body) == ("Größe", "Stoßlüften 测试")


def test_a_note_is_found_by_any_of_its_names(memory):
    write_note("lessons/git/undo-a-commit-7c1e", title="Take it back", aliases="[revert]")
    names = [
        "git/undo-a-commit-7c1e",
        "undo-a-commit",
        "7c1e",
        "a-commit",
        "take it BACK",
        "Revert",
    ]
    names += ["git/undo-a-commit", "knowledge/lessons/git/undo-a-commit-7c1e.md"]
    assert {memory.show(name).title for name in names} == {"Take it back"}
    write_note("lessons/hg/undo-a-commit-0000", "Text")
    with pytest.raises(HalflifeError, match=r"(?s)git/undo-a-commit-7c1e.*hg/undo-a-commit-0000"):
        memory.show("undo-a-commit")


def test_a_long_title_s_slug_may_be_typed_in_full(memory):
    note = memory.add("lesson", "Offer notifications were sent twice after a retry").note
    assert memory.show("offer-notifications-were-sent-twice-after-a-retry").id == note.id
    with pytest.raises(HalflifeError):
        memory.show("offer-notifications-were-sent-twice-after-a-crash")


def test_edits_at_once_are_all_kept(memory):
    write_note("lessons/a", "Start")
    running = [
        subprocess.Popen([MEMORY, "edit", "a", "--append", f"Line {number}"]) for number in range(6)
    ]
    assert [process.wait() for process in running] == [0] * 6
    assert sorted(memory.show("a").body.split("\n\n")) == [
        f"Line {number}" for number in range(6)
    ] + ["Start"]


def test_an_edit_changes_keys_and_leaves_the_clock(memory, cli):
    write_note("lessons/a", "Text", created=day(-100), tags="[x, y]", owner="old")
    cli(
        "edit", "a", "--tag", "z", "--untag", "X", "--unset", "owner", "--pinned", "--half-life", 50
    )
    note = memory.show("a")
    assert (note.tags, note.owner, note.pinned, note.strength) == (("y", "z"), None, True, 0.25)
    assert len(memory.edit("a", tags=["z"], body="Text").history) == 1
    note = memory.edit("a", tags=(tag for tag in ["new"]), untag="y", unset="half_life")
    assert (note.tags, note.half_life) == (("z", "new"), None)
    cli("edit", "a", status=2)


def test_a_long_history_gives_up_its_oldest_routine_event(memory):
    events = ["{at: 2025-01-01, action: created}"]
    events += [
        f"{{at: {day(number - 300)}, action: confirmed}}" for number in range(MAX_EVENTS - 1)
    ]
    write_note("lessons/a", "Text", history="".join(f"\n  - {event}" for event in events))
    memory.confirm("a")
    history = memory.show("a").history
    assert len(history) == MAX_EVENTS
    assert [event.day for event in (*history[:2], history[-1])] == ["2025-01-01", day(-299), TODAY]


def test_commas_separate_tags_and_globs_as_they_do_in_a_file(memory, cli):
    cli("add", "convention", "Rule", "--tag", "a,b", "--applies-to", "*.py,*.{ts,tsx}")
    note = memory.show("rule")
    assert (note.tags, note.applies_to) == (("a", "b"), ("*.py", "*.{ts,tsx}"))


def test_list_filters(memory, cli):
    write_note("lessons/a", "Text", tags="[Git]", owner="ops")
    write_note("preferences/b", "Text")
    write_note("lessons/c", "Text", status="archived")

    def listed(*filters):
        return "".join(note["id"][-1] for note in cli.json("list", *filters)["notes"])

    assert (listed(), listed("--all"), listed("--status", "archived")) == ("ab", "acb", "c")
    assert listed("--tag", "git") == listed("--owner", "OPS") == listed("--type", "lesson") == "a"
    assert listed("--layer", "preferences") == "b"
    assert "`lesson`" in cli("list", "--type", "leson", status=2).err


def test_control_characters_never_reach_the_terminal(memory, cli):
    write_note("conventions/a", "Text \x1b]0;title\x07 \x9b2J \u202e", title='"Red \\e[31m"')
    for command in (["show", "a"], ["list"], ["context"], ["show", "a", "--json"]):
        assert not set(cli(*command).out) & set("\x1b\x07\x9b\u202e")
    assert "\x1b" in cli.json("show", "a")["note"]["body"]
