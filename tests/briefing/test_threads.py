"""Handoffs of conversations that run side by side."""

import shlex

import pytest
from helpers import TODAY, day, write_note
from payloads import after, before, start

from memory import Memory
from memory.arrival.ledger import Ledger
from memory.briefing import threads


@pytest.fixture
def agent(cli, memory):
    """Runs `memory` as a harness would: between the two hooks of a tool call."""

    def run(session, line, **fields):
        memory.hook(before("Bash", f"memory {line} 2>&1", session=session, **fields))
        result = cli(*shlex.split(line))
        memory.hook(after("Bash", f"memory {line} 2>&1", session=session, **fields))
        return result.out

    return run


def open_threads(memory):
    return {note.title: note.thread for note in memory.list(type="handoff")}


def state(memory, session, agent=""):
    return Ledger(memory.workspace, session, agent).peek()


def opening(memory, thread):
    return threads.opening(memory.workspace, memory.workspace.view(), thread)


def test_conversations_and_subagents_keep_their_handoffs_and_goals_apart(agent, memory):
    agent("one", "handoff save --goal 'Fire the pots'")
    agent("two", "handoff save --goal 'Mix the glaze'")
    agent("two", "handoff save --goal 'Weigh the clay'", agent_id="scout")
    agent("one", "handoff save --goal 'Cool the pots'")
    contexts = [state(memory, "one"), state(memory, "two"), state(memory, "two", "scout")]
    assert open_threads(memory) == {context.goal: context.thread for context in contexts}
    assert len({"main", *open_threads(memory).values()}) == 4
    assert "Goal: Mix the glaze" in agent("two", "handoff show")
    assert "Goal: Cool the pots" in agent("three", "handoff show")
    assert state(memory, "three").thread == ""


def test_a_person_beside_a_live_conversation_keeps_main_and_sets_no_goal(cli, memory):
    memory.hook(start(session="one"))
    memory.hook(before("Bash", "memory handoff save --goal 'Fire the pots'", session="one"))
    for goal in ("Sweep the yard", "Fire", "Go", "!"):
        cli("handoff", "save", "--goal", goal)
        assert open_threads(memory) == {goal: "main"}
    cli("handoff", "show", "--thread", "main")
    memory.hook(after(session="one"))
    memory.hook(start(session="two"))
    for session in ("one", "two"):
        assert (state(memory, session).goal, state(memory, session).thread) == ("", "")


def test_calls_that_run_at_once_find_their_own_conversations(cli, memory, monkeypatch):
    goals = {"one": 'Fire "Ann\'s" pots', "two": 'Fire "Ann\'s" pots twice', "three": "Rest"}
    for session, goal in (goals | {"four": "Rest"}).items():
        line = f"memory handoff save --goal {shlex.quote(goal)}"
        memory.hook(before("Bash", line, session=session))
    for goal in goals.values():
        cli("handoff", "save", "--goal", goal)
    assert [state(memory, session).goal for session in goals] == [goals["one"], goals["two"], ""]
    monkeypatch.setenv("CODEX_THREAD_ID", "three")
    cli("handoff", "save", "--goal", "Rest")
    assert (state(memory, "three").goal, state(memory, "four").goal) == ("Rest", "")


def test_the_variable_names_the_conversation_and_the_call_its_subagent(cli, memory, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "one")
    memory.handoff_save("Fire the pots")
    memory.hook(before("Bash", 'memory handoff save --goal "$AIM"', session="one", agent_id="a"))
    cli("handoff", "save", "--goal", "Weigh the clay")
    memory.handoff_save("Mix the glaze", conversation="two")
    assert len({"main", *open_threads(memory).values()}) == 4
    assert state(memory, "one").goal == "Fire the pots"
    assert state(memory, "one", "a").goal == "Weigh the clay"


def test_naming_a_thread_takes_it_over(agent, memory):
    memory.handoff_save("Sweep the yard")
    agent("one", "handoff save --goal 'Fire the pots'")
    thread = state(memory, "one").thread
    assert "Goal: Fire the pots" in agent("two", f"handoff show --thread {thread}")
    agent("two", "handoff show --thread mistyped")
    agent("two", "handoff show sweep-the-yard")
    agent("two", "handoff save --goal 'Cool the pots'")
    agent("three", "handoff save --goal 'Rake the yard' --thread main")
    agent("three", "handoff save --goal 'Water the yard'")
    assert open_threads(memory) == {"Cool the pots": thread, "Water the yard": "main"}
    assert memory.handoff_save("Rest", thread="main", conversation="four").note.thread == "main"


def test_an_added_handoff_goes_to_the_conversations_thread(agent, memory):
    memory.add("handoff", "Fire the pots")
    assert "created" in agent("one", "add handoff 'Fire the pots'")
    assert "duplicate" in agent("one", "add handoff 'Fire the pots'")
    agent("one", "add handoff 'Cool the pots' --body 'Next: wait'")
    thread = state(memory, "one").thread
    assert open_threads(memory) == {"Fire the pots": "main", "Cool the pots": thread}


def test_an_opening_has_the_own_handoff_in_full_and_a_line_for_each_other(memory):
    assert opening(memory, "") == (None, "")
    memory.handoff_save("Fire the pots", next_steps=["Light the kiln"], thread="kiln")
    assert opening(memory, "kiln")[1] == ""
    memory.handoff_save("Mix the glaze", next_steps=["Buy cobalt"])
    write_note("handoffs/private", "Goal: Count the money", audience="treasurer")
    own, listing = opening(memory, "Kiln")
    assert "Light the kiln" in own.text and "glaze" not in own.text
    heading, line, advice = listing.splitlines()
    assert heading.startswith("## ") and "`memory handoff show --thread NAME`" in advice
    assert line == f"- Mix the glaze (thread main, {TODAY}, by tester)"
    for thread in ("", "closed"):
        own, listing = opening(memory, thread)
        assert own is None and "Fire the pots" in listing and "cobalt" not in listing


def test_many_abandoned_handoffs_are_listed_briefly_and_fade(memory):
    for number in range(12):
        memory.handoff_save(f"Pot {number} " + "and so on " * 30, conversation=f"c{number}")
    _, *lines, more, _ = opening(memory, "")[1].splitlines()
    assert [int(line.split()[2]) for line in lines] == list(range(11, 3, -1))
    assert "4 more" in more and max(map(len, lines)) < 150
    with Memory(today=day(13)) as later:
        assert later.prune("facts") == []
    with Memory(today=day(14)) as later:
        assert len(later.prune("facts")) == 12
        assert opening(later, "") == (None, "")
