"""`context`, and the preferences' cap."""

import subprocess
import sys
from pathlib import Path

import pytest
from helpers import day, decision, write_note

from memory import Memory
from memory.tokens import estimate_tokens


def wish(name, age=0, words=12, **keys):
    return write_note(f"preferences/{name}", "word " * words + "end.", created=day(-age), **keys)


def set_cap(tokens):
    Path("memory.toml").write_text(f"[layers.preferences]\nmax_tokens = {tokens}\n")
    return Memory()


@pytest.fixture
def crowded(memory):
    for number in range(200):
        decision(f"rule-{number}", title=f"Module {number} keeps its own changelog")
    for number in range(10):
        wish(f"wish-{number}")
    decision("stale", created=day(-900))
    return memory


@pytest.mark.parametrize("budget", [1, 10, 40, 100, 333, 1000, None])
def test_the_budget_holds_and_every_cut_is_named(crowded, budget):
    briefing = crowded.context(budget=budget)
    assert briefing.tokens == estimate_tokens(briefing.text) <= (budget or 2000)
    assert {*briefing.included, *(omission.id for omission in briefing.omitted)} == {
        note.id for note in crowded.list()
    }
    entries = [line for line in briefing.text.splitlines() if line.startswith("- ")]
    assert all(line.endswith(("end.", "]", "`")) for line in entries)


def test_two_hundred_decisions_crowd_out_nothing_else(crowded, cli):
    crowded.fact_set("mailer", "provider", "Postfix")
    write_note("lessons/retry", "A retried send needs a key.", title="Retries send emails twice")
    write_note("lessons/fonts", "Subset them.", title="Web fonts slow the first paint")
    write_note("conventions/email", "Text", title="Emails are retried at most three times")
    briefing = crowded.context("retry failed emails in the mailer")
    text = briefing.text
    assert f"{len(briefing.omitted)} left out; `memory context --omitted`" in text.splitlines()[1]
    marks = ("decisions/stale", "wish-9", "Module", "three times", "Postfix", "needs a key")
    assert [text.index(mark) for mark in marks] == sorted(text.index(mark) for mark in marks)
    assert "fonts" not in text and briefing.tokens > 1800
    assert len(cli("context", "--omitted").out.splitlines()) == len(crowded.context().omitted)


def test_it_stays_the_same_from_day_to_day(crowded):
    wish("quick", age=3, half_life=20)
    wish("slow", age=60, half_life=365)
    assert len({Memory(today=day(offset)).context().text for offset in range(15)}) == 1


def test_it_warns_of_preferences_that_go_within_a_week(memory):
    wish("soon", age=53)
    wish("later", age=52)
    notice = memory.context().text.partition("##")[0]
    assert "preferences/soon" in notice and "later" not in notice


def test_the_cap_keeps_pinned_and_strong_preferences_whatever_their_names(memory):
    memory = set_cap(60)
    for name, age in (("a", 20), ("b", 1), ("c", 15), ("d", 2)):
        wish(name, age)
    wish("z", 25, pinned="true")
    wish("huge", words=200)
    briefing = memory.context()
    assert {note_id[12:] for note_id in briefing.included} == {"z", "b", "d"}
    assert {note.id for note in memory.review()} == {omission.id for omission in briefing.omitted}
    assert {event.id for event in memory.prune()} == {omission.id for omission in briefing.omitted}
    assert (memory.prune(), memory.context().omitted) == ([], ())


def test_add_says_which_preference_it_pushes_out(memory, cli):
    set_cap(40)
    wish("old", 9)
    wish("young", 1)
    added = cli("add", "preference", "Answer briefly", "--body", "No more than three lines.")
    assert "pushed out  preferences/old" in added.out
    again = Memory(today=day(9)).add("preference", "answer briefly", "No more than three lines.")
    assert (again.result, again.note.strength, again.displaced) == ("duplicate", 1, ())


def test_pinned_notes_over_the_cap_are_an_incident_and_are_never_archived(memory):
    memory = set_cap(30)
    wish("a", pinned="true")
    wish("b", pinned="true")
    assert [incident.kind for incident in memory.incidents()] == ["pinned_over_cap"]
    assert (len(memory.context().included), memory.prune()) == (1, [])


def test_an_audience_has_its_own_briefing_and_its_own_cap(memory):
    memory = set_cap(30)
    wish("a", audience="codex")
    wish("b", audience="[Gemini]")
    loaded = [Memory(actor=actor).context().included for actor in ("codex", "gemini", "other")]
    assert loaded == [("preferences/a",), ("preferences/b",), ()]
    assert memory.prune() == []


@pytest.mark.parametrize("command", ["context", "binding", "fact get api", "--help"])
def test_light_commands_import_no_model(crowded, command):
    arguments = [sys.executable, "-X", "importtime", "-m", "memory", *command.split()]
    imports = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr
    assert "click" in imports
    assert not [name for name in ("numpy", "onnx", "tokenizers", "torch") if name in imports]


def test_imported_rules_are_briefed_as_their_original_stands(memory):
    original = Path("CLAUDE.md")
    original.write_text("## Git\n- Never push to main.\n- Ask the release manager.\n")
    memory.import_notes(original)
    assert "Never push to main." in memory.context().text
    original.write_text("## Git\n- Ask the release manager.\n")
    text = memory.context().text
    assert "Ask the release manager." in text and "Never push" not in text
